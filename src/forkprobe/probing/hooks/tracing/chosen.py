"""Finds the scripts that a guard would choose for other calls, as `guards/<program>.sh` is by a command."""

import glob
import re
from collections.abc import Sequence
from pathlib import Path

from forkprobe.lane.config.reading import object_at, read_text
from forkprobe.lane.config.settings import Hook
from forkprobe.lane.fingerprint.outside import is_code
from forkprobe.probing.core import TrialCore
from forkprobe.probing.guards import lane_hooks
from forkprobe.probing.hooks.code import CAN_REFUSE, scripts_of
from forkprobe.probing.hooks.exits import read_code
from forkprobe.probing.hooks.own_checks import CAN_FAIL
from forkprobe.probing.hooks.tracing.replay import Replay
from forkprobe.probing.hooks.tracing.scripts import loaded_paths, script_runs

_WORD = re.compile(r"[A-Za-z][A-Za-z0-9]+")
_PUT_AWAY = re.compile(r"^[_.]|^test_|\.test\.|\.(disabled|off|sample|example|bak|old|orig)$|~$")
_RETURNS_AN_ANSWER = re.compile(r"(?m)^\s*(def|function|export|module\.exports)\b")


def never_chosen(trial: TrialCore, guard: Hook, replays: Sequence[Replay]) -> list[str]:
    """The scripts that no call led to, beside one that was chosen by a call's word or from a folder."""
    ran = [{*(run.path for run in script_runs(trial, one)), *loaded_paths(trial, one)} for one in replays]
    known = set[Path]().union(*ran)
    passed = [own for own, replay in zip(ran, replays, strict=True) if not replay.run.refuses]
    always = known.intersection(*passed)
    texts = [read_text(path) for path in always if path.is_absolute()]
    code = "\n".join([*(hook.command for hook in lane_hooks(trial)), *texts])
    homes = {path.parent for path in always} - {trial.sandbox.workspace}
    others = set[Path]()
    for own, replay in zip(ran, replays, strict=True):
        missed = {Path(path) for program in replay.programs for path in program.missed}
        for path in (own - always) | {path for path in missed if not homes.isdisjoint(path.parents)}:
            if path.is_absolute() and not replay.names(f"/{path.name}"):
                others.update(_alternatives(path, words_of(replay), code))
        listed = {folder for program in replay.programs for folder in program.browsed}
        for run in script_runs(trial, replay):
            if str(run.path.parent) in listed and run.path.name not in code and not run.is_installed:
                others.update(path.resolve() for path in run.path.parent.iterdir() if path.name not in code)
    of_others = {path.name for hook in lane_hooks(trial) if hook != guard for path in scripts_of(trial, hook)}
    of_others -= {path.name for path in scripts_of(trial, guard)}
    unchosen = (path for path in others - known if path.name not in of_others)
    return sorted(f"{path.parent.name}/{path.name}" for path in unchosen if _may_judge(path))


def words_of(replay: Replay) -> set[str]:
    """The words of the call that a hook ran for, in lower case."""
    given = replay.run.input
    values = [given.get("tool_name"), given.get("agent_type"), *object_at(given, "tool_input").values()]
    text = " ".join(map(str, filter(None, values))).replace(str(given.get("cwd")), "")
    return {word.lower() for word in _WORD.findall(text)}


def _alternatives(path: Path, words: set[str], code: str) -> list[Path]:
    """The files with another word in place of the call's, in their name or their folder's.

    One that the code names is not chosen by a word.
    """

    def opened(name: str) -> str:
        return _WORD.sub(lambda word: "*" if word[0].lower() in words else word[0], glob.escape(name))

    folder = path.parent
    if "*" in opened(path.stem) and path.name not in code:
        found = folder.glob(opened(path.stem) + path.suffix)
        return [other.resolve() for other in found if other.name not in code]
    if opened(folder.name) == "*" and f"{folder.parent.name}/{folder.name}" not in code:
        found = folder.parent.glob(f"*/*{path.suffix}")
        return [other.resolve() for other in found if f"{other.parent.name}/{other.name}" not in code]
    return []


def _may_judge(path: Path) -> bool:
    if not (path.is_file() and is_code(path)) or _PUT_AWAY.search(path.name):
        return False
    text = read_code(path)
    return any(sign.search(text) for sign in (CAN_REFUSE, CAN_FAIL, _RETURNS_AN_ANSWER))
