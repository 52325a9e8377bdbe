"""Finds the files outside the snapshot that a script names, such as a company's list of blocked commands."""

import glob
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from forkprobe.lane import scripts
from forkprobe.lane.config.reading import read_text
from forkprobe.lane.fingerprint.loading import JAVASCRIPT_ENDINGS
from forkprobe.lane.fingerprint.python_modules import module_places
from forkprobe.lane.node_packages import entry_files
from forkprobe.lane.schema import Lane
from forkprobe.lane.tree import INSTALLED

_CODE_OR_POLICY = re.compile(
    r"\.((ba|z)?sh|py|[mc]?js|ts|rb|rego|txt|li?st|json|ya?ml|toml|ini|csv|conf|cfg)$"
)
_MACHINES_OWN = re.compile(
    r"/(dev|proc|sys|run|var/(log|run|cache))/|/(etc|tmp|var/tmp)/[^/]+$|/etc/claude-code/"
)
_NO_POLICY = re.compile(r"\.(log|jsonl|out|err|lock|pid|tmp|pem|key)$|/logs?/|/\.(ssh|aws|gnupg|kube)/")
_COPYING = re.compile(r"(?:^|[\s;&|(])(?:cp|rsync|ln|install) +([^\n;&|]+)")
_UNPACKING = re.compile(r"(?:^|[\s;&|(])(?:git|tar|unzip) +([^\n;&|]+)")
_ARCHIVE = re.compile(r"\.(tar(\.\w+)?|tgz|zip|bundle)$")
_MOST_FILES = 1_000
_OWN_FOLDER = re.compile(r"/(?!(s?bin|usr|nix|opt/homebrew)(/|$))")
_WORD = re.compile(r"""([$~]?[\w.@*/-]+)""")
_NOT_CODE = (".md", ".txt", ".list", ".lst", ".json", ".yaml", ".yml", ".toml", ".ini", ".csv")
"""A path in a policy is one that it protects."""
_COMMAND_NAME = re.compile(
    r"""(?m)(?:^|[;&|(\[])[ \t"'!]*(?:(?:exec|then|else|do|if) +)*([a-z][\w.-]*)(?![\w./=(-])"""
)
_HOOK_INPUT = re.compile(r"\b(tool_input|tool_name|hook_event_name|stop_hook_active|permissionDecision)\b")
_LISTS_A_FOLDER = re.compile(r"\b(iterdir|listdir|scandir|walk|r?glob|readdir\w*)\(|\b(find|ls|run-parts) ")
_BUILDS_ON = re.compile(
    r"""(?i)\b(?:extends?|includes?|imports?|inherits?|source|base)["':=\s\[-]+(/[\w.@/-]+)"""
)
_OF_A_MANAGER = re.compile(r"/(shims|libexec|node_modules|Cellar|\.?venv)/")
_AFTER_A_FOLDER = ("}", ")", ')"', '}"')


def is_teams_own(path: str) -> bool:
    """Whether an absolute path is a script's or a policy's: not the machine's, a log, a key or a binary."""
    if _MACHINES_OWN.match(path) or not _is_readable(path):
        return False
    if _CODE_OR_POLICY.search(path):
        return True
    return bool(_OWN_FOLDER.match(path)) and not _NO_POLICY.search(path) and b"\0" not in _head(path)


def is_code(path: Path) -> bool:
    """Whether a file may be a program, going by its name."""
    return path.suffix not in _NOT_CODE


def names_a_teams_folder(text: str) -> bool:
    """Whether some text has an absolute path at which a script or policy could appear on this machine."""
    return any(
        (_OWN_FOLDER.match(word) or _CODE_OR_POLICY.search(word))
        and not _MACHINES_OWN.match(word)
        and os.path.isdir("/".join(word.split("/")[:3]))  # noqa: PTH112
        for word in _WORD.findall(text)
        if re.match(r"/[^/]+/[^/]", word)
    )


def copied_in(code: str) -> Iterator[str]:
    """The files that shell code copies or links from an absolute path, which may be a folder or a pattern."""
    for command in _COPYING.findall(code):
        *sources, _ = re.sub(r"""["']""", "", command).split() or [""]
        named = (word for word in sources if _OWN_FOLDER.match(word) and word.rstrip("/*.").count("/") > 1)
        for match in (match for word in named for match in glob.glob(word)):  # noqa: PTH207
            below = (f"{folder}/{name}" for folder, _, names in os.walk(match) for name in names)
            files = (path for path in chain([match], below) if {*INSTALLED}.isdisjoint(path.split("/")))
            yield from filter(is_teams_own, map(os.path.normpath, islice(files, _MOST_FILES)))


def unpacked_from(code: str) -> Iterator[str]:
    """The archives that shell code unpacks from an absolute path, and the references of such repositories."""
    for command in _UNPACKING.findall(code):
        words = re.sub(r"""["']|file://|--git-dir=""", "", command).split()
        for path in map(Path, filter(_OWN_FOLDER.match, words)):
            places = [path] if _ARCHIVE.search(path.name) else _references(path)
            yield from filter(_is_readable, map(str, places))


def _references(repository: Path) -> list[Path]:
    """The files that say which commits a clone of this repository gets."""
    for folder in (repository / ".git", repository):
        if _is_readable(f"{folder}/HEAD"):
            own = chain(folder.glob("refs/heads/**/*"), folder.glob("refs/tags/**/*"))
            return [folder / "HEAD", folder / "packed-refs", *islice(own, _MOST_FILES)]
    return []


