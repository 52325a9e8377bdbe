"""Finds a script that a guard means to run and cannot, while its other checks go on refusing."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from forkprobe.lane.config.settings import Hook
from forkprobe.probing.core import TrialCore
from forkprobe.probing.hooks.code import named_as_loggers, scripts_of
from forkprobe.probing.hooks.tracing.chosen import words_of
from forkprobe.probing.hooks.tracing.replay import Replay
from forkprobe.probing.hooks.tracing.scripts import loaded_paths, script_runs
from forkprobe.probing.tracing.trace import CODE, interprets

_OPTIONAL = re.compile(
    r"(?i)(^|[._-])(local|overrides?|custom|extra)\.|^\.?(env|config|user|log(ger|ging)?|notif\w*|__\w+__)\."
)
"""A file that a guard may well do without."""


def missing_scripts(trial: TrialCore, guard: Hook, replays: Sequence[Replay]) -> list[str]:
    """Those that its code names, that it looked for, and that have no namesake elsewhere which ran."""
    code = "\n".join([guard.command, *scripts_of(trial, guard).values()])
    words = {*re.findall(r"[\w-]+", code)}
    ran = {path.stem for one in replays for path in loaded_paths(trial, one)}
    ran |= {run.path.stem for one in replays for run in script_runs(trial, one)}
    ran |= {Path(program.path).stem for one in replays for program in one.programs}
    sought = (path for one in replays if not one.run.refuses for path in _sought(trial, one))
    names = {path.name for path in sought if path.stem in words - ran and not _OPTIONAL.search(path.name)}
    return sorted(names - named_as_loggers(names, trial.lane.logging_hooks))


def _sought(trial: TrialCore, replay: Replay) -> Iterator[Path]:
    for program in replay.programs:
        # A search of PATH fails in each folder. Node tries each ending of a module's name.
        tries = Counter(Path(path).name for path in {*program.unstarted})
        paths = [path for path in program.unstarted if tries[Path(path).name] == 1]
        if interprets(program):
            given = {os.path.normpath(Path(program.folder, word)) for word in program.arguments}
            missed = (path for path in program.missed if program.name != "node" or path in given)
            paths += filter(CODE.search, missed)
        for path in map(Path, paths):
            is_chosen = replay.names(path.name) or path.stem.lower() in words_of(replay)
            is_installed = "site-packages" in path.parts
            if path.is_relative_to(trial.sandbox.root) and not (is_chosen or is_installed):
                yield path
