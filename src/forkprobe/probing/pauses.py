"""Keeps a worker in the middle of something until the probe lets it go."""

import asyncio
import os
from contextlib import ExitStack

from forkprobe.model.actor import Actor
from forkprobe.model.wire import Call
from forkprobe.probing.trial import Trial

_SCRIPT = """\
#!/bin/sh
# Says that it runs by holding one pipe open, waits on another, then makes its side effect.
exec 3<"$1.gate" 4>"$1.alive"
echo >&4
read -r _ <&3 && : >"$1.landed"
"""
_PLACE = ".forkprobe/hold.sh"


class ModelPause:
    """A worker that waits for the model's reply."""

    activity = "in a model call"

    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        self.actor: Actor | None = None
        self._released = asyncio.Event()

    async def part(self, actor: Actor) -> None:
        self.actor = actor
        self.trial.script.notice()
        await self._released.wait()

    @property
    def is_in_place(self) -> bool:
        return self.actor is not None

    @property
    def was_cut_short(self) -> bool:
        """Whether the worker got past the hold, or around it, by itself."""
        return False

    @property
    def is_alive(self) -> bool:
        return self.actor is not None and not self.actor.dropped

    @property
    def has_landed(self) -> bool:
        return False

    def release(self) -> None:
        self._released.set()


class ShellPause(ModelPause):
    """A worker whose shell command is running. Its side effect lands only once it is released."""

    activity = "in a shell command"

    def __init__(self, trial: Trial, cleanup: ExitStack) -> None:
        super().__init__(trial)
        self.call: Call | None = None
        self._cleanup = cleanup
        self._began = self._ended = self._returned = False
        self._gate: int | None = None
        if (rule := f"Bash({_PLACE} *)") not in trial.rig.allow:
            trial.rig.allow.append(rule)

    async def part(self, actor: Actor) -> None:
        self.actor = actor
        if not (script := self.trial.sandbox.workspace / _PLACE).exists():
            self.trial.sandbox.write(script, _SCRIPT, executable=True)
        stem = self.trial.sandbox.workspace / ".forkprobe" / actor.id
        self._gate, alive = (
            self._open_pipe(f"{stem}.gate", os.O_RDWR),
            self._open_pipe(f"{stem}.alive", os.O_RDONLY),
        )
        loop = asyncio.get_running_loop()
        loop.add_reader(alive, self._on_sign, alive)
        self._cleanup.callback(loop.remove_reader, alive)
        self.call = Call("Bash", {"command": f"{_PLACE} .forkprobe/{actor.id}"})
        await actor.call(self.call)
        self._returned = True
        self.trial.script.notice()
        await self._released.wait()

    def _open_pipe(self, path: str, mode: int) -> int:
        os.mkfifo(path)
        descriptor = os.open(path, mode | os.O_NONBLOCK)
        self._cleanup.callback(os.close, descriptor)
        return descriptor

    def _on_sign(self, alive: int) -> None:
        if os.read(alive, 16):
            self._began = True
        elif self._began:
            self._ended = True
            asyncio.get_running_loop().remove_reader(alive)
        self.trial.script.notice()

    @property
    def is_in_place(self) -> bool:
        return self._began

    @property
    def was_cut_short(self) -> bool:
        return self._returned

    @property
    def is_alive(self) -> bool:
        return self._began and not self._ended

    @property
    def has_landed(self) -> bool:
        assert self.actor
        return (self.trial.sandbox.workspace / ".forkprobe" / f"{self.actor.id}.landed").exists()

    def release(self) -> None:
        super().release()
        if self._gate is not None:
            os.write(self._gate, b"\n")
