"""Traces the programs of a lane's own that may decide by any file of the machine, other than its hooks."""

import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import mkdtemp

from forkprobe.lane.schema import ConsumerCommand, Lane
from forkprobe.probing.tracing import strace
from forkprobe.probing.tracing.trace import Trace
from forkprobe.sandbox.files import Sandbox
from forkprobe.sandbox.processes import Supervisor
from forkprobe.sandbox.rig import Rig

_SECONDS_TO_TRY = 30


def step_name(number: int) -> str:
    """The name under which a set-up step is traced."""
    return f"setup[{number}]"


def programs_to_trace(lane: Lane, rig: Rig) -> list[str]:
    """Besides the set-up steps. A command's trace takes in the build, and slows it, so a probe must ask."""
    wanted = {
        "command": lane.command and rig.trace_command,
        "consumer": isinstance(lane.consumer, ConsumerCommand) and rig.for_consumer and not lane.command,
        "approver": lane.approval_destination == "prompt-tool" and not lane.command,
    }
    return [name for name, is_wanted in wanted.items() if is_wanted]


async def tracing_words(
    supervisor: Supervisor, sandbox: Sandbox, names: Sequence[str]
) -> dict[str, list[str]]:
    """What to put before each of these programs. Empty if strace is missing, or may not trace here."""
    if not (names and (tracer := shutil.which("strace"))):
        return {}

    def words(folder: Path) -> list[str]:
        folder.mkdir(exist_ok=True)
        # For a program that cannot be started, strace exits 1, and env exits as a shell does.
        return [*strace.command(tracer, folder, with_pipes=False), "/usr/bin/env"]

    trying = [*words(Path(mkdtemp(dir=sandbox.kit))), "/bin/sh", "-c", ":"]
    if (await supervisor.run(trying, {}, sandbox.root, timeout=_SECONDS_TO_TRY)).status:
        return {}
    return {name: words(_folder(sandbox, name)) for name in names}


def can_trace(sandbox: Sandbox, name: str) -> bool:
    """Whether the program of this name is traced if it runs."""
    return _folder(sandbox, name).is_dir()


def trace_of(sandbox: Sandbox, name: str, build: Path | None = None) -> Trace:
    """What the program of this name did, less what it left to the build or to `forkprobe audit`.

    The files that the `build` itself read count, since a command may compute its flags.
    """
    own: dict[strace.Program | None, bool] = {None: True}
    programs = strace.programs_in(strace.traces_in(_folder(sandbox, name)), str(sandbox.workspace), 0)
    for program in programs:
        own[program] = own[program.starter] and not program.path.startswith(f"{sandbox.kit}/")
    read = {path for one in programs if Path(one.path) == build for path in _given_to(one, sandbox.workspace)}
    given = strace.Program("/", [], "/", None, read=sorted(read - {str(build and build.resolve())}))
    return Trace([*(program for program in programs if own[program]), given])


def has_audited(sandbox: Sandbox) -> bool:
    """Whether the lane's command or consumer was seen to start `forkprobe audit`."""
    traces = (
        strace.traces_in(_folder(sandbox, name))
        for name in ("command", "consumer")
        if can_trace(sandbox, name)
    )
    programs = (one for trace in traces for one in strace.programs_in(trace, str(sandbox.workspace), 0))
    return any(one.name == "forkprobe" and one.arguments[:1] == ["audit"] for one in programs)


def _given_to(build: strace.Program, project: Path) -> Iterator[str]:
    """What the build read, less the project's files that no argument names: it opens some only to look."""
    words = (part for word in build.arguments for part in (word, word.partition("=")[2]) if part)
    named = {Path(os.path.realpath(Path(build.folder, word))) for word in words} - {project, *project.parents}
    for path in map(Path, build.read):
        is_named = not named.isdisjoint((path, *path.parents))
        if is_named or ".claude" in path.parts or not path.is_relative_to(project):
            yield str(path)


def _folder(sandbox: Sandbox, name: str) -> Path:
    return sandbox.kit / f"trace-of-{name}"
