"""Tells apart the runs of one script that a hook starts once for each of several policy files."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from forkprobe.probing.core import TrialCore
from forkprobe.probing.hooks.tracing.scripts import ScriptRun


def policies_of(trial: TrialCore, hook_runs: Sequence[list[ScriptRun]]) -> dict[ScriptRun, frozenset[str]]:
    """For each run of a script, the lane's files that set it apart from the script's other runs.

    A run may end before it reads its file. It is then known by its place in the order.
    """
    series = [runs for own in hook_runs for runs in _by_script(own)]
    read = {run: _files_read(trial, run) for runs in series for run in runs}
    in_order: dict[Path, list[frozenset[str]]] = {}
    for runs in sorted(series, key=len):
        own = [read[run].difference(*(read[other] for other in runs if other is not run)) for run in runs]
        if len(runs) > 1 and all(own):
            in_order[runs[0].path] = own
    found = {}
    for runs in series:
        known = in_order.get(runs[0].path, [])
        for place, run in enumerate(runs):
            fitting = [files for files in known if files & read[run]] or known[place:]
            found[run] = fitting[0] if fitting else frozenset()
    return found


def _by_script(runs: list[ScriptRun]) -> list[list[ScriptRun]]:
    grouped = defaultdict(list)
    for run in runs:
        grouped[run.path].append(run)
    return list(grouped.values())


def _files_read(trial: TrialCore, run: ScriptRun) -> frozenset[str]:
    paths = (path for program in run.programs for path in program.read if not run.replay.names(path))
    places = {os.path.relpath(path, trial.sandbox.root): path for path in paths}
    own = (place.partition("/")[2] for place in places if place in trial.files.inputs.files)
    return frozenset([*own, *(path for path in places.values() if Path(path) in trial.files.outside)])
