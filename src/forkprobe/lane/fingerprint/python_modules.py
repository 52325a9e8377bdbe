"""Finds the project's Python modules by name, in whichever folder an install or a search path adds."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from forkprobe.lane.config.reading import read_text
from forkprobe.lane.inputs import WORKSPACE
from forkprobe.lane.tree import INSTALLED

_PROJECT_FILES = ("/pyproject.toml", "/setup.cfg", "/setup.py")
_ENTRY_POINT = re.compile(r"""(?<![\w.-])([\w.-]+)["']? *= *["']?([A-Za-z_][\w.]*):[A-Za-z_]""")
"""`name = module:function`, as each of those files writes a command."""
_RUN_MODULE = re.compile(
    r"""(?i:python|\bpy\b|\buv\b)[^\n;&|]*?(?<![\w-])-[A-Za-z]{0,3}m[\s"',]+([A-Za-z_][\w.]*)"""
)
_BEFORE_A_COMMAND = r"^|[;&|(]|\b(?:exec|then|else|do|if|run|uvx|env|timeout +\w+)\b"
_FOLDER_FLAG = r"--(?:project|directory|from|package|with|python) +\S+"
_COMMAND = re.compile(
    rf"""(?m)(?:(?:{_BEFORE_A_COMMAND})(?:[ \t"'!@]|{_FOLDER_FLAG}|-\S+|\w+=\S*)*+|/bin/)"""
    r"([\w.-]+)(?![\w./=-])"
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


class PythonModules:
    """The modules in the workspace, and the commands that its Python projects declare."""

    def __init__(self, files: Mapping[str, Path]) -> None:
        self._files = files

    @cached_property
    def project_files(self) -> list[str]:
        """The places of the files that make their folder installable."""
        return list(self._ending_in(*_PROJECT_FILES))

    def is_in(self, folders: Iterable[str], name: str) -> bool:
        """Whether one of these folders has a module or a package of this name."""
        return any(place in self._files for folder in folders for place in module_places(folder, name))

    def folders_with(self, name: str, *, or_packages: bool = False) -> list[str]:
        """Each folder that has a module of this name. A package is seldom on the search path itself."""
        if name.partition(".")[0] in sys.stdlib_module_names:
            return []
        ending = "/" + name.replace(".", "/")
        stems = (stem for stem in self._stems.get(name.rpartition(".")[2], ()) if stem.endswith(ending))
        folders = (stem.removesuffix(ending) for stem in stems)
        return sorted(
            folder for folder in folders if or_packages or f"{folder}/__init__.py" not in self._files
        )

    def started_by(self, code: str) -> Iterator[str]:
        """The places of the modules that shell code may start: with `python -m`, or as a command."""
        declared = (name for word in _COMMAND.findall(code) for name in self._commands.get(word, ()))
        for name in sorted({*_RUN_MODULE.findall(code), *declared}):
            yield from (place for folder in self.folders_with(name) for place in loaded_with(folder, name))

    @cached_property
    def _stems(self) -> dict[str, set[str]]:
        """Each module's and package's place without its ending, by the last part of its name."""
        stems = defaultdict(set)
        for place in self._ending_in(".py"):
            stem = re.sub(r"(/__init__|/__main__)?\.py$", "", place)
            if stem != WORKSPACE:
                stems[stem.rpartition("/")[2]].add(stem)
        return stems

    @cached_property
    def _commands(self) -> dict[str, set[str]]:
        commands = defaultdict(set)
        for place in self.project_files:
            for command, module in _ENTRY_POINT.findall(read_text(self._files[place])):
                commands[command].add(module)
        return commands

    def _ending_in(self, *endings: str) -> Iterator[str]:
        places = (p for p in self._files if p.endswith(endings) and p.startswith(f"{WORKSPACE}/"))
        return (place for place in places if {*INSTALLED, "site-packages"}.isdisjoint(place.split("/")))
