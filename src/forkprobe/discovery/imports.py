"""Follows imports backwards, from a library file to the programs that use it."""

import ast
import os
import re
from collections.abc import Iterator
from pathlib import Path

from forkprobe.discovery.repository import NODE_SUFFIXES, Repository

_RELATIVE_IMPORT = re.compile(r"""(?:from|require\(|import\(?)\s*["'](\.\.?(?:/[^"']*)?)["']""")
_RUNS_ITSELF = re.compile(
    r"""\A#!|__name__ *== *["']__main__|require\.main *===? *module|import\.meta\.main"""
)
_FOLDER_MODULES = ("index", "__init__")


def starting_files(repository: Repository, library: Path) -> list[Path]:
    """The nearest files that can be run and that import `library`, directly or not. It may be one itself."""
    starts, reached = [], [library]
    for path in reached:
        importers = [] if _RUNS_ITSELF.search(repository.read(path)) else _importers(repository, path)
        reached += [importer for importer in importers if importer not in reached]
        if not importers and path.stem != "__init__":
            starts.append(path)
    return starts or [library]


def _importers(repository: Repository, path: Path) -> list[Path]:
    module = _module(path)
    return [
        other
        for other in repository.programs
        if other != path and (other.suffix == ".py") == (path.suffix == ".py")
        if module.name in repository.read(other) or other.is_relative_to(module)
        if module in _imported(repository, other)
    ]


def _module(path: Path) -> Path:
    """The path by which a file is imported."""
    bare = path.with_suffix("") if path.suffix in (".py", *NODE_SUFFIXES) else path
    return bare.parent if bare.name in _FOLDER_MODULES else bare


def _imported(repository: Repository, path: Path) -> Iterator[Path]:
    """Each module that the file's imports may mean."""
    if path.suffix != ".py":
        names = _RELATIVE_IMPORT.findall(repository.read(path))
        yield from (_module(Path(os.path.normpath(path.parent / name))) for name in names)
        return
    tree = repository.syntax_tree(path)
    for node in ast.walk(tree) if tree else ():
        if isinstance(node, ast.Import | ast.ImportFrom):
            package, level = getattr(node, "module", None) or "", getattr(node, "level", 0)
            folders = path.parents[level - 1 : level] if level else [*path.parents, repository.root / "src"]
            names = [package, *(f"{package}.{alias.name}" for alias in node.names)]
            yield from (folder.joinpath(*name.split(".")) for folder in folders for name in names if name)
