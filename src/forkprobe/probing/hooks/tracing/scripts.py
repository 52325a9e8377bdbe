"""Finds the team's scripts among the programs that a hook was seen to run, and what each answered."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from forkprobe.lane.config.reading import read_text
from forkprobe.lane.fingerprint.outside import is_code
from forkprobe.lane.tree import INSTALLED
from forkprobe.probing.core import TrialCore
from forkprobe.probing.hooks.tracing.outside import is_teams_file
from forkprobe.probing.hooks.tracing.replay import Replay
from forkprobe.probing.hooks.tracing.strace import Program

_INTERPRETER = re.compile(r"((ba|da|z)?sh|python|pypy|node|bun|deno|ruby|perl|php|lua)[\d.]*")
_TAKES_A_SCRIPT_BY_FLAG = re.compile(r"jq|[gm]?awk|sed")
_SCRIPT_FLAG = re.compile(r"-\w*f|--(from-)?file")
_CODE = re.compile(r"\.((ba|z)?sh|py|[mc]?js|ts|rb|p[lm]|lua|inc)$")


@dataclass(eq=False)
class ScriptRun:
    """One run of one of the team's scripts."""

    path: Path
    replay: Replay
    programs: list[Program] = field(default_factory=list)
    """Its own, and then the machine's that it ran."""
    started: list["ScriptRun"] = field(default_factory=list)

    @property
    def arguments(self) -> list[str]:
        """The words after its name."""
        words = self.programs[0].arguments
        named = [index for index, word in enumerate(words) if Path(word).name == self.path.name]
        return words[named[0] + 1 :] if named else words

    @property
    def answer(self) -> tuple[int | None, str]:
        """Its exit status, and what it printed for whatever started it."""
        own = {pipe for program in self.programs for pipe in program.pipes}
        pieces = (text for program in self.programs for to, text in program.printed if to not in own)
        return self.programs[0].status, "".join(pieces)


def script_runs(trial: TrialCore, replay: Replay) -> Iterator[ScriptRun]:
    """Each run of a script within one run of a hook."""
    owners: dict[Program | None, ScriptRun | None] = {None: None}
    for program in replay.programs:
        owner, path = owners[program.starter], _script_of(trial, replay, program)
        if path and not (owner and owner.path == path):  # `#!/usr/bin/env` and a shim start it anew.
            started = ScriptRun(path, replay)
            if owner:
                owner.started.append(started)
            yield (owner := started)
        if owner:
            owner.programs.append(program)
        owners[program] = owner


def loaded_code(trial: TrialCore, replays: Sequence[Replay]) -> dict[Path, str]:
    """The text of the team's code that an interpreter read and did not start, by its path in the snapshot."""
    read = set[Path]()
    for replay in replays:
        interpreters = [program for program in replay.programs if _interprets(program)]
        code = (Path(path) for path in replace(replay, programs=interpreters).used if _CODE.search(path))
        read |= {
            path for path in code if _is_teams_script(trial, replay, path) and not replay.names(path.name)
        }
    read -= {run.path for replay in replays for run in script_runs(trial, replay)}
    return {in_snapshot(trial, path): read_text(path) for path in sorted(read)}


def in_snapshot(trial: TrialCore, path: Path) -> Path:
    """The file that one in the sandbox was copied from, or else that path itself."""
    return trial.files.inputs.files.get(os.path.relpath(path, trial.sandbox.root), path)


def _interprets(program: Program) -> bool:
    """A script's own process is its interpreter's, which reads the script."""
    return bool(_INTERPRETER.fullmatch(program.name)) or os.path.realpath(program.path) in program.read


def _is_teams_script(trial: TrialCore, replay: Replay, path: Path) -> bool:
    """Whether a file is the lane's or its team's, and not the harness's, the machine's or a package's."""
    if not os.path.isfile(path):  # noqa: PTH113
        return False
    if not path.is_relative_to(trial.sandbox.root):
        return path in trial.files.outside or is_teams_file(trial, [replay], str(path))
    top, *below = path.relative_to(trial.sandbox.root).parts
    return top not in ("kit", "tmp") and {*INSTALLED, "site-packages"}.isdisjoint(below)


def _script_of(trial: TrialCore, replay: Replay, program: Program) -> Path | None:
    """The team's script that a program is, or that it interprets."""
    candidates = [os.path.realpath(program.path)]
    if _TAKES_A_SCRIPT_BY_FLAG.fullmatch(program.name):
        flagged = (word for flag, word in pairwise(program.arguments) if _SCRIPT_FLAG.fullmatch(flag))
        candidates += [os.path.realpath(Path(program.folder, word)) for word in flagged]
    elif _INTERPRETER.fullmatch(program.name):
        given = [os.path.realpath(Path(program.folder, word)) for word in program.arguments]
        modules = (word.replace(".", "/") for word in program.arguments if "-m" in program.arguments)
        ends = tuple(f"/{module}{end}" for module in modules for end in (".py", "/__main__.py"))
        candidates += [path for path in program.read if path in given or path.endswith(ends)]
    return next(
        (path for path in map(Path, candidates) if is_code(path) and _is_teams_script(trial, replay, path)),
        None,
    )
