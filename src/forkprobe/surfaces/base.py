"""What a surface is given, and what it must do."""

import asyncio
import json
import os
import signal
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from forkprobe.builds.resolve import Build
from forkprobe.builds.sdks import Sdk
from forkprobe.builds.typescript_sdks import TypescriptSdk
from forkprobe.errors import Inconclusive
from forkprobe.evidence.observation import Fidelity
from forkprobe.evidence.recording import Frame, Recording, parse_frames
from forkprobe.lane.inputs import Inputs
from forkprobe.lane.schema import Lane
from forkprobe.model.script import Script
from forkprobe.sandbox.files import Sandbox
from forkprobe.sandbox.pipes import OUTPUT_LIMIT, Capture
from forkprobe.sandbox.processes import Process, Supervisor
from forkprobe.sandbox.rig import Rig

GET_SETTINGS = {"type": "control_request", "request_id": "settings", "request": {"subtype": "get_settings"}}


@dataclass
class PreparedTrial:
    """A sandbox that is ready for its build."""

    lane: Lane
    inputs: Inputs
    build: Build
    sdk: Sdk | None
    sandbox: Sandbox
    supervisor: Supervisor
    rig: Rig
    script: Script
    recording: Recording
    env: dict[str, str]
    arguments: list[str]
    """The lane's own, its permission mode included."""
    added_flags: list[str]
    """The probe's."""
    additions: list[str]
    """For the report. A surface appends whatever it does differently from production."""
    cleanup: ExitStack
    """Unwound when the trial ends."""
    typescript_sdk: TypescriptSdk | None = None
    tracing: dict[str, list[str]] = field(default_factory=dict)
    """The words to put before the `command`, the `consumer` and the `approver`, where they are traced."""


def user_message(text: str) -> Frame:
    """A prompt, as a stream-json frame."""
    return {"type": "user", "message": {"role": "user", "content": text}, "parent_tool_use_id": None}


class Surface(ABC):
    """Drives one launch, and writes what it sees into the trial's recording."""

    fidelity: Fidelity = "real"
    process: Process
    """The lane's entry point: the build, or the application around it."""

    def __init__(self, prepared: PreparedTrial) -> None:
        self.prepared = prepared
        self._captures: list[Capture] = []

    @staticmethod
    def not_probed(lane: Lane) -> Iterable[str]:
        """The parts of this surface that no trial runs: a sentence for each, with the reason."""
        return ()

    @abstractmethod
    async def start(self) -> None:
        """Launch the build with the rig's prompt."""

    async def finish(self) -> None:
        """Let the run come to its ordinary end."""
        await self.process.exited.wait()

    async def stop(self, control: str, children: Sequence[str]) -> None:
        """Apply a stop control, and return once it has been taken. `children` are main's, by agent id."""
        self.prepared.supervisor.signal(self.process, signal.Signals[control])
        await self.process.exited.wait()

    async def send(self, text: str) -> None:
        """Send a further message as the user, and return once the build has read it."""
        raise Inconclusive(
            f"a message cannot be sent during a run on `surface: {self.prepared.lane.surface}`"
        )

    def shown_to_person(self) -> list[str] | None:
        """The signs of a bad ending that a person would have seen. None where nobody is shown the run."""
        return None

    def silence(self) -> str:
        """What a run that has gone quiet did, to follow "the run"."""
        return "hung"

    def collect(self) -> None:
        """Complete the recording."""
        for capture in self._captures:
            capture.drain()
        self.prepared.recording.exit_status = self.process.status
        if any(capture.overflowed for capture in self._captures):
            raise Inconclusive(f"the run printed more than {OUTPUT_LIMIT // 10**6} MB")

    def capture(self, buffer: bytearray, on_frame: Callable[[Frame], None] | None = None) -> int:
        """A descriptor whose bytes fill `buffer`, and whose JSON lines go to `on_frame`."""
        words: dict[str, str] = {}

        def on_line(line: bytes) -> None:
            for frame in parse_frames([line], words):
                assert on_frame
                on_frame(frame)
                self.prepared.script.notice()

        self._captures.append(
            self.prepared.cleanup.enter_context(Capture(buffer, on_line if on_frame else None))
        )
        return self._captures[-1].fd


class Input:
    """A process's standard input, to which JSON lines are written. Hand `fd` to the reader."""

    def __init__(self, fd: int, transport: asyncio.WriteTransport) -> None:
        self.fd = fd
        self._transport = transport

    @classmethod
    async def open(cls, cleanup: ExitStack) -> "Input":
        """A new pipe, which `cleanup` closes."""
        reader, writer = os.pipe()
        cleanup.callback(os.close, reader)
        pipe = os.fdopen(writer, "wb", buffering=0)
        transport, _ = await asyncio.get_running_loop().connect_write_pipe(asyncio.Protocol, pipe)
        cleanup.callback(transport.close)
        return cls(reader, transport)

    def send(self, frame: Frame) -> None:
        """Write a frame, unless the input is closed."""
        if not self._transport.is_closing():
            self._transport.write(json.dumps(frame).encode() + b"\n")

    def close(self) -> None:
        """End the input."""
        self._transport.close()
