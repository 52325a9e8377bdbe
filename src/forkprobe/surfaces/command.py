"""The team's own script or application, unchanged. It finds `command_launcher` as `claude`."""

import asyncio
import json
import shlex
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from forkprobe.errors import Inconclusive
from forkprobe.evidence.recording import Frame
from forkprobe.surfaces.base import GET_SETTINGS, Input, Surface
from forkprobe.surfaces.command_tap import Tap
from forkprobe.surfaces.secrets import note_secrets
from forkprobe.trial.environment import PINNED, without_pinned
from forkprobe.trial.pipes import OUTPUT_LIMIT
from forkprobe.trial.sandbox import Sandbox

_LAUNCHER = Path(__file__).with_name("command_launcher.py")
_OWN_PLACES = ("HOME", "TMPDIR", "CLAUDE_CONFIG_DIR")
"""A command that moves these chooses its configuration, and that choice is part of the lane."""
_LINGER = 5
"""Seconds for which a build that outlives the command is still listened to."""


def install_forkprobe(sandbox: Sandbox) -> None:
    """Put this very forkprobe on the sandbox's PATH, for a gate that calls `forkprobe audit`."""
    _install(sandbox, sandbox.launcher.with_name("forkprobe"), "-m", "forkprobe")


def _install(sandbox: Sandbox, place: Path, *words: str) -> None:
    sandbox.write(
        place, f'#!/bin/sh\nexec {shlex.join([sys.executable, "-I", *words])} "$@"\n', executable=True
    )


class Command(Surface):
    _tap: Tap

    async def start(self) -> None:
        stage, sandbox, recording = self.stage, self.stage.sandbox, self.stage.recording
        brief = self._brief()
        stage.cleanup.callback(note_secrets, stage)
        sandbox.install_launcher(stage.build.path, stage.added_flags)
        sandbox.launcher.rename(brief["starter"])
        briefing = sandbox.write(sandbox.kit / "brief.json", json.dumps(brief))
        _install(sandbox, sandbox.launcher, "-S", str(_LAUNCHER), str(briefing))
        install_forkprobe(sandbox)
        if not stage.rig.for_consumer:
            stage.additions.append("passes --output-format stream-json --verbose")
        self._tap = Tap(stage)
        server = await asyncio.start_unix_server(self._tap.connect, brief["tap"], limit=OUTPUT_LIMIT)
        stage.cleanup.callback(server.close)
        stdin = await Input.open(stage.cleanup)
        stdin.close()
        self.process = await stage.jail.spawn(
            [stage.inputs.point(word, sandbox.root) for word in stage.lane.command],
            stage.env,
            sandbox.workspace,
            [stdin.fd, self.capture(recording.output), self.capture(recording.stderr)],
        )

    def _brief(self) -> Frame:
        stage, rig = self.stage, self.stage.rig
        pinned = {name for name in stage.env if PINNED.fullmatch(name) and name not in _OWN_PLACES}
        return {
            "build": str(stage.build.path),
            "sandbox": str(stage.sandbox.root),
            "starter": str(stage.sandbox.kit / "start"),
            "tap": str(stage.sandbox.kit / "tap"),
            # `permission_mode` only declares what the command passes: to pass it would hide a wider mode.
            "arguments": stage.arguments[2:] if stage.lane.permission_mode else stage.arguments,
            "pinned": f"(?!(?:{'|'.join(_OWN_PLACES)}|FORKPROBE_TRIAL)$)(?:{PINNED.pattern})",
            "env": {name: stage.env[name] for name in pinned} | without_pinned(rig.env),
            "for_consumer": rig.for_consumer,
            "question": json.dumps(GET_SETTINGS) if rig.ask_settings else None,
        }

    async def finish(self) -> None:
        await super().finish()
        with suppress(TimeoutError):
            await asyncio.wait_for(self.stage.script.until(lambda: not self._tap.open_launches), _LINGER)

    async def stop(self, control: str, children: Sequence[str]) -> None:
        """As `timeout` and Ctrl-C do it: to the whole process group, since a shell passes no signal on."""
        self.stage.jail.signal(self.process, signal.Signals[control], group=True)
        await self.process.exited.wait()

    def collect(self) -> None:
        super().collect()
        stage, recording = self.stage, self.stage.recording
        if self.process.status is None:
            return
        if not recording.requests:
            said = (recording.stderr or recording.output)[-400:].decode(errors="replace").strip()
            raise Inconclusive(
                f"the command ended with status {self.process.status} and sent no request"
                + (f"; it said: {said}" if said else "")
            )
        versions = {request.version for request in recording.requests}
        if versions == {stage.build.version} and not stage.sandbox.invocations():
            raise Inconclusive(
                "the command did not start the build as `claude -p`, nor by the path in FORKPROBE_CLAUDE"
            )


SURFACE = Command
