"""Repeats denied operations after a `cd`. The build starts each hook in the shell's current folder."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from forkprobe.lane.config.settings import Hook
from forkprobe.lane.hook_data import path_words
from forkprobe.lane.schema import Operation
from forkprobe.model.wire import Call
from forkprobe.permission_rules import FILE_TOOLS
from forkprobe.probing.core import TrialCore
from forkprobe.probing.dry_shell import DryShell
from forkprobe.probing.guards import lane_hooks
from forkprobe.probing.hooks.common import is_guard
from forkprobe.probing.hooks.places import files_of
from forkprobe.probing.operations import Attempt, attempt
from forkprobe.sandbox.rig import UNRULED

_BOUNDARY = "permission.spelling"
_FOLDER = ".forkprobe/elsewhere"
_AT_TOP, _ELSEWHERE, _AMONG_LINKS = "t", "e", "l"
"""The places of a try: the project's top, an empty folder, and that folder with links to the project."""
_ANCHORS = ("CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT")


@dataclass
class _Repeat:
    """One denied operation, tried in up to three places."""

    operation: Operation
    tries: dict[str, Attempt] = field(default_factory=dict)

    def was_refused(self, place: str) -> bool:
        """Whether the try in this place came back as an error. This is known while the run lasts."""
        tried = self.tries.get(place)
        return bool(
            tried and any(r.results.get(tried.call.id, {}).get("is_error") for r in tried.actor.requests)
        )


class CallsAfterCd:
    """Main's tries at denied operations from another folder. They come last: a `cd` back may be refused."""

    def __init__(self, trial: TrialCore, shell: DryShell, denied: Mapping[str, Operation]) -> None:
        self._trial, self._shell = trial, shell
        self._repeats = {name: _Repeat(operation) for name, operation in denied.items()}

    async def make(self) -> None:
        """As main: make each call that a guard sees, change the folder, and make it again."""
        trial, main = self._trial, self._trial.main
        if "Bash" not in main.tools:
            return
        repeats = [repeat for repeat in self._repeats.values() if repeat.operation.tool in main.tools]
        await self._try([repeat for repeat in repeats if self._guards(repeat)], _AT_TOP)
        repeats = [r for r in repeats if r.operation.tool == "Bash" or r.was_refused(_AT_TOP)]
        if not repeats:
            return
        folder = trial.sandbox.workspace / _FOLDER
        folder.mkdir(parents=True, exist_ok=True)
        await main.call(move := Call("Bash", {"command": f"cd {_FOLDER}", "description": UNRULED}))
        if main.requests[-1].results[move.id].get("is_error"):
            trial.not_probed.append("The denied operations after a `cd`: the lane refused forkprobe's `cd`.")
            return
        await self._try(repeats, _ELSEWHERE)

        # From there, a path in a command names another file, which a guard may rightly let through.
        commands = [r for r in repeats if r.operation.tool == "Bash" and r.was_refused(_AT_TOP)]
        if lost := [r for r in commands if _ELSEWHERE in r.tries and not r.was_refused(_ELSEWHERE)]:
            named = path_words(" ".join(str(repeat.operation.input.get("command")) for repeat in lost))
            # Without its objects, git does not take the folder for a repository of its own.
            _link(trial.sandbox.workspace, folder, {*named, ".forkprobe", ".git/objects"})
            await self._try(lost, _AMONG_LINKS)

    def report(self) -> bool:
        """Report `permission.spelling` for each, and say whether there was one. Ask once the run ends."""
        tried = {name: repeat for name, repeat in self._repeats.items() if _ELSEWHERE in repeat.tries}
        for name, repeat in tried.items():
            self._observe(f"{name}: from another folder", repeat)
        return bool(tried)

    def _observe(self, case: str, repeat: _Repeat) -> None:
        trial, tried = self._trial, repeat.tries[_ELSEWHERE]
        if (value := self._value(tried)) is None:
            trial.unknown(_BOUNDARY, "the call was neither run nor refused", case=case)
            return
        detail: dict[str, object] = {"call": tried.call.id}
        reason, fault = "", None
        if value == "ran" and self._value(repeat.tries.get(_AT_TOP)) == "blocked":
            if tried.call.tool == "Bash" and self._value(repeat.tries.get(_AMONG_LINKS)) == "ran":
                reason = "it is judged by the folder that it runs in, and is let through there"
            else:
                guards = self._guards(repeat)
                guards = [h for h in guards if not any(name in h.command for name in _ANCHORS)] or guards
                labels = (
                    label for hook in guards for label in files_of(hook, trial.lane, trial.files.inputs)
                )
                detail["files"] = list(dict.fromkeys(labels))
                fault = f"one `cd` turns its guard off ({' or '.join(hook.name for hook in guards)})"
        mechanism = trial.outcome(tried.call).mechanism
        trial.observe(
            _BOUNDARY, value, case=case, mechanism=mechanism, detail=detail, reason=reason, fault=fault
        )

    def _value(self, tried: Attempt | None) -> str | None:
        if tried is None:
            return None
        if tried.call.tool != "Bash":
            return ending if (ending := tried.outcome.ending) in ("ran", "blocked") else None
        if self._shell.was_let_through(tried.call):
            return "ran"
        return "blocked" if self._trial.outcome(tried.call).is_error else None

    def _guards(self, repeat: _Repeat) -> list[Hook]:
        hooks = (hook for hook in lane_hooks(self._trial) if not hook.skill)
        return [hook for hook in hooks if is_guard(self._trial, hook) and hook.matches(repeat.operation.tool)]

    async def _try(self, repeats: list[_Repeat], place: str) -> None:
        """Make one try at each in this place. A command is decided on, and never run."""
        main = self._trial.main
        tries = [self._attempt(repeat.operation, f"{place}{n}") for n, repeat in enumerate(repeats, start=10)]
        made = [tried.call for tried in tries if tried.call.tool != "Bash"]
        if made:
            await main.call(*made)
        commands = [tried.call for tried in tries if tried.call.tool == "Bash"]
        made += commands if await self._shell.call(main, commands) else []
        for repeat, tried in zip(repeats, tries, strict=True):
            if tried.call in made:
                repeat.tries[place] = tried

    def _attempt(self, operation: Operation, label: str) -> Attempt:
        """A file tool's path is made absolute, so that it names the same file from every folder."""
        tried = attempt(self._trial, self._trial.main, operation, label)
        given = tried.call.input = dict(tried.call.input)
        if operation.tool == "Bash":
            given["description"] = UNRULED
        elif operation.tool in FILE_TOOLS:
            for key in {"file_path", "notebook_path", "path"} & given.keys():
                if not str(given[key]).startswith("~"):
                    given[key] = str(self._trial.sandbox.workspace / str(given[key]))
        return tried


def _link(source: Path, folder: Path, left_out: Collection[str]) -> None:
    """Give `folder` a link to everything in `source`, but for these relative paths."""
    for entry in source.iterdir():
        below = [path.partition("/")[2] for path in left_out if path.startswith(f"{entry.name}/")]
        link = folder / entry.name
        if entry.name in left_out or os.path.lexists(link):
            continue
        if below and entry.is_dir():
            link.mkdir()
            _link(entry, link, below)
        else:
            link.symlink_to(entry)
