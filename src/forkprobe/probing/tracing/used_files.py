"""Notes the project's files that a traced program used and the fingerprint lacks, for the sign-off to cover.

What a program only works on is left out, since an ordinary commit must not void a sign-off.
"""

import filecmp
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from forkprobe.lane.config.agents import front_matter_keys
from forkprobe.lane.config.reading import read_text
from forkprobe.lane.fingerprint.data_files import SOURCE
from forkprobe.lane.fingerprint.kinds import ENTRY_POINT, SETUP, Covered
from forkprobe.lane.fingerprint.loading import MANIFEST
from forkprobe.lane.fingerprint.parts import file_parts
from forkprobe.lane.fingerprint.used_files import NOT_EMPTY, PRESENT, USED, fills
from forkprobe.lane.inputs import STAND_IN, WORKSPACE
from forkprobe.lane.secrets import redact_name
from forkprobe.lane.selection import is_within
from forkprobe.lane.tree import INSTALLED, is_output
from forkprobe.probing.core import TrialCore
from forkprobe.probing.tracing.given_configuration import sources_of_configuration
from forkprobe.probing.tracing.listed_folders import lists_of_names, vacancies
from forkprobe.probing.tracing.node_start import read_to_start
from forkprobe.probing.tracing.outside import VERSION_FILES
from forkprobe.probing.tracing.strace import Program
from forkprobe.probing.tracing.trace import CODE, Trace, interprets, is_interpreter, source_of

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
_OF_THE_WORK = re.compile(r"/(VERSION|README|CHANGELOG|LICENSE)[^/]*$|\.(md|rst|diff|patch|log)$")
"""What a job puts in its prompt or its report."""
_MOST_PAGES = 10
"""A few Markdown files are taken for rules, and more for the project's documentation."""
_GIT_BY_RULES = {"check-attr", "check-ignore", "config"}
_COPIERS = ("cp", "install", "rsync")
_TO_CLAUDE = re.compile(r"(\.claude(/(?!worktrees|logs?\b)\S*)?|CLAUDE\.md)$")
"""The end of a copier's arguments."""


def note_policy(trial: TrialCore, trace: Trace) -> None:
    """For code that decides calls: its scripts and data, the folders that it lists, and what it misses."""
    code, programs = _code_and_readers(trial, trace)
    texts = [read_text(Path(path)) for _, path in _in_project(trial, Trace([]), code) if CODE.search(path)]
    used = Trace(programs).used - read_to_start(programs, texts)
    tested = _only_tested(trace, programs)
    _note(trial, trace, code | used | tested)
    _note_tests(trial, trace, programs, tested, code | used)
    _note_folders(trial, trace, programs, code | used)
    _note_names(trial, trace, programs, code | used)


def note_settings(trial: TrialCore, trace: Trace, *, configures: bool = False) -> None:
    """For code that `configures` or judges a run: its scripts, and the data that it reads."""
    code, programs = _code_and_readers(trial, trace)
    settings = _settings_among(Trace(programs).used)
    _note(trial, trace, code | settings)
    if configures:
        _note_sources_of_configuration(trial, trace, code | settings)
        own = {path for _, path in _in_project(trial, Trace([]), code)}
        scripts = [
            _without_work(one) for one in programs if one.name.endswith("sh") or own & _code_of(trial, one)
        ]
        _note_tests(trial, trace, scripts, _only_tested(trace, scripts), code | settings)
        _note_names(trial, trace, scripts, Trace(trace.programs).used)
    _note_folders(trial, trace, programs, settings)
    _note_configuration(trial, trace)


def note_scripts(trial: TrialCore, trace: Trace) -> None:
    """For any other code: its scripts, and the data that it copies."""
    code, programs = _code_and_readers(trial, trace)
    copied = _settings_among(Trace([program for program in programs if program.name in _COPIERS]).used)
    _note(trial, trace, code | copied)
    _note_folders(trial, trace, programs, copied)
    _note_configuration(trial, trace)


