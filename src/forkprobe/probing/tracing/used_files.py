"""Notes the project's files that a traced program used and the fingerprint lacks, for the sign-off to cover.

What a program only works on is left out, since an ordinary commit must not void a sign-off.
"""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from forkprobe.lane.config.agents import front_matter_keys
from forkprobe.lane.config.reading import read_text
from forkprobe.lane.fingerprint.data_files import SOURCE
from forkprobe.lane.fingerprint.kinds import ENTRY_POINT, SETUP
from forkprobe.lane.fingerprint.loading import MANIFEST
from forkprobe.lane.selection import is_within
from forkprobe.probing.core import TrialCore
from forkprobe.probing.tracing.git_listings import note_what_git_lists
from forkprobe.probing.tracing.given_configuration import sources_of_configuration
from forkprobe.probing.tracing.listed_folders import vacancies
from forkprobe.probing.tracing.node_start import read_to_start
from forkprobe.probing.tracing.project_places import in_project, less_git, note_digests, uncovered
from forkprobe.probing.tracing.strace import Program
from forkprobe.probing.tracing.tested_files import (
    note_names,
    note_tests,
    note_tests_for_markers,
    note_vacancy,
    notes_of_changes,
    only_tested,
)
from forkprobe.probing.tracing.trace import CODE, Trace, interprets, is_interpreter, source_of

_OF_THE_WORK = re.compile(r"/(VERSION|README|CHANGELOG|LICENSE)[^/]*$|\.(md|rst|diff|patch|log)$")
"""What a job puts in its prompt or its report."""
_MOST_PAGES = 10
"""A few Markdown files are taken for rules, and more for the project's documentation."""
_COPIERS = ("cp", "install", "rsync")
_TO_CLAUDE = re.compile(r"(\.claude(/(?!worktrees|logs?\b)\S*)?|CLAUDE\.md)$")
"""The end of a copier's arguments."""


def note_policy(trial: TrialCore, trace: Trace) -> None:
    """For code that decides calls: its scripts and data, the folders that it lists, and what it misses."""
    code = _code_in(trial, trace)
    texts = [read_text(Path(path)) for _, path in in_project(trial, Trace([]), code) if CODE.search(path)]
    programs = _readers(trial, trace, code, texts)
    used = Trace(programs).used - read_to_start(programs, texts)
    tested = only_tested(trace, programs)
    _note(trial, trace, code | used | tested)
    note_tests(trial, trace, programs, tested, code | used)
    _note_folders(trial, trace, programs, code | used)
    note_names(trial, trace, programs, code | used)
    note_tests_for_markers(trial, trace)
    note_what_git_lists(trial, trace, code | used)


def note_settings(trial: TrialCore, trace: Trace, *, configures: bool = False) -> None:
    """For code that `configures` or judges a run: its scripts, and the data that it reads."""
    code = _code_in(trial, trace)
    programs = _readers(trial, trace, code)
    settings = _settings_among(Trace(programs).used)
    _note(trial, trace, code | settings)
    sources = set[str]()
    if configures:
        sources = _sources_of_configuration(trial, trace, code | settings)
        _note(trial, trace, sources)
        own = {path for _, path in in_project(trial, Trace([]), code)}
        scripts = [
            _without_work(one) for one in programs if one.name.endswith("sh") or own & _code_of(trial, one)
        ]
        note_tests(trial, trace, scripts, only_tested(trace, scripts), code | settings)
        note_names(trial, trace, scripts, Trace(trace.programs).used | notes_of_changes(trial))
    note_tests_for_markers(trial, trace)
    note_what_git_lists(trial, trace, code | settings | sources)
    _note_folders(trial, trace, programs, settings)
    _note_configuration(trial, trace)


def note_scripts(trial: TrialCore, trace: Trace) -> None:
    """For any other code: its scripts, and the data that it copies."""
    code = _code_in(trial, trace)
    programs = _readers(trial, trace, code)
    copied = _settings_among(Trace([program for program in programs if program.name in _COPIERS]).used)
    _note(trial, trace, code | copied)
    _note_folders(trial, trace, programs, copied)
    _note_configuration(trial, trace)


def _without_work(program: Program) -> Program:
    """Whether there is a changelog, a report or a source file does not configure the build."""
    found, missed = (
        [path for path in paths if not (_OF_THE_WORK.search(path) or SOURCE.search(path))]
        for paths in (program.found, program.missed)
    )
    unlisted = [path for path in found if os.path.normpath(path) not in program.listed]
    return replace(program, found=unlisted, missed=missed)


