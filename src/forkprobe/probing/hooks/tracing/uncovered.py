"""Finds the project's files that decide a hook's answers, and that the fingerprint does not cover.

The fingerprint goes by the text of a hook's code, which may put a name together in any way. A sign-off and a
cached result would outlast a change to such a file.
"""

import filecmp
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from forkprobe.lane.config.settings import Hook
from forkprobe.lane.fingerprint.data_files import SOURCE
from forkprobe.lane.inputs import STAND_IN, WORKSPACE
from forkprobe.lane.selection import is_within, listed
from forkprobe.lane.tree import INSTALLED
from forkprobe.probing.core import TrialCore
from forkprobe.probing.hooks.runs import HookRun
from forkprobe.probing.hooks.tracing.project import own_reads, tested_for
from forkprobe.probing.hooks.tracing.replay import Replay, repeat, set_aside
from forkprobe.probing.hooks.tracing.scripts import CODE, script_runs
from forkprobe.probing.tracing.outside import VERSION_FILES

_OF_A_TOOL = {*INSTALLED, *VERSION_FILES, ".git", "site-packages", "package.json", "pyvenv.cfg"}
"""Node reads `package.json` to start any script."""
_TELLS_THE_TOOLS = re.compile(
    r"[.-]lock(b|\.\w+)?$|/(\w+\.toml|go\.mod|composer\.json|(Gem|Make)file|pom\.xml)$"
)
"""A test for such a file asks what kind of project this is. Its content changes with ordinary commits."""


async def uncovered_policy(trial: TrialCore, hook: Hook, replays: Sequence[Replay]) -> str | None:
    """Why a sign-off would outlast a change to what this hook decides by, if it would."""
    deciding = set[Path]()
    for replay in (one for one in replays if one.is_alike):
        used = {*_uncovered(trial, replay)}
        for paths in (_data_among(used), used & _guards_code(trial, replay)):
            if paths - deciding and await _changes_without(trial, replay, paths):
                deciding |= paths
    if not deciding:
        return None
    names = sorted(os.path.relpath(path, trial.sandbox.workspace) for path in deciding)
    first = os.path.normpath(f"{trial.lane.project}/{names[0]}")
    return (
        f"{hook.name} decides by {listed(names)}, which the fingerprint lacks; "
        f"list that in `watch`, as `{first}`"
    )


def _uncovered(trial: TrialCore, replay: Replay) -> Iterator[Path]:
    """The project's files that a run used or tested for, less the call's target and what the trial wrote."""
    files = trial.files
    covered = {file.path for file in files.covered.values()}
    tested = (path for path in tested_for(trial, replay) if not _TELLS_THE_TOOLS.search(path))
    for path in map(Path, {*own_reads(replay), *map(os.path.realpath, tested)}):
        place = os.path.relpath(path, trial.sandbox.root)
        original, name = files.inputs.files.get(place), place.removeprefix(f"{WORKSPACE}/")
        if not original or place == name or original in covered or original.name == STAND_IN.name:
            continue
        is_made = any(is_within(name, made) for made in files.prepared)
        if is_made or not _OF_A_TOOL.isdisjoint(name.split("/")) or replay.names(name):
            continue
        if path.is_file() and original.is_file() and filecmp.cmp(path, original, shallow=False):
            yield path


def _guards_code(trial: TrialCore, replay: Replay) -> set[Path]:
    """For a refusal: each script that read the call, with what its own process loaded."""
    runs = (run for run in [*script_runs(trial, replay)] if run.takes_input and replay.run.refuses)
    own = [program for run in runs for program in run.programs if str(run.path) in program.read]
    return {Path(path) for path in replace(replay, programs=own).used if CODE.search(path)}


def _data_among(paths: set[Path]) -> set[Path]:
    """None for a run that reads source files: it works on the project, as a linter or a test does."""
    return set() if any(SOURCE.search(path.name) or CODE.search(path.name) for path in paths) else paths


async def _changes_without(trial: TrialCore, replay: Replay, paths: set[Path]) -> bool:
    """Whether the run gives another answer without these files."""
    with ExitStack() as stack:
        for path in paths:
            mode = path.stat().st_mode
            stack.enter_context(set_aside(trial, path))
            if CODE.search(path.name):  # A shell that cannot load its code exits as a refusal does.
                path.touch(mode)
        again = await repeat(trial, replay.run, replay.start, ())
    return again is not None and _decision(again) != _decision(replay.run)


def _decision(run: HookRun) -> tuple[bool, bool]:
    """Whether it refuses the call, and whether it grants it."""
    return run.refuses, '"allow"' in run.stdout or '"approve"' in run.stdout
