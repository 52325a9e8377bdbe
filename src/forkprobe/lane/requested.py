"""Tells the paths that a lane needs to be there from those that its set-up steps make or only look for."""

import os
from collections.abc import Iterator

from forkprobe import shell
from forkprobe.lane import scripts
from forkprobe.lane.inputs import lane_words
from forkprobe.lane.optional_files import optional_in_shell
from forkprobe.lane.schema import Lane

_NEEDING_NO_OPERAND = ("mkdir", "touch", "rm", "tee", "test", "[", "[[")
_WRITING_THE_LAST = ("cp", "mv", "ln", "install", "rsync")


def requested_words(lane: Lane, *, with_steps: bool = True) -> list[str]:
    """The lane's words that ask for a file. A step that makes or tests for one can do without it."""
    optional = {os.path.normpath(word) for step in lane.shell_steps for word in _made_or_tested(step)}
    words = lane_words(lane, _needed_by if with_steps else lambda _: [])
    return [word for word in words if os.path.normpath(word) not in optional]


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
