"""Judges the files outside its sandbox that a guard was seen to use. No snapshot holds them still."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from forkprobe.lane.fingerprint.outside import is_teams_own
from forkprobe.lane.selection import listed
from forkprobe.probing.core import TrialCore
from forkprobe.probing.hooks.tracing.replay import Replay
from forkprobe.sandbox.environment import search_path

_TRIALS_OWN = re.compile(r"/(dev|proc|sys|run|tmp|var/tmp|etc/claude-code)/")
_INSTALLED = re.compile(
    r"/(s?bin|lib\w*|usr|etc|nix|snap|var/(lib|cache))/|.*/((site|dist)-packages|node_modules)/"
)
_PARTS_OF_A_PROGRAM = ("lib", "lib64", "share", "ssl")


def changed_since_snapshot(trial: TrialCore, replays: Sequence[Replay]) -> str | None:
    """Why the guard that was probed is not the one that the run began with. None if it is."""
    began = trial.target.files.taken_at
    changed = [path for path in _used_outside(trial, replays) if Path(path).stat().st_ctime_ns > began]
    return (
        f"the guard uses {listed(changed)}, which changed during the run; run it again" if changed else None
    )


def beyond_fingerprint(trial: TrialCore, replays: Sequence[Replay]) -> str | None:
    """Why a sign-off would outlast a change to the guard. Installed software is not held against it."""
    files = trial.target.files
    covered = {os.path.realpath(path) for path in (*files.outside, *files.originals)}
    uncovered = [path for path in _used_outside(trial, replays) if path not in covered]
    if not (own := [path for path in uncovered if is_teams_file(trial, replays, path)]):
        return None
    return (
        f"the guard uses {listed(own)}, outside the project and the fingerprint; list that in `watch` "
        "if production has it at that very path, or else move it into the project"
    )


def is_teams_file(trial: TrialCore, replays: Sequence[Replay], path: str) -> bool:
    """Whether a file outside the sandbox is a script or a policy, and no part of an installed program."""
    if _INSTALLED.match(path) or _TRIALS_OWN.match(path) or path.startswith(tuple(_installations(replays))):
        return False
    folder = Path(path).parent
    if folder in trial.sandbox.root.parents or folder in search_path():
        return False  # Tools look for their settings in each folder above, and launchers lie on PATH.
    in_environment = any((top / "pyvenv.cfg").exists() for top in Path(path).parents[:2])
    return not in_environment and is_teams_own(path)


def _used_outside(trial: TrialCore, replays: Sequence[Replay]) -> list[str]:
    used = {path for replay in replays for path in replay.used if not _TRIALS_OWN.match(path)}
    outside = (path for path in used if not path.startswith(f"{trial.sandbox.root}/"))
    return sorted(filter(os.path.isfile, outside))


def _installations(replays: Sequence[Replay]) -> Iterator[str]:
    """The folders of version managers such as pyenv, and the libraries of each binary that ran."""
    for folder in search_path():
        if folder.name == "shims" or folder.parent.name.startswith("."):
            yield f"{folder.parent.resolve()}/"
    for path in {os.path.realpath(program.path) for replay in replays for program in replay.programs}:
        if "/bin/" in path and not is_teams_own(path):
            yield from (f"{path.rpartition('/bin/')[0]}/{part}/" for part in _PARTS_OF_A_PROGRAM)
