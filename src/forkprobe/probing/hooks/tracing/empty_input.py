"""Finds a check in a guard that gets no input, because an earlier program has read it all."""

import re
from collections import Counter
from collections.abc import Sequence

from forkprobe.probing.hooks.tracing.replay import Replay
from forkprobe.probing.tracing.strace import Program

_FILTER = re.compile(r"[ef]?grep|rg|jq|[gm]?awk|sed")


def left_without_input(replays: Sequence[Replay]) -> str | None:
    """The first command that fares so whenever it runs. It decides by nothing, whatever others refuse."""
    fed = {key for replay in replays for program, key in _keys(replay).items() if program.drained}
    for replay in replays:
        filters = [program for program in replay.programs if _FILTER.fullmatch(program.name)]
        made = {pipe for program in replay.programs for pipe in program.pipes}
        # From a pipe of its own, a shell may take the first line and leave the rest, if there is any.
        emptied = {pipe for program in replay.programs for pipe in program.drained} - made
        emptied |= {pipe for program in filters for pipe in program.drained}
        keys = _keys(replay)
        for program in filters:
            if program.inputs & emptied and keys[program] not in fed:
                return _command(program)
    return None


def _keys(replay: Replay) -> dict[Program, tuple[str, int]]:
    """Each program's command, and how often the run had had it by then."""
    counts, keys = Counter[str](), {}
    for program in replay.programs:
        counts[command := _command(program)] += 1
        keys[program] = command, counts[command]
    return keys


def _command(program: Program) -> str:
    return " ".join([program.name, *(re.sub(r"^/\S*/", "", word) for word in program.arguments)])
