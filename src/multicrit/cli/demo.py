"""The main job, on the built-in sample."""

from pathlib import Path
from typing import Annotated

import typer

from multicrit.cli.common import notice
from multicrit.cli.displays import for_terminal
from multicrit.cli.output import Output
from multicrit.errors import MulticritError, require
from multicrit.progress import step
lazy from multicrit.cli.serve import serve_demo
lazy from multicrit.cli.tables import render
lazy from multicrit.data.synthetic import sample_items, sample_ratings
lazy from multicrit.models.registry import make_model

_WHERE = {"city": "Paris", "price": {"max": 200}}
_NEXT = """\
Try it on your own file, with a column each for user, item, overall and criteria:
  multicrit inspect reviews.csv
  multicrit recommend reviews.csv --user ID --weight service=2
  multicrit recommend reviews.csv --user ID --items hotels.csv --where city=Paris
  multicrit explain reviews.csv --user ID --item ID
  multicrit evaluate reviews.csv --report report.html
No file yet? `multicrit demo --save reviews.csv` writes this sample, and its hotels.csv."""


def demo(
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the reviews, and hotels beside them.")
    ] = None,
    serve: Annotated[bool, typer.Option("--serve", help="Open the web page on the sample.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port for --serve.")] = 8000,
) -> None:
    """Recommend hotels from a built-in synthetic sample, and say why."""
    if serve:
        require("multicrit.service.server", "serve")  # before the fit, not after it
    if save:
        _save(save)
        return
    ratings = sample_ratings()
    print(
        f"Synthetic sample: {len(ratings):,} reviews of {len(ratings.items)} hotels by {len(ratings.users)} guests.",
        flush=True,
    )
    with step("Working (the first run also compiles the kernels)"):
        model = make_model().fit(ratings, items=sample_items())
        best = model.recommend("ann", n=5, where=_WHERE)
        why = model.explain("ann", best["item"][0], where=_WHERE)
    if serve:
        serve_demo(model, "ann", port)
        return
    shown = best.join(model.items(), on="item", maintain_order="left")
    table = render(shown.select("rank", "title", "price", "overall", *model.criteria), model.criteria)
    print(f"\nThe best hotels in Paris up to 200 for ann, with the ratings that she is expected to give:\n\n{table}")
    print(f"\nWhy the first?\n\n{for_terminal(why)}\n\n{_NEXT}")


def _save(reviews: Path) -> None:
    hotels = reviews.with_stem("hotels")
    if hotels == reviews or hotels.exists():
        hotels = reviews.with_stem(f"{reviews.stem}-items")
    for path in (reviews, hotels):
        if path.exists():
            raise MulticritError(f"{path} exists. Choose another name, or remove it first.")
    Output(reviews).write(sample_ratings().to_polars())
    Output(hotels).write(sample_items().frame)
    notice(f"Wrote the reviews to {reviews}, and the hotels to {hotels}.")
