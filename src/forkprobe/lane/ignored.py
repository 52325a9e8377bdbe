"""Tells which files of a project a clean checkout would lack, or have in another state."""

import os
import re
import subprocess
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

from pathspec import GitIgnoreSpec

from forkprobe.lane.config.reading import read_text

_GIT_TIMEOUT = 60
_MOST_LINKS = 40
_OFF = (["no"], ["false"], ["off"], ["0"])
_SUBMODULE = "160000"
_SUBMODULE_PATH = re.compile(r'(?mi)^\s*path\s*=\s*"?(.*?)"?\s*$')
_PLAIN_FILE = {"100644": False, "100755": True}
"""Whether a file of each of git's modes is executable."""
_CLONES_OWN = re.compile(
    r"\.git/(?:modules/.*/hooks/[^/.]+$|info/(exclude|attributes|grafts)$|(?!"
    r"(HEAD|config(\.worktree)?|description|index|packed-refs|shallow|sharedindex\.\w+|hooks/.*\.sample)$"
    r"|(info|lfs|logs|modules|objects|refs|reftable|worktrees)/))"
)
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
"""In a git hook these name the hook's repository, which may be another."""


def is_personal(relative: str) -> bool:
    """Whether Claude Code means this file for one person, and not for the repository."""
    return f"/{relative}".endswith(("/.claude/settings.local.json", "/CLAUDE.local.md"))


def is_clones_own(relative: str) -> bool:
    """Whether a file in `.git` is one that cloning does not make, such as an installed git hook."""
    return bool(_CLONES_OWN.match(relative))


@dataclass
class HiddenChanges:
    """The differences from a clean checkout that `git status` does not show, by relative path."""

    executable: dict[str, bool] = field(default_factory=dict)
    """Git's execute bit, where the disk has the other."""
    edited: list[str] = field(default_factory=list)
    """The changed files that skip-worktree, assume-unchanged or a submodule's `ignore` hides, and the new
    ones that `status.showUntrackedFiles` does."""
    unfetched: list[str] = field(default_factory=list)
    """The submodules that this clone has not checked out."""


