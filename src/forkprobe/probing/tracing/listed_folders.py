"""Tells where a new file would be found by a program that lists the project's folders.

All paths are places in the sandbox. The project's top is never among the listed folders.
"""

from collections.abc import Collection, Iterator
from itertools import takewhile
from pathlib import PurePosixPath

from forkprobe.lane.fingerprint.data_files import SOURCE
from forkprobe.lane.fingerprint.used_files import ANY_OTHER, AT_ANY_DEPTH
from forkprobe.lane.selection import is_within

_MOST_NAMES = 10


def vacancies(listed: set[str], used: set[str], files: Collection[str]) -> set[str]:
    """A pattern for each listed folder that holds a used file, or whose subfolder does."""
    patterns, names_below = set[str](), dict[str, set[str]]()
    for path in map(PurePosixPath, used):
        own, *above = map(str, path.parents)
        if own in listed:
            patterns.add(f"{own}/{ANY_OTHER}")
        if walked := [*takewhile(listed.__contains__, above)]:
            names_below.setdefault(walked[-1], set()).add(path.name)
    for top, names in names_below.items():
        is_all_used = all(place in used for place in files if is_within(place, top))
        patterns |= {f"{top}/{AT_ANY_DEPTH}/{name}" for name in ([ANY_OTHER] if is_all_used else names)}
    return patterns


def lists_of_names(listed: set[str], files: Collection[str]) -> Iterator[str]:
    """A pattern for each small folder with no source: its names may be a list, as of locks or exceptions."""
    for folder in listed:
        if folder.rpartition("/")[0] in listed:
            continue
        names = [place.removeprefix(f"{folder}/") for place in files if is_within(place, folder)]
        has_source = any(SOURCE.search(name) and not name.endswith(".md") for name in names)
        if 0 < len(names) <= _MOST_NAMES and not has_source:
            yield f"{folder}/{AT_ANY_DEPTH}/{ANY_OTHER}"