def _sources_of_configuration(trial: TrialCore, trace: Trace, noted: set[str]) -> set[str]:
    """A file of any kind counts, if the build's configuration was made from it."""
    read = Trace([program for program in less_git(trace) if program.path != "/"]).used
    places = {place for place, _ in in_project(trial, trace, read)}
    signed = [Path(path) for _, path in uncovered(trial, trace, noted)]
    signed += [
        file.path
        for place, file in trial.files.covered.items()
        if place in places or file.kind in (ENTRY_POINT, SETUP)
    ]
    others = [path for _, path in uncovered(trial, trace, read - noted)]
    return sources_of_configuration(trial, others, signed) if others else set()


def _note_configuration(trial: TrialCore, trace: Trace) -> None:
    """Whatever is copied into Claude Code's folders, and each definition of an agent or a skill."""
    programs = less_git(trace)
    copiers = [one for one in programs if one.name in _COPIERS and _TO_CLAUDE.search(" ".join(one.arguments))]
    pages = (path for _, path in uncovered(trial, trace, Trace(programs).used) if path.endswith(".md"))
    installed = Trace(copiers).used | {path for path in pages if _is_definition(Path(path))}
    _note(trial, trace, installed)
    _note_folders(trial, trace, programs, {path for _, path in uncovered(trial, trace, installed)})


def _is_definition(page: Path) -> bool:
    keys = front_matter_keys(read_text(page)).keys()
    return keys >= {"name", "description"} or not keys.isdisjoint(("tools", "allowed-tools", "context"))


def _settings_among(paths: set[str]) -> set[str]:
    return {path for path in paths if not (MANIFEST.search(path) or _OF_THE_WORK.search(path))}


def _code_in(trial: TrialCore, trace: Trace) -> set[str]:
    return {path for program in less_git(trace) for path in _code_of(trial, program)}


def _readers(trial: TrialCore, trace: Trace, code: set[str], texts: Iterable[str] = ()) -> list[Program]:
    """The programs other than those that read source files, as a linter does.

    A loop may start a program for each file, so the runs of one program are taken together. A source file
    that one of these `texts` names, such as `settings.py`, is taken for a policy.
    """
    programs = less_git(trace)
    named = {word for text in texts for word in re.findall(r"[\w.-]+", text)}

    def works_on_the_project(name: str) -> bool:
        read = Trace([program for program in programs if program.name == name]).used - code
        sources = [p for _, p in uncovered(trial, trace, read) if SOURCE.search(p) or CODE.search(p)]
        is_rules = all(path.endswith(".md") or Path(path).name in named for path in sources)
        return len(sources) > _MOST_PAGES or not is_rules

    working = {*filter(works_on_the_project, {program.name for program in programs})}
    return [program for program in programs if program.name not in working]


def _code_of(trial: TrialCore, program: Program) -> set[str]:
    """The script that a program is or interprets, and the modules that belong to that script.

    A test runner, or a script such as `manage.py`, loads the project itself.
    """
    started = {os.path.realpath(program.path)}
    if not (interprets(program) or program.path == "/"):
        return started
    loaded = {path for path in map(source_of, program.read) if CODE.search(path)}
    if is_interpreter(program):
        given = (os.path.realpath(Path(program.folder, word)) for word in program.arguments)
        started |= {next((path for path in given if path in program.read), program.path)}
    if program.inputs or program.path == "/" or program.name.endswith("sh"):
        return started | loaded
    folders = {path.rpartition("/")[0] for path in started} - {str(trial.sandbox.workspace)}
    return started | {path for path in loaded if any(is_within(path, folder) for folder in folders)}


def _note(trial: TrialCore, trace: Trace, paths: set[str]) -> None:
    """Note these files, also by each link through which one was reached: it may be pointed elsewhere."""
    given = {os.path.normpath(path) for one in trace.programs for path in (one.path, *one.found)}
    links = (path for _, path in in_project(trial, trace, given) if os.path.realpath(path) in paths)
    note_digests(trial, (place for place, _ in uncovered(trial, trace, {*paths, *links})))


def _note_folders(trial: TrialCore, trace: Trace, programs: list[Program], paths: set[str]) -> None:
    """Note where a new file would be found, as these were, by listing a folder."""
    browsed, used = (
        {place for place, _ in in_project(trial, trace, some)}
        for some in ((folder for program in programs for folder in program.browsed), paths)
    )
    for vacancy in vacancies(browsed, used, trial.files.inputs.files):
        note_vacancy(trial, vacancy)
