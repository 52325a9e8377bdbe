"""Starts a lane with its own programs traced, and perhaps without some of its files."""

import os
import re
from collections.abc import AsyncIterator, Callable, Collection, Iterable
from contextlib import asynccontextmanager
from pathlib import Path

from forkprobe.errors import Inconclusive
from forkprobe.lane.inputs import WORKSPACE
from forkprobe.lane.schema import ConsumerCommand
from forkprobe.lane.selection import listed
from forkprobe.model.actor import Part, just_finish
from forkprobe.probing.consumer import consume
from forkprobe.probing.core import TrialCore
from forkprobe.probing.tracing.doubts import application_trace
from forkprobe.probing.tracing.own_programs import can_trace, programs_to_trace, step_name, trace_of
from forkprobe.probing.tracing.strace import Program
from forkprobe.probing.tracing.trace import Trace
from forkprobe.sandbox.files import new_sandbox


async def play(trial: TrialCore, lead: Part = just_finish) -> bool:
    """Play a run, by default a sound one. Returns whether it ended well, and was accepted."""
    trial.rig.trace_setup = trial.rig.trace_command = True
    has_consumer = isinstance(trial.lane.consumer, ConsumerCommand)
    trial.rig.for_consumer = has_consumer or bool(trial.lane.command)
    async with trial.running(lead):
        await trial.end()
        return not trial.exit_status and (not has_consumer or (await consume(trial)).accepted)


@asynccontextmanager
async def started_without(
    trial: TrialCore, places: Collection[str], lead_for: Callable[[TrialCore], Part] | None = None
) -> AsyncIterator[tuple[TrialCore, bool]]:
    """Another trial that has played a run without these files, and whether it ended well."""
    with new_sandbox() as sandbox:
        other = TrialCore(trial.target, trial.files, sandbox, trial.boundaries, trial.patience)
        other.rig.left_out = sorted(places)
        try:
            has_ended_well = await play(other, lead_for(other) if lead_for else just_finish)
        except Inconclusive:
            if other.recording.requests and other.recording.exit_status is None:
                raise
            has_ended_well = False
        yield other, has_ended_well


def read_and_tested(trial: TrialCore) -> tuple[set[str], set[str]]:
    """The places that the lane's programs read or started, and those that they tested for and found."""
    programs = _programs(trial)
    tested = (path for program in programs for path in program.tested)
    return _places(trial, Trace(programs).used), _places(trial, tested)


def written_places(trial: TrialCore) -> set[str]:
    """What they opened for writing."""
    return _places(trial, (path for one in _programs(trial) for path in one.written))


def is_traced(trial: TrialCore) -> bool:
    """Whether each of the lane's command, set-up steps and consumer left a trace."""
    lane = trial.lane
    names = (*map(step_name, range(len(lane.setup))), *programs_to_trace(lane, trial.rig))
    return all(can_trace(trial.sandbox, name) for name in names)


def missed_places(trial: TrialCore) -> set[str]:
    """What they looked for in vain."""
    return _places(trial, (path for one in _programs(trial) for path in one.missed))


def files_within(folders: set[str], places: Iterable[str]) -> set[str]:
    """The places that are among these, or lie in one of them."""
    return {
        place for place in places if place in folders or not folders.isdisjoint(map(str, Path(place).parents))
    }


def halves(places: set[str]) -> list[set[str]]:
    """Two parts to leave out in turn, by folder where there are several. None for a single place."""
    folders = sorted({place.rpartition("/")[0] for place in places})
    keys = folders if folders[1:] else sorted(places)
    first = {place for place in places if {place, place.rpartition("/")[0]} & {*keys[: len(keys) // 2]}}
    return [first, places - first] if first else []


def names_of(places: Iterable[str]) -> list[str]:
    """Their paths in the project."""
    return sorted(place.removeprefix(f"{WORKSPACE}/") for place in places)


def doubt_about(places: Iterable[str], conduct: str) -> str:
    """The reason to hold a lane for these git-ignored files. `conduct` is what its programs do."""
    names = names_of(places)
    return (
        f"the lane's own programs use {listed(names)}, which git ignores, and {conduct}; "
        f"list `{names[0]}` in `keep_ignored` if production has it, or else probe a fresh clone"
    )


def _places(trial: TrialCore, paths: Iterable[str]) -> set[str]:
    return {os.path.relpath(path, trial.sandbox.root) for path in {*paths} if path}


def _programs(trial: TrialCore) -> list[Program]:
    """Less git and archivers, which may look at any file."""
    names = (*map(step_name, range(len(trial.lane.setup))), "command", "consumer")
    traces = (
        trace_of(trial.sandbox, name, trial.target.build.path)
        for name in names
        if can_trace(trial.sandbox, name)
    )
    programs = (program for trace in (*traces, application_trace(trial)) for program in trace.programs)
    return [program for program in programs if program.name != "git" and not _archives(program)]


def _archives(program: Program) -> bool:
    """Whether it packs what a run left, with whatever earlier runs left there."""
    first = "".join(program.arguments[:1])
    return program.name == "zip" or (program.name == "tar" and bool(re.fullmatch(r"-?c\w*f", first)))
