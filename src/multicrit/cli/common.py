"""What commands share: groups of options, and notices."""

import dataclasses
import functools
import inspect
import re
import sys
from collections.abc import Callable
from typing import Any

from multicrit.errors import MulticritError

# Control characters, and the marks that reverse the direction of the text after them.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """Text that a terminal shows and never obeys."""
    return _UNPRINTABLE.sub(lambda match: ascii(match.group())[1:-1], str(text))


def notice(text: str) -> None:
    """Tell the user something on standard error."""
    print(*map(printable, text.split("\n")), sep="\n", file=sys.stderr)


def expand_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass of options as one parameter: Typer sees the fields."""
    parameters = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {
        one.name: one.annotation for one in parameters if dataclasses.is_dataclass(one.annotation)
    }
    flat = [one for one in parameters if one.name not in groups]
    flat += [field for group in groups.values() for field in inspect.signature(group).parameters.values()]

    @functools.wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in dataclasses.fields(group)})
        command(**given)

    run.__signature__ = inspect.Signature([one.replace(kind=one.KEYWORD_ONLY) for one in flat])  # type: ignore[attr-defined]
    run.__annotations__ = {one.name: one.annotation for one in flat}
    return run


def assignments(texts: list[str] | None, option: str) -> dict[str, Any]:
    """Options of the form NAME=VALUE, with numbers, true, false and none read as such."""
    found = {}
    for text in texts or ():
        name, equals, value = text.rpartition("=")
        if not equals or not name.strip():
            raise MulticritError(f"{option} takes NAME=VALUE, not {text!r}.")
        found[name.strip()] = _literal(value.strip())
    return found


def _literal(text: str) -> Any:
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            pass
    return {"true": True, "false": False, "none": None}.get(text.lower(), text)
