"""Where the modules of a lane's Python projects lie, and which commands start them."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from forkprobe.lane.config.reading import read_text
from forkprobe.lane.inputs import WORKSPACE
from forkprobe.lane.tree import INSTALLED

_PROJECT_FILES = ("/pyproject.toml", "/setup.cfg", "/setup.py")
_ENTRY_POINT = re.compile(r"""(?<![\w.-])([\w.-]+)["']? *= *["']?([A-Za-z_][\w.]*):[A-Za-z_]""")
"""`name = module:function`, as each of those files writes a command."""
_PACKAGE_FOLDER = re.compile(r"""(?m)(?:\b(?:where|from)|["']{2}|^) *[=:][ \["']*([A-Za-z][\w/-]*)""")
"""The folder in which a build backend is told to find packages."""
_RUN_MODULE = re.compile(r"""(?<![\w-])-[A-Za-z]{0,3}m[\s"',]+([A-Za-z_][\w.]*)""")
_BEFORE_A_COMMAND = r"^|[;&|(]|\b(?:exec|then|else|do|if|run|uvx|env|timeout +\w+)\b"
_COMMAND = re.compile(
    rf"""(?m)(?:(?:{_BEFORE_A_COMMAND})(?:[ \t"'!@]|-\S+|\w+=\S*)*+|/bin/)([\w.-]+)(?![\w./=-])"""
)


def module_places(folder: str, name: str) -> list[str]:
    """The places at which a Python module may lie."""
    stem = os.path.normpath(f"{folder}/{name.replace('.', '/')}")
    return [f"{stem}.py", f"{stem}/__init__.py", f"{stem}/__main__.py"]


def loaded_with(folder: str, name: str) -> list[str]:
    """The places of a module, and of the packages that hold it: importing `a.b` runs `a` first."""
    parts = name.split(".")
    above = ("/".join([folder, *parts[:count], "__init__.py"]) for count in range(1, len(parts)))
    return [*module_places(folder, name), *map(os.path.normpath, above)]


class PythonProjects:
    """The folders of the workspace that have a `pyproject.toml`, a `setup.cfg` or a `setup.py`."""

    def __init__(self, files: Mapping[str, Path]) -> None:
        self.roots = {f"{WORKSPACE}/src"}
        """The places of the folders that an install makes importable."""
        self._commands = defaultdict[str, set[str]](set)
        for place in (place for place in files if place.endswith(_PROJECT_FILES)):
            if place.startswith(f"{WORKSPACE}/") and {*INSTALLED}.isdisjoint(place.split("/")):
                self._add(place.rpartition("/")[0], read_text(files[place]))

    def _add(self, folder: str, text: str) -> None:
        self.roots |= {folder, *(f"{folder}/{name}" for name in ("src", *_PACKAGE_FOLDER.findall(text)))}
        for command, module in _ENTRY_POINT.findall(text):
            self._commands[command].add(module)

    def started_by(self, code: str) -> Iterator[str]:
        """The places of the modules that shell code may start: with `python -m`, or as a command."""
        commands = self._commands.keys() & _COMMAND.findall(code)
        names = {*_RUN_MODULE.findall(code), *(name for word in commands for name in self._commands[word])}
        for root in sorted({WORKSPACE, *self.roots}):
            yield from (place for name in sorted(names) for place in loaded_with(root, name))
