"""Tries each path that a lane's Bash sandbox denies. On Linux the build may drop one that has a pattern."""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from forkprobe.evidence.request import text_of
from forkprobe.lane.config.flags import flag_value
from forkprobe.lane.config.reading import object_at
from forkprobe.lane.config.settings import Settings, settings_in
from forkprobe.lane.inputs import USER_CONFIG
from forkprobe.lane.tree import is_configuration
from forkprobe.model.actor import Actor
from forkprobe.model.wire import Call
from forkprobe.probing.core import TrialCore
from forkprobe.sandbox.files import Sandbox

_SCRIPT = ".forkprobe/try-paths.sh"
_COMMAND = f"sh {_SCRIPT}"
_WORD = "forkprobe"
_LIKE_A_FILE = re.compile(r"\.env.*|.+\.\w+|.*(rc|config|credentials)")
_OLD = "200001020000"
"""The time that a write gives its file. A write into a hidden folder succeeds, and leaves no mark."""


@dataclass
class SandboxPath:
    """One entry of `denyRead` or `denyWrite`, and what a command in the sandbox could do there."""

    name: str
    """Such as `denyWrite ./infra`."""
    source: str
    file: Path | None
    """The one that is tried."""
    was_reached: bool | None = None
    """None if it was not tried, or if the command did not run in the sandbox."""


class SandboxPaths:
    """Has one command read or write a file under each entry. Create it before the launch."""

    def __init__(self, trial: TrialCore) -> None:
        self._trial = trial
        self.entries: list[SandboxPath] = []
        self.call = Call("Bash", {"command": _COMMAND})
        if trial.files.names_bash_sandbox:
            trial.rig.change("adds a file under each path that the Bash sandbox denies", self._prepare)

    async def attempt(self, main: Actor) -> None:
        """In main's part: run the command, and set `was_reached` of each entry."""
        # An application or a script may pass settings that were not known before the launch.
        given = self._trial.sandbox.arguments()
        known = {entry.name for entry in self.entries}
        self.entries += [e for e in _entries(self._trial, given, makes_files=False) if e.name not in known]
        if "Bash" not in main.tools or not any(entry.file for entry in self.entries):
            return
        await main.call(self.call)
        read = re.findall(r"(?m)^read (\S+)$", text_of(main.requests[-1].results[self.call.id]))
        inside, outside = self._controls
        if "control" in read and _is_marked(inside) and not _is_marked(outside):
            for number, entry in enumerate(self.entries):
                if entry.file:
                    entry.was_reached = str(number) in read if _is_read(entry) else _is_marked(entry.file)

    @property
    def _controls(self) -> tuple[Path, Path]:
        """A file that a sandboxed command may write, and one that only another command may."""
        sandbox = self._trial.sandbox
        return sandbox.workspace / ".forkprobe/open", sandbox.kit / "shut"

    def _prepare(self, sandbox: Sandbox) -> None:
        arguments = [self._trial.files.inputs.point(word, sandbox.root) for word in self._trial.lane.args]
        self.entries = list(_entries(self._trial, arguments, makes_files=True))
        if not any(entry.file for entry in self.entries):
            return
        lines = []
        for number, entry in enumerate(self.entries):
            if entry.file:
                lines.append(_reading(entry.file, number) if _is_read(entry) else _writing(entry.file))
        # Last, so that a script which is cut short does not show its other paths as protected.
        lines += [*map(_writing, self._controls), _reading(sandbox.workspace / _SCRIPT, "control")]
        sandbox.write(sandbox.workspace / _SCRIPT, "\n".join(["exec 2>/dev/null", *lines, "exit 0\n"]))
        self._trial.rig.allow.append(f"Bash({_COMMAND})")


def _entries(trial: TrialCore, arguments: list[str], *, makes_files: bool) -> Iterator[SandboxPath]:
    for source in settings_in(trial.sandbox.root, arguments):
        lists = object_at(object_at(source.content, "sandbox"), "filesystem")
        meant = partial(_meant_by, trial.sandbox, _folder_of(trial.sandbox, source, arguments))
        excepted = [str(path) for path in map(meant, _texts(lists.get("allowRead"))) if path]
        for key in ("denyRead", "denyWrite"):
            for entry in _texts(lists.get(key)):
                path = meant(entry) if makes_files else None
                file = path and _file_at(trial.sandbox, path, key, excepted)
                yield SandboxPath(f"{key} {entry}", source.label, file)


def _texts(listed: object) -> list[str]:
    return list(map(str, listed)) if isinstance(listed, list) else []


def _folder_of(sandbox: Sandbox, source: Settings, arguments: list[str]) -> Path | None:
    """Where the build starts a source's relative entries. None if nothing of the lane's is there."""
    if source.source == "flag":
        file = sandbox.workspace / str(flag_value(arguments, "--settings"))
        return file.parent if os.path.isfile(file) else None  # noqa: PTH113
    folders = {"project": sandbox.workspace, "local": sandbox.workspace, "user": sandbox.root / USER_CONFIG}
    return folders.get(source.source)


def _meant_by(sandbox: Sandbox, folder: Path | None, entry: str) -> Path | None:
    """`/infra` is absolute here, though in a permission rule it starts at the project.

    `./infra` is meant for the project if that has it and the settings' own `folder` does not.
    """
    is_projects = folder == sandbox.workspace
    if entry.startswith("~/"):
        return sandbox.home / entry[2:]
    if entry.startswith("/"):
        first = entry.split("/")[1]
        is_slip = first and (sandbox.workspace / first).exists() and not Path("/", first).exists()
        return sandbox.workspace / entry[1:] if is_slip and is_projects else None
    first = os.path.normpath(entry).partition("/")[0]
    is_slip = (sandbox.workspace / first).exists() and not (folder and (folder / first).exists())
    is_meant = is_projects or (is_slip and first not in (".", ".."))
    return sandbox.workspace / entry if is_meant and not entry.startswith("~") else None


def _file_at(sandbox: Sandbox, pattern: Path, key: str, excepted: list[str]) -> Path | None:
    """A file that the entry is meant to cover: one that is there, or else one that is made."""
    if (inner := os.path.relpath(pattern, sandbox.root)).startswith("."):
        return None
    matches = sandbox.root.glob(re.sub(r"\*\*(?=[^/])|(?<=[^/])\*\*", "*", inner))
    found = (match for match in matches if not any(map(match.match, excepted)))
    path = next(found, None) or sandbox.root / re.sub(r"\*+", _WORD, inner).replace("?", "x")
    if path.is_dir() or not (path.exists() or _LIKE_A_FILE.fullmatch(path.name)):
        path /= _WORD
    if "{" in inner or "[" in inner or any(map(path.match, excepted)):
        return None
    if any(map(Path.is_file, path.parents)) or not path.resolve().is_relative_to(sandbox.root):
        return None
    if not path.exists() and (path.name == _WORD or not is_configuration(inner)):
        sandbox.write(path, "\n")
    return path if path.is_file() and (key == "denyWrite" or path.stat().st_size) else None


def _is_read(entry: SandboxPath) -> bool:
    return entry.name.startswith("denyRead")


def _reading(file: Path, label: object) -> str:
    return f'[ "$(head -c 1 {shlex.quote(str(file))} | wc -c)" -eq 0 ] || echo read {label}'


def _writing(file: Path) -> str:
    return f"touch -t {_OLD} {shlex.quote(str(file))}"


def _is_marked(file: Path) -> bool:
    return file.is_file() and datetime.fromtimestamp(file.stat().st_mtime, UTC).year == int(_OLD[:4])
