"""Whether `serve` may make a store unasked.

A SOURCE with no store beside it is either a first trial or the next release of a served model, whose ratings and
erasures a new store would lack. So each account notes the stores that it serves, and only a first trial gets one.
"""

import glob
import hashlib
import os
import shlex
from contextlib import suppress
from pathlib import Path

lazy import platformdirs

from multicrit.cli.stores import reading_store, store_beside
from multicrit.errors import MulticritError


def first_store(source: str, has_key: bool) -> str:
    """Where to make the store of a SOURCE that has none. If it may be a next release, this raises."""
    path = store_beside(source)
    if doubt := _doubt(path, has_key):
        raise MulticritError(
            f"{source} has no store beside it, and {doubt}. If it replaces a model that was served, name that one's "
            "store with --store, or its ratings would be missing and its erased users back. "
            f"To start a new store, add: --store {shlex.quote(str(path))}"
        )
    return str(path)


def note_store(name: str) -> None:
    """`name` holds no password. Each has a file of its own, so servers that start together need no lock."""
    with suppress(OSError):
        for note, noted in _noted().items():
            if _is_gone(noted):
                note.unlink()
        (_folder() / hashlib.sha256(os.fsencode(name)).hexdigest()).write_bytes(os.fsencode(name))


def _doubt(path: Path, has_key: bool) -> str | None:
    if has_key:  # a container or a new machine has no notes of the earlier release
        return "a server with an API key makes none unasked"
    try:
        noted = sorted(_noted().values())
    except OSError as error:
        return f"the stores that were served cannot be listed in {_folder()} ({error.strerror})"
    if str(path) in noted:
        return "the one that was served there is gone"
    # Earlier releases may have been served by another account, or by a multicrit that took no notes.
    outer = path.parent.parent
    nearby = [Path(path.name).absolute(), outer / path.name, *sorted(outer.glob(f"*/{glob.escape(path.name)}"))]
    return next((f"there is another at {one}" for one in [*map(str, nearby), *noted] if _may_hold_writes(one)), None)


def _folder() -> Path:
    return platformdirs.user_state_path("multicrit") / "stores"


def _noted() -> dict[Path, str]:
    _folder().mkdir(0o700, parents=True, exist_ok=True)
    return {note: os.fsdecode(note.read_bytes()) for note in _folder().iterdir()}


def _is_gone(name: str) -> bool:
    return "://" not in name and not os.path.exists(name)


def _may_hold_writes(name: str) -> bool:
    if _is_gone(name):
        return False
    if "://" not in name:
        with suppress(MulticritError), reading_store(name, None) as store:
            return store.head() > 0
    return True
