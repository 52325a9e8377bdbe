"""Records the variables that a set-up step exports, and those that it leaves for a runner's later steps."""

import re
import shlex
from pathlib import Path

from forkprobe.lane.config.reading import read_text
from forkprobe.sandbox.environment import OVERRIDDEN
from forkprobe.sandbox.files import Sandbox

_OF_A_SHELL = {"PATH", "PWD", "OLDPWD", "SHLVL", "_"}


class StepExports:
    """The record of one step, by its number."""

    def __init__(self, sandbox: Sandbox, number: int) -> None:
        self._sandbox = sandbox
        self._folder = sandbox.kit / f"exports-of-step-{number}"

    def runner_files(self) -> dict[str, str]:
        """Make the files in which a GitHub runner takes variables from a step. Returns their variables."""
        return {name: self._new_file(name) for name in ("GITHUB_ENV", "GITHUB_PATH")}

    def recording(self, step: str) -> str:
        """The step, with commands that list its variables. It may exit early, or set a trap of its own."""
        before, after = (f"export -p >{shlex.quote(self._new_file(name))}" for name in ("before", "after"))
        return f"{before}; trap {shlex.quote(after)} EXIT; {step}\n\nset -- $?; {after}; exit $1"

    def _new_file(self, name: str) -> str:
        return str(self._sandbox.write(self._folder / name, ""))

    @property
    def is_complete(self) -> bool:
        """False if the step ended by `exec`, or by `exit` under a trap of its own."""
        return bool(_text(self._folder / "after"))

    @property
    def exported(self) -> set[str]:
        """The variables that were new or changed in the step's own shell, as it ended."""
        before, after = (
            {*_found(self._folder / name, r"^export (\w+)=(.*)")} for name in ("before", "after")
        )
        return {name for name, _ in after - before if not OVERRIDDEN.fullmatch(name)} - _OF_A_SHELL

    @property
    def for_later_steps(self) -> dict[str, str | None]:
        """What a GitHub runner would pass on. A value is None if it is not one plain line."""
        lines = _found(self._folder / "GITHUB_ENV", r"^(\w+)(=.*|<<)")
        lines += [("PATH", "")] if _text(self._folder / "GITHUB_PATH").strip() else []
        return {name: rest[1:] if rest.startswith("=") else None for name, rest in lines}


def _found(path: Path, pattern: str) -> list[tuple[str, str]]:
    return re.findall(pattern, _text(path), re.MULTILINE)


def _text(path: Path) -> str:
    return read_text(path) if path.is_file() else ""
