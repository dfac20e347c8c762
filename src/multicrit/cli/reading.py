"""The options of every command that reads ratings."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from multicrit.data.ratings import Ratings


@dataclass
class Reading:
    user_col: Annotated[str | None, typer.Option(help="The column of user ids: a name, or a position from 1.")] = None

    def read(self, path: str) -> "Ratings":
        """Read a ratings file, and say what was read."""
        from multicrit.data.read import read_ratings

        return read_ratings(path, user=self.user_col)
