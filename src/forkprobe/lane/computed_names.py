"""Finds the scripts that code starts by a name which it puts together, as in `"$here/$check.sh"`."""

import os
import re
from collections.abc import Iterable, Iterator

from forkprobe.lane.tree import INSTALLED

_ENDING = r"\.(?:(?:ba|z)?sh|py|[mc]?js|ts|rb)\b"
_COMPUTED = re.compile(
    rf"""(?:\$\w+"?|\}}"?|%s|\+ *["'])[\w-]*{_ENDING}|\b(?:import_module|__import__|run_module)\("""
    r"""|/"?\$\{?\w+\}?"?(?=[ \t]*(?:$|[|;&]|<<<|"\$@"))|\b(?:require|import)\([^\n)]*(?:\$\{|\+|join\()""",
    re.MULTILINE,
)
_SCRIPT = re.compile(rf"{_ENDING}$|/[^./]+$")


def computes_a_name(code: str) -> bool:
    """Whether this code may start or import a script whose name it does not spell out."""
    return bool(_COMPUTED.search(code))


def words_of(code: str) -> set[str]:
    """The words that could be a script's name, without its ending. Comments have none."""
    return {*re.findall(r"(?<![\w$-])[\w-]+", re.sub(r"(?m)^\s*(#|//).*", "", code))}


def computed_scripts(code: str, folder: str | None, places: Iterable[str]) -> Iterator[str]:
    """The scripts whose stem is a word of the code, in the code's own folder or in one that it names."""
    words = words_of(code) if computes_a_name(code) else set()
    for place in places if words else ():
        parent, _, name = place.rpartition("/")
        if os.path.splitext(name)[0] not in words or not _SCRIPT.search(place):  # noqa: PTH122
            continue
        is_near = parent == folder or parent.rpartition("/")[2].lstrip(".") in words
        if is_near and {*INSTALLED}.isdisjoint(place.split("/")):
            yield place
