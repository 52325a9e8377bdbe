"""Traces a lane's set-up steps, which may make its configuration from any file of the machine."""

import shutil
from pathlib import Path
from tempfile import mkdtemp

from forkprobe.probing.tracing import strace
from forkprobe.probing.tracing.trace import Trace
from forkprobe.sandbox.files import Sandbox
from forkprobe.sandbox.processes import Supervisor

_SECONDS_TO_TRY = 30


async def tracing_words(supervisor: Supervisor, sandbox: Sandbox, number: int) -> list[str]:
    """What to put before the step of this number. Nothing if strace is missing, or may not trace here."""
    if not (tracer := shutil.which("strace")):
        return []
    trying = [*strace.command(tracer, Path(mkdtemp(dir=sandbox.kit))), "/bin/sh", "-c", ":"]
    if (await supervisor.run(trying, {}, sandbox.root, timeout=_SECONDS_TO_TRY)).status:
        return []
    _folder(sandbox, number).mkdir()
    return strace.command(tracer, _folder(sandbox, number))


def trace_of(sandbox: Sandbox, number: int) -> Trace | None:
    """What the step of this number did. None if it was not traced."""
    programs = strace.programs_in(strace.traces_in(_folder(sandbox, number)), str(sandbox.workspace), 0)
    return Trace(programs) if programs else None


def _folder(sandbox: Sandbox, number: int) -> Path:
    return sandbox.kit / f"setup-trace-{number}"