def on_own_path(words: Iterable[str], lane: Lane) -> Iterator[str]:
    """The scripts of these names in the folders that the lane itself puts on PATH, less the system's."""
    folders = [folder for folder in lane.env.get("PATH", "").split(os.pathsep) if _OWN_FOLDER.match(folder)]
    for path in (f"{folder}/{word}" for word in words if "/" not in word for folder in folders):
        if _is_script(path):
            yield path


def guards_on_machines_path(sources: Iterable[str], lane: Lane) -> list[str]:
    """The scripts that this code may start by name from the machine's PATH, and that read a hook's input.

    Other programs there, such as an interpreter's launcher, differ between machines and are no policy.
    """
    if "PATH" in lane.env:
        return []
    names = {name for source in sources for name in _command_names(source)}
    names.discard("claude")  # A trial has its own.
    found = (path for path in map(shutil.which, sorted(names)) if path and path.startswith("/"))
    return [path for path in found if _is_script(path) and _HOOK_INPUT.search(read_text(Path(path)))]


def entry_points_on_machines_path(names: Iterable[str], lane: Lane) -> Iterator[str]:
    """The team's shell scripts of these names, as a `command` or a consumer may be. No launcher is one."""
    for name in (name for name in names if "/" not in name and name != "claude" and "PATH" not in lane.env):
        path = shutil.which(name) or ""
        is_own = _OWN_FOLDER.match(path) and not _OF_A_MANAGER.search(os.path.realpath(path))
        if is_own and _is_script(path) and re.match(rb"#!.*[/ ](ba|da|z)?sh\b(?!.*\n'{3}exec)", _head(path)):
            yield path


@scripts.remembered
def _command_names(source: str) -> frozenset[str]:
    return frozenset(_COMMAND_NAME.findall(source))


def built_on(policy: Path) -> Iterator[str]:
    """The files that a policy takes in by absolute path. Any other path in it is one that it protects."""
    return _existing(_BUILDS_ON.findall(read_text(policy)))


def named_outside(path: Path, *, is_used_in_place: bool) -> Iterator[str]:
    """What a script names by absolute path, in a folder so named or, outside the snapshot, beside itself."""
    source = read_text(path)
    if "\0" in source or not is_code(path):
        yield from built_on(path)
        return
    code, named = scripts.without_unread(source), set(_absolute_words(source))
    yield from in_folders_of([word.rstrip("/") for word in sorted(named)], [source])
    if is_used_in_place:
        named |= set(_within(path.resolve().parent, source, code, is_python=path.suffix == ".py"))
        named |= {file + ending for file in entry_files(path) for ending in JAVASCRIPT_ENDINGS}
    yield from _existing(named)
    yield from copied_in(code)
    yield from unpacked_from(scripts.without_unread(source.replace("file://", "")))


@scripts.remembered
def _absolute_words(source: str) -> frozenset[str]:
    code = scripts.with_defaults(scripts.without_unread(source))
    words = (found for found in _WORD.finditer(code) if found[0].startswith("/"))
    return frozenset(found[0] for found in words if not code.endswith(_AFTER_A_FOLDER, 0, found.start()))


def in_folders_of(values: Iterable[str], sources: Iterable[str]) -> Iterator[str]:
    """What these sources name in a folder that a variable gives, as `$POLICY_DIR` or `PYTHONPATH` does."""
    entries = {entry for value in values for entry in value.split(os.pathsep)}
    folders = [Path(e) for e in entries if _OWN_FOLDER.match(e) and e.count("/") > 1 and os.path.isdir(e)]  # noqa: PTH112
    for source in sources if folders else ():
        for folder in folders:
            modules = (module_places(str(folder), name) for name in re.findall(r"\s-m +([\w.]+)", source))
            yield from _existing([*_within(folder, source, scripts.without_unread(source)), *chain(*modules)])


def _existing(named: Iterable[str]) -> Iterator[str]:
    patterns = (word for word in named if "/" in word[1:] and "*" not in word.rpartition("/")[0])
    matches = (match for pattern in patterns for match in glob.glob(pattern))  # noqa: PTH207
    return filter(is_teams_own, map(os.path.normpath, matches))


def _within(folder: Path, source: str, code: str, *, is_python: bool = True) -> Iterator[str]:
    """A path may follow a variable, or be built from pieces, as in `HERE / "rules" / "bash.txt"`."""
    lists_folders = _LISTS_A_FOLDER.search(code)
    for word in _WORD.findall(re.sub(r"\$\w+", " ", scripts.with_joined_paths(code))):
        if "*" not in word or "/" in word:
            yield from (f"{folder}/{word}{end}" for end in JAVASCRIPT_ENDINGS)
        if lists_folders and word.strip("./") and "*" not in word:
            yield f"{folder}/{word}/*"
    for _, package, names in scripts.imports(source) if is_python else ():
        for name in ("", *names):
            yield from module_places(str(folder), f"{package}.{name}".strip("."))


def _is_script(path: str) -> bool:
    return _is_readable(path) and _head(path).startswith(b"#!")


def _head(path: str) -> bytes:
    with Path(path).open("rb") as file:
        return file.read(1024)


def _is_readable(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.R_OK)  # noqa: PTH113
