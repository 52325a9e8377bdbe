"""Tells the paths that a lane needs to be there from those that its set-up steps make or only look for."""

import os
import re
from collections.abc import Iterator, Mapping

from forkprobe import shell
from forkprobe.lane import scripts
from forkprobe.lane.config.reading import read_text
from forkprobe.lane.fingerprint.kinds import SETUP, Covered
from forkprobe.lane.fingerprint.search import LONGEST_SCRIPT
from forkprobe.lane.inputs import lane_words
from forkprobe.lane.optional_files import make_targets, optional_files, optional_in_shell
from forkprobe.lane.schema import Lane

_MAKEFILE = re.compile(r"(?i)(GNU)?makefile|.*\.mk")
_NEEDING_NO_OPERAND = ("mkdir", "touch", "rm", "tee", "test", "[", "[[")
_WRITING_THE_LAST = ("cp", "mv", "ln", "install", "rsync")


def requested_words(lane: Lane, *, with_steps: bool = True) -> list[str]:
    """The lane's words that ask for a file. A step that makes or tests for one can do without it."""
    optional = {os.path.normpath(word) for step in lane.shell_steps for word in _made_or_tested(step)}
    words = lane_words(lane, _needed_by if with_steps else lambda _: [])
    return [word for word in words if os.path.normpath(word) not in optional]


def made_by_scripts(covered: Mapping[str, Covered]) -> set[str]:
    """The configuration in the project that a set-up script or Makefile makes, or makes if it is missing."""
    steps = {
        place: file
        for place, file in covered.items()
        if file.kind == SETUP and file.path.stat().st_size <= LONGEST_SCRIPT
    }
    made = optional_files(steps, covered)
    for file in steps.values():
        if _MAKEFILE.fullmatch(file.path.name):
            made |= {*map(os.path.normpath, make_targets(read_text(file.path)))}
        elif file.path.suffix in (".sh", ".bash"):
            made |= {*map(os.path.normpath, _made_or_tested(read_text(file.path)))}
    return {name for name in made if name in covered and covered[name].path.suffix == ".json"}


def _needed_by(step: str) -> list[str]:
    optional = {*optional_in_shell(step)}
    return [word for word in scripts.step_words(step) if word not in optional]


def _made_or_tested(step: str) -> Iterator[str]:
    for command in shell.parse(step).commands:
        program, *operands = command.texts or [""]
        if program in _NEEDING_NO_OPERAND:
            yield from operands
        elif program in _WRITING_THE_LAST:
            yield from operands[-1:]
        yield from (r.target.text for r in command.redirects if r.names_file and ">" in r.operator)
