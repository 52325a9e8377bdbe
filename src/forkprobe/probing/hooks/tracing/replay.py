"""Repeats runs of a lane's guards under strace, in their sandbox, once the build has ended.

The build's own runs are not traced: that makes a hook several times slower, and it might time out.
"""

import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from tempfile import mkdtemp

from forkprobe.errors import Inconclusive
from forkprobe.lane.config.reading import read_text
from forkprobe.lane.config.settings import Hook
from forkprobe.probing.core import TrialCore
from forkprobe.probing.hooks.code import reads_agent_type
from forkprobe.probing.hooks.runs import HookRun
from forkprobe.probing.tracing import strace
from forkprobe.probing.tracing.trace import Trace

_MOST_PASSED = 8
_WORD = re.compile("[A-Za-z]+")
_START = '. "$0/variables" && cd "$PWD" && printf %s "$PWD" >"$0/folder" && cat | "$@" 2>"$0/errors"'


@dataclass(frozen=True)
class Replay(Trace):
    """A run of a hook that was made again, and the programs that it ran."""

    run: HookRun
    """With the answer that it gave this time."""
    is_alike: bool
    """Whether it refused both times, or neither."""
    start: Path
    """The recorder's note of the run's variables and words."""

    @property
    def call(self) -> str:
        """The input of the tool call that it ran for."""
        return str(self.run.input.get("tool_input"))


def worth_repeating(trial: TrialCore, hook: Hook, runs: Iterable[HookRun]) -> list[HookRun]:
    """Of a hook's runs: its first worker's refusals, each other wording of one, and a few that passed.

    A hook that reads the agent type may use other files for each, so each type then has a run among them.
    """
    ended = [run for run in runs if run.status is not None and run.is_of(hook)]
    chosen = _of_each_kind(ended)
    if reads_agent_type(trial, hook):
        of_type: dict[object, HookRun] = {}
        for run in sorted(ended, key=lambda run: not run.refuses):
            of_type.setdefault(run.input.get("agent_type"), run)
        chosen += [run for run in of_type.values() if run not in chosen]
    return chosen


def _of_each_kind(ended: list[HookRun]) -> list[HookRun]:
    refused: dict[object, HookRun] = {}
    passed: dict[object, HookRun] = {}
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
    traces = Path(mkdtemp(prefix="trace-", dir=trial.sandbox.kit))
    again = await repeat(trial, run, start, strace.command(tracer, traces), traces)
    if not (again and (found := strace.traces_in(traces))):
        return None
    programs = strace.programs_in(found, read_text(traces / "folder"), again.status or 0)
    return Replay(programs, again, again.refuses == run.refuses, start) if programs else None


async def repeat(
    trial: TrialCore, run: HookRun, start: Path, before: Sequence[str], folder: Path | None = None
) -> HookRun | None:
    """Make a run again, with the words `before` its command. None if it does not start or end."""
    variables, *words = start.read_bytes().split(b"\0")
    folder = folder or Path(mkdtemp(prefix="again-", dir=trial.sandbox.kit))
    (folder / "variables").write_bytes(variables)
    given = json.dumps(run.input, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"
    shell = ["/bin/sh", "-c", _START, str(folder), *before, *map(os.fsdecode, words)]
    trial.session.note_progress()
    try:
        done = await trial.surface.prepared.supervisor.run(
            shell, {}, folder, stdin=given, timeout=trial.patience / 2
        )
    except Inconclusive:
        return None
    if not (folder / "errors").exists():  # Its folder has gone, as a worker's worktree does.
        return None
    return replace(run, stdout=done.output, stderr=read_text(folder / "errors"), status=done.status)


@contextmanager
def set_aside(trial: TrialCore, path: Path) -> Iterator[None]:
    """Move a file of the sandbox to where no hook looks, and put it back afterwards."""
    aside = path.rename(Path(mkdtemp(prefix="aside-", dir=trial.sandbox.kit), path.name))
    try:
        yield
    finally:
        aside.replace(path)


async def run_in_workspace(trial: TrialCore, code: str, *words: str) -> int:
    """Run shell code between replays, and give its status. A trial's /tmp can be reached only from within."""
    prepared, shell = trial.surface.prepared, ["/bin/sh", "-c", code, *words]
    done = await prepared.supervisor.run(shell, prepared.env, trial.sandbox.workspace, timeout=trial.patience)
    return done.status
