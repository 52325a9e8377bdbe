"""Finds the git-ignored files that a lane's own programs use, and go on without.

Such a file is copied because production is taken to build it. That holds only if the lane fails without it,
or makes it just as it was copied.
"""

import filecmp
import re
from collections import Counter, deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from forkprobe.lane.config.reading import read_text
from forkprobe.lane.config.settings import configuration_texts
from forkprobe.lane.fingerprint.kinds import CONSUMER, ENTRY_POINT, SETUP
from forkprobe.lane.hook_data import named_by
from forkprobe.lane.inputs import WORKSPACE
from forkprobe.lane.selection import is_within, listed
from forkprobe.probing.core import TrialCore
from forkprobe.probing.hooks.common import STARTING_EVENTS
from forkprobe.probing.tracing.ignored_refusals import doubt_about_refusals
from forkprobe.probing.tracing.ignored_state import doubt_about_state
from forkprobe.probing.tracing.trace import CODE
from forkprobe.probing.tracing.traced_starts import (
    doubt_about,
    files_within,
    halves,
    missed_places,
    names_of,
    play,
    read_and_tested,
    started_without,
)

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


def _unprepared(trial: TrialCore, places: Iterable[str]) -> set[str]:
    """Less what `prepare` makes."""
    made = [f"{WORKSPACE}/{name}" for name in trial.files.prepared]
    return {place for place in places if not any(is_within(place, one) for one in made)}


async def doubt_about_ignored_files(trial: TrialCore, *, only_hooks: bool) -> str | None:
    """Start the lane with the files and without them, and say why production may differ, if it may."""
    inputs = trial.files.inputs
    copied, installed = (
        _unprepared(trial, inputs.taken_as_built),
        _unprepared(trial, inputs.taken_as_installed),
    )
    if not (copied or installed):
        return None
    texts = (text for _, text in configuration_texts(trial.lane, inputs))
    if only_hooks and not any(event in text for text in texts for event in STARTING_EVENTS):
        return await doubt_about_refusals(trial, copied | installed)
    has_ended_well = await play(trial)
    read, tested = read_and_tested(trial)
    used = _used(trial, copied, read, tested)
    if not has_ended_well:
        conduct = "fail a plain run even with that, so a start without it shows nothing"
        return doubt_about(used, conduct) if used else None
    doubt = await _doubt_about_used(trial, copied, used)
    doubt = doubt or await doubt_about_state(trial, copied - used, sorted(installed), read, tested)
    # Where production must build one file, it builds those beside it.
    built = files_within({place.rpartition("/")[0] for place in used} - {WORKSPACE}, copied) | used
    return doubt or await doubt_about_refusals(trial, copied - built | installed)


async def _doubt_about_used(trial: TrialCore, copied: set[str], used: set[str]) -> str | None:
    """A start that fails for one file says nothing of the others, so those are tried again."""
    modules, waiting = _modules(trial, used), deque([copied])
    for _ in range(_MOST_STARTS):
        waiting = deque(places for places in waiting if places & used)
        if not waiting:
            break
        left_out = waiting.popleft()
        start = await _start_without(trial, left_out)
        if start.has_failed:
            waiting += _next_to_try(left_out, start.missed & used, modules)
        elif optional := start.differing & used:
            return doubt_about(optional, "go on if that is missing")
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
        return doubt_about(data, f"were not seen to need that in {_MOST_STARTS} starts")
    if untried:
        trial.not_probed.append(
            f"The lane was not started without {listed(names_of(untried))}, which git ignores."
        )
    return None


def _next_to_try(left_out: set[str], missed: set[str], modules: set[str]) -> list[set[str]]:
    """A program misses its modules one at a time, so other files go first."""
    if not missed:
        missed = {min(left_out)}  # It may have listed an empty folder.
    rest = left_out - missed
    return [rest - modules, *halves(missed), rest & modules]


def _used(trial: TrialCore, copied: set[str], read: set[str], tested: set[str]) -> set[str]:
    """Those that a program read, tested for or names, and left alone; or read, and removed or added to."""
    # A script may need a file only when the run goes wrong.
    named = {f"{WORKSPACE}/{name}" for name in named_by(trial.files.covered, (ENTRY_POINT, SETUP, CONSUMER))}
    return {
        place
        for place in copied & (read | tested | named)
        if not place.endswith(_OF_A_RUN)
        if _is_as_copied(trial, place)
        or (place in read and (not (trial.sandbox.root / place).exists() or _kept_words(trial, place)))
    }


async def _start_without(trial: TrialCore, places: Collection[str]) -> _Start:
    async with started_without(trial, places) as (other, has_ended_well):
        sought = missed_places(other)
        missed = {place for place in places if not sought.isdisjoint(map(str, (place, *Path(place).parents)))}
        differing = {place for place in places if _differs(trial, other, place)}
        return _Start(not has_ended_well, missed, differing)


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
