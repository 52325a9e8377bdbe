"""Finds the scripts that refuse a call through a function of a library, such as `deny "Not here."`."""

import re
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path

from forkprobe.probing.hooks.code import CAN_REFUSE

_DEFINITION = re.compile(
    r"(?m)^(?:export +)?(?:async +)?(?:(?:def|function) +(\w+)|(\w+) *\(\) *\{?|const +(\w+) *=[^\n]*=>)"
)


def callers_of_refusing_functions(
    files: Mapping[Path, str], programs: Mapping[Path, str]
) -> dict[Path, list[Path]]:
    """For each program that passes a message to such a function, the libraries that define it."""
    functions = {path: names for path, text in files.items() if (names := _refusing_functions(text))}
    used = {
        program: [
            library
            for library, names in functions.items()
            if library != program and library.stem in text
            if re.search(rf"""\b({"|".join(names)})[ (]+f?["'`$]""", text)
        ]
        for program, text in programs.items()
    }
    return {program: libraries for program, libraries in used.items() if libraries}


def _refusing_functions(code: str) -> list[str]:
    """A function's body is taken to reach to the next definition."""
    starts = [("".join(found.groups("")), found.start()) for found in _DEFINITION.finditer(code)]
    spans = pairwise([*starts, ("", len(code))])
    return [name for (name, start), (_, end) in spans if CAN_REFUSE.search(code, start, end)]
