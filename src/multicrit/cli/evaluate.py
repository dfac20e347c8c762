"""Commands that compare models."""

import shlex
import shutil
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from multicrit.cli.common import assignments, notice
from multicrit.cli.output import Output
from multicrit.cli.reading import RatingsFile, Reading
from multicrit.errors import MulticritError
from multicrit.files import check_writable

if TYPE_CHECKING:
    import polars as pl

    from multicrit.models.model import Model

Task = Annotated[
    Literal["predict", "complete"],
    typer.Option(help="predict: from the ids alone. complete: the overall rating from the row's own criteria."),
]
TestFile = Annotated[str | None, typer.Option(metavar="FILE", help="Train on all the ratings, and test on these.")]
ByTime = Annotated[float | None, typer.Option(metavar="SHARE", help="Test on the latest reviews, such as 0.2.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A setting of each model that has it.")
]
Seed = Annotated[int, typer.Option(help="The seed of the splits and of the models.")]
Leak = Annotated[bool, typer.Option("--score-training-rows", help="Score rows that the models were fitted on.")]


@dataclass
class Protocol:
    task: Task = "predict"
    folds: Annotated[int | None, typer.Option(help="Cross-validate. Five folds unless a split is chosen.")] = None
    holdout: Annotated[float | None, typer.Option(metavar="SHARE", help="Test on random reviews, such as 0.05.")] = None
    per_user: Annotated[
        float | None, typer.Option(metavar="SHARE|COUNT", help="Test on some of each user's reviews: 0.2, or 1.")
    ] = None
    by_time: ByTime = None
    test: TestFile = None
    repeats: Annotated[int, typer.Option(help="Draw a random split this many times.")] = 1
    core: Annotated[int | None, typer.Option(metavar="K", help="Keep only users and items with K reviews.")] = None
    five_grades: Annotated[bool, typer.Option("--five-grades", help="Convert grades 1 to 13 to 1 to 5.")] = False
    n: Annotated[int, typer.Option("-n", help="The length of lists from the whole catalogue.")] = 10
    like: Annotated[
        float | None, typer.Option(metavar="RATING", help="What is relevant to lists. Default: 3/4 up the scale.")
    ] = None
    score_training_rows: Leak = False
    seed: Seed = 0


def evaluate(
    file: RatingsFile,
    *,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="May be repeated: a name, all, PREDICTOR+AGGREGATOR, or with settings as in rough:k=30,per=user. "
            "Default: auto, rough, hosvd-anfis, bias and popular.",
        ),
    ] = None,
    settings: Settings = None,
    k: Annotated[
        list[int] | None, typer.Option("-k", help="Where to cut a user's ranked test items (5); may be repeated.")
    ] = None,
    list_users: Annotated[
        str, typer.Option(metavar="COUNT|all", help="How many users' lists to score over the splits; 0 for none.")
    ] = "2500",
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write an HTML report.")] = None,
    protocol: Protocol,
    output: Output,
    reading: Reading,
) -> None:
    """Compare models on rows that they have not seen."""
    from multicrit.evaluation.candidates import DEFAULT_MODELS
    from multicrit.evaluation.compare import compare
    from multicrit.evaluation.report import write_report
    from multicrit.evaluation.sections import ranked, sections

    _check_targets([report, output.output], [file, protocol.test])
    if list_users != "all" and not list_users.isdecimal():
        raise MulticritError(f"--list-users takes a whole number or all, not {list_users!r}.")
    models = _models(model or list(DEFAULT_MODELS), settings, protocol.seed)
    users = None if list_users == "all" else int(list_users)
    ratings = reading.read(file)
    options: dict[str, Any] = vars(protocol) | {"test": protocol.test and reading.read(protocol.test, like=ratings)}
    comparison = compare(ratings, models, k=k or [5], list_users=users, **options)
    if report:
        write_report(comparison, report)
    header = [str(comparison), *comparison.notices]
    if output.kind == "table":
        tables = [_text(*section[:3]) for section in sections(comparison, ranked(comparison))]
        output.write_text("\n\n".join(["\n".join(map(_wrapped, header)), *tables]))
    if output.kind != "table" or output.output:
        notice("\n".join(header))
    if output.kind != "table":
        output.write(comparison.table())
    if report:
        notice(f"Wrote the report to {report}.")


def _check_targets(targets: list[Path | None], sources: list[str | None]) -> None:
    taken = {Path(source).expanduser().resolve() for source in sources if source}
    for target in filter(None, targets):
        check_writable(target)
        if (path := target.expanduser().resolve()) in taken:
            raise MulticritError(f"Writing {target} would replace another file of this command. Choose another name.")
        taken.add(path)


def _models(specifications: list[str], settings: list[str] | None, seed: int) -> list[Model]:
    """Models from NAME or NAME:SETTING=VALUE,...; a model's own settings override those of --set."""
    from multicrit.evaluation.candidates import labelled, meant_by, with_settings

    shared, models = assignments(settings, "--set"), []
    for name, _, own in (text.partition(":") for text in dict.fromkeys(specifications)):
        for model in labelled(name, seed).values():
            applying = {setting: value for setting, value in shared.items() if meant_by(model, setting)}
            models.append(with_settings(model, applying | assignments(own.split(",") if own else [], "--model NAME:")))
    for setting, value in shared.items():
        if not any(meant_by(model, setting) for model in models):
            with_settings(models[0], {setting: value})  # refuses it, and lists the settings that there are
    return models


