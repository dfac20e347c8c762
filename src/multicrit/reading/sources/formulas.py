"""Text in CSV that a spreadsheet would run as a formula: escaped on the way out, and restored on the way in."""

import polars as pl

# Ids must join back to the input, so only those that can run are escaped: =1+1 and @SUM(1), but not @ann or -0iIxy.
# One that starts with marks of its own gets one more, so that taking one off always restores it.
_RUNS = r"'*(?:=|[+\-@](?s:.)*[(|!])"
_MAY_RUN = r"^(\s*[=+\-@]|[\t\r])"


def escaped(frame: pl.DataFrame) -> tuple[pl.DataFrame, int]:
    """A frame that is safe to write as CSV, and how many of its user and item ids were escaped."""
    ids = pl.selectors.string() & pl.selectors.by_name("user", "item", require_all=False)
    count = sum(int(column.str.contains(f"^{_RUNS}").sum()) for column in frame.select(ids))
    others = (pl.selectors.string() - ids).str.replace(_MAY_RUN, "'$1")
    frame = frame.with_columns(others, *([ids.str.replace(f"^({_RUNS})", "'$1")] if count else []))
    frame.columns = pl.Series(frame.columns).str.replace(_MAY_RUN, "'$1").to_list()
    return frame, count


def unescaped(cells: pl.Series) -> pl.Series:
    return cells.str.replace(f"^'({_RUNS})", "$1") if cells.str.starts_with("'").any() else cells
