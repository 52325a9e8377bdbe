"""Folds the tests of probes that can share a launch into one test. Each probe still gets its own result."""

from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, zip_longest
from typing import Any

import pytest

from forkprobe.probing.sharing import Share, play_together
from forkprobe.probing.trial import Trial


@dataclass(frozen=True)
class Member:
    name: str
    boundaries: Sequence[str]
    probe: Callable[[Trial], Awaitable[None]]


@dataclass
class Pool:
    members: list[Member]
    shares: list[Share] = field(default_factory=list)
    """One for each member, from when the test starts until its report is made."""


POOL = pytest.StashKey[Pool]()


def pooled(
    items: list[Any], launch_of: Callable[[Any], Hashable], name_of: Callable[[Any], str]
) -> list[pytest.Item]:
    """One target's tests, with the first of each shared launch standing in for the others.

    Those take longest, so they start first, and apart, since xdist hands a process two tests at a time.
    Probes with cases come last: they are many and alike, so the processes end together.
    """
    groups: dict[Hashable, list[Any]] = {}
    for item in items:
        groups.setdefault(launch_of(item) or item, []).append(item)
    hosts = [_host(group, name_of) for group in groups.values() if len(group) > 1]
    alone = [group[0] for group in groups.values() if len(group) == 1]
    alone.sort(key=lambda item: "case" in item.callspec.params)
    return [item for item in chain.from_iterable(zip_longest(hosts, alone)) if item]


def _host(group: list[Any], name_of: Callable[[Any], str]) -> pytest.Item:
    pool = Pool(
        [Member(name_of(item), item.get_closest_marker("probe").args, _bound(item)) for item in group]
    )

    async def play_all(trial: Trial, **_: object) -> None:
        pool.shares = [Share(trial, member.boundaries, member.probe) for member in pool.members]
        await play_together(trial, pool.shares)

    host: pytest.Function = group[0]
    host.stash[POOL], host.obj = pool, play_all
    return host


def _bound(item: pytest.Function) -> Callable[[Trial], Awaitable[None]]:
    return partial(
        item.obj, **{name: value for name, value in item.callspec.params.items() if name == "case"}
    )
