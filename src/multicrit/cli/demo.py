"""The main job, on the built-in sample."""

from pathlib import Path
from typing import Annotated

import typer

from multicrit.cli.displays import for_terminal
from multicrit.cli.output import Output, Titles
from multicrit.progress import step

_NEXT = """\
Try it on your own file, with a column each for user, item, overall and criteria:
  multicrit inspect reviews.csv
  multicrit recommend reviews.csv --user ID --weight service=2
  multicrit explain reviews.csv --user ID --item ID
  multicrit evaluate reviews.csv --report report.html
No file yet? `multicrit demo --save reviews.csv` writes this sample."""


def demo(
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the sample's reviews to a new file.")] = None,
    serve: Annotated[bool, typer.Option("--serve", help="Open the web page on the sample.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port for --serve.")] = 8000,
) -> None:
    """Recommend hotels from a built-in synthetic sample, and say why."""
    from multicrit.cli.tables import render
    from multicrit.data.synthetic import sample_ratings, sample_titles
    from multicrit.errors import MulticritError, require
    from multicrit.models.registry import make_model

    if serve:
        require("multicrit.service.server", "serve")  # before the fit, not after it
    ratings, titles = sample_ratings(), Titles()
    titles.by_id = sample_titles()
    if save:
        if save.exists():
            raise MulticritError(f"{save} exists. Choose another name, or remove it first.")
        Output(save).write(ratings.to_polars())
        return
    print(
        f"Synthetic sample: {len(ratings):,} reviews of {len(ratings.items)} hotels by {len(ratings.users)} guests.",
        flush=True,
    )
    with step("Working (the first run also compiles the kernels)"):
        model = make_model().fit(ratings)
        best = model.recommend("ann", n=5)
        why = model.explain("ann", best["item"][0], titles=titles.by_id)
    if serve:
        from multicrit.cli.serve import serve_demo

        serve_demo(model, titles.by_id, "ann", port)
        return
    shown = titles.beside(best).select("rank", "title", "overall", *model.criteria)
    print(
        f"\nThe best hotels for ann, with the ratings that she is expected to give:\n\n{render(shown, model.criteria)}"
    )
    print(f"\nWhy the first?\n\n{for_terminal(why)}\n\n{_NEXT}")
