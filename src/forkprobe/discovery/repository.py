"""A repository's files, and what they say about every lane in it: versions, agent types, bulky folders."""

import ast
import os
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from forkprobe.errors import InputError
from forkprobe.lane.job.pins import BUILD_PIN, SDK_PIN, versions_in
from forkprobe.lane.job.pins import pinned_build as pinned_build

MAX_BYTES = 2_000_000
BULKY = frozenset(
    {"node_modules", ".venv", "venv", ".tox", ".nox", ".mypy_cache", ".ruff_cache", ".pytest_cache"}
    | {".gradle", ".next", ".nuxt", ".turbo", ".terraform", ".cache"}
)
"""Folders that a tool fills, and a lane need not copy."""
NODE_SUFFIXES = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts")
_NOT_SEARCHED = {".git", "__pycache__", "dist", "vendor", "test", "tests", "__tests__"}
_COPIES_IN_CLAUDE_FOLDER = {"worktrees", "plugins", "projects", "shell-snapshots"}
_TEST_FILE = re.compile(r"^test_|^conftest\.|[._](?:test|spec|d)\.\w+$")
_LARGE_GIT_FILES, _LARGE_GIT_BYTES = 2_000, 50_000_000
_SUFFIXES = frozenset(
    {"", ".sh", ".bash", ".zsh", ".mk", ".py", *NODE_SUFFIXES}
    | {".yaml", ".yml", ".json", ".toml", ".lock", ".txt", ".dockerfile"}
)

_FRONTMATTER = re.compile(r"\s*---[ \t]*\n(.*?)(?:^---|\Z)", re.DOTALL | re.MULTILINE)
_AGENT_NAME = re.compile(r"""^name[ \t]*:[ \t]*["']?([^\n"'#]*[^\s"'#])""", re.MULTILINE)


@dataclass(frozen=True)
class Pin:
    """An exact version, and the file that asks for it."""

    version: str
    source: Path


class Repository:
    """The files of a repository that mention Claude, read once."""

    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise InputError(f"{root}: no such folder")
        self.root = root.resolve()
        self.bulky: list[Path] = []
        self.skipped: dict[Path, str] = {}
        """Files that may hold an entry point but could not be read, with the cause."""
        self._read: dict[Path, str] = {}
        self._trees: dict[Path, ast.Module | None] = {}
        files = list(self._files())
        self.texts = {path: text for path in files if "claude" in (text := self._load(path)).lower()}
        self.programs = [
            path
            for path in files
            if path.suffix in (".py", *NODE_SUFFIXES) and not _TEST_FILE.search(path.name)
        ]
        """Every Python and Node file but the tests, whatever it mentions."""

    def read(self, path: Path) -> str:
        """A file's text. Empty if it is missing, binary or unreadable."""
        if path not in self._read:
            self._read[path] = self.texts.get(path) or (self._load(path) if os.path.isfile(path) else "")  # noqa: PTH113
        return self._read[path]

    def syntax_tree(self, path: Path) -> ast.Module | None:
        """A Python file's tree, or None if it does not parse."""
        if path not in self._trees:
            try:
                with warnings.catch_warnings(action="ignore"):
                    self._trees[path] = ast.parse(self.read(path))
            except (SyntaxError, RecursionError):
                self._trees[path] = None
        return self._trees[path]

    def build_pins(self) -> list[Pin]:
        """The releases of Claude Code that files ask for."""
        return self._pins(BUILD_PIN)

    def sdk_pins(self) -> list[Pin]:
        """The releases of the Python SDK that files ask for."""
        return self._pins(SDK_PIN)

    def configuration_in(self, folder: Path) -> Path | None:
        """The first of Claude Code's project files that `folder` has."""
        return next(filter(Path.exists, map(folder.joinpath, (".claude", "CLAUDE.md", ".mcp.json"))), None)

    def configured_folder(self, program: Path) -> Path | None:
        """Where a program most likely runs, if the root has no `.claude` folder and one nearer to it has."""
        above = [folder for folder in program.parents if folder.is_relative_to(self.root)]
        configured = [folder for folder in above if (folder / ".claude").is_dir()]
        return configured[0] if configured and self.root not in configured else None

    def is_in_claude_folder(self, path: Path) -> bool:
        """Whether `path` lies below a `.claude` folder of the repository."""
        return ".claude" in path.relative_to(self.root).parts[:-1]

    def has_large_git_folder(self) -> bool:
        """Whether `.git` would be slow to copy into each sandbox."""
        size = 0
        for number, path in enumerate((self.root / ".git").rglob("*")):
            size += path.lstat().st_size
            if number > _LARGE_GIT_FILES or size > _LARGE_GIT_BYTES:
                return True
        return False

    def agent_types(self, folder: Path) -> list[str]:
        """The name in each definition, read without parsing: the build loads much that is not valid YAML."""
        names = set()
        for path in _definitions(folder):
            if frontmatter := _FRONTMATTER.match(self.read(path)):
                named = _AGENT_NAME.search(frontmatter[1])
                names.add(named[1] if named else path.stem)
        return sorted(names)

    def _pins(self, pattern: re.Pattern[str]) -> list[Pin]:
        """Those nearest the root come first."""
        paths = [path for path in self.texts if not self.is_in_claude_folder(path)]
        paths.sort(key=lambda path: len(path.parts))
        return [Pin(version, path) for path in paths for version in versions_in(pattern, self.texts[path])]

    def _files(self) -> Iterator[Path]:
        for parent, folders, names in os.walk(self.root):
            bulky = BULKY | {"target"} if {"Cargo.toml", "pom.xml"}.intersection(names) else BULKY
            self.bulky += [Path(parent, name) for name in sorted(bulky.intersection(folders))]
            copies = _COPIES_IN_CLAUDE_FOLDER if Path(parent).name == ".claude" else set()
            folders[:] = sorted(set(folders) - bulky - copies - _NOT_SEARCHED)
            for path in (Path(parent, name) for name in sorted(names)):
                wanted = path.suffix.lower() in _SUFFIXES or path.name.startswith("Dockerfile")
                if wanted and not path.is_symlink() and path.is_file() and path.stat().st_size <= MAX_BYTES:
                    yield path

    def _load(self, path: Path) -> str:
        try:
            text = path.read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            self.skipped[path] = error.strerror or "cannot be read"
            return ""
        return "" if "\0" in text else text


def _definitions(folder: Path) -> Iterator[Path]:
    """Markdown files at any depth, through symlinks."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        yield from (path for name in names if (path := Path(parent, name)).suffix == ".md" and path.is_file())
