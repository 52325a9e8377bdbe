"""Notes for the sign-off what a traced program only tested for or listed: it must stay there, or absent."""

import os
import re
from pathlib import Path

from forkprobe.lane.fingerprint.data_files import SOURCE
from forkprobe.lane.fingerprint.loading import MANIFEST, tells_of_a_tool
from forkprobe.lane.fingerprint.used_files import NOT_EMPTY, PRESENT, fills
from forkprobe.lane.secrets import redact_name
from forkprobe.lane.selection import is_within
from forkprobe.probing.core import TrialCore
from forkprobe.probing.tracing.listed_folders import lists_of_names
from forkprobe.probing.tracing.project_places import in_project, less_git, note_digests, uncovered
from forkprobe.probing.tracing.strace import Program
from forkprobe.probing.tracing.trace import Trace

_OF_CHANGES = re.compile(r"/\.?(change|news)[^/]*/")
_A_NOTE = re.compile(rf"(?<!README)\.(md|rst)$|{_OF_CHANGES.pattern}")
_USUAL_PAGE = re.compile(rf"/(README|CHANGELOG|LICENSE)[^/]*$|{_OF_CHANGES.pattern}")


def only_tested(trace: Trace, programs: list[Program]) -> set[str]:
    """What these programs tested for, and no program read."""
    tested = {
        os.path.realpath(path)
        for program in programs
        for path in program.tested
        if not (MANIFEST.search(path) or SOURCE.search(path))
    }
    return tested - Trace(less_git(trace)).used


def note_tests(
    trial: TrialCore, trace: Trace, programs: list[Program], tested: set[str], read: set[str]
) -> None:
    """Note that what these programs `tested` for is there, and that what they missed is not."""
    for place, _ in uncovered(trial, trace, tested):
        _note_size(trial, place)
    missed = (path for program in programs for path in program.missed if not MANIFEST.search(path))
    for place, path in in_project(trial, trace, missed):
        if not (os.path.lexists(path) or _has_files(trial, place)):
            note_absence(trial, place)
    on_the_way = {str(folder) for path in (*read, *tested) for folder in Path(path).parents}
    for place, path in in_project(trial, trace, tested - on_the_way):
        if Path(path).is_dir() and _has_files(trial, place) and not _OF_CHANGES.search(f"{place}/"):
            trial.used_files[redact_name(place, trial.files.secrets)] = PRESENT


def note_tests_for_markers(trial: TrialCore, trace: Trace) -> None:
    """Note whether each page, or file such as `uv.lock`, is there that a shell tested for.

    Other programs look for many such files.
    """
    shells = [program for program in trace.programs if program.name.endswith("sh")]
    found = (path for one in shells for path in one.tested)
    for place, _ in uncovered(trial, trace, filter(_is_a_marker, found)):
        _note_size(trial, place)
    missed = (path for one in shells for path in one.missed if _is_a_marker(path))
    for place, path in in_project(trial, trace, missed):
        if not os.path.lexists(path):
            note_absence(trial, place)


def _is_a_marker(path: str) -> bool:
    return tells_of_a_tool(path) or (path.endswith(".md") and not _USUAL_PAGE.search(path))


def note_absence(trial: TrialCore, place: str) -> None:
    """Note that no new file may be in this place, or fit this pattern."""
    trial.used_files[redact_name(place, trial.files.secrets)] = None


def note_vacancy(trial: TrialCore, vacancy: str) -> None:
    """Note the files that fit a pattern, and that no other may."""
    note_digests(trial, (place for place in trial.files.inputs.files if fills(place, vacancy)))
    note_absence(trial, vacancy)


def notes_of_changes(trial: TrialCore) -> set[str]:
    """The project's pages and changelog entries. A folder that has some gains more with ordinary commits."""
    return {str(trial.sandbox.root / place) for place in trial.files.inputs.files if _A_NOTE.search(place)}


def _note_size(trial: TrialCore, place: str) -> None:
    """A test for a file may also ask whether it is empty."""
    path, name = trial.files.inputs.files[place], redact_name(place, trial.files.secrets)
    if not path.stat().st_size:
        note_digests(trial, [place])
    elif trial.used_files.get(name) in (None, PRESENT) and not trial.files.inputs.is_paperwork(path):
        trial.used_files[name] = NOT_EMPTY


def _has_files(trial: TrialCore, place: str) -> bool:
    return any(is_within(one, place) for one in trial.files.inputs.files)


def note_names(trial: TrialCore, trace: Trace, programs: list[Program], paths: set[str]) -> None:
    """Note the names in each small folder that was listed, and holds none of these paths."""
    browsed = {place for place, _ in in_project(trial, trace, (one for p in programs for one in p.browsed))}
    read = [place for place, _ in in_project(trial, trace, paths)]
    unread = {folder for folder in browsed if not any(is_within(place, folder) for place in read)}
    for vacancy in lists_of_names(unread, trial.files.inputs.files):
        for place in (place for place in trial.files.inputs.files if fills(place, vacancy)):
            trial.used_files.setdefault(redact_name(place, trial.files.secrets), PRESENT)
        note_absence(trial, vacancy)