def _wrapped(text: str) -> str:
    return textwrap.fill(text, shutil.get_terminal_size().columns)


def _text(title: str, explanation: str, columns: dict[str, list[str]], labels: int = 1) -> str:
    """A titled table of cells that are already text. All but the first `labels` columns hold numbers."""
    import polars as pl

    from multicrit.cli.tables import render

    aligned = dict(list(columns.items())[:labels])
    for heading, cells in list(columns.items())[labels:]:
        width = max(map(len, [heading, *cells]))
        aligned[heading.rjust(width)] = [cell.rjust(width) for cell in cells]
    return "\n".join(filter(None, [title, _wrapped(explanation), render(pl.DataFrame(aligned))]))


def tune(
    file: RatingsFile,
    *,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="The model to tune (auto).")] = None,
    trials: Annotated[int, typer.Option(help="How many settings to try.")] = 30,
    metric: Annotated[Literal["rmse", "mae", "recall", "ndcg"], typer.Option(help="What to improve.")] = "rmse",
    search: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUES", help="Search only this, as in k=5..100 or per=item,user; may be repeated."),
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A setting to keep fixed.")
    ] = None,
    task: Task = "predict",
    test: TestFile = None,
    by_time: ByTime = None,
    seed: Seed = 0,
    output: Output,
    reading: Reading,
) -> None:
    """Search a model's settings on validation rows."""
    from multicrit.evaluation import tuning
    from multicrit.evaluation.candidates import as_assignments, meant_by
    from multicrit.evaluation.sections import number
    from multicrit.evaluation.spaces import space_of
    from multicrit.models.registry import DEFAULT_MODEL, make_model

    _check_targets([output.output], [file, test])
    fixed = assignments(settings, "--set")
    given = make_model(model or DEFAULT_MODEL, **{"seed": seed} | fixed)
    kept = {full for name in fixed for full in meant_by(given, name)}
    space = dict(_searched(search)) if search else {n: values for n, values in space_of(given).items() if n not in kept}
    ratings = reading.read(file)
    split: dict[str, Any] = {"test": test and reading.read(test, like=ratings), "by_time": by_time}
    found = tuning.tune(ratings, given, trials=trials, metric=metric, task=task, space=space, seed=seed, **split)
    if output.kind == "table":
        cells = {column.name: [number(value, "") for value in column] for column in found.trials}
        cells[f"validation_{metric}"] = [number(value) for value in found.trials[f"validation_{metric}"]]
        output.write_text(_text("Trials, best first", "Trial 0 has the settings as given.", cells, labels=0))
    else:
        output.write(found.trials)
    before, after = map(number, found.test[next(name for name in (metric, f"{metric}@10") if name in found.test)])
    words = [word for one in as_assignments(fixed | found.settings) for word in ("--set", one)]
    notice(f"Best: {shlex.join(['--model', given.name, *words])}")
    notice(f"On {found.test['rows'][0]:,} rows that the search never saw, {metric} went from {before} to {after}.")


def _searched(texts: list[str]) -> Iterator[tuple[str, Any]]:
    for name, values in assignments(texts, "--search").items():
        is_range = ".." in str(values)
        parts = [
            assignments([f"{name}={part}"], "--search")[name] for part in str(values).split(".." if is_range else ",")
        ]
        yield name, tuple(parts) if is_range else parts


def paper_tables(
    file: Annotated[
        str | None, typer.Argument(metavar="[FILE]", help="Ratings in 13 grades. Default: the data set yahoo13.")
    ] = None,
    *,
    model: Annotated[list[str] | None, typer.Option(metavar="NAME", help="A further model; may be repeated.")] = None,
    repeats: Annotated[int, typer.Option(help="How many times Table 8 draws its test rows.")] = 10,
    score_training_rows: Annotated[
        bool, typer.Option("--score-training-rows", help="Add rough as scored on the rows that it was fitted on.")
    ] = False,
    seed: Seed = 0,
    output: Output,
    reading: Reading,
) -> None:
    """Redo Tables 6 to 8 of the RoughMCCF paper."""
    import multicrit
    from multicrit.evaluation import paper

    _check_targets([output.output], [file])
    ratings = reading.read(file) if file else multicrit.load_dataset("yahoo13")
    frame = paper.paper_tables(
        ratings, model or [], repeats=repeats, score_training_rows=score_training_rows, seed=seed
    )
    if output.kind == "table":
        output.write_text("\n\n".join(_paper_table(frame, table, repeats) for table in paper.MEASURES))
    else:
        output.write(frame)
    if score_training_rows:
        notice("Where 'scored' says training rows, the model had seen the ratings: those are not predictions.")


def _paper_table(frame: pl.DataFrame, table: int, repeats: int) -> str:
    from multicrit.evaluation.paper import MEASURES
    from multicrit.evaluation.sections import number

    rows = frame.filter(table=table)
    columns = {name: list(map(str, rows[name])) for name in ("core", "grades", "model", "scored")}
    for name in MEASURES[table]:
        form = ".2f" if name.startswith(("precision", "coverage")) else ".4f"
        pairs = rows.select(name, f"paper_{name}").iter_rows()
        columns[name] = [number(ours, form) + ("" if printed is None else f" ({printed:g})") for ours, printed in pairs]
    way = f"5% held out {repeats} times" if table == 8 else "Five folds"
    return _text(f"Table {table}", f"{way}. The paper's figures are in brackets.", columns, labels=len(columns))
