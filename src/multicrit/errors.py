"""The one exception that a user's mistake raises."""

import importlib
from collections.abc import Iterable
from types import ModuleType
lazy import difflib


class MulticritError(ValueError):
    """A mistake in the input or the settings. The message names the cause and the cure."""


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MulticritError(
            f"This needs {error.name}, which comes with the '{extra}' extra. "
            f"In multicrit's source folder, run: pip install '.[{extra}]'"
        ) from error


def unknown(kind: str, name: object, choices: Iterable[str]) -> MulticritError:
    """The error for a name that is not among a few choices."""
    choices = list(choices)
    close = difflib.get_close_matches(str(name), choices, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    listed = f" Choose from: {', '.join(choices)}." if choices else " There are none to choose from."
    return MulticritError(f"Unknown {kind} {name!r}.{hint}{listed}")