def _without_work(program: Program) -> Program:
    """Whether there is a changelog, a report or a folder of sources does not configure the build."""
    found, missed = (
        [
            path
            for path in paths
            if not (_OF_THE_WORK.search(path) or SOURCE.search(path) or Path(path).is_dir())
        ]
        for paths in (program.found, program.missed)
    )
    return replace(program, found=found, missed=missed)


def _only_tested(trace: Trace, programs: list[Program]) -> set[str]:
    """What these programs tested for, and no program read."""
    tested = {
        os.path.realpath(path)
        for program in programs
        for path in program.found
        if path.rpartition("/")[0] not in program.listed
        if not (MANIFEST.search(path) or SOURCE.search(path))
    }
    return tested - Trace(_own_programs(trace)).used


def _note_tests(
    trial: TrialCore, trace: Trace, programs: list[Program], tested: set[str], read: set[str]
) -> None:
    """Note that what these programs `tested` for is there, and that what they missed is not."""
    for place, _ in _uncovered(trial, trace, tested):
        _note_size(trial, place)
    missed = (path for program in programs for path in program.missed if not MANIFEST.search(path))
    for place, path in _in_project(trial, trace, missed):
        if not (os.path.lexists(path) or _has_files(trial, place)):
            trial.used_files[redact_name(place, trial.files.secrets)] = None
    on_the_way = {str(folder) for path in (*read, *tested) for folder in Path(path).parents}
    for place, path in _in_project(trial, trace, tested - on_the_way):
        if Path(path).is_dir() and _has_files(trial, place):
            trial.used_files[redact_name(place, trial.files.secrets)] = PRESENT


def _note_size(trial: TrialCore, place: str) -> None:
    """A test for a file may also ask whether it is empty."""
    path, name = trial.files.inputs.files[place], redact_name(place, trial.files.secrets)
    if not path.stat().st_size:
        _note_digests(trial, [place])
    elif trial.used_files.get(name) in (None, PRESENT) and not trial.files.inputs.is_paperwork(path):
        trial.used_files[name] = NOT_EMPTY


def _note_sources_of_configuration(trial: TrialCore, trace: Trace, noted: set[str]) -> None:
    """A file of any kind counts, if the build's configuration was made from it."""
    read = Trace([program for program in _own_programs(trace) if program.path != "/"]).used
    places = {place for place, _ in _in_project(trial, trace, read)}
    signed = [Path(path) for _, path in _uncovered(trial, trace, noted)]
    signed += [
        file.path
        for place, file in trial.files.covered.items()
        if place in places or file.kind in (ENTRY_POINT, SETUP)
    ]
    if others := [path for _, path in _uncovered(trial, trace, read - noted)]:
        _note(trial, trace, sources_of_configuration(trial, others, signed))


def _note_configuration(trial: TrialCore, trace: Trace) -> None:
    """Whatever is copied into Claude Code's folders, and each definition of an agent or a skill."""
    programs = _own_programs(trace)
    copiers = [one for one in programs if one.name in _COPIERS and _TO_CLAUDE.search(" ".join(one.arguments))]
    pages = (path for _, path in _uncovered(trial, trace, Trace(programs).used) if path.endswith(".md"))
    installed = Trace(copiers).used | {path for path in pages if _is_definition(Path(path))}
    _note(trial, trace, installed)
    _note_folders(trial, trace, programs, {path for _, path in _uncovered(trial, trace, installed)})


def _is_definition(page: Path) -> bool:
    keys = front_matter_keys(read_text(page)).keys()
    return keys >= {"name", "description"} or not keys.isdisjoint(("tools", "allowed-tools", "context"))


def _has_files(trial: TrialCore, place: str) -> bool:
    return any(is_within(one, place) for one in trial.files.inputs.files)


def _settings_among(paths: set[str]) -> set[str]:
    return {path for path in paths if not (MANIFEST.search(path) or _OF_THE_WORK.search(path))}


def _own_programs(trace: Trace) -> list[Program]:
    """Git reads any file of a work tree, to say what has changed. Some of its commands read only rules."""
    return [one for one in trace.programs if one.name != "git" or not _GIT_BY_RULES.isdisjoint(one.arguments)]


