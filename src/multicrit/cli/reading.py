"""The options of every command that reads ratings."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from multicrit.cli.common import notice

if TYPE_CHECKING:
    from multicrit.data.ratings import Ratings, Reviews, Schema
    from multicrit.models.model import Model
    from multicrit.reading.layout import Purpose

RatingsFile = Annotated[str, typer.Argument(metavar="FILE", help="A ratings file, or - for standard input.")]


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


@dataclass
class Reading:
    user_col: Annotated[str | None, _option("COL", "The column of user ids: a name, or a position from 1.")] = None
    item_col: Annotated[str | None, _option("COL", "The column of item ids.")] = None
    overall_col: Annotated[str | None, _option("COL", "The overall rating, or none for the criteria's mean.")] = None
    criteria: Annotated[list[str] | None, _option("COL,COL", "The columns of the criteria, or none.")] = None
    time_col: Annotated[str | None, _option("COL", "When each review was written; or none.")] = None
    criterion_col: Annotated[str | None, _option("COL", "Long layout: the criterion's name; or none.")] = None
    rating_col: Annotated[str | None, _option("COL", "Long layout: the rating.")] = None
    missing: Annotated[list[str] | None, _option("0,COL=-1", "Further marks for not rated.")] = None
    scale: Annotated[list[str] | None, _option("1-5,COL=1-10", "The lowest and highest ratings.")] = None
    levels: Annotated[str | None, _option("poor,fair,good", "Ratings as words, from worst to best.")] = None
    lower_is_better: Annotated[list[str] | None, _option("COL,COL", "Ratings where lower is better.")] = None
    skip_bad_rows: Annotated[bool, typer.Option("--skip-bad-rows", help="Leave out and count bad rows.")] = False
    time_format: Annotated[str | None, _option("%d/%m/%Y", "How times are written; or day-first, month-first.")] = None
    separator: Annotated[str | None, _option("CHAR", "Between cells: characters, tab or space.")] = None
    encoding: Annotated[str | None, _option("NAME", "The text's encoding, such as cp1251.")] = None
    sheet: Annotated[str | None, _option("NAME", "The sheet of a workbook.")] = None

    def options(self) -> dict[str, Any]:
        """The given options, as `read_ratings` names them."""
        given = {name.removesuffix("_col"): value for name, value in vars(self).items() if value}
        return {name: ",".join(value) if isinstance(value, list) else value for name, value in given.items()}

    def read(self, path: str, like: Ratings | None = None) -> Ratings:
        """Read a ratings file, and say what was read. A test set is read `like` its training set."""
        from multicrit.reading.read import read_quietly

        ratings = read_quietly(path, like=like, **(self if like is None else self.for_later_files()).options())
        notice("\n".join(ratings.notice()))
        return ratings

    def for_later_files(self) -> Reading:
        """What still applies after the ratings are read. Their columns and spellings are remembered by name."""
        return Reading(skip_bad_rows=self.skip_bad_rows, encoding=self.encoding)

    def rows(self, path: str, schema: Schema, purpose: Purpose) -> Reviews:
        """Read a file for a fitted model, and say what was skipped."""
        from multicrit.reading.read import read_reviews

        reviews = read_reviews(path, schema, purpose, **self.options())
        for note in reviews.notes:
            notice(f"{path}: {note}")
        return reviews


def notice_unknown(path: str, rows: Reviews, model: Model, users: bool = True) -> None:
    """Ids that are spelt another way, like 7.0 for 7, would otherwise pass quietly for new ones."""
    import numpy as np

    fitted = model.fitted
    for side, ids, known in (("user", rows.user if users else None, fitted.users), ("item", rows.item, fitted.items)):
        if ids is not None and len(new := np.flatnonzero(known.codes(ids) < 0)):
            notice(
                f"{path}: {len(new):,} of {len(ids):,} rows have {'a' if side == 'user' else 'an'} {side} that is new "
                f"to the model, such as {str(ids[int(new[0])])!r}."
            )
