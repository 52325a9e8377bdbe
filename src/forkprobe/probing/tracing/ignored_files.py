"""Finds the git-ignored files that a lane's own programs use, and go on without.

Such a file is copied because production is taken to build it. That holds only if the lane fails without it,
or makes it just as it was copied.
"""

import filecmp
import os
import re
from collections import Counter, deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from forkprobe.errors import Inconclusive
from forkprobe.lane.config.reading import read_text
from forkprobe.lane.fingerprint.kinds import CONSUMER, ENTRY_POINT, SETUP
from forkprobe.lane.hook_data import named_by
from forkprobe.lane.inputs import WORKSPACE
from forkprobe.lane.schema import ConsumerCommand
from forkprobe.lane.selection import is_within, listed
from forkprobe.model.actor import just_finish
from forkprobe.probing.consumer import consume
from forkprobe.probing.core import TrialCore
from forkprobe.probing.tracing.doubts import application_trace
from forkprobe.probing.tracing.own_programs import can_trace, step_name, trace_of
from forkprobe.probing.tracing.strace import Program
from forkprobe.probing.tracing.trace import CODE, Trace
from forkprobe.sandbox.files import new_sandbox

_MOST_STARTS = 8
_OF_A_RUN = (".log", ".pyc", ".tsbuildinfo")
_OF_EARLIER_RUNS = re.compile(r"(?<![a-z])(history|logs?|metrics|usage|costs?|runs)(?![a-z])")


@dataclass(frozen=True)
class _Start:
    """How the lane fared without some files. The sets have their places."""

    has_failed: bool
    missed: set[str]
    differing: set[str]
    """Those that it did not make again as the run with them left them."""


def _copied(trial: TrialCore) -> set[str]:
    """The places of the ignored files that were copied for the lane's programs, less those of `prepare`."""
    return {
        place
        for place in trial.files.inputs.taken_as_built
        if not any(is_within(place, f"{WORKSPACE}/{made}") for made in trial.files.prepared)
    }


async def doubt_about_ignored_files(trial: TrialCore) -> str | None:
    """Start the lane with the files and without them, and say why production may differ, if it may.

    A start that fails for one file says nothing of the others, so those are tried again.
    """
    if not (copied := _copied(trial)):
        return None
    has_ended_well = await _play(trial)
    used, waiting = _used(trial, copied), deque([copied])
    if used and not has_ended_well:
        return _doubt(used, "fail a plain run even with that, so a start without it shows nothing")
    modules = _modules(trial, used)
    for _ in range(_MOST_STARTS):
        waiting = deque(places for places in waiting if places & used)
        if not waiting:
            break
        left_out = waiting.popleft()
        start = await _start_without(trial, left_out)
        if start.has_failed:
            waiting += _next_to_try(left_out, start.missed & used, modules)
        elif optional := start.differing & used:
            return _doubt(optional, "go on if that is missing")
    return _doubt_about_untried(trial, used & set().union(*waiting), modules)


def _modules(trial: TrialCore, used: set[str]) -> set[str]:
    """The code that other code names. What a program finds by listing a folder is seldom needed."""
    code = {place: trial.files.inputs.files[place] for place in used if CODE.search(place)}
    own = (file.path for file in trial.files.covered.values() if file.kind in (ENTRY_POINT, SETUP, CONSUMER))
    words = {path: {*re.findall(r"[\w-]+", read_text(path))} for path in {*code.values(), *own}}
    uses = Counter(word for some in words.values() for word in some)
    names = {place: path.name.partition(".")[0] for place, path in code.items()}
    return {
        place
        for place, name in names.items()
        if name in ("index", "__init__") or uses[name] > (name in words[code[place]])
    }


def _doubt_about_untried(trial: TrialCore, untried: set[str], modules: set[str]) -> str | None:
    """Modules are only listed: a built program has many, and seldom runs without one."""
    if data := untried - modules:
        return _doubt(data, f"were not seen to need that in {_MOST_STARTS} starts")
    if untried:
        trial.not_probed.append(
            f"The lane was not started without {listed(_names(untried))}, which git ignores."
        )
    return None


def _next_to_try(left_out: set[str], missed: set[str], modules: set[str]) -> list[set[str]]:
    """A program misses its modules one at a time, so other files go first."""
    if not missed:
        missed = {min(left_out)}  # It may have listed an empty folder.
    rest = left_out - missed
    return [rest - modules, *_halves(missed), rest & modules]


