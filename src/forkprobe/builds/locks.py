"""Marks the cache entries that this process uses, so that no other process removes them."""

import fcntl
import shutil
from contextlib import suppress
from pathlib import Path
from typing import IO

_locks: dict[Path, IO[bytes]] = {}
"""The system lets go of these locks when the process ends, however it ends."""


def mark_of(entry: Path) -> Path:
    """The file that is locked while an entry is in use. Its time is that of the last use."""
    return entry.with_name(f"{entry.name}.use")


def use(entry: Path) -> None:
    """Mark an entry as in use, before fetching it or looking for it. Any number of runs can at once."""
    with suppress(OSError):  # Nothing can be removed from a read-only cache either.
        if entry not in _locks:
            entry.parent.mkdir(parents=True, exist_ok=True)
            _locks[entry] = mark_of(entry).open("ab")
        fcntl.flock(_locks[entry], fcntl.LOCK_SH)
        mark_of(entry).touch()


def let_go(entry: Path) -> None:
    """End this process's use of an entry."""
    if lock := _locks.pop(entry, None):
        lock.close()


def is_used(entry: Path) -> bool:
    """Whether some process, this one included, uses an entry."""
    with suppress(FileNotFoundError), mark_of(entry).open("rb") as mark:
        return not _lock_out_users(mark)
    return False


def remove_if_unused(entry: Path) -> bool:
    """Remove an entry unless some process uses it, and say whether it is gone."""
    with mark_of(entry).open("ab") as mark:
        if _lock_out_users(mark):
            # By a rename, so that a removal which is interrupted leaves no half of an entry.
            partial = entry.with_name(f"{entry.name}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            with suppress(FileNotFoundError):
                shutil.rmtree(entry.rename(partial))
    return not entry.exists()


def _lock_out_users(mark: IO[bytes]) -> bool:
    try:
        fcntl.flock(mark, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
