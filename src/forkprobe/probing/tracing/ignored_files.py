"""Finds the git-ignored files that a lane's set-up steps or command look for, and go on without.

Such a file is copied because production is taken to build it. That holds only if the lane fails without it.
"""

import os
from collections.abc import Iterator

from forkprobe.lane.inputs import WORKSPACE
from forkprobe.lane.selection import is_within, listed
from forkprobe.probing.core import TrialCore
from forkprobe.probing.tracing.own_programs import can_trace, step_name, trace_of

_CLEARING = ("rm", "unlink", "git", "find")
"""These miss a file without needing it."""


def copied_ignored_files(trial: TrialCore) -> list[str]:
    """The places of the ignored files that were copied for the lane's programs, less those of `prepare`."""
    return [
        place
        for place in trial.files.inputs.taken_as_built
        if not any(is_within(place, f"{WORKSPACE}/{made}") for made in trial.files.prepared)
    ]


def doubt_about_missed_files(trial: TrialCore) -> str | None:
    """After a run without those files that ended well: why the lane may differ in production, if it may."""
    copied, root = {*copied_ignored_files(trial)}, trial.sandbox.root
    missed = {os.path.relpath(path, root) for path in _missed(trial)} & copied
    names = sorted(place.removeprefix(f"{WORKSPACE}/") for place in missed if not (root / place).exists())
    if not names:
        return None
    return (
        f"the lane's own programs use {listed(names)}, which git ignores, and go on if that is missing; "
        f"list `{names[0]}` in `keep_ignored` if production has it, or else probe a fresh clone"
    )


def _missed(trial: TrialCore) -> Iterator[str]:
    for name in (*map(step_name, range(len(trial.lane.setup))), "command"):
        programs = trace_of(trial.sandbox, name).programs if can_trace(trial.sandbox, name) else []
        yield from (path for one in programs if one.name not in _CLEARING for path in one.missed)
