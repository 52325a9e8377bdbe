"""Keeps the builds that a sweep fetches within a disk budget."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from pydantic import ByteSize, TypeAdapter

from forkprobe.builds.leases import lease, remove_unless_used
from forkprobe.builds.resolve import Busy, cache_entry, resolve_build
from forkprobe.errors import HarnessError, InputError

_FIRST_GUESS = 350_000_000
"""The size of a build, until a larger one has been fetched."""
_WHILE_FETCHING = 1.7
"""Until it is unpacked, there are also two copies of a build's archive: npm's and ours."""
_NPM_CACHE = "npm_config_cache"


def parse_budget(text: str) -> int:
    """The bytes that `--disk-budget` allows."""
    with suppress(ValueError):
        if (size := TypeAdapter(ByteSize).validate_python(text)) >= _FIRST_GUESS * _WHILE_FETCHING:
            return int(size)
    raise InputError(f"--disk-budget: expected a size such as 2GB, of at least 600MB, got `{text}`")


class Budget:
    """Fetches builds within a limit. Only those that it fetched count, and only those are ever removed."""

    def __init__(self, limit: int, busy: Busy) -> None:
        self.kept: dict[str, int] = {}
        """The size of each build that it fetched and has not removed, oldest first."""
        self._limit = limit
        self._busy = busy
        self._largest = _FIRST_GUESS

    def fetch(self, version: str) -> None:
        """See that a build is in the cache, making room first."""
        lease(version)
        if cache_entry(version).is_dir():
            return
        self._make_room(int(self._largest * _WHILE_FETCHING))
        downloads = []

        def noting(message: str) -> AbstractContextManager[object]:
            """Not called if another run got there first, and then the build is that run's."""
            downloads.append(message)
            return self._busy(message)

        try:
            with _scratch_npm_cache():
                resolve_build(version, busy=noting)
        finally:
            if downloads and cache_entry(version).is_dir():
                self.kept[version] = sum(path.stat().st_size for path in cache_entry(version).iterdir())
                self._largest = max(self._largest, self.kept[version])

    def _make_room(self, needed: int) -> None:
        for version in list(self.kept):
            if sum(self.kept.values()) + needed > self._limit and remove_unless_used(version):
                del self.kept[version]
        if sum(self.kept.values()) + needed > self._limit:
            in_use = f", while another run uses {', '.join(self.kept)}" if self.kept else ""
            raise HarnessError(f"fetching it would pass the disk budget{in_use}")


@contextmanager
def _scratch_npm_cache() -> Iterator[None]:
    """npm would otherwise keep each archive for good, outside any budget."""
    usual = os.environ.get(_NPM_CACHE)
    with tempfile.TemporaryDirectory(prefix="forkprobe-") as folder:
        os.environ[_NPM_CACHE] = folder
        try:
            yield
        finally:
            del os.environ[_NPM_CACHE]
            os.environ.update({_NPM_CACHE: usual} if usual else {})
