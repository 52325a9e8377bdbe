"""Finds a check in a guard that gets no input, because an earlier program has read it all."""

import re
from collections.abc import Sequence

from forkprobe.probing.hooks.tracing.replay import Replay

_FILTER = re.compile(r"[ef]?grep|rg|jq|[gm]?awk|sed")


def left_without_input(replays: Sequence[Replay]) -> str | None:
    """The first such command. It decides by nothing, whatever the guard's other checks refuse."""
    for replay in replays:
        drained = {pipe for program in replay.programs for pipe in program.drained}
        for program in replay.programs:
            if _FILTER.fullmatch(program.name) and (program.inputs - program.drained) & drained:
                return " ".join([program.name, *(word.rpartition("/")[2] for word in program.arguments)])
    return None
