"""Finds the team's scripts among the programs that a hook was seen to run, and what each answered."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from forkprobe.lane.fingerprint.outside import is_code
from forkprobe.lane.tree import INSTALLED
from forkprobe.probing.core import TrialCore
from forkprobe.probing.hooks.exits import read_code
from forkprobe.probing.hooks.tracing.replay import Replay
from forkprobe.probing.tracing.outside import is_teams_file
from forkprobe.probing.tracing.strace import Program
from forkprobe.probing.tracing.trace import CODE, interprets, is_interpreter

_TAKES_A_SCRIPT_BY_FLAG = re.compile(r"jq|[gm]?awk|sed")
_SCRIPT_FLAG = re.compile(r"-\w*f|--(from-)?file")
_PACKAGES = (*INSTALLED, "site-packages")


@dataclass(eq=False)
class ScriptRun:
    """One run of one of the team's scripts, or of one that its project has installed."""

    path: Path
    """Code that stands in the hook's command is named as `node -e`, in a folder that is its digest."""
    text: str
    replay: Replay
    programs: list[Program] = field(default_factory=list)
    """Its own, and then the machine's that it ran."""
    started: list["ScriptRun"] = field(default_factory=list)

    @property
    def arguments(self) -> list[str]:
        """The words after its name."""
        words = self.programs[0].arguments
        named = [index for index, word in enumerate(words) if Path(word).name == self.path.name]
        is_inline = not self.path.is_absolute()
        return [] if is_inline else words[named[0] + 1 if named else 0 :]

    @property
    def is_installed(self) -> bool:
        """Whether it is a package's. Its text may then be only a launcher's."""
        return not {*_PACKAGES}.isdisjoint(self.path.parts)

    @property
    def answer(self) -> tuple[int | None, str]:
        """Its exit status, and what it printed for whatever started it."""
        own = self._own_pipes
        pieces = (text for program in self.programs for to, text in program.printed if to not in own)
        return self.programs[0].status, "".join(pieces)

    @property
    def takes_input(self) -> bool:
        """Whether it reads what it is given on its standard input, or tries to."""
        return any(program.inputs - self._own_pipes for program in self.programs)

    @property
    def _own_pipes(self) -> set[str]:
        return {pipe for program in self.programs for pipe in program.pipes}


def script_runs(trial: TrialCore, replay: Replay) -> Iterator[ScriptRun]:
    """Each run of a script within one run of a hook."""
    owners: dict[Program | None, ScriptRun | None] = {None: None}
    for program in replay.programs:
        owner = owners[program.starter]
        started = _script_of(trial, replay, program) or (None if owner else _inline_code(replay, program))
        # `#!/usr/bin/env` and a shim start one script anew.
        if started and not (owner and owner.path == started.path):
            if owner:
                owner.started.append(started)
            yield (owner := started)
        if owner:
            owner.programs.append(program)
        owners[program] = owner


def loaded_code(trial: TrialCore, replays: Sequence[Replay]) -> dict[Path, str]:
    """The text of the team's code that an interpreter read and did not start, by its path in the snapshot."""
    read = {path for replay in replays for path in loaded_paths(trial, replay)}
    read -= {run.path for replay in replays for run in script_runs(trial, replay)}
    return {in_snapshot(trial, path): read_code(path) for path in sorted(read)}


def loaded_paths(trial: TrialCore, replay: Replay) -> set[Path]:
    """The team's code that an interpreter read in one run of a hook."""
    interpreters = [program for program in replay.programs if interprets(program)]
    code = (Path(path) for path in replace(replay, programs=interpreters).used if CODE.search(path))
    return {path for path in code if _is_teams_script(trial, replay, path) and not replay.names(path.name)}


def in_snapshot(trial: TrialCore, path: Path) -> Path:
    """The file that one in the sandbox was copied from, or else that path itself."""
    return trial.files.inputs.files.get(os.path.relpath(path, trial.sandbox.root), path)


def _is_teams_script(trial: TrialCore, replay: Replay, path: Path) -> bool:
    """Whether a file is the lane's or its team's, and not the harness's, the machine's or a package's."""
    if not os.path.isfile(path):  # noqa: PTH113
        return False
    if not path.is_relative_to(trial.sandbox.root):
        return path in trial.files.outside or is_teams_file(trial, [replay], str(path))
    top, *below = path.relative_to(trial.sandbox.root).parts
    return top not in ("kit", "tmp") and {*_PACKAGES}.isdisjoint(below)


def _script_of(trial: TrialCore, replay: Replay, program: Program) -> ScriptRun | None:
    """The script that a program is, or that it interprets. The team's own comes before a package's."""
    candidates = [] if is_interpreter(program) else [os.path.realpath(program.path)]
    if _TAKES_A_SCRIPT_BY_FLAG.fullmatch(program.name):
        flagged = (word for flag, word in pairwise(program.arguments) if _SCRIPT_FLAG.fullmatch(flag))
        candidates += [os.path.realpath(Path(program.folder, word)) for word in flagged]
    elif is_interpreter(program):
        given = [os.path.realpath(Path(program.folder, word)) for word in program.arguments]
        modules = (word.replace(".", "/") for word in program.arguments if "-m" in program.arguments)
        ends = tuple(f"/{module}{end}" for module in modules for end in (".py", "/__main__.py"))
        candidates += [path for path in program.read if path in given or path.endswith(ends)]
    code = [path for path in map(Path, candidates) if is_code(path)]
    own = [path for path in code if _is_teams_script(trial, replay, path)]
    installed = [path for path in code if path.is_relative_to(trial.sandbox.workspace) and path.is_file()]
    return next((ScriptRun(path, read_code(path), replay) for path in (*own, *installed)), None)


def _inline_code(replay: Replay, program: Program) -> ScriptRun | None:
    """The code after `node -e` or `python -c`. A shell's is the hook's own command."""
    if is_interpreter(program) and not program.name.endswith("sh"):
        for flag, code in pairwise(program.arguments):
            if re.fullmatch(r"-\w*[ce]|--eval", flag):
                return ScriptRun(Path(str(hash(code)), f"{program.name} {flag}"), code, replay)
    return None
