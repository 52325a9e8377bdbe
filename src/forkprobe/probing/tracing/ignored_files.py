"""Finds the git-ignored files that a lane's set-up steps or command use, and go on without.

Such a file is copied because production is taken to build it. That holds only if the lane fails without it,
or makes it just as it was copied.
"""

import filecmp
import os
from collections import deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from forkprobe.errors import Inconclusive
from forkprobe.lane.inputs import WORKSPACE
from forkprobe.lane.selection import is_within, listed
from forkprobe.probing.core import TrialCore
from forkprobe.probing.tracing.own_programs import can_trace, step_name, trace_of
from forkprobe.probing.tracing.strace import Program
from forkprobe.probing.tracing.trace import CODE, Trace
from forkprobe.sandbox.files import new_sandbox

_MOST_STARTS = 8
_OF_A_RUN = (".log", ".pyc", ".tsbuildinfo")


@dataclass(frozen=True)
class _Start:
    """How the lane fared without some files. The sets have their places."""

    has_failed: bool
    missed: set[str]
    differing: set[str]
    """Those that it did not make again, just as they were."""


def copied_ignored_files(trial: TrialCore) -> list[str]:
    """The places of the ignored files that were copied for the lane's programs, less those of `prepare`."""
    return [
        place
        for place in trial.files.inputs.taken_as_built
        if not any(is_within(place, f"{WORKSPACE}/{made}") for made in trial.files.prepared)
    ]


async def doubt_about_ignored_files(trial: TrialCore) -> str | None:
    """After a traced run: start the lane without the files, and say why production may differ, if it may.

    A start that fails for one file says nothing of the others, so those are tried again.
    """
    copied = {*copied_ignored_files(trial)}
    used, waiting = _used(trial, copied), deque([copied])
    for _ in range(_MOST_STARTS):
        waiting = deque(places for places in waiting if places & used)
        if not waiting:
            break
        left_out = waiting.popleft()
        start = await _start_without(trial, left_out)
        if start.has_failed:
            waiting += _next_to_try(left_out, start.missed & used)
        elif optional := start.differing & used:
            return _doubt(sorted(place.removeprefix(f"{WORKSPACE}/") for place in optional))
    return None


def _next_to_try(left_out: set[str], missed: set[str]) -> list[set[str]]:
    """A program misses its modules one at a time, so data goes first."""
    if not missed:
        missed = {min(left_out)}  # It may have listed an empty folder.
    rest = left_out - missed
    code = {place for place in rest if CODE.search(place)}
    return [rest - code, *_halves(missed), code]


def _halves(places: set[str]) -> list[set[str]]:
    """By folder, where there are several."""
    folders = sorted({place.rpartition("/")[0] for place in places})
    keys = folders if folders[1:] else sorted(places)
    first = {place for place in places if {place, place.rpartition("/")[0]} & {*keys[: len(keys) // 2]}}
    return [first, places - first] if first else []


def _doubt(names: list[str]) -> str:
    return (
        f"the lane's own programs use {listed(names)}, which git ignores, and go on if that is missing; "
        f"list `{names[0]}` in `keep_ignored` if production has it, or else probe a fresh clone"
    )


def _used(trial: TrialCore, copied: set[str]) -> set[str]:
    """Those that a program read or tested for and left as they were, or read and removed."""
    programs = _programs(trial)
    read = _places(trial, Trace(programs).used)
    tested = _places(
        trial, (path for one in programs for path in one.found if path.rpartition("/")[0] not in one.listed)
    )
    return {
        place
        for place in copied & (read | tested)
        if not place.endswith(_OF_A_RUN)
        if _is_as_copied(trial, place) or (place in read and not (trial.sandbox.root / place).exists())
    }


async def _start_without(trial: TrialCore, places: Collection[str]) -> _Start:
    with new_sandbox() as sandbox:
        other = TrialCore(trial.target, trial.files, sandbox, trial.boundaries, trial.patience)
        other.rig.left_out = sorted(places)
        other.rig.trace_setup = other.rig.trace_command = True
        try:
            await other.play()
            has_failed = bool(other.exit_status)
        except Inconclusive:
            if other.recording.requests:
                raise
            has_failed = True
        sought = _places(other, (path for one in _programs(other) for path in one.missed))
        missed = {place for place in places if not sought.isdisjoint(map(str, (place, *Path(place).parents)))}
        return _Start(has_failed, missed, {place for place in places if not _is_as_copied(other, place)})


def _is_as_copied(trial: TrialCore, place: str) -> bool:
    path = trial.sandbox.root / place
    return path.is_file() and filecmp.cmp(path, trial.files.inputs.files[place], shallow=False)


def _places(trial: TrialCore, paths: Iterable[str]) -> set[str]:
    return {os.path.relpath(path, trial.sandbox.root) for path in {*paths} if path}


def _programs(trial: TrialCore) -> list[Program]:
    """Git may look at any file of a work tree."""
    names = (*map(step_name, range(len(trial.lane.setup))), "command")
    traces = (
        trace_of(trial.sandbox, name, trial.target.build.path)
        for name in names
        if can_trace(trial.sandbox, name)
    )
    return [program for trace in traces for program in trace.programs if program.name != "git"]
