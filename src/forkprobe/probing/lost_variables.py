"""Doubts a set-up step that was seen to set a variable for the build or its hooks, which never get it."""

import re

from forkprobe.lane.config.reading import read_text
from forkprobe.lane.fingerprint.kinds import HOOKS, SERVERS, SETTINGS
from forkprobe.lane.step_variables import losing
from forkprobe.probing.core import TrialCore
from forkprobe.probing.guards import lane_variables
from forkprobe.sandbox.step_exports import StepExports

_OF_THE_BUILD = re.compile(r"(CLAUDE|ANTHROPIC|DISABLE|MCP|BASH_(MAX|DEFAULT))_")


def doubt_about_variables(trial: TrialCore, number: int) -> str | None:
    """Why the lane is held for what this step set, if it is. It needs `rig.trace_setup`."""
    record, stated = StepExports(trial.sandbox, number), lane_variables(trial).keys()
    if passed_on := record.for_later_steps - stated:
        return losing(passed_on)
    if not (exported := record.exported - stated):
        return None
    files = (file for file in trial.files.covered.values() if file.kind in (HOOKS, SERVERS, SETTINGS))
    named = {word for file in files for word in re.findall(r"\w+", read_text(file.path))}
    if lost := {name for name in exported if name in named or _OF_THE_BUILD.match(name)}:
        return f"{losing(lost)}; if only the step needs it, put the step in parentheses"
    return None
