"""Commands that compare models."""

import shlex
import shutil
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
lazy import polars as pl

from multicrit.cli.common import assignments, notice, printable
from multicrit.cli.output import Output
from multicrit.cli.reading import RatingsFile, Reading
from multicrit.errors import MulticritError
from multicrit.files import check_writable
lazy from multicrit.cli.tables import render
lazy from multicrit.data.catalogue import Items
lazy from multicrit.data.ratings import Ratings
lazy from multicrit.evaluation import paper, tuning
lazy from multicrit.evaluation.candidates import as_assignments, default_models, labelled, meant_by, with_settings
lazy from multicrit.evaluation.compare import compare
lazy from multicrit.evaluation.comparison import Comparison
lazy from multicrit.evaluation.report import write_report
lazy from multicrit.evaluation.sections import HOW_TO_READ, Sections, number
lazy from multicrit.evaluation.spaces import space_of
lazy from multicrit.evaluation.verdict import caveats, verdict
lazy from multicrit.models.model import Model
lazy from multicrit.models.registry import DEFAULT_MODEL, make_model
lazy from multicrit.reading.datasets import load_dataset
lazy from multicrit.reading.items import read_items

Task = Annotated[
    Literal["predict", "complete"],
    typer.Option(help="predict: from the ids alone. complete: the overall rating from the row's own criteria."),
]
TestFile = Annotated[str | None, typer.Option(metavar="FILE", help="Train on all the ratings, and test on these.")]
ItemsFile = Annotated[str | None, typer.Option(metavar="FILE", help="Items and their attributes, for every fit.")]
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
    windows: Annotated[int, typer.Option(help="Cut --by-time into this many periods, and refit before each.")] = 1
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
    items: ItemsFile = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="May be repeated: a name, all, PREDICTOR+AGGREGATOR, or with settings as in rough:k=30,per=user. "
            "Default: auto, rough, hosvd-anfis, bias, popular and, where there are times, trending.",
        ),
    ] = None,
    settings: Settings = None,
    k: Annotated[
        list[int] | None, typer.Option("-k", help="Where to cut a user's ranked test items (5); may be repeated.")
    ] = None,
    list_users: Annotated[
        str, typer.Option(metavar="COUNT|all", help="How many returning users' lists to score; 0 for no lists.")
    ] = "2500",
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write an HTML report.")] = None,
    protocol: Protocol,
    output: Output,
    reading: Reading,
) -> None:
    """Compare models on rows that they have not seen."""
    _check_targets([report, output.output], [file, items, protocol.test])
    if list_users != "all" and not list_users.isdecimal():
        raise MulticritError(f"--list-users takes a whole number or all, not {list_users!r}.")
    users = None if list_users == "all" else int(list_users)
    ratings = reading.read(file)
    models = _models(model or default_models(ratings), settings, ratings, protocol.seed)
    options: dict[str, Any] = vars(protocol) | {"test": protocol.test and reading.read(protocol.test, like=ratings)}
    comparison = compare(ratings, models, items=_read_items(items, ratings), k=k or [5], list_users=users, **options)
    if report:
        write_report(comparison, report)
    if output.kind == "table":
        output.write_text("\n\n".join([_wrapped(_opening(comparison)), *_tables(comparison)]))
    if output.kind != "table" or output.output:
        notice("\n".join(_opening(comparison)))
    if output.kind != "table":
        output.write(comparison.table())
    if report:
        notice(f"Wrote the report to {report}.")


def _read_items(file: str | None, ratings: Ratings) -> Items | None:
    if file is None:
        return None
    items = read_items(file, reviews=ratings)
    notice("\n".join(items.notes))
    return items


def _opening(comparison: Comparison) -> list[str]:
    choices = [f"{use}: {choice}" for use, choice in verdict(comparison).items()]
    return [*choices, *[""] * bool(choices), *comparison.notices, *caveats(comparison), str(comparison)]


def _tables(comparison: Comparison) -> Iterator[str]:
    sections = Sections(comparison)
    yield _wrapped([HOW_TO_READ])
    for section in sections.shown:
        columns = {"Model": section.models}
        for heading, cells in section.columns.items():
            notes = [cell.note and f" ({cell.note})" for cell in cells]
            texts = [cell.text + note.ljust(max(map(len, notes))) for cell, note in zip(cells, notes, strict=True)]
            columns[f" {heading}" if heading in columns else heading] = texts
        yield _text(section.title, section.legend, columns)
    if sections.left_out:
        yield _wrapped(
            [f"Left out, as they cannot tell the models apart on this data: {'; '.join(sections.left_out)}."]
        )


