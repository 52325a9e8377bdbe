"""Finds the scripts that refuse a call through another file's function, such as `deny "Not here."`."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path

from forkprobe.probing.hooks.code import CAN_REFUSE

_DEFINITION = re.compile(
    r"(?m)^(?:export +)?(?:async +)?(?:(?:def|function) +(\w+)|(\w+) *\(\) *\{|const +(\w+) *=[^\n]*=>)"
)
_CALL = re.compile(r"""\b(\w+)[ (][\s\\]*f?(?=["'`$](\w+ \w+ \w)?)""")
"""Its groups are the function, and the start of a message if it is given one."""
_NAMED_FOR_IT = re.compile(r"(?i)deny|block|refuse|reject|forbid")


def callers_of_refusing_functions(
    files: Mapping[Path, str], programs: Mapping[Path, str]
) -> dict[Path, set[Path]]:
    """For each program that refuses through such functions, the other files that define them.

    A function that only parses the call may refuse a broken one, but is given no message.
    """
    defined = [(path, *function) for path, text in files.items() for function in _functions(text)]
    refusing = {(path, name) for path, name, body in defined if CAN_REFUSE.search(body)}
    names = {name for _, name in refusing}
    refusing |= {(path, name) for path, name, body in defined if names & _called_to_refuse(body)}
    called = {program: _called_to_refuse(text) for program, text in programs.items()}
    used = {
        program: {path for path, name in refusing if name in own and (program, name) not in refusing}
        for program, own in called.items()
    }
    return {program: libraries for program, libraries in used.items() if libraries}


def _called_to_refuse(code: str) -> set[str]:
    return {name for name, message in _CALL.findall(code) if message or _NAMED_FOR_IT.search(name)}


def _functions(code: str) -> Iterator[tuple[str, str]]:
    """Each one's name and body. That is taken to reach to the next definition."""
    starts = [("".join(found.groups("")), found.start()) for found in _DEFINITION.finditer(code)]
    return ((name, code[start:end]) for (name, start), (_, end) in pairwise([*starts, ("", len(code))]))