class Checkout:
    """A project's folder, and what git says of its files. Without git, its .gitignore files decide."""

    def __init__(self, project: Path) -> None:
        self._project = project
        self._top = _repository_of(project) or project
        self.has_git = (self._top / ".git").exists()
        """Whether git has answered every question so far, so that tracked files were known."""
        # A project that a repository above it ignores whole is no checkout of that repository.
        if self._top != project and self._ignored({project}):
            self._top, self.has_git = project, False

    def lacks(self, files: Collection[str]) -> dict[str, str]:
        """For each of these files that is not checked out, the file or outermost folder that is ignored."""
        steps = {file: [*map(str, reversed(PurePosixPath(file).parents[:-1])), file] for file in files}
        # A link may be ignored itself, or lead to something that is.
        places = {step: self._places(step) for chain in steps.values() for step in chain}
        ignored = self._ignored({place for pair in places.values() for place in pair})
        ignored |= self._untracked({places[file][0] for file in files if is_personal(file)})
        outermost = {
            file: next((step for step in chain if not ignored.isdisjoint(places[step])), None)
            for file, chain in steps.items()
        }
        outermost |= {file: file for file in files if is_clones_own(file)}
        return {file: step for file, step in outermost.items() if step}

    @property
    def is_in_repository(self) -> bool:
        """Whether the project is all or part of a repository, a linked worktree or a submodule."""
        return (self._top / ".git").is_file() or (self._top / ".git/HEAD").is_file()

    @property
    def folders_above(self) -> list[Path]:
        """The folders of its repository that hold the project."""
        return [folder for folder in self._project.parents if folder.is_relative_to(self._top)]

    def leads_outside(self, relative: str) -> bool:
        """Whether a link in the repository takes this file from outside it."""
        return self.has_git and not (self._project / relative).resolve().is_relative_to(self._top.resolve())

    def absolute_link_to(self, relative: str) -> Path | None:
        """A link of the repository's on the way to this file, which works only where this clone lies."""
        links = _links_to(self._project.resolve() / relative) if self.has_git else []
        own = (link for link in links if link.is_relative_to(self._top.resolve()))
        return next((link for link in own if link.readlink().is_absolute()), None)

    def stray_clone_of(self, relative: str) -> str | None:
        """The repository within this one that holds a file, if it is no submodule. No checkout has it."""
        top = self._top.resolve()
        inner = _repository_of((self._project / relative).resolve().parent)
        while self.has_git and inner and top in inner.parents and (outer := _repository_of(inner.parent)):
            if not _is_submodule(inner, outer):
                return str(inner.relative_to(top))
            inner = outer
        return None

    def from_top(self, relative: str) -> list[str]:
        """A file's path from the top of the repository and, if it is linked in, its target's."""
        top = self._top.resolve()
        return [str(place.relative_to(top)) for place in self._places(relative) if place.is_relative_to(top)]

    def hidden_changes(self) -> HiddenChanges:
        """What git has been told not to look at, in the project and in its submodules."""
        hidden = HiddenChanges()
        if self.has_git:
            self._find_hidden(self._project, hidden)
        return hidden

    def gain_crlf(self, files: Collection[str]) -> list[str]:
        """Those of these files that have LF endings here and, by .gitattributes, CRLF in a checkout."""
        words = ("--literal-pathspecs", "ls-files", "-zco", "--eol", "--", *files)
        entries = self._git(self._project, *words) if files and self.has_git else None
        states = (entry.partition("\t") for entry in entries or ())
        return [name for state, _, name in states if {"w/lf", "eol=crlf"} <= {*state.split()}]

    def filtered(self, files: Collection[str]) -> list[str]:
        """Those of these files that a git filter, such as git-crypt or LFS, stores in another form."""
        if not (files and self.has_git):
            return []
        answer = self._git(self._project, "check-attr", "-z", "--stdin", "filter", given=files) or []
        filters = zip(answer[::3], answer[2::3], strict=True)
        if not (names := [name for name, value in filters if value not in ("unspecified", "unset")]):
            return []
        entries = self._git(self._project, "--literal-pathspecs", "ls-files", "-zs", "--", *names)
        blobs = {name: state.split()[1] for state, _, name in (e.partition("\t") for e in entries or ())}
        return [
            name for name in blobs if not self._has_content(self._project / name, blobs[name], "--no-filters")
        ]

    def _find_hidden(self, folder: Path, hidden: HiddenChanges) -> None:
        sees_modes = self._git(folder, "config", "-z", "--type=bool", "core.fileMode") != ["false"]
        entries = [
            entry.replace("\t", " ", 1).split(" ", 4) for entry in self._git(folder, "ls-files", "-zsv") or ()
        ]
        # With no tracked file, the folder is no checkout of that repository, which may be a home's.
        if entries and self._git(folder, "config", "-z", "status.showUntrackedFiles") in _OFF:
            unlisted = self._git(folder, "ls-files", "-zo", "--exclude-standard") or ()
            hidden.edited += [str((folder / name).relative_to(self._project)) for name in unlisted]
        if not sees_modes:  # Git then adds a new file without its execute bit.
            new = self._git(folder, "ls-files", "-zo", "--exclude-standard") or ()
            entries += [["H", "100644", "", "0", name] for name in new]
        for tag, mode, blob, _, name in entries:
            is_marked = tag == "S" or tag.islower()
            if sees_modes and not is_marked and mode != _SUBMODULE:
                continue
            path = folder / name
            relative = str(path.relative_to(self._project))
            if mode == _SUBMODULE and (path / ".git").exists():
                self._find_hidden(path, hidden)
                hidden.edited += [f"{relative}/{name}" for name in self._unreported(path, blob)]
            elif mode == _SUBMODULE and not any(path.glob("*")) and _can_be_fetched(path):
                hidden.unfetched.append(relative)
            elif mode in _PLAIN_FILE:
                if path.is_file() and bool(path.stat().st_mode & 0o100) != _PLAIN_FILE[mode]:
                    hidden.executable[relative] = _PLAIN_FILE[mode]
                if is_marked and not (path.is_file() and self._has_content(path, blob)):
                    hidden.edited.append(relative)

    def _unreported(self, submodule: Path, commit: str) -> list[str]:
        """Its files that are not as in that commit, where an `ignore` setting hides that."""
        status = ("--no-optional-locks", "--literal-pathspecs", "status", "--porcelain", "-z")
        if self._git(submodule.parent, *status, "--", submodule.name) != []:
            return []
        changed = self._git(submodule, "--no-optional-locks", "diff", "-z", "--name-only", commit) or []
        return [*changed, *(self._git(submodule, "ls-files", "-zo", "--exclude-standard") or ())]

    def _has_content(self, path: Path, blob: str, *flags: str) -> bool:
        return self._output(path.parent, "hash-object", *flags, "--", path.name) == f"{blob}\n"

    def _places(self, relative: str) -> tuple[Path, ...]:
        """A path, the links that it leads through, and its target."""
        path = self._project / relative
        own, target = path.parent.resolve() / path.name, path.resolve()
        return (own,) if own == target else (own, *_links_to(own)[1:], target)

    def _ignored(self, paths: set[Path]) -> set[Path]:
        """git does not count a tracked file as ignored, nor a folder that has one."""
        found = set()
        for top, names in self._by_repository(paths).items():
            answer = self._git(top, "check-ignore", "-z", "--stdin", given=[f"./{name}" for name in names])
            if answer is None:
                answer = [name for name in names if _is_in_gitignore(top, name)]
            found |= {top / name for name in answer}
        return found

    def _untracked(self, paths: set[Path]) -> set[Path]:
        found = set()
        for top, names in self._by_repository(paths).items():
            tracked = self._git(top, "--literal-pathspecs", "ls-files", "-z", "--", *names)
            found |= set() if tracked is None else {top / name for name in names if name not in tracked}
        return found

    def _by_repository(self, paths: set[Path]) -> dict[Path, list[str]]:
        """A submodule answers for its own files. What lies outside the repository is not asked about."""
        groups: dict[Path, list[str]] = {}
        for path in sorted(path for path in paths if self._top in path.parents):
            own = _repository_of(path.parent)
            top = own if own and own.is_relative_to(self._top) else self._top
            groups.setdefault(top, []).append(str(path.relative_to(top)))
        return groups

    def _git(self, top: Path, *words: str, given: Collection[str] = ()) -> list[str] | None:
        """The paths that git prints, or None if it cannot answer."""
        output = self._output(top, *words, given=given)
        return None if output is None else output.split("\0")[:-1]

    def _output(self, top: Path, *words: str, given: Collection[str] = ()) -> str | None:
        if (own := _repository_of(top)) and own.is_relative_to(self._top):
            with suppress(OSError, subprocess.TimeoutExpired):
                done = subprocess.run(
                    ["git", "-c", "core.fsmonitor=false", *words],
                    cwd=top,
                    env={n: v for n, v in os.environ.items() if n not in _REPOSITORY_VARIABLES},
                    input=os.fsencode("".join(f"{name}\0" for name in given)),
                    capture_output=True,
                    timeout=_GIT_TIMEOUT,
                    check=False,
                )
                if done.returncode in (0, 1):
                    return os.fsdecode(done.stdout)
        self.has_git = False
        return None


