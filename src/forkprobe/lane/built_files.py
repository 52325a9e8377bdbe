"""Tells a git-ignored folder that production must build from one that only a developer has."""

import os
import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from forkprobe.lane.config.reading import read_text
from forkprobe.lane.fingerprint.kinds import CONSUMER, ENTRY_POINT, SETUP, Covered
from forkprobe.lane.inputs import WORKSPACE
from forkprobe.lane.tree import INSTALLED

_BUILT = re.compile(r"[._]?(dist|build|out|target|bin|lib|vendor|gen|generated|next|v?env)([-_].*)?")
_PATH = r"""["']?(?:\$\{?\w+\}?["']?/|\$\([^()]*\)["']?/)?([\w./@-]+)"""
_OPTIONAL = re.compile(rf"(?:\[|\btest) +-[efrsx] +{_PATH}[\"' \]]*(?:&&|;? *then|\n *then)")
_LONGEST_SCRIPT = 1_000_000


def is_named_like_a_build(folder: str) -> bool:
    """Whether tools give this name to a folder that they build or install into."""
    name = folder.rpartition("/")[2]
    return name in INSTALLED or bool(_BUILT.fullmatch(name))


def optional_files(covered: Mapping[str, Covered]) -> set[str]:
    """The project's paths that the lane's programs use only if they are there."""
    found = set()
    for place, file in covered.items():
        if file.kind in (ENTRY_POINT, SETUP, CONSUMER) and file.path.stat().st_size <= _LONGEST_SCRIPT:
            folder = PurePosixPath(place.removeprefix(f"{WORKSPACE}/")).parent
            for word in _OPTIONAL.findall(read_text(file.path)):
                found |= {os.path.normpath(word), os.path.normpath(folder / word)}
    return found
