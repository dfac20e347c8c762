"""One layout for a terminal and for a notebook."""

from collections.abc import Iterator, Sequence
from html import escape
from typing import NamedTuple


class Section(NamedTuple):
    """Sentences, or else a table whose first row is its head and whose first column is text."""

    heading: str
    sentences: Sequence[str] = ()
    table: Sequence[Sequence[str]] = ()


class Displayed:
    """Something that is printed, and shown in a notebook, as a headline and sections."""

    @property
    def headline(self) -> str:
        raise NotImplementedError

    def sections(self) -> list[Section]:
        raise NotImplementedError

    def _filled(self) -> list[Section]:
        return [section for section in self.sections() if section.sentences or len(section.table) > 1]

    def lines(self) -> Iterator[str]:
        yield self.headline
        for heading, sentences, table in self._filled():
            yield from ("", heading, *(f"- {sentence}" for sentence in sentences))
            first, *widths = [max(map(len, column)) for column in zip(*table, strict=True)] or [0]
            for name, *cells in table:
                yield "  ".join(["", name.ljust(first), *map(str.rjust, cells, widths, strict=True)]).rstrip()

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def _repr_html_(self) -> str:
        pieces = [_tag("h4", self.headline)]
        for heading, sentences, table in self._filled():
            rows = ("".join(_tag("td" if at else "th", cell) for cell in row) for at, row in enumerate(table))
            pieces += [
                f"<p>{_tag('b', heading)}</p>",
                f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"
                if table
                else f"<ul>{''.join(_tag('li', sentence) for sentence in sentences)}</ul>",
            ]
        # The classes keep Jupyter from reading the text between two dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(pieces)}</div>'


def _tag(name: str, text: str) -> str:
    return f"<{name}>{escape(text)}</{name}>"


def figure(value: float | None, form: str = "z.2f") -> str:
    """A table's cell."""
    return "–" if value is None else format(value, form)
