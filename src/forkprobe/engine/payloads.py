"""Turns a test that has ended into the results of its probes, whatever became of them."""

import errno
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import zip_longest
from pathlib import Path

import pytest

from forkprobe.boundaries import CUSTOM_PREFIX
from forkprobe.engine.packing import pack_observations, pack_recording
from forkprobe.engine.pooling import POOL
from forkprobe.errors import Inconclusive
from forkprobe.evidence.observation import TrialResult
from forkprobe.output.store import TrialPayload
from forkprobe.probing.target import Target
from forkprobe.probing.trial import Trial
from forkprobe.verdict.judge import judge_one, waive
from forkprobe.verdict.reconcile import reconcile

_SHORTAGES = (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENOMEM)


@dataclass(frozen=True)
class Player:
    """A probe whose test has ended."""

    name: str
    boundaries: Sequence[str]
    trial: Trial | None
    """None if it never started."""
    error: BaseException | None


class Hand:
    """Plays tests as they are dealt, in a process that has no collector."""

    def __init__(self, session: pytest.Session) -> None:
        self._hooks = session.config.hook
        self._payload: TrialPayload | None = None
        session.config.pluginmanager.register(self)

    def play(self, test: pytest.Item) -> TrialPayload | None:
        self._payload = None
        self._hooks.pytest_runtest_protocol(item=test, nextitem=None)
        return self._payload

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._payload = vars(report).pop("forkprobe", self._payload)


def players_of(
    item: pytest.Item, name: str, trial: Trial | None, error: BaseException | None
) -> list[Player]:
    if (pool := item.stash.get(POOL, None)) is None:
        return [Player(name, next(item.iter_markers("probe")).args, trial, error)]
    shares, pool.shares = pool.shares, []  # pytest keeps its tests, and they must not keep a recording.
    return [
        Player(member.name, member.boundaries, share, error or (share.error if share else None))
        for member, share in zip_longest(pool.members, shares)
    ]


def make_payload(
    target: Target, players: Sequence[Player], launch: Trial | None, repeat: int, only: tuple[str, ...]
) -> tuple[TrialPayload, list[TrialResult]]:
    packed = [_pack(target, player, repeat, only) for player in players]
    payload = TrialPayload(
        results=[(result.model_dump_json(), own) for result, own in packed],
        recording=pack_recording(launch) if launch else {},
    )
    return payload, [result for result, _ in packed]


def _pack(
    target: Target, player: Player, repeat: int, only: tuple[str, ...]
) -> tuple[TrialResult, dict[str, bytes]]:
    problem = _problem(player.error)
    if player.trial:
        _note_silence(player.trial)
        return pack_observations(player.trial, player.name, repeat, problem, only)
    unplayed = TrialResult(
        lane=target.source.name,
        role=target.role,
        probe=player.name,
        repeat=repeat,
        boundaries=list(player.boundaries),
        problem=problem,
    )
    return unplayed, {}


def _note_silence(trial: Trial) -> None:
    """No table says that a custom boundary is owed: its probe's declaration does."""
    reported = {seen.boundary for seen in trial.observations}
    for boundary in trial.boundaries:
        if boundary.startswith(CUSTOM_PREFIX) and boundary not in reported:
            trial.unknown(boundary, "its probe reported nothing")


def _problem(error: BaseException | None) -> str | None:
    if error is None or isinstance(error, Inconclusive):
        return None if error is None else str(error)
    if isinstance(error, pytest.skip.Exception):
        return f"the probe was skipped: {error}"
    if isinstance(error, OSError) and error.errno in _SHORTAGES:
        return f"this machine could not run the trial: {error.strerror}"
    frames = [(Path(f.filename).name, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
    places = [f" ({name}, line {line})" for name, line in frames if name.startswith("test_")]
    return f"the probe crashed: {type(error).__name__}: {error}{''.join(places[-1:])}"


def holding(target: Target, results: Sequence[TrialResult]) -> list[str]:
    """Why pytest shows this test as failed. A baseline's own failures are only for comparison."""
    if target.role == "baseline" and not any(result.problem for result in results):
        return []
    lane, today = target.source.lane, date.today()
    all_sourced = (sourced for group in reconcile(results).values() for sourced in group)
    findings = [waive(lane, judge_one(lane, sourced), today) for sourced in all_sourced]
    return [f"{f.status}: {' '.join(filter(None, f.key))}: {f.reason}" for f in findings if f.holds]
