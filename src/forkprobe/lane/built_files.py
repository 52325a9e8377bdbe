"""Tells a git-ignored folder that production must build from one that only a developer has."""

import re
from collections.abc import Mapping
from pathlib import Path

from forkprobe.lane.inputs import WORKSPACE
from forkprobe.lane.tree import INSTALLED

_BUILT = re.compile(r"[._]?(dist|build|out|target|bin|lib|vendor|gen|generated|next|venv)([-_].*)?")


def is_built(folder: str, files: Mapping[str, Path]) -> bool:
    """Whether a folder is a Python environment, or has a name that tools build or install into."""
    name = folder.rpartition("/")[2]
    return name in INSTALLED or bool(_BUILT.fullmatch(name)) or f"{WORKSPACE}/{folder}/pyvenv.cfg" in files
