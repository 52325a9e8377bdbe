"""Folds the tests of probes that can share a launch into one test. Each probe still gets its own result."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pytest

from forkprobe.probing.sharing import (
    Share,
    is_worth_sharing,
    may_share,
    play_alone,
    play_together,
    ran_unhindered,
    share_of,
)
from forkprobe.probing.target import Target
from forkprobe.probing.trial import Trial
from forkprobe.sandbox.files import new_sandbox

Probe = Callable[[Trial], Awaitable[None]]

_APART_AT_ONCE = 2


@dataclass(frozen=True)
class ProbeRun:
    """One probe of a test, and what became of it."""

    name: str
    boundaries: Sequence[str]
    trial: Trial | None = None
    """None if it never started."""
    error: BaseException | None = None


_SHARING = pytest.StashKey[list[ProbeRun]]()


async def _play_shared(
    launch: Trial, runs: list[ProbeRun], probes: Sequence[Probe], stack: ExitStack
) -> None:
    """Play the probes over one launch, and put each one's trial and error into `runs`.

    If sharing may have changed what they found, each is played again in a launch of its own.
    """
    shares = [share_of(launch, run.boundaries, probe) for run, probe in zip(runs, probes, strict=True)]
    try:
        await play_together(shares)
        if not may_share(launch.lane, launch.files.inputs) and not ran_unhindered(shares):
            shares = [Share(fresh_trial(share.trial, stack), share.probe) for share in shares]
            at_once = asyncio.Semaphore(_APART_AT_ONCE)
            await asyncio.gather(*(_play_in_turn(share, at_once) for share in shares))
    finally:
        runs[:] = [replace(run, trial=s.trial, error=s.error) for run, s in zip(runs, shares, strict=True)]


def fresh_trial(old: Trial, stack: ExitStack) -> Trial:
    """An unplayed trial of the same probe, in a sandbox that lasts until `stack` is closed."""
    sandbox = stack.enter_context(new_sandbox())
    new = Trial(old.target, old.files, sandbox, old.boundaries, old.session.allowance)
    new.session.on_types_done = old.session.on_types_done
    return new


async def _play_in_turn(share: Share, at_once: asyncio.Semaphore) -> None:
    async with at_once:
        await play_alone(share)


def probes_of(test: pytest.Item, own: ProbeRun) -> list[ProbeRun]:
    """The probes of a test that has ended: `own` alone, unless the test stood for a shared launch."""
    if _SHARING not in test.stash:
        return [own]
    runs = test.stash[_SHARING].copy()
    test.stash[_SHARING].clear()  # pytest keeps its tests, and they must not keep a recording.
    return [replace(run, error=own.error or run.error) for run in runs]


def folded(
    target: Target, tests: list[Any], launch_of: Callable[[Any], Hashable], name_of: Callable[[Any], str]
) -> list[pytest.Item]:
    """One target's tests, with the first of each shared launch standing in for the others."""
    if not is_worth_sharing(target.source.lane):
        return tests
    groups: dict[Hashable, list[Any]] = {}
    for test in tests:
        groups.setdefault(launch_of(test) or test, []).append(test)
    return [_as_one(group, name_of) if len(group) > 1 else group[0] for group in groups.values()]


def _as_one(group: list[Any], name_of: Callable[[Any], str]) -> pytest.Item:
    runs = [ProbeRun(name_of(test), test.get_closest_marker("probe").args) for test in group]
    probes = list(map(_bound, group))

    async def play_all(trial: Trial, **_: object) -> None:
        sandboxes = ExitStack()
        first.addfinalizer(sandboxes.close)
        await _play_shared(trial, runs, probes, sandboxes)

    first: pytest.Function = group[0]
    first.stash[_SHARING], first.obj = runs, play_all
    return first


def _bound(item: pytest.Function) -> Probe:
    return partial(
        item.obj, **{name: value for name, value in item.callspec.params.items() if name == "case"}
    )
