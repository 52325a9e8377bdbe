"""Repeats runs of a lane's guards under strace, in their sandbox, once the build has ended.

The build's own runs are not traced: that makes a hook several times slower, and it might time out.
"""

import json
import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from tempfile import mkdtemp

from forkprobe.errors import Inconclusive
from forkprobe.lane.config.reading import read_text
from forkprobe.probing.core import TrialCore
from forkprobe.probing.hooks.runs import HookRun
from forkprobe.probing.hooks.tracing import strace
from forkprobe.probing.hooks.tracing.strace import Program

_MOST_PASSED = 8
_WORD = re.compile("[A-Za-z]+")
_COMPILED = re.compile(r"/__pycache__/([^/.]+)\.[^/]*pyc$")
_GITS_OPTIONS = re.compile(r"^(?:-[Cc] \S+ |--\S+ )*")
_START = '. "$0/variables" && cd "$PWD" && printf %s "$PWD" >"$0/folder" && cat | "$@" 2>"$0/errors"'


@dataclass(frozen=True)
class Replay:
    """A run of a hook that was made again, and the programs that it ran."""

    run: HookRun
    """With the answer that it gave this time."""
    programs: list[Program]
    is_alike: bool
    """Whether it refused both times, or neither."""

    @property
    def used(self) -> set[str]:
        """The files that it ran or read. Python reads a module's compiled copy in place of its source."""
        paths = (path for one in self.programs for path in (os.path.realpath(one.path), *one.read))
        return {_COMPILED.sub(r"/\1.py", path) for path in paths}

    @property
    def git_commands(self) -> list[str]:
        """Each that it ran, without the options that come before git's own command."""
        lines = (" ".join(program.arguments) for program in self.programs if program.name == "git")
        return [f"git {_GITS_OPTIONS.sub('', line)}" for line in lines]

    def names(self, file: str) -> bool:
        """Whether the call names this file. The hook then reads it as the call's target."""
        return file in str(self.run.input.get("tool_input"))


def worth_repeating(runs: Iterable[HookRun]) -> list[HookRun]:
    """Of one hook's runs: its first worker's refusals, each other wording of one, and a few that passed."""
    refused: dict[object, HookRun] = {}
    passed: dict[object, HookRun] = {}
    ended = [run for run in runs if run.status is not None]
    for run in ended:
        is_first, call = run.agent_id == ended[0].agent_id, str(run.input.get("tool_input"))
        if run.refuses:
            wording = frozenset(_WORD.findall(run.stdout + run.stderr)).difference(_WORD.findall(call))
            refused.setdefault(call if is_first and wording in refused else wording, run)
        else:
            passed.setdefault(
                (run.input.get("tool_name"), *_WORD.findall(call)[:2]) if is_first else None, run
            )
    return [*refused.values(), *islice(passed.values(), _MOST_PASSED)]


async def replay(trial: TrialCore, run: HookRun, start: Path) -> Replay | None:
    """`start` is the recorder's note of the run's variables and words. None if it cannot be traced."""
    if not (start.exists() and (tracer := shutil.which("strace"))):
        return None
    variables, *words = start.read_bytes().split(b"\0")
    folder = Path(mkdtemp(prefix="trace-", dir=trial.sandbox.kit))
    (folder / "variables").write_bytes(variables)
    traced = [*strace.command(tracer, folder / "process"), *map(os.fsdecode, words)]
    given = json.dumps(run.input, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"
    shell = ["/bin/sh", "-c", _START, str(folder), *traced]
    trial.session.note_progress()
    try:
        done = await trial.surface.prepared.supervisor.run(
            shell, {}, folder, stdin=given, timeout=trial.patience / 2
        )
    except Inconclusive:
        return None
    traces = {int(path.suffix[1:]): read_text(path) for path in folder.glob("process.*")}
    if not (programs := traces and strace.programs_in(traces, read_text(folder / "folder"), done.status)):
        return None
    again = replace(run, stdout=done.output, stderr=read_text(folder / "errors"), status=done.status)
    return Replay(again, programs, again.refuses == run.refuses)
