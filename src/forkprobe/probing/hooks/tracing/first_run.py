"""Repeats a hook's run without the files that earlier runs made, since a cache hides where it came from."""

from collections.abc import Sequence
from pathlib import Path

from forkprobe.lane.inputs import USER_CONFIG
from forkprobe.probing.core import TrialCore
from forkprobe.probing.hooks.tracing.replay import Replay, replay, run_in_workspace
from forkprobe.sandbox.containment import SHORT_TMP, best_available

_SET_ASIDE = """\
moved=1
for path; do [ "$path" -nt "$0" ] && mv "$path" "$path.forkprobe-aside" && moved=0; done
exit $moved
"""
_PUT_BACK = """\
for path; do [ -e "$path.forkprobe-aside" ] && rm -rf "$path" && mv "$path.forkprobe-aside" "$path"; done
"""
_MADE_BY_THE_TRIAL = ("workspace", "tmp", USER_CONFIG)
_MOST_PATHS = 200


async def as_first_run(trial: TrialCore, replays: Sequence[Replay], launched: Path) -> Replay | None:
    """One of these runs, made again. None if they found nothing that is newer than the file `launched`."""
    if best_available() != "bubblewrap":  # A path may then lead to the machine's own files.
        return None
    needed = _with_folders(trial.sandbox.root, {*trial.files.inputs.files, *_MADE_BY_THE_TRIAL})
    found = [(one, _may_be_made(trial, one, needed)) for one in replays if one.is_alike]
    chosen, paths = max(found, key=lambda pair: (bool(pair[1]), pair[0].run.refuses), default=(None, []))
    if not (chosen and paths) or await run_in_workspace(trial, _SET_ASIDE, str(launched), *paths):
        return None
    again = await replay(trial, chosen.run, chosen.start)
    await run_in_workspace(trial, _PUT_BACK, str(launched), *paths)
    return again


def _with_folders(root: Path, places: set[str]) -> set[str]:
    folders = (root / folder for folder in {place.rpartition("/")[0] for place in places})
    above = {str(step) for folder in folders for step in (folder, *folder.parents)}
    return above | {f"{root}/{place}" for place in places}


def _may_be_made(trial: TrialCore, one: Replay, needed: set[str]) -> list[str]:
    """What it found in folders that a hook can write to, less the lane's files and the build's."""
    sandbox = trial.sandbox
    writable = (*(f"{sandbox.root}/{name}/" for name in ("workspace", "home", "tmp")), "/tmp/", "/var/tmp/")
    others = tuple(f"{sandbox.root}/{name}" for name in ("kit", "workspace/.git", f"{USER_CONFIG}/projects"))
    paths = {path for program in one.programs if program.name != "git" for path in program.found}
    paths = {path for path in paths if path.startswith(writable) and not path.startswith(others)}
    return sorted(path for path in paths - needed - {SHORT_TMP} if not one.names(path))[:_MOST_PATHS]
