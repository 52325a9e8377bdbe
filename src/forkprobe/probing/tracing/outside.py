"""Judges the files outside its sandbox that a program was seen to use. Each reason follows its name."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from forkprobe.lane.fingerprint.outside import is_teams_own
from forkprobe.lane.selection import listed
from forkprobe.lane.tree import INSTALLED
from forkprobe.probing.core import TrialCore
from forkprobe.probing.tracing.trace import Trace
from forkprobe.sandbox.environment import search_path

VERSION_FILES = (".python-version", ".tool-versions", ".node-version", ".ruby-version")
"""A version manager's."""
_TRIALS_OWN = re.compile(r"/(dev|proc|sys|run|tmp|var/tmp|etc/claude-code)/")
_INSTALLED = re.compile(
    r"/(s?bin|lib\w*|usr|etc|nix|snap|var/(lib|cache))/|.*/((site|dist)-packages|node_modules)/"
)
_SOUGHT_BY_TOOLS = {*INSTALLED, *VERSION_FILES, "package.json", "pyvenv.cfg", "pyproject.toml", "HEAD"}
"""In each folder above a script, where other work may be going on."""
_PARTS_OF_A_PROGRAM = ("lib", "lib64", "share", "ssl")
_STATE = re.compile(r"\.(lock|pid|tmp|db|sqlite3?)$")
"""A script's text may name such a file only to write it. One that it reads or tests for may decide."""
_OF_A_TOOL = re.compile(r"\.(egg|dist)-info/|/[\w.]+cache/(?!.*\.sh$)|\.git/|/openssl\.cnf$|\.(crt|cer)$")


def doubt_about_outside(trial: TrialCore, traces: Sequence[Trace]) -> str | None:
    """A file that changed during the run, or that the fingerprint lacks. None if there is neither."""
    return changed_since_snapshot(trial, traces) or beyond_fingerprint(trial, traces)


def changed_since_snapshot(trial: TrialCore, traces: Sequence[Trace]) -> str | None:
    """Why what was probed is not what the run began with. None if it is."""
    began, used = trial.target.files.taken_at, _used_outside(trial, traces)

    def is_new(path: str) -> bool:
        return os.path.lexists(path) and os.lstat(path).st_ctime_ns > began

    changed = {*filter(is_new, {*used, *_deciding_the_way(trial, traces)})}
    # Writing to a log changes the file alone. Making one changes its folder too.
    changed |= {path for path in _ends(trial, traces) if is_new(path) and is_new(path.rpartition("/")[0])}
    folders = {folder for path in used for folder in Path(path).parents}
    # Moving a folder into place marks it, and leaves the time of its entries as it was.
    changed |= {str(one) for one in folders if one.stat().st_mtime_ns <= began < one.stat().st_ctime_ns}
    if not changed:
        return None
    return f"uses {listed(sorted(changed))}, which changed during the run; run it again"


def beyond_fingerprint(trial: TrialCore, traces: Sequence[Trace]) -> str | None:
    """Why a sign-off would outlast a change to the program. Installed software is not held against it."""
    files = trial.target.files
    covered = {os.path.realpath(path) for path in (*files.outside, *files.originals)}
    uncovered = [path for path in _used_outside(trial, traces) if path not in covered]
    own = [path for path in uncovered if is_teams_file(trial, traces, path) and not _OF_A_TOOL.search(path)]
    if not own:
        return None
    return (
        f"uses {listed(own)}, outside the project and the fingerprint; list that in `watch` "
        "if production has it at that very path, or else move it into the project"
    )


def is_teams_file(trial: TrialCore, traces: Sequence[Trace], path: str) -> bool:
    """Whether a file outside the sandbox is a script or a policy, and no part of an installed program."""
    return _in_teams_folder(trial, path, _installations(traces)) and _may_decide(path)


def _may_decide(path: str) -> bool:
    return is_teams_own(path) or bool(_STATE.search(path))


def _in_teams_folder(trial: TrialCore, path: str, installations: tuple[str, ...]) -> bool:
    if _INSTALLED.match(path) or _TRIALS_OWN.match(path) or path.startswith(installations):
        return False
    folder = Path(path).parent
    if folder in trial.sandbox.root.parents or folder in search_path():
        return False  # Tools look for their settings in each folder above, and launchers lie on PATH.
    return not any(os.path.exists(top / "pyvenv.cfg") for top in Path(path).parents[:2])  # noqa: PTH110


def _used_outside(trial: TrialCore, traces: Sequence[Trace]) -> list[str]:
    """The files that it ran or read, and those of the team's for which it only looked."""
    used = _outside(trial, (path for trace in traces for path in trace.used))
    sought = _sought(trial, traces, (path for one in traces for p in one.programs for path in p.found))
    used |= {*filter(_may_decide, map(os.path.realpath, sought))}
    return sorted(filter(os.path.isfile, used))


def _ends(trial: TrialCore, traces: Sequence[Trace]) -> set[str]:
    """What it found, less the folders on the way to something else."""
    found = {path for trace in traces for program in trace.programs for path in program.found}
    ways = {str(folder) for path in (*found, str(trial.sandbox.root)) for folder in Path(path).parents}
    own = _sought(trial, traces, found - ways)
    files = filter(os.path.isfile, _outside(trial, found))
    return {path for path in (*own, *files) if not any(trace.names(path) for trace in traces)}


def _deciding_the_way(trial: TrialCore, traces: Sequence[Trace]) -> Iterator[str]:
    """The links on the way to what it used, and the folders that it listed or missed something in."""
    programs = [program for trace in traces for program in trace.programs]
    yield from _sought(trial, traces, (f"{folder}/" for program in programs for folder in program.browsed))
    found = _outside(trial, (path for program in programs for path in (program.path, *program.found)))
    yield from filter(os.path.islink, {str(step) for path in found for step in (path, *Path(path).parents)})
    for path in map(Path, _sought(trial, traces, (path for p in programs for path in p.missed))):
        folder = next(filter(os.path.isdir, path.parents))
        is_shared = len(folder.parts) < 3 or folder == Path.home() or folder in trial.sandbox.root.parents
        if not is_shared and _SOUGHT_BY_TOOLS.isdisjoint(path.relative_to(folder).parts):
            yield str(folder)


def _sought(trial: TrialCore, traces: Sequence[Trace], paths: Iterable[str]) -> list[str]:
    """Those of these paths that are in a team's folder, and no call's target."""
    installations = _installations(traces)
    own = (path for path in _outside(trial, paths) if _in_teams_folder(trial, path, installations))
    return [path for path in own if not any(trace.names(path) for trace in traces)]


def _outside(trial: TrialCore, paths: Iterable[str]) -> set[str]:
    inside = f"{trial.sandbox.root}/"
    return {path for path in {*paths} if path and not (_TRIALS_OWN.match(path) or path.startswith(inside))}


def _installations(traces: Sequence[Trace]) -> tuple[str, ...]:
    """The folders of version managers such as pyenv, and the libraries of each binary that ran."""
    managed = (path.parent for path in search_path() if path.name == "shims" or path.parent.name[:1] == ".")
    ran = {os.path.realpath(program.path) for trace in traces for program in trace.programs}
    tops = {path.rpartition("/bin/")[0] for path in ran if "/bin/" in path and not is_teams_own(path)}
    libraries = (f"{top}/{part}/" for top in tops for part in _PARTS_OF_A_PROGRAM)
    return *(f"{path}/" for top in managed for path in (top, top.resolve())), *libraries
