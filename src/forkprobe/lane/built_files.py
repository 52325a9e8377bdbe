"""Tells a git-ignored folder that production must build from one that only a developer has."""

import os
import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from forkprobe.lane.config.reading import read_text
from forkprobe.lane.fingerprint.kinds import CONSUMER, ENTRY_POINT, SETUP, Covered
from forkprobe.lane.fingerprint.search import LONGEST_SCRIPT
from forkprobe.lane.inputs import WORKSPACE
from forkprobe.lane.tree import INSTALLED

_BUILT = re.compile(r"[._]?(dist|build|out|target|bin|lib|vendor|gen|generated|next|venv)([-_].*)?")
_PATH = r"""["']?(?:\$\{?\w+\}?["']?/|\$\([^()]*\)["']?/)?([\w./@-]+)"""
_OPTIONAL = re.compile(rf"(?:\[|\btest) +-[efrsx] +{_PATH}[\"' \]]*(?:&&|;? *then|\n *then)")
_MAY_FAIL = re.compile(r"(?m)^.*(?:\|\| *(?:true|:)|2> */dev/null).*$")


def is_built(folder: str, files: Mapping[str, Path]) -> bool:
    """Whether a folder is a Python environment, or has a name that tools build or install into."""
    name = folder.rpartition("/")[2]
    return name in INSTALLED or bool(_BUILT.fullmatch(name)) or f"{WORKSPACE}/{folder}/pyvenv.cfg" in files


def _is_sourced(word: str, code: str) -> bool:
    return bool(re.search(rf"(?:^|[\s;&|])(?:source|\.) +\S*{re.escape(word)}", code))


def optional_files(covered: Mapping[str, Covered]) -> set[str]:
    """The project's paths that the lane's programs use only if they are there."""
    found = set()
    for place, file in covered.items():
        if file.kind in (ENTRY_POINT, SETUP, CONSUMER) and file.path.stat().st_size <= LONGEST_SCRIPT:
            folder = PurePosixPath(place.removeprefix(f"{WORKSPACE}/")).parent
            code = read_text(file.path)
            lenient = re.findall(_PATH, " ".join(_MAY_FAIL.findall(code)))
            for word in (*_OPTIONAL.findall(code), *(word for word in lenient if _is_sourced(word, code))):
                found |= {os.path.normpath(word), os.path.normpath(folder / word)}
    return found