def _is_submodule(folder: Path, repository: Path) -> bool:
    listing = read_text(repository / ".gitmodules") if (repository / ".gitmodules").is_file() else ""
    return str(folder.relative_to(repository)) in map(os.path.normpath, _SUBMODULE_PATH.findall(listing))


def _can_be_fetched(folder: Path) -> bool:
    """A nested clone or a worktree that was committed by accident is empty in every checkout."""
    repository = _repository_of(folder.resolve().parent)
    return repository is not None and _is_submodule(folder.resolve(), repository)


def _repository_of(folder: Path) -> Path | None:
    return next((above for above in (folder, *folder.parents) if os.path.exists(above / ".git")), None)  # noqa: PTH110


def _links_to(path: Path) -> list[Path]:
    """Each link that is followed on the way to a path's target."""
    links: list[Path] = []
    while link := next(filter(os.path.islink, (*reversed(path.parents), path)), None):
        if len(links) == _MOST_LINKS:
            break
        links.append(link.parent.resolve() / link.name)
        path = link.parent / link.readlink() / path.relative_to(link)
    return links


def _is_in_gitignore(top: Path, name: str) -> bool:
    """The nearest .gitignore that has a line for the path decides."""
    path = top / name
    for folder in (top / above for above in PurePosixPath(name).parents):
        if (folder / ".gitignore").is_file():
            relative = str(path.relative_to(folder)) + ("/" if path.is_dir() else "")
            if (
                verdict := _patterns(read_text(folder / ".gitignore")).check_file(relative).include
            ) is not None:
                return verdict
    return False


@cache
def _patterns(text: str) -> GitIgnoreSpec:
    """As git does, this passes over a line that is no pattern."""
    patterns: list[Any] = []
    for line in text.splitlines():
        with suppress(ValueError, re.error):
            patterns += GitIgnoreSpec.from_lines([line]).patterns
    return GitIgnoreSpec(patterns)
