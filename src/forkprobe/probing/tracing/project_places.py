"""Finds the project's files among the paths of a trace, and notes their digests for the sign-off."""

import filecmp
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from forkprobe.lane.fingerprint.kinds import Covered
from forkprobe.lane.fingerprint.parts import file_parts
from forkprobe.lane.fingerprint.used_files import USED
from forkprobe.lane.inputs import STAND_IN, WORKSPACE
from forkprobe.lane.secrets import redact_name
from forkprobe.lane.selection import is_within
from forkprobe.lane.tree import INSTALLED, is_output
from forkprobe.probing.core import TrialCore
from forkprobe.probing.tracing.outside import VERSION_FILES
from forkprobe.probing.tracing.strace import Program
from forkprobe.probing.tracing.trace import Trace

_OF_A_TOOL = {
    *INSTALLED,
    *VERSION_FILES,
    ".git",
    "site-packages",
    "pyvenv.cfg",
    "__pycache__",
}
_OF_THE_TRIAL = re.compile(r"^\.claude/worktrees\b|\.(so|pyc)$")
"""A worker's worktree, and what Python tries before a module's source."""
_GIT_BY_RULES = {"check-attr", "check-ignore", "config", "grep"}
_IN_A_COMMIT = re.compile(r"(?!-)[^:]*:(.+)")


def less_git(trace: Trace) -> list[Program]:
    """The programs but git, which reads any file of a work tree. Those that read rules or search stay.

    One that is asked for a committed file, as in `HEAD:policy`, is taken to read that file alone.
    """
    own = [one for one in trace.programs if one.name != "git" or not _GIT_BY_RULES.isdisjoint(one.arguments)]
    return own + [
        Program(one.path, one.arguments, one.folder, one.starter, read=committed)
        for one in trace.programs
        if (committed := _committed_files(one))
    ]


def _committed_files(program: Program) -> list[str]:
    if program.name != "git" or {"show", "cat-file"}.isdisjoint(program.arguments):
        return []
    tops = {path.removesuffix("/.git/HEAD") for path in program.found if path.endswith("/.git/HEAD")}
    names = (named[1] for named in map(_IN_A_COMMIT.fullmatch, program.arguments) if named)
    return [os.path.normpath(f"{top}/{name}") for name in names for top in tops or [program.folder]]


def in_project(trial: TrialCore, trace: Trace, paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    """The place of each path in the project, less the call's target, a tool's files and set-up's."""
    start = f"{trial.sandbox.workspace}/"
    for path in {*paths}:
        name = path.removeprefix(start)
        if name == path or _OF_THE_TRIAL.search(name) or not _OF_A_TOOL.isdisjoint(name.split("/")):
            continue
        is_target = re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w.-])", trace.call)
        if not (is_target or any(is_within(name, made) for made in trial.files.prepared)):
            yield f"{WORKSPACE}/{name}", path


def uncovered(trial: TrialCore, trace: Trace, paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Of the project's places, the files that the trial left as they were, and that the fingerprint lacks."""
    for place, path in in_project(trial, trace, paths):
        original = trial.files.inputs.files.get(place)
        is_uncovered = original and place not in trial.files.covered and Path(path).is_file()
        if original and is_uncovered and filecmp.cmp(path, original, shallow=False):
            yield place, path


def note_digests(trial: TrialCore, places: Iterable[str]) -> None:
    """Note the content of these files, unless the fingerprint has it or forkprobe wrote it."""
    inputs = trial.files.inputs
    files = {
        redact_name(place, trial.files.secrets): Covered(path, USED)
        for place in places
        if place not in trial.files.covered and (path := inputs.files[place]).name != STAND_IN.name
        if not (is_output(path) or inputs.is_paperwork(path))
    }
    trial.used_files |= file_parts(files)
