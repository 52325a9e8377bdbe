"""Finds the files of a project that its hooks and scripts name, and so may read."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path, PurePosixPath

from forkprobe.lane.config.reading import read_text
from forkprobe.lane.config.settings import configured_commands
from forkprobe.lane.config.sources import settings_variables
from forkprobe.lane.fingerprint.data_files import data_chosen_by_a_variable
from forkprobe.lane.fingerprint.kinds import CONSUMER, HOOKS, Covered
from forkprobe.lane.fingerprint.search import LONGEST_SCRIPT
from forkprobe.lane.inputs import WORKSPACE, Inputs
from forkprobe.lane.schema import Lane
from forkprobe.lane.scripts import with_defaults, with_joined_paths
from forkprobe.lane.tree import INSTALLED, OUTPUT_MARK

_MOST_FILES = 1_000
_MOST_BYTES = 50_000_000
_PREFIX = f"{WORKSPACE}/"


def path_words(text: str) -> set[str]:
    """The words of some code that may be paths, without a leading variable or a trailing pattern."""
    text = with_joined_paths(re.sub(r"(?m)^\s*(#|//).*|\$\{?\w+\}?", " ", with_defaults(text)))
    words = (os.path.normpath(word.lstrip("/")) for word in re.findall(r"[\w./@-]{2,200}", text))
    return {word for word in words if word.strip("./")}


def named_by(files: Mapping[str, Covered], kinds: Collection[str]) -> set[str]:
    """The paths that the scripts of these kinds may name, relative to the project."""
    named = set()
    for place, file in files.items():
        if file.kind in kinds and file.path.suffix != ".md" and file.path.stat().st_size <= LONGEST_SCRIPT:
            words = path_words(read_text(file.path))
            folder = PurePosixPath(place.removeprefix(_PREFIX)).parent
            named |= words | {os.path.normpath(folder / word) for word in words if place.startswith(_PREFIX)}
    return named


def named_by_hooks(lane: Lane, inputs: Inputs, covered: Mapping[str, Covered]) -> set[str]:
    """The paths that the lane's hooks and consumer, or the variables that they get, may name."""
    texts = [command for _, command in configured_commands(lane, inputs)]
    if texts:
        texts += [*lane.env.values(), *lane.upgrade.env.values(), *settings_variables(lane, inputs)]
    named = named_by(covered, (HOOKS, CONSUMER)).union(*map(path_words, texts))
    for place, file in covered.items():
        if file.kind == HOOKS and file.path.stat().st_size <= LONGEST_SCRIPT:
            chosen = data_chosen_by_a_variable(read_text(file.path), place.rpartition("/")[0], inputs.files)
            named |= {one.removeprefix(_PREFIX) for one in chosen if one.startswith(_PREFIX)}
    return {path for path in named if not path.startswith("..") and path != "."}


def files_at(project: Path, paths: Iterable[str]) -> dict[str, Path]:
    """The files at or below these paths, by relative path. A folder too large to be a policy is left out."""
    found: dict[str, Path] = {}
    for path in (project / path for path in paths if {*INSTALLED}.isdisjoint(path.split("/"))):
        files = list(islice(_walk(path), _MOST_FILES + 1))
        if len(files) <= _MOST_FILES and sum(file.stat().st_size for file in files) <= _MOST_BYTES:
            found |= {str(file.relative_to(project)): file for file in files}
    return found


def _walk(top: Path) -> Iterator[Path]:
    paths: Iterable[Path] = [top]
    yield from filter(os.path.isfile, paths)
    for folder, below, names in os.walk(top):
        is_output = OUTPUT_MARK in names
        below[:] = [name for name in below if name not in INSTALLED and not is_output]
        yield from filter(os.path.isfile, (Path(folder, name) for name in names if not is_output))
