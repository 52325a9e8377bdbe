"""Doubts git-ignored state, such as a log, a counter or `node_modules`, that changes what the build is given.

A sound lane often goes on without such state, so only a difference in configuration or gate counts.
"""

import re
import zlib
from collections import deque
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath

from forkprobe.lane.inputs import USER_CONFIG, WORKSPACE
from forkprobe.lane.tree import INSTALLED, list_files
from forkprobe.probing.core import TrialCore
from forkprobe.probing.guards import lane_hooks
from forkprobe.probing.hooks.code import code_of, is_stop_gate
from forkprobe.probing.hooks.common import STARTING_EVENTS, code_of_guards
from forkprobe.probing.tracing.given_configuration import whole_configuration
from forkprobe.probing.tracing.ignored_gates import has_gate_that_needs
from forkprobe.probing.tracing.own_programs import has_audited
from forkprobe.probing.tracing.traced_starts import (
    doubt_about,
    files_within,
    halves,
    is_traced,
    started_without,
    written_places,
)

_MOST_RETRIES = 6
_NOT_GIVEN = (
    "worktrees",
    "projects",
    "plugins",
    "**/*.log",
    "**/*.jsonl",
    *(f"**/{name}" for name in INSTALLED),
)
_OF_THE_BUILD = re.compile(r"(agents|skills|commands|rules|hooks|workflows|output-styles)/|CLAUDE|settings")
_LOG = re.compile(r"/logs?/|\.(log|jsonl)$")


async def doubt_about_state(
    trial: TrialCore, files: set[str], installed: Collection[str], read: set[str], tested: set[str]
) -> str | None:
    """After a sound run: start the lane without each part of this state that its programs looked at.

    Where they could not be traced, they may have looked at any. So may a hook that runs at the start.
    """
    if not is_traced(trial) or any(hook.event in STARTING_EVENTS for hook in lane_hooks(trial)):
        read = {*files, *installed}
    waiting = deque(_looked_at(trial, files, installed, read, tested))
    first, second = _outcome(trial), None
    for _ in range(len(waiting) + _MOST_RETRIES):
        if not waiting:
            break
        named, left_out = waiting.popleft()
        async with started_without(trial, left_out) as (other, has_ended_well):
            without = _outcome(other) if has_ended_well else None
        if without is None:  # The part that it needs may hide another.
            waiting += ((half, files_within(half, left_out)) for half in halves(named))
            continue
        if without != first and _differs(first, second := second or await _outcome_again(trial), without):
            return doubt_about(named, "configure or audit the build otherwise if that is missing")
        if await has_gate_that_needs(trial, left_out):
            return doubt_about(named, "accept a run with a failed or a denied worker if that is missing")
    return None


def _looked_at(
    trial: TrialCore, files: set[str], installed: Collection[str], read: set[str], tested: set[str]
) -> Iterator[tuple[set[str], set[str]]]:
    """What to name, and the files to leave out: those read or tested for, and then whole folders."""
    seen = read | tested
    if own := files & seen:
        yield own, own
    above = {str(folder) for place in files for folder in PurePosixPath(place).parents[:-2]} & tested
    if (below := files_within(above, files)) - own:
        yield above, below
    for folder in installed:
        if files_within({folder}, seen):
            yield {folder}, files_within({folder}, trial.files.inputs.files)


def _differs(first: set[str], second: set[str], without: set[str]) -> bool:
    """The `second` start with everything shows what differs each time anyway, such as a temporary name."""
    return bool((first & second) - without) or len(without - first) > len(second - first)


async def _outcome_again(trial: TrialCore) -> set[str]:
    async with started_without(trial, ()) as (other, _):
        return _outcome(other)


def _outcome(trial: TrialCore) -> set[str]:
    """The build's configuration, the files that it or a guard may read, and whether the audit ran."""
    root = trial.sandbox.root
    places = _given_places(trial) - {*trial.files.inputs.taken_as_built}
    contents = {place: (root / place).read_bytes() for place in places if (root / place).is_file()}
    sums = {f"{place} {zlib.crc32(data.replace(bytes(root), b''))}" for place, data in contents.items()}
    return {*whole_configuration(trial), *sums, f"audited: {has_audited(trial.sandbox)}"}


def _given_places(trial: TrialCore) -> set[str]:
    """The build's own files, and any other that the lane may have made and a guard or a gate names."""
    folders = [
        place for place in (f"{WORKSPACE}/.claude", USER_CONFIG) if (trial.sandbox.root / place).is_dir()
    ]
    places = {
        f"{folder}/{name}": name
        for folder in folders
        for name in list_files(trial.sandbox.root / folder, exclude=_NOT_GIVEN)
    }
    given = {place for place, name in places.items() if _OF_THE_BUILD.match(name)}
    gates = (text for hook in lane_hooks(trial) if is_stop_gate(trial, hook) for text in code_of(trial, hook))
    words = {*re.findall(r"[\w.-]+", " ".join([*code_of_guards(trial), *gates]))}
    made = (p for p in (*places, *written_places(trial)) if not p.startswith("..") and not _LOG.search(p))
    return {*given, f"{WORKSPACE}/.mcp.json", *(one for one in made if one.rpartition("/")[2] in words)}
