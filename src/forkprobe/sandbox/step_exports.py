"""Records the variables that a set-up step exports, and those that it leaves for a runner's later steps."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from forkprobe.lane.config.reading import read_text
from forkprobe.sandbox.files import Sandbox

_OF_A_SHELL = {"PWD", "OLDPWD", "SHLVL", "_"}


class StepExports:
    """The record of one step, by its number."""

    def __init__(self, sandbox: Sandbox, number: int) -> None:
        self._sandbox = sandbox
        self._folder = sandbox.kit / f"exports-of-step-{number}"

    def recording(self, step: str, env: Mapping[str, str]) -> tuple[str, dict[str, str]]:
        """The shell text and the environment with which to run the step."""
        names = ("GITHUB_ENV", "GITHUB_PATH", "before", "after")
        files = {name: str(self._sandbox.write(self._folder / name, "")) for name in names}
        before, after = (f"export -p >{shlex.quote(files.pop(name))}" for name in names[2:])
        return f"{before}; trap {shlex.quote(after)} EXIT; {step}", {**env, **files}

    @property
    def exported(self) -> set[str]:
        """The new variables of the step's own shell, as it ended."""
        before, after = (_names(self._folder / name, r"^export (\w+)=") for name in ("before", "after"))
        return after - before - _OF_A_SHELL

    @property
    def for_later_steps(self) -> set[str]:
        """The variables that a GitHub runner would pass on."""
        adds_a_folder = _names(self._folder / "GITHUB_PATH", r"\S")
        return _names(self._folder / "GITHUB_ENV", r"^(\w+)(?:=|<<)") | ({"PATH"} if adds_a_folder else set())


def _names(path: Path, pattern: str) -> set[str]:
    return {*re.findall(pattern, read_text(path), re.MULTILINE)} if path.is_file() else set()