def _check_targets(targets: list[Path | None], sources: list[str | None]) -> None:
    taken = {Path(source).expanduser().resolve() for source in sources if source}
    for target in filter(None, targets):
        check_writable(target)
        if (path := target.expanduser().resolve()) in taken:
            raise MulticritError(f"Writing {target} would replace another file of this command. Choose another name.")
        taken.add(path)


def _models(specifications: list[str], settings: list[str] | None, ratings: Ratings, seed: int) -> list[Model]:
    """Models from NAME or NAME:SETTING=VALUE,...; a model's own settings override those of --set."""
    shared, models = assignments(settings, "--set"), []
    for name, _, own in (text.partition(":") for text in dict.fromkeys(specifications)):
        for model in labelled(name, ratings, seed).values():
            applying = {setting: value for setting, value in shared.items() if meant_by(model, setting)}
            models.append(with_settings(model, applying | assignments(own.split(",") if own else [], "--model NAME:")))
    for setting, value in shared.items():
        if not any(meant_by(model, setting) for model in models):
            with_settings(models[0], {setting: value})  # refuses it, and lists the settings that there are
    return models


def _wrapped(lines: list[str]) -> str:
    wrapper = textwrap.TextWrapper(shutil.get_terminal_size().columns, break_on_hyphens=False)
    return "\n".join(wrapper.fill(printable(line)) for line in lines)


def _text(title: str, legend: list[str], columns: dict[str, list[str]], labels: int = 1) -> str:
    """A titled table of cells that are already text. All but the first `labels` columns hold numbers."""
    aligned = dict(list(columns.items())[:labels])
    for heading, cells in list(columns.items())[labels:]:
        width = max(map(len, [heading, *cells]))
        aligned[heading.rjust(width)] = [cell.rjust(width) for cell in cells]
    return "\n".join(
        [
            title,
            _wrapped(legend),
            render(pl.DataFrame(aligned), list(aligned)[labels:] if len(columns) > 4 and labels else ()),
        ]
    )


def tune(
    file: RatingsFile,
    *,
    items: ItemsFile = None,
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
    _check_targets([output.output], [file, items, test])
    fixed = assignments(settings, "--set")
    given = make_model(model or DEFAULT_MODEL, **{"seed": seed} | fixed)
    kept = {full for name in fixed for full in meant_by(given, name)}
    space = dict(_searched(search)) if search else {n: values for n, values in space_of(given).items() if n not in kept}
    ratings = reading.read(file)
    split: dict[str, Any] = {"test": test and reading.read(test, like=ratings), "by_time": by_time}
    found = tuning.tune(
        ratings,
        given,
        items=_read_items(items, ratings),
        trials=trials,
        metric=metric,
        task=task,
        space=space,
        seed=seed,
        **split,
    )
    if output.kind == "table":
        cells = {column.name: [number(value, "") for value in column] for column in found.trials}
        cells[f"validation_{metric}"] = [number(value) for value in found.trials[f"validation_{metric}"]]
        output.write_text(_text("Trials, best first", ["Trial 0 has the settings as given."], cells, labels=0))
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
    _check_targets([output.output], [file])
    ratings = reading.read(file) if file else load_dataset("yahoo13")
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
    rows = frame.filter(table=table)
    columns = {name: list(map(str, rows[name])) for name in ("core", "grades", "model", "scored")}
    for name in paper.MEASURES[table]:
        form = ".2f" if name.startswith(("precision", "coverage")) else ".4f"
        pairs = rows.select(name, f"paper_{name}").iter_rows()
        columns[name] = [number(ours, form) + ("" if printed is None else f" ({printed:g})") for ours, printed in pairs]
    way = f"5% held out {repeats} times" if table == 8 else "Five folds"
    legend = [f"{way}. The paper's figures are in brackets."]
    if table == 7:
        columns |= {name: [number(value, ".2f") for value in rows[name]] for name in paper.OF_ALL_USERS}
        legend.append("precision skips the users who have no relevant item, and precision_all counts them as 0.")
    return _text(f"Table {table}", legend, columns, labels=len(columns))
