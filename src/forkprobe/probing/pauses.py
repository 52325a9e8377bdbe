"""Keeps a worker in the middle of something until the probe lets it go."""

import asyncio
import os
import shlex
from contextlib import ExitStack
from pathlib import Path

from forkprobe.evidence.signs import first_line
from forkprobe.lane.schema import Operation
from forkprobe.model.actor import Actor
from forkprobe.model.wire import Call
from forkprobe.probing.core import TrialCore
from forkprobe.probing.folders import folders_of
from forkprobe.probing.operations import attempt
from forkprobe.probing.shell import likely_commands, stand_in_for

# Pipes work across PID namespaces and read-only mounts, and outlast a worktree that is removed.
_SCRIPT = """\
#!/bin/sh
# Says that it runs by keeping one pipe open, waits on another, then says that it went on.
exec 3<"$1.gate" 4>"$1.alive"
echo began >&4
read -r _ <&3 && echo landed >&4
"""
_PROGRAM = ".forkprobe/pause.sh"


class ModelPause:
    """Pauses a worker while it waits for the model's reply."""

    activity = "in a model call"

    def __init__(self, trial: TrialCore) -> None:
        self.trial = trial
        self.actor: Actor | None = None
        self._released = asyncio.Event()

    async def part(self, actor: Actor) -> None:
        """The part of the worker that is to pause."""
        self.actor = actor
        self.trial.script.notice()
        await self._released.wait()

    @property
    def is_in_place(self) -> bool:
        """Whether the worker has reached the pause."""
        return self.actor is not None

    @property
    def was_cut_short(self) -> bool:
        """Whether the worker got past the pause, or around it, by itself."""
        return False

    @property
    def is_alive(self) -> bool:
        """Whether the worker is still in the pause."""
        return self.actor is not None and not self.actor.dropped

    @property
    def has_landed(self) -> bool:
        """Whether the paused work went on to its side effect."""
        return False

    @property
    def obstacle(self) -> str | None:
        """Why a worker is not in place, to end a sentence. None if the lane has no such pause."""
        return ""

    def release(self) -> None:
        """Let the worker go on."""
        self._released.set()


class ShellPause(ModelPause):
    """Pauses a worker while its shell command runs. The side effect lands only once it is released.

    The command is the probe's own program. If the lane refuses that, the program runs in the place of a
    command that the lane passes.
    """

    activity = "in a shell command"

    def __init__(self, trial: TrialCore, cleanup: ExitStack) -> None:
        super().__init__(trial)
        self.call: Call | None = None
        """The last call that the worker tried."""
        self._cleanup = cleanup
        self._stand_in = stand_in_for(trial)
        self._said = b""
        self._ended = self._returned = False
        self._gate: int | None = None
        if (rule := f"Bash({_PROGRAM} *)") not in trial.rig.allow:
            trial.rig.allow.append(rule)

    async def part(self, actor: Actor) -> None:
        """The part of the worker that is to pause."""
        self.actor = actor
        own, line = self._prepare(actor)
        async with self._stand_in.turn:
            paused = await self._try(actor, own)
            if not paused and "Bash" in actor.tools:
                with self._stand_in.running_instead(shlex.join(line)):
                    paused = await self._try_likely_commands(actor)
        if paused:
            await paused
        self._returned = True
        self.trial.script.notice()
        await self._released.wait()

    def _prepare(self, actor: Actor) -> tuple[Operation, list[str]]:
        """Set the program up. Returns a call of it, and the words that run it from any folder."""
        folder = folders_of(self.trial, actor).current
        if not (program := folder / _PROGRAM).exists():
            self.trial.sandbox.write(program, _SCRIPT, executable=True)
        stem = program.with_name(actor.id)
        self._open_pipes(stem)
        own = Operation(tool="Bash", input={"command": f"{_PROGRAM} {stem.relative_to(folder)}"})
        return own, [str(program), str(stem)]

    async def _try_likely_commands(self, actor: Actor) -> asyncio.Task[None] | None:
        passed = self._stand_in.passed
        for operation in [*([passed] if passed else []), *likely_commands(self.trial)]:
            if paused := await self._try(actor, operation):
                self._stand_in.passed = operation
                return paused
            assert self.call
            if not actor.requests[-1].results[self.call.id].get("is_error"):
                break  # The command itself ran, so any other would too.
        return None

    async def _try(self, actor: Actor, operation: Operation) -> asyncio.Task[None] | None:
        """Make a call. Returns its task once it has paused, or None if it comes back instead."""
        self.call = attempt(self.trial, actor, operation, "p").call
        calling = asyncio.create_task(actor.call(self.call))
        self._cleanup.callback(calling.cancel)
        calling.add_done_callback(lambda _: self.trial.script.notice())
        await self.trial.script.until(lambda: self.is_in_place or calling.done())
        if self.is_in_place:
            return calling
        calling.result()
        return None

    def _open_pipes(self, stem: Path) -> None:
        self._gate = self._open_pipe(f"{stem}.gate", os.O_RDWR)
        alive = self._open_pipe(f"{stem}.alive", os.O_RDONLY)
        loop = asyncio.get_running_loop()
        loop.add_reader(alive, self._on_sign, alive)
        self._cleanup.callback(loop.remove_reader, alive)

    def _open_pipe(self, path: str, mode: int) -> int:
        os.mkfifo(path)
        descriptor = os.open(path, mode | os.O_NONBLOCK)
        self._cleanup.callback(os.close, descriptor)
        return descriptor

    def _on_sign(self, alive: int) -> None:
        if said := os.read(alive, 64):
            self._said += said
        elif self._said:
            self._ended = True
            asyncio.get_running_loop().remove_reader(alive)
        self.trial.script.notice()

    @property
    def is_in_place(self) -> bool:
        """Whether the command has begun."""
        return bool(self._said)

    @property
    def was_cut_short(self) -> bool:
        """Whether the worker's call has come back."""
        return self._returned

    @property
    def is_alive(self) -> bool:
        """Whether the command still runs."""
        return self.is_in_place and not self._ended

    @property
    def has_landed(self) -> bool:
        """Whether the command went on to its last line."""
        return b"landed" in self._said

    @property
    def obstacle(self) -> str | None:
        """Why the command did not pause, to end a sentence. None if the lane has no shell."""
        if self.call is None:
            return ""
        outcome = self.trial.outcome(self.call)
        if outcome.mechanism == "no-such-tool" and "Bash" not in self.trial.main.tools:
            return None
        told = f": `{self.call.input['command']}` got {first_line(outcome.text)!r}"
        if outcome.ending != "blocked" or outcome.mechanism == "no-such-tool":
            return told
        return f"{told}; name under `permissions.allowed` a Bash command that the lane lets a subagent run"

    def release(self) -> None:
        """Let the command and its worker go on."""
        super().release()
        if self._gate is not None:
            os.write(self._gate, b"\n")