def _halves(places: set[str]) -> list[set[str]]:
    """By folder, where there are several."""
    folders = sorted({place.rpartition("/")[0] for place in places})
    keys = folders if folders[1:] else sorted(places)
    first = {place for place in places if {place, place.rpartition("/")[0]} & {*keys[: len(keys) // 2]}}
    return [first, places - first] if first else []


def _names(places: set[str]) -> list[str]:
    return sorted(place.removeprefix(f"{WORKSPACE}/") for place in places)


def _doubt(places: set[str], conduct: str) -> str:
    names = _names(places)
    return (
        f"the lane's own programs use {listed(names)}, which git ignores, and {conduct}; "
        f"list `{names[0]}` in `keep_ignored` if production has it, or else probe a fresh clone"
    )


def _used(trial: TrialCore, copied: set[str]) -> set[str]:
    """Those that a program read, tested for or names, and left alone; or read, and removed or added to."""
    programs = _programs(trial)
    read = _places(trial, Trace(programs).used)
    tested = _places(
        trial, (path for one in programs for path in one.found if path.rpartition("/")[0] not in one.listed)
    )
    # A script may need a file only when the run goes wrong.
    named = {f"{WORKSPACE}/{name}" for name in named_by(trial.files.covered, (ENTRY_POINT, SETUP, CONSUMER))}
    return {
        place
        for place in copied & (read | tested | named)
        if not place.endswith(_OF_A_RUN)
        if _is_as_copied(trial, place)
        or (place in read and (not (trial.sandbox.root / place).exists() or _kept_words(trial, place)))
    }


def _archives(program: Program) -> bool:
    """Whether it packs what a run left, with whatever earlier runs left there."""
    first = "".join(program.arguments[:1])
    return program.name == "zip" or (program.name == "tar" and bool(re.fullmatch(r"-?c\w*f", first)))


async def _play(trial: TrialCore) -> bool:
    """Play a sound run with the lane's programs traced. Returns whether it ended well, and was accepted."""
    trial.rig.trace_setup = trial.rig.trace_command = True
    has_consumer = isinstance(trial.lane.consumer, ConsumerCommand)
    trial.rig.for_consumer = has_consumer or bool(trial.lane.command)
    async with trial.running(just_finish):
        await trial.end()
        return not trial.exit_status and (not has_consumer or (await consume(trial)).accepted)


async def _start_without(trial: TrialCore, places: Collection[str]) -> _Start:
    with new_sandbox() as sandbox:
        other = TrialCore(trial.target, trial.files, sandbox, trial.boundaries, trial.patience)
        other.rig.left_out = sorted(places)
        try:
            has_failed = not await _play(other)
        except Inconclusive:
            if other.recording.requests and other.recording.exit_status is None:
                raise
            has_failed = True
        sought = _places(other, (path for one in _programs(other) for path in one.missed))
        missed = {place for place in places if not sought.isdisjoint(map(str, (place, *Path(place).parents)))}
        return _Start(has_failed, missed, {place for place in places if _differs(trial, other, place)})


def _differs(trial: TrialCore, other: TrialCore, place: str) -> bool:
    """Of a file that the first run changed, only the words that it kept must be made again."""
    if _is_as_copied(trial, place) or not (trial.sandbox.root / place).exists():
        return not _is_as_copied(other, place)
    return not _kept_words(trial, place) <= _kept_words(other, place)


def _kept_words(trial: TrialCore, place: str) -> set[tuple[bytes, bytes]]:
    """The words of the copied file that are there after the run. Those of a log do not count."""
    if not (path := trial.sandbox.root / place).is_file() or _OF_EARLIER_RUNS.search(place):
        return set()
    return _pairs_in(trial.files.inputs.files[place]) & _pairs_in(path)


def _pairs_in(path: Path) -> set[tuple[bytes, bytes]]:
    """Each word with the one before it, and alone. What may be a number or an id is no word."""
    words = [one for one in re.findall(rb"\w+", path.read_bytes()) if one.isalpha() and one.strip(b"abcdef")]
    return {*pairwise(words), *((b"", word) for word in words)}


def _is_as_copied(trial: TrialCore, place: str) -> bool:
    path = trial.sandbox.root / place
    return path.is_file() and filecmp.cmp(path, trial.files.inputs.files[place], shallow=False)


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
