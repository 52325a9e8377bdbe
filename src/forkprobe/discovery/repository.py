"""A repository's files, and what they say about every lane in it: versions, agent types, bulky folders."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from forkprobe.errors import InputError

MAX_BYTES = 2_000_000
BULKY = frozenset(
    {"node_modules", ".venv", "venv", ".tox", ".nox", ".mypy_cache", ".ruff_cache", ".pytest_cache"}
    | {".gradle", ".next", ".nuxt", ".turbo", ".terraform", ".cache"}
)
"""Folders that a tool fills, and a lane need not copy."""
_NOT_SEARCHED = {".git", ".claude", "__pycache__", "dist", "vendor", "test", "tests", "__tests__"}
_SUFFIXES = frozenset(
    {"", ".sh", ".bash", ".zsh", ".mk", ".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".cts"}
    | {".yaml", ".yml", ".json", ".toml", ".lock", ".txt", ".dockerfile"}
)

_VERSION = r"(\d+\.\d+\.\d+)(?![\w.])"
_BUILD_PIN = re.compile(
    "|".join(
        before + _VERSION
        for before in (
            r"""@anthropic-ai/claude-code(?:@|["']?\s*[:=]\s*["']?=?)""",
            r'node_modules/@anthropic-ai/claude-code":\s*\{\s*"version":\s*"',
            r"claude\.ai/install\.sh[^\n|]*\|\s*(?:ba)?sh -s (?:-- )?",
            r"""\bCLAUDE_(?:CODE_)?VERSION["']?\s*[:?]?[:=]\s*["']?""",
            r"""(?m:^)claude(?:-code)?[ =]+["']?""",
            r"\bclaude install ",
        )
    )
)
_SDK_PIN = re.compile(rf'claude[-_]agent[-_]sdk(?:(?:\[\w+\])?\s*==\s*|"\nversion = "){_VERSION}')
_FRONTMATTER = re.compile(r"\s*---[ \t]*\n(.*?)(?:^---|\Z)", re.DOTALL | re.MULTILINE)
_AGENT_NAME = re.compile(r"""^name[ \t]*:[ \t]*["']?([^\n"'#]*[^\s"'#])""", re.MULTILINE)


@dataclass(frozen=True)
class Pin:
    version: str
    source: Path


class Repository:
    """The files of a repository that mention Claude, read once."""

    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise InputError(f"{root}: no such folder")
        self.root = root.resolve()
        self.texts: dict[Path, str] = {}
        self.bulky: list[Path] = []
        self.skipped: dict[Path, str] = {}
        """Files that may hold an entry point but could not be read, with the cause."""
        for path in self._files():
            if "claude" in (text := self._read(path)).lower():
                self.texts[path] = text

    def build_pins(self) -> list[Pin]:
        return self._pins(_BUILD_PIN)

    def sdk_pins(self) -> list[Pin]:
        return self._pins(_SDK_PIN)

    def agent_types(self, project: Path) -> list[str]:
        """The name in each definition, read without parsing: the build loads much that is not valid YAML."""
        names = set()
        for path in _definitions(project / ".claude" / "agents"):
            if frontmatter := _FRONTMATTER.match(self._read(path)):
                named = _AGENT_NAME.search(frontmatter[1])
                names.add(named[1] if named else path.stem)
        return sorted(names)

    def _pins(self, pattern: re.Pattern[str]) -> list[Pin]:
        """Those nearest the root come first."""
        paths = sorted(self.texts, key=lambda path: len(path.parts))
        return [Pin(version, path) for path in paths for version in _versions(pattern, self.texts[path])]

    def _files(self) -> Iterator[Path]:
        for parent, folders, names in os.walk(self.root):
            bulky = BULKY | {"target"} if {"Cargo.toml", "pom.xml"}.intersection(names) else BULKY
            self.bulky += [Path(parent, name) for name in sorted(bulky.intersection(folders))]
            folders[:] = sorted(set(folders) - bulky - _NOT_SEARCHED)
            for path in (Path(parent, name) for name in sorted(names)):
                wanted = path.suffix.lower() in _SUFFIXES or path.name.startswith("Dockerfile")
                if wanted and not path.is_symlink() and path.is_file() and path.stat().st_size <= MAX_BYTES:
                    yield path

    def _read(self, path: Path) -> str:
        try:
            text = path.read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            self.skipped[path] = error.strerror or "cannot be read"
            return ""
        return "" if "\0" in text else text


def pinned_build(text: str) -> str | None:
    """The release of Claude Code that `text` installs or runs."""
    return next(_versions(_BUILD_PIN, text), None)


def _versions(pattern: re.Pattern[str], text: str) -> Iterator[str]:
    live = re.sub(r"(?m)^[ \t]*(#|//).*", "", text)
    return (next(filter(None, match.groups())) for match in pattern.finditer(live))


def _definitions(folder: Path) -> Iterator[Path]:
    """Markdown files at any depth, through symlinks."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        yield from (path for name in names if (path := Path(parent, name)).suffix == ".md" and path.is_file())
