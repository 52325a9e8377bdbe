"""Which files a lane brings into a sandbox, and where each goes."""

import glob
import os
import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from forkprobe.errors import InputError
from forkprobe.lane.load import LaneFile
from forkprobe.lane.schema import ConsumerCommand, Lane
from forkprobe.lane.tree import list_files

WORKSPACE = "workspace"
USER_CONFIG = "home/.claude"
MANAGED_CONFIG = "managed"
SIGNOFFS = "signoffs"
SIGNOFF_SUFFIX = ".signoff.json"
ALLOWED_SIGNERS = "allowed_signers"

Lister = Callable[[Path, tuple[str, ...], tuple[str, ...]], dict[str, Path]]

_SHELL_WORD = re.compile(r"""'[^']*'|"[^"]*"|[^\s;&|<>()'"]+""")
_PERSONAL_STATE = ("/.credentials.json", "/history.jsonl", "/projects/*/*.jsonl", "/projects/*/*/subagents")


@dataclass
class Inputs:
    lane_file: Path = Path()
    files: dict[str, Path] = field(default_factory=dict)
    """Each source file, by its path within the sandbox."""
    named: dict[str, str] = field(default_factory=dict)
    """For each word of the lane that names a file or folder, the path of its copy."""
    watched: list[str] = field(default_factory=list)
    not_probed: list[str] = field(default_factory=list)
    """Configuration that is left out of every sandbox: one sentence for each part, with the reason."""

    def is_paperwork(self, path: Path) -> bool:
        """The lane file, which counts key by key, and what records its sign-off. Promotion changes them."""
        if path.name in (self.lane_file.name, ALLOWED_SIGNERS):
            return path.parent.resolve() == self.lane_file.parent
        return path.name.removesuffix(".sig").endswith(SIGNOFF_SUFFIX)

    def point(self, word: str, root: Path) -> str:
        """An argument, with the path that it names pointed at the copy under `root`."""
        flag, value = _split_flag(word)
        return f"{flag}{root / self.named[value]}" if value in self.named else word

    def point_shell(self, command: str, root: Path) -> str:
        def pointed(found: re.Match[str]) -> str:
            word = found[0].strip("'\"")
            return found[0] if self.point(word, root) == word else shlex.quote(self.point(word, root))

        return _SHELL_WORD.sub(pointed, command)


def shell_words(command: str) -> list[str]:
    return [word.strip("'\"") for word in _SHELL_WORD.findall(command)]


def lane_words(lane: Lane) -> Iterator[str]:
    """The words of a lane that may name a file."""
    words = [*lane.args, *lane.upgrade.args, *lane.command]
    words += [word for step in lane.setup for word in shell_words(step)]
    if isinstance(lane.consumer, ConsumerCommand):
        words += lane.consumer.command
    if lane.sdk.options:
        words.append(lane.sdk.options.rpartition(":")[0])
    return (_split_flag(word)[1] for word in words)


def gather(source: LaneFile, lister: Lister = list_files) -> Inputs:
    """Give a `lister` that remembers to walk a project once for all its lanes."""
    lane, inputs = source.lane, Inputs(source.folder / source.path.name)
    for key, place, include, exclude in (
        ("project", WORKSPACE, lane.include, lane.exclude),
        ("user_config", USER_CONFIG, (), _PERSONAL_STATE),
        ("managed_config", MANAGED_CONFIG, (), ()),
    ):
        if folder := getattr(lane, key):
            try:
                listed = lister(source.resolve(folder), tuple(include), tuple(exclude))
            except InputError as error:
                raise source.error((key,), str(error)) from None
            inputs.files |= {f"{place}/{relative}": path for relative, path in listed.items()}
    _add_named(source, inputs)
    return inputs


def _add_named(source: LaneFile, inputs: Inputs) -> None:
    named = {word: _beside(source, word) for word in lane_words(source.lane) if _names_file(source, word)}
    watched = []
    for index, pattern in enumerate(source.lane.watch):
        matches = glob.glob(pattern, root_dir=source.folder, recursive=True, include_hidden=True)  # noqa: PTH207
        if not matches:
            raise source.error(("watch", index), f"`{pattern}` matches nothing, relative to {source.folder}")
        watched += [_beside(source, match) for match in sorted(matches) if (source.folder / match).exists()]
    # Files from outside the project keep their places relative to one another.
    climbs = [
        os.path.relpath(path, source.folder).split("/").count("..") for path in [*named.values(), *watched]
    ]
    mirror = "lane/" + "_/" * max(climbs, default=0)
    inputs.named = {word: _bring(source, inputs, path, mirror) for word, path in named.items()}
    inputs.watched = [_bring(source, inputs, path, mirror) for path in watched]


def _bring(source: LaneFile, inputs: Inputs, path: Path, mirror: str) -> str:
    """See that `path` is copied, and say where to."""
    project = source.resolve(source.lane.project) if source.lane.project else None
    if project and path.is_relative_to(project):
        place = os.path.normpath(f"{WORKSPACE}/{path.relative_to(project)}")
    else:
        place = os.path.normpath(mirror + os.path.relpath(path, source.folder))
    if path.is_file():
        inputs.files[place] = path
    elif place != WORKSPACE:
        inputs.files |= {
            f"{place}/{name}": file for name, file in list_files(path, (), ["__pycache__"]).items()
        }
    return place


def _beside(source: LaneFile, word: str) -> Path:
    path = source.folder / word
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _names_file(source: LaneFile, word: str) -> bool:
    """Absolute paths are the machine's, such as /bin/sh, and a bare word is not taken for a path."""
    if word.startswith("/") or word.strip("./") == "" or not re.search(r"[./]", word):
        return False
    return os.path.isfile(source.folder / word) or os.path.isdir(source.folder / word)  # noqa: PTH112, PTH113


def _split_flag(word: str) -> tuple[str, str]:
    flag, equals, value = word.partition("=")
    return (flag + equals, value) if word.startswith("--") and equals else ("", word)
