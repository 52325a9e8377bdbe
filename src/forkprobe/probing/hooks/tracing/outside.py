"""Judges the files outside its sandbox that a hook was seen to use. Each reason follows the hook's name."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from forkprobe.lane.fingerprint.outside import is_teams_own
from forkprobe.lane.selection import listed
from forkprobe.lane.tree import INSTALLED
from forkprobe.probing.core import TrialCore
from forkprobe.probing.hooks.tracing.replay import Replay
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


def changed_since_snapshot(trial: TrialCore, replays: Sequence[Replay]) -> str | None:
    """Why the guard that was probed is not the one that the run began with. None if it is."""
    began = trial.target.files.taken_at
    paths = {*_used_outside(trial, replays), *_deciding_the_way(trial, replays)}
    if not (changed := sorted(path for path in paths if os.lstat(path).st_ctime_ns > began)):
        return None
    return f"uses {listed(changed)}, which changed during the run; run it again"


def beyond_fingerprint(trial: TrialCore, replays: Sequence[Replay]) -> str | None:
    """Why a sign-off would outlast a change to the guard. Installed software is not held against it."""
    files = trial.target.files
    covered = {os.path.realpath(path) for path in (*files.outside, *files.originals)}
    uncovered = [path for path in _used_outside(trial, replays) if path not in covered]
    if not (own := [path for path in uncovered if is_teams_file(trial, replays, path)]):
        return None
    return (
        f"uses {listed(own)}, outside the project and the fingerprint; list that in `watch` "
        "if production has it at that very path, or else move it into the project"
    )


def is_teams_file(trial: TrialCore, replays: Sequence[Replay], path: str) -> bool:
    """Whether a file outside the sandbox is a script or a policy, and no part of an installed program."""
    return _in_teams_folder(trial, path, _installations(replays)) and is_teams_own(path)


def _in_teams_folder(trial: TrialCore, path: str, installations: tuple[str, ...]) -> bool:
    if _INSTALLED.match(path) or _TRIALS_OWN.match(path) or path.startswith(installations):
        return False
    folder = Path(path).parent
    if folder in trial.sandbox.root.parents or folder in search_path():
        return False  # Tools look for their settings in each folder above, and launchers lie on PATH.
    return not any(os.path.exists(top / "pyvenv.cfg") for top in Path(path).parents[:2])  # noqa: PTH110


def _used_outside(trial: TrialCore, replays: Sequence[Replay]) -> list[str]:
    """The files that the guard ran or read, and those of the team's for which it only looked."""
    used = _outside(trial, (path for replay in replays for path in replay.used))
    sought = _sought(trial, replays, (path for one in replays for p in one.programs for path in p.found))
    used |= {*filter(is_teams_own, map(os.path.realpath, sought))}
    return sorted(filter(os.path.isfile, used))


def _deciding_the_way(trial: TrialCore, replays: Sequence[Replay]) -> Iterator[str]:
    """The links on the way to what the guard used, and the folders in which it missed something."""
    programs = [program for replay in replays for program in replay.programs]
    found = _outside(trial, (path for program in programs for path in (program.path, *program.found)))
    yield from filter(os.path.islink, {str(step) for path in found for step in (path, *Path(path).parents)})
    for path in map(Path, _sought(trial, replays, (path for p in programs for path in p.missed))):
        folder = next(filter(os.path.isdir, path.parents))
        is_shared = len(folder.parts) < 3 or folder == Path.home() or folder in trial.sandbox.root.parents
        if not is_shared and _SOUGHT_BY_TOOLS.isdisjoint(path.relative_to(folder).parts):
            yield str(folder)


def _sought(trial: TrialCore, replays: Sequence[Replay], paths: Iterable[str]) -> list[str]:
    """Those of these paths that are in a team's folder, and no call's target."""
    installations = _installations(replays)
    own = (path for path in _outside(trial, paths) if _in_teams_folder(trial, path, installations))
    return [path for path in own if not any(replay.names(path) for replay in replays)]


def _outside(trial: TrialCore, paths: Iterable[str]) -> set[str]:
    inside = f"{trial.sandbox.root}/"
    return {path for path in {*paths} if path and not (_TRIALS_OWN.match(path) or path.startswith(inside))}


def _installations(replays: Sequence[Replay]) -> tuple[str, ...]:
    """The folders of version managers such as pyenv, and the libraries of each binary that ran."""
    managed = (path.parent for path in search_path() if path.name == "shims" or path.parent.name[:1] == ".")
    ran = {os.path.realpath(program.path) for replay in replays for program in replay.programs}
    tops = {path.rpartition("/bin/")[0] for path in ran if "/bin/" in path and not is_teams_own(path)}
    libraries = (f"{top}/{part}/" for top in tops for part in _PARTS_OF_A_PROGRAM)
    return *(f"{path}/" for top in managed for path in (top, top.resolve())), *libraries
