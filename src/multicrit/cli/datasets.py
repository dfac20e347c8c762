"""Listing and downloading the public data sets."""

from typing import Annotated

import typer

from multicrit.cli.common import notice
from multicrit.cli.output import Output


def datasets(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="The data set to download.")] = None,
    *,
    output: Output,
) -> None:
    """List the public data sets, or download one and print where its cleaned CSV is."""
    from multicrit.reading.datasets import cache_folder, find_dataset, load_dataset

    if name is None:
        _list(output)
        return
    dataset = find_dataset(name)
    notice(f"{name}: {dataset.about}.\nCredit: {dataset.credit}\nTerms: {dataset.terms}")
    reviews = load_dataset(name).to_polars()
    if output.output or output.format:
        output.write(reviews)
        return
    path = cache_folder() / f"{name}-clean.csv"
    Output(path).write(reviews)
    print(path)


def _list(output: Output) -> None:
    import polars as pl

    from multicrit.reading.datasets import DATASETS, cache_folder

    folder = cache_folder()
    listed = pl.DataFrame(
        {
            "name": name,
            "about": one.about,
            "criteria": len(one.criteria),
            "cached": "yes" if all((folder / file).exists() for file in one.files) else "no",
            "credit": one.credit,
            "terms": one.terms,
        }
        for name, one in DATASETS.items()
    )
    output.write(listed.drop("credit", "terms") if output.kind == "table" else listed)
    notice(f"Other people collected these. `multicrit datasets NAME` gives credit and terms.\nCache: {folder}")