def _code_and_readers(trial: TrialCore, trace: Trace) -> tuple[set[str], list[Program]]:
    """The team's code, and the programs other than those that read source files, as a linter does.

    A loop may start a program for each file, so the runs of one program are taken together.
    """
    programs = _own_programs(trace)
    code = {path for program in programs for path in _code_of(trial, program)}

    def works_on_the_project(name: str) -> bool:
        read = Trace([program for program in programs if program.name == name]).used - code
        sources = [p for _, p in _uncovered(trial, trace, read) if SOURCE.search(p) or CODE.search(p)]
        return len(sources) > _MOST_PAGES or not all(path.endswith(".md") for path in sources)

    working = {*filter(works_on_the_project, {program.name for program in programs})}
    return code, [program for program in programs if program.name not in working]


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


def _in_project(trial: TrialCore, trace: Trace, paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    """The place of each path in the project, less the call's target, a tool's files and set-up's."""
    start = f"{trial.sandbox.workspace}/"
    for path in {*paths}:
        name = path.removeprefix(start)
        if name == path or _OF_THE_TRIAL.search(name) or not _OF_A_TOOL.isdisjoint(name.split("/")):
            continue
        is_target = re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w.-])", trace.call)
        if not (is_target or any(is_within(name, made) for made in trial.files.prepared)):
            yield f"{WORKSPACE}/{name}", path


def _uncovered(trial: TrialCore, trace: Trace, paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Of those, the files that the trial left as they were, and that the fingerprint lacks."""
    for place, path in _in_project(trial, trace, paths):
        original = trial.files.inputs.files.get(place)
        is_uncovered = original and place not in trial.files.covered and Path(path).is_file()
        if original and is_uncovered and filecmp.cmp(path, original, shallow=False):
            yield place, path


def _note(trial: TrialCore, trace: Trace, paths: set[str]) -> None:
    """Note these files, also by each link through which one was reached: it may be pointed elsewhere."""
    given = {os.path.normpath(path) for one in trace.programs for path in (one.path, *one.found)}
    links = (path for _, path in _in_project(trial, trace, given) if os.path.realpath(path) in paths)
    _note_digests(trial, (place for place, _ in _uncovered(trial, trace, {*paths, *links})))


def _note_folders(trial: TrialCore, trace: Trace, programs: list[Program], paths: set[str]) -> None:
    """Note where a new file would be found, as these were, by listing a folder."""
    browsed, used = (
        {place for place, _ in _in_project(trial, trace, some)}
        for some in ((folder for program in programs for folder in program.browsed), paths)
    )
    for vacancy in vacancies(browsed, used, trial.files.inputs.files):
        _note_vacancy(trial, vacancy)


def _note_names(trial: TrialCore, trace: Trace, programs: list[Program], paths: set[str]) -> None:
    """Note the names in each small folder that was listed, and holds none of these paths."""
    browsed = {place for place, _ in _in_project(trial, trace, (one for p in programs for one in p.browsed))}
    read = [place for place, _ in _in_project(trial, trace, paths)]
    unread = {folder for folder in browsed if not any(is_within(place, folder) for place in read)}
    for vacancy in lists_of_names(unread, trial.files.inputs.files):
        for place in (place for place in trial.files.inputs.files if fills(place, vacancy)):
            trial.used_files.setdefault(redact_name(place, trial.files.secrets), PRESENT)
        trial.used_files[redact_name(vacancy, trial.files.secrets)] = None


def _note_vacancy(trial: TrialCore, vacancy: str) -> None:
    _note_digests(trial, (place for place in trial.files.inputs.files if fills(place, vacancy)))
    trial.used_files[redact_name(vacancy, trial.files.secrets)] = None


def _note_digests(trial: TrialCore, places: Iterable[str]) -> None:
    inputs = trial.files.inputs
    files = {
        redact_name(place, trial.files.secrets): Covered(path, USED)
        for place in places
        if place not in trial.files.covered and (path := inputs.files[place]).name != STAND_IN.name
        if not (is_output(path) or inputs.is_paperwork(path))
    }
    trial.used_files |= file_parts(files)
