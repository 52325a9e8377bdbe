"""Notes for the sign-off where a program that has git list files would find a new one."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from forkprobe.lane.fingerprint.data_files import SOURCE
from forkprobe.lane.fingerprint.used_files import ANY_OTHER, AT_ANY_DEPTH
from forkprobe.lane.inputs import WORKSPACE
from forkprobe.lane.selection import is_within
from forkprobe.probing.core import TrialCore
from forkprobe.probing.tracing.project_places import in_project
from forkprobe.probing.tracing.strace import Program
from forkprobe.probing.tracing.tested_files import note_absence, note_vacancy
from forkprobe.probing.tracing.trace import CODE, Trace

_LISTING = {"ls-files", "ls-tree", "grep"}
_PATHSPEC = re.compile(r"(?::\(\w+\)|:/)?((?!HEAD$)[\w.*][\w.*/-]*)")


def note_what_git_lists(trial: TrialCore, trace: Trace, used: set[str]) -> None:
    """`used` are the paths of the files whose content decides.

    A listing counts if it has such a file, or if it has none at all and does not ask for source files.
    """
    files = trial.files.inputs.files
    deciding = {place for place, _ in in_project(trial, trace, used) if place in files}
    for listing in (one for one in trace.programs if one.name == "git" and _LISTING & {*one.arguments}):
        patterns = [place for place, _ in in_project(trial, trace, _paths_given_to(listing))]
        for pattern in patterns:
            if found := {place for place in files if _fits(place, pattern)}:
                if _is_used(found, deciding):
                    note_vacancy(trial, _vacancy_for(pattern))
            elif "*" not in pattern:
                note_absence(trial, pattern)
            elif not SOURCE.search(pattern):
                note_absence(trial, _vacancy_for(pattern))
        for place in () if patterns else deciding - trial.files.covered.keys():
            note_vacancy(trial, f"{WORKSPACE}/{AT_ANY_DEPTH}/{place.rpartition('/')[2]}")


def _is_used(found: set[str], deciding: set[str]) -> bool:
    """A listing of all scripts has the running one too, so scripts count only if each was used."""
    scripts = {*filter(CODE.search, found)}
    return bool((found - scripts) & deciding) or bool(scripts and scripts <= deciding)


def _paths_given_to(listing: Program) -> Iterator[str]:
    start = next(number for number, word in enumerate(listing.arguments) if word in _LISTING)
    words = listing.arguments[start + 1 :]
    if listing.arguments[start] == "grep":  # Its pattern comes first.
        existing = [word for word in words[-1:] if os.path.isdir(f"{listing.folder}/{word}")]  # noqa: PTH112
        words = words[words.index("--") :] if "--" in words else existing
    for given in filter(None, map(_PATHSPEC.fullmatch, words)):
        yield os.path.normpath(f"{listing.folder}/{given[1]}")


def _fits(place: str, pattern: str) -> bool:
    return is_within(place, pattern) or fnmatchcase(place, pattern.replace("**/", "*"))


def _vacancy_for(pattern: str) -> str:
    """In a pathspec, `*` also stands for folders."""
    if "*" not in pattern:
        return f"{pattern}/{AT_ANY_DEPTH}/{ANY_OTHER}"
    return f"{pattern.partition('*')[0].rpartition('/')[0]}/{AT_ANY_DEPTH}/{pattern.rpartition('/')[2]}"
