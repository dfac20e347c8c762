"""Reading ratings, and further rows for a fitted model."""

import logging
from dataclasses import replace
from typing import Any

from multicrit.data.ids import Ids
from multicrit.data.ratings import Ratings, Reviews, Schema
from multicrit.data.repeats import last_of_each_pair
from multicrit.data.report import Report
from multicrit.errors import MulticritError
from multicrit.forks import refuse_broken_fork
from multicrit.reading.assemble import assemble
from multicrit.reading.items import read_items
from multicrit.reading.layout import Purpose
from multicrit.reading.options import Options
from multicrit.reading.reviews import read_rows
from multicrit.reading.sources.opening import open_sheet

__all__ = ["read_items", "read_quietly", "read_ratings", "read_reviews"]


def read_ratings(source: Any, *, like: Ratings | None = None, **options: Any) -> Ratings:
    """Read reviews from a path ("-" is standard input), a pandas, Polars or Arrow frame, or a list of dicts.

    A column is a name or a position from 1. Those that are not given are recognised by their names and values.
    `ratings.report` says what was read; where anything was left out, that is also logged as a warning.

    user, item, time   their columns; time="none" goes by the order of the rows
    overall            its column, or "none" to take the mean of the criteria
    criteria           a list of columns
    criterion, rating  for a long layout, the columns of each rating's criterion and value
    missing            further marks for "not rated", as in [0, -1]
    scale              (1, 5), or by column: {"overall": (1, 20), "aroma": (1, 10)}
    levels             ratings as words, from worst to best
    lower_is_better    a list of columns
    skip_bad_rows      leave out and count the rows that would be errors
    time_format        as in "%d/%m/%Y"
    separator, encoding, sheet   for a file
    like               training ratings, whose columns, spellings and scales a test set takes
    """
    ratings = read_quietly(source, like=like, **options)
    if ratings is not source and ratings.report and not ratings.report.is_plain:
        logging.getLogger("multicrit").warning("%s", "\n".join(ratings.notice()))
    return ratings


def read_quietly(source: Any, *, like: Ratings | None = None, **options: Any) -> Ratings:
    """`read_ratings` for a caller that shows the report itself."""
    refuse_broken_fork()
    given = Options.of(**options)
    if like is not None:
        return _read_like(source, like.schema, given)
    if not isinstance(source, Ratings):
        return assemble(open_sheet(source, given, typed=True), given)
    if given != Options():
        raise MulticritError(
            "These ratings have been read already. Pass the options to read_ratings with their source."
        )
    return source


def _read_like(source: Any, schema: Schema, options: Options) -> Ratings:
    reviews = read_rows(source, schema, "test", options)
    assert reviews.user is not None
    (users, user), (items, item) = Ids.factorize(reviews.user), Ids.factorize(reviews.item)
    ratings = Ratings(schema, users, items, user, item, reviews.values, reviews.time, reviews.library or "polars")
    latest = last_of_each_pair(user, item, reviews.time)
    report = Report("The test set", repeats=len(user) - len(latest), notes=list(reviews.notes))
    return replace(ratings.take(latest), report=report)


def read_reviews(source: Any, schema: Schema, purpose: Purpose, **options: Any) -> Reviews:
    """Read rows for a fitted model. For "pairs" no rating is read, and for "complete" not the overall one.

    Columns may have the model's names or those of its source, and ratings may be spelt as they were there. `Reviews`
    are taken as already checked.
    """
    return read_rows(source, schema, purpose, Options.of(**options)) if options else read_rows(source, schema, purpose)
