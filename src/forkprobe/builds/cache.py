"""The folder in which builds and SDK environments are kept between runs."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

import platformdirs
from filelock import FileLock

from forkprobe.builds import locks
from forkprobe.builds.pruning import cache_limit, prune


def cache_folder() -> Path:
    """The cache's folder."""
    return Path(os.environ.get("FORKPROBE_CACHE") or platformdirs.user_cache_dir("forkprobe")).resolve()


def fill_once(entry: Path, fill: Callable[[Path], None]) -> Path:
    """Have `fill` make a cache entry unless it exists. No prune removes it while this process lives.

    The entry appears by a rename, under a lock, so an interrupted or concurrent run never sees half of one.
    """
    locks.use(entry)
    if entry.is_dir():
        return entry
    limit = cache_limit()
    entry.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{entry}.lock"):
        if not entry.is_dir():
            partial = entry.with_name(f"{entry.name}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            try:
                fill(partial)
                partial.rename(entry)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    prune(cache_folder(), limit)
    return entry


def write_atomically(path: Path, data: bytes) -> None:
    """Write a file so that no reader sees a part of it."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
