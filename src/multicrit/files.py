"""Writing a file so that readers see the old one or the new one, never a part."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
lazy import fcntl

from multicrit.errors import MulticritError

_DRAFTS = f".{'[0-9a-f]' * 32}.draft"
_IS_POSIX = os.name == "posix"


def check_writable(target: str | os.PathLike[str]) -> None:
    """Find out before the long work, and not after it, that a result cannot be kept."""
    path = Path(target).expanduser()
    if path.is_dir() or not path.parent.is_dir():
        cause = "it is a folder" if path.is_dir() else f"there is no folder {path.parent}"
        raise MulticritError(f"Cannot write {target}: {cause}.")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a draft that takes the place of `path` only if the block ends well."""
    target = Path(path).expanduser()
    try:
        if target.exists() and not target.is_file():  # a pipe or a device must be written to, not replaced
            with target.open("wb") as stream:
                yield stream
            return
        target = target.resolve()
        draft = target.with_name(f".{uuid.uuid4().hex}.draft")
        with ExitStack() as stack:
            stack.callback(draft.unlink, missing_ok=True)
            with draft.open("xb") as stream:
                if _IS_POSIX:
                    stack.enter_context(_marked_in_use(draft))
                    _remove_dead_drafts(target.parent)
                if target.exists():
                    copy_access(target, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
        if _IS_POSIX:
            _sync_folder(target.parent)
    except OSError as error:
        raise MulticritError(f"Cannot write {path}: {error.strerror or error}.") from error


def copy_access(source: Path, target: Path) -> None:
    """The permissions; and the group and the owner, as far as this user may give them away."""
    held = source.stat()
    for owner, group in ((-1, held.st_gid), (held.st_uid, -1)) if _IS_POSIX else ():
        with suppress(OSError):
            os.chown(target, owner, group)
    shutil.copymode(source, target)


@contextmanager
def _marked_in_use(draft: Path) -> Iterator[None]:
    """The mark goes with the process, however that ends. If another process has it, this raises."""
    with draft.open("r+b") as stream:
        fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


def _remove_dead_drafts(folder: Path) -> None:
    """A save that was killed leaves its draft, which may hold users who have been erased since."""
    for draft in folder.glob(_DRAFTS):
        with suppress(OSError):
            if draft.stat().st_size:  # an empty one may not be marked yet
                with _marked_in_use(draft):
                    draft.unlink()


def _sync_folder(folder: Path) -> None:
    """Or a power cut could undo the renaming. A folder that may be written but not read cannot be synced."""
    with suppress(PermissionError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
