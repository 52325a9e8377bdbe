"""The harness's side of a sandbox's processes. Everything that a trial runs is started through here."""

import asyncio
import os
import socket
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from forkprobe.errors import Inconclusive
from forkprobe.sandbox import supervisor as supervisor_process
from forkprobe.sandbox.containment import Containment, prefix
from forkprobe.sandbox.files import naming_full_disk
from forkprobe.sandbox.pipes import Capture

_OUTPUT_LIMIT = 1_000_000


@dataclass
class Process:
    """A program that was started in a sandbox."""

    pid: int
    """Within the sandbox."""
    status: int | None = None
    exited: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass(frozen=True)
class Completed:
    """How a program ended, and what it printed."""

    status: int
    output: str
    """Standard output and error together."""


class Supervisor:
    """Starts and signals programs in a sandbox, by way of its first process, `supervisor.py`."""

    def __init__(
        self, channel: socket.socket, listener: socket.socket, root: Path, pid: int | None = None
    ) -> None:
        self.listener = listener
        """The socket on which the sandbox reaches the scripted model."""
        self.port: int = listener.getsockname()[1]
        self._channel = channel
        self._root = root
        self._pid = pid
        self._starting: deque[asyncio.Future[Process]] = deque()
        self._running: dict[int, Process] = {}

    async def spawn(
        self, argv: Sequence[str], env: Mapping[str, str], cwd: Path, fds: Sequence[int]
    ) -> Process:
        """Start a program whose descriptors 0, 1, 2... are copies of `fds`."""
        started: asyncio.Future[Process] = asyncio.Future()
        self._starting.append(started)
        tagged = {**env, supervisor_process.TAG: self._root.name}
        supervisor_process.send(self._channel, ["spawn", list(argv), tagged, str(cwd)], list(fds))
        return await started

    def signal(self, process: Process, number: int, *, group: bool = False) -> None:
        """Signal a process, or its whole group, unless it has ended."""
        if process.status is None:
            supervisor_process.send(
                self._channel, ["signal", -process.pid if group else process.pid, int(number)]
            )

    async def run(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        cwd: Path,
        *,
        stdin: bytes = b"",
        timeout: float,
        before: Sequence[str] = (),
    ) -> Completed:
        """Run a program to its end. `before` are the words of one that starts it, such as a tracer."""
        output = bytearray()
        with tempfile.TemporaryFile(buffering=0) as given, Capture(output, limit=_OUTPUT_LIMIT) as capture:
            with naming_full_disk():
                given.write(stdin)
                given.seek(0)
            process = await self.spawn([*before, *argv], env, cwd, [given.fileno(), capture.fd, capture.fd])
            try:
                await asyncio.wait_for(process.exited.wait(), timeout)
            except TimeoutError:
                raise Inconclusive(f"`{Path(argv[0]).name}` did not end within {timeout:g} s") from None
        assert process.status is not None
        return Completed(process.status, output.decode(errors="replace"))

    def is_busy(self) -> bool:
        """Whether some process in the sandbox is at work, or waits for a core or the disk."""
        for process in psutil.Process(self._pid).children(recursive=True):
            with suppress(psutil.Error):
                if process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP):
                    return True
        return False

    def read_message(self) -> None:
        """Take in the news that a process has started or ended."""
        try:
            (verb, pid, *status), _ = supervisor_process.receive(self._channel)
        except EOFError:
            asyncio.get_running_loop().remove_reader(self._channel)
            return
        if verb == "spawned":
            self._running[pid] = Process(pid)
            if not (started := self._starting.popleft()).done():
                started.set_result(self._running[pid])
        elif process := self._running.pop(pid, None):
            process.status = status[0]
            process.exited.set()


@asynccontextmanager
async def supervised(
    level: Containment,
    root: Path,
    readable: Iterable[Path] = (),
    may_nest: bool = False,
    *,
    overlays: Mapping[Path, Path] | None = None,
    online: bool = False,
) -> AsyncIterator[Supervisor]:
    """Open a sandbox on `root`. When the block ends, so has every process that was started in it.

    The other arguments are those of `containment.prefix`.
    """
    level = "none" if online and level == "network" else level
    loop = asyncio.get_running_loop()
    with ExitStack() as stack:
        channel, far_end = socket.socketpair()
        stack.enter_context(channel)
        errors = stack.enter_context(tempfile.TemporaryFile())
        python = [sys.executable, "-I", *(["-S"] if level == "bubblewrap" else [])]
        with far_end:
            process = subprocess.Popen(
                [
                    *prefix(level, root, readable, may_nest, overlays=overlays, online=online),
                    *python,
                    supervisor_process.__file__,
                    str(far_end.fileno()),
                    level,
                    str(root),
                ],
                env={"PATH": os.defpath},
                stdin=subprocess.DEVNULL,
                stdout=errors,
                stderr=errors,
                pass_fds=[far_end.fileno()],
                start_new_session=True,
            )
        stack.callback(process.wait)
        stack.callback(_dismiss, channel)
        try:
            _, (descriptor,) = supervisor_process.receive(channel)
        except EOFError:
            errors.seek(0)
            raise Inconclusive(
                f"the sandbox did not start: {errors.read().decode(errors='replace')}"
            ) from None
        supervisor = Supervisor(
            channel, stack.enter_context(socket.socket(fileno=descriptor)), root, process.pid
        )
        loop.add_reader(channel, supervisor.read_message)
        stack.callback(loop.remove_reader, channel)
        yield supervisor


def _dismiss(channel: socket.socket) -> None:
    with suppress(OSError):
        supervisor_process.send(channel, ["done"])
