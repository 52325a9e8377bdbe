"""Marks and removes cached builds by their version."""

from forkprobe.builds import locks
from forkprobe.builds.resolve import cache_entry


def lease(version: str) -> None:
    """Mark a build as in use, before fetching it or looking for it."""
    locks.use(cache_entry(version))


def remove_unless_used(version: str) -> bool:
    """Remove a build that this process has leased and is done with. False if another process has it too."""
    locks.let_go(cache_entry(version))
    return locks.remove_if_unused(cache_entry(version))
