"""The team's own script or application, unchanged. It finds `launcher.py` as `claude`."""

import asyncio
import json
import re
import shlex
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from forkprobe.errors import Inconclusive
from forkprobe.evidence.recording import Frame
from forkprobe.lane.job.expressions import RUNNER_TEMP
from forkprobe.sandbox.environment import OVERRIDDEN, without_overridden
from forkprobe.sandbox.files import Sandbox
from forkprobe.sandbox.pipes import OUTPUT_LIMIT
from forkprobe.surfaces.base import GET_SETTINGS, Input, Surface
from forkprobe.surfaces.command.moved import usual_folders
from forkprobe.surfaces.command.tap import Tap
from forkprobe.surfaces.command.undone import Files, configuration_now, redo_changes
from forkprobe.surfaces.secrets import note_secrets

_LAUNCHER = Path(__file__).with_name("launcher.py")
_OWN_PLACES = ("HOME", "TMPDIR", "CLAUDE_CONFIG_DIR")
"""A command that moves these chooses its configuration, and that choice is part of the lane."""
_MISSING_PACKAGE = re.compile("No module named|Cannot find (module|package)|MODULE_NOT_FOUND")
_MEND_PACKAGES = (
    "; install its packages with `prepare`, or activate their virtual environment before `forkprobe run`"
)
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
    """Runs the lane's `command`, and records each build that it starts."""

    _tap: Tap
    _before: Files

    async def start(self) -> None:
        prepared, sandbox, recording = self.prepared, self.prepared.sandbox, self.prepared.recording
        brief = self._brief()
        prepared.cleanup.callback(note_secrets, prepared)
        sandbox.install_launcher(prepared.build.path, prepared.added_flags)
        sandbox.launcher.rename(brief["starter"])
        briefing = sandbox.write(sandbox.kit / "brief.json", json.dumps(brief))
        _install(sandbox, sandbox.launcher, "-S", str(_LAUNCHER), str(briefing))
        install_forkprobe(sandbox)
        if not prepared.rig.for_consumer:
            prepared.additions.append("passes --output-format stream-json --verbose")
        self._tap, self._before = Tap(prepared), configuration_now(sandbox)
        server = await asyncio.start_unix_server(self._tap.connect, brief["tap"], limit=OUTPUT_LIMIT)
        prepared.cleanup.callback(server.close)
        stdin = await Input.open(prepared.cleanup)
        stdin.close()
        command = [prepared.inputs.point(word, sandbox.root) for word in prepared.lane.command]
        if prepared.lane.job:
            command = [word.replace(RUNNER_TEMP, str(sandbox.runner)) for word in command]
        self.process = await prepared.supervisor.spawn(
            [*prepared.tracing.get("command", ()), *command],
            prepared.env,
            sandbox.workspace,
            [stdin.fd, self.capture(recording.output), self.capture(recording.stderr)],
        )

    def _brief(self) -> Frame:
        prepared, rig = self.prepared, self.prepared.rig
        fixed = {name for name in prepared.env if OVERRIDDEN.fullmatch(name) and name not in _OWN_PLACES}
        return {
            "build": str(prepared.build.path),
            "sandbox": str(prepared.sandbox.root),
            "given": str(prepared.sandbox.given_files),
            "variables": str(prepared.sandbox.launch_variables),
            "usual": usual_folders(prepared.sandbox),
            "starter": str(prepared.sandbox.kit / "start"),
            "tap": str(prepared.sandbox.kit / "tap"),
            # `permission_mode` only declares what the command passes: to pass it would hide a wider mode.
            "arguments": prepared.arguments[2:] if prepared.lane.permission_mode else prepared.arguments,
            "overridden": f"(?!(?:{'|'.join(_OWN_PLACES)}|FORKPROBE_TRIAL)$)(?:{OVERRIDDEN.pattern})",
            "env": {name: prepared.env[name] for name in fixed} | without_overridden(rig.env),
            "for_consumer": rig.for_consumer,
            "question": json.dumps(GET_SETTINGS) if rig.ask_settings else None,
        }

    async def finish(self) -> None:
        await super().finish()
        with suppress(TimeoutError):
            await asyncio.wait_for(self.prepared.script.until(lambda: not self._tap.open_launches), _LINGER)

    async def stop(self, control: str, children: Sequence[str]) -> None:
        """Signal the whole process group, as `timeout` and Ctrl-C do: a shell passes no signal on."""
        self.prepared.supervisor.signal(self.process, signal.Signals[control], group=True)
        await self.process.exited.wait()

    def collect(self) -> None:
        super().collect()
        prepared, recording = self.prepared, self.prepared.recording
        if self.process.status is None:
            return
        if self._tap.at_launch is not None:
            redo_changes(prepared.sandbox, self._before, self._tap.at_launch)
        if not recording.requests:
            said = (recording.stderr or recording.output)[-400:].decode(errors="replace").strip()
            raise Inconclusive(
                f"the command ended with status {self.process.status} and sent no request"
                + (f"; it said: {said}" if said else "")
                + (_MEND_PACKAGES if _MISSING_PACKAGE.search(said) else "")
            )
        versions = {request.version for request in recording.requests}
        if versions == {prepared.build.version} and not prepared.sandbox.invocations():
            raise Inconclusive(
                "the command did not start the build as `claude -p`, nor by the path in FORKPROBE_CLAUDE"
            )
