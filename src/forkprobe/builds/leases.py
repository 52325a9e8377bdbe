"""Marks the cached builds that this process uses, so that another's sweep leaves them alone."""

import fcntl
import shutil
from contextlib import suppress
from pathlib import Path
from typing import IO

from forkprobe.builds.resolve import cache_entry

_locks: dict[str, IO[bytes]] = {}
"""The system lets go of these locks when the process ends, however it ends."""


def lease(version: str) -> None:
    """Mark a build as in use, before fetching it or looking for it. Any number of runs can at once."""
    with suppress(OSError):  # Nothing can be removed from a read-only cache either.
        if version not in _locks:
            cache_entry(version).parent.mkdir(parents=True, exist_ok=True)
            _locks[version] = Path(f"{cache_entry(version)}.use").open("ab")  # noqa: SIM115
        fcntl.flock(_locks[version], fcntl.LOCK_SH)


def remove_unless_used(version: str) -> bool:
    """Remove a build that this process has leased and is done with. False if another process has it too."""
    try:
        fcntl.flock(_locks[version], fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    with _locks.pop(version):
        shutil.rmtree(cache_entry(version), ignore_errors=True)
    return True
