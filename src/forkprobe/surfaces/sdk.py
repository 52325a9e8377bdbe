"""The Python SDK, hosted by `sdk_host` in a process of its own: the SDK passes on all of `os.environ`."""

import json
from collections.abc import Sequence
from pathlib import Path

from forkprobe.errors import Inconclusive
from forkprobe.evidence.recording import Frame
from forkprobe.lane.secrets import secrets_among
from forkprobe.surfaces.base import Input, Surface
from forkprobe.trial.environment import PINNED
from forkprobe.trial.pinning import override
from forkprobe.trial.rig import UNRULED

_HOST = Path(__file__).with_name("sdk_host.py")


class Sdk(Surface):
    _commands: Input

    async def start(self) -> None:
        stage, recording = self.stage, self.stage.recording
        assert stage.sdk
        stage.sandbox.install_launcher(stage.build.path, stage.added_flags, stage.arguments)
        self._commands = await Input.open(stage.cleanup)
        frames = self.capture(recording.output, recording.events.append)
        printed = self.capture(recording.stderr)
        self.process = await stage.jail.spawn(
            [str(stage.sdk.python), "-P", str(_HOST), json.dumps(self._brief())],
            stage.env,
            stage.sandbox.workspace,
            [self._commands.fd, printed, printed, frames, self.capture(bytearray(), self._note)],
        )

    def _brief(self) -> Frame:
        stage, lane = self.stage, self.stage.lane
        file, _, function = (lane.sdk.options or "").rpartition(":")
        return {
            "factory": [stage.inputs.point(file, stage.sandbox.root), function] if file else None,
            "launcher": str(stage.sandbox.launcher),
            "prompt": stage.rig.prompt,
            "ask_settings": stage.rig.ask_settings,
            "first_result": stage.rig.for_consumer and lane.sdk.read == "first-result",
            "pinned": PINNED.pattern,
            "unruled": UNRULED,
            "approval_timeout": lane.approval.timeout if lane.approval else 30,
        }

    def _note(self, note: Frame) -> None:
        self.stage.recording.notes.append(note)
        if note["kind"] == "options":
            self.stage.recording.secrets |= secrets_among(note.pop("env").items())
            self.stage.additions += [override(name, "sdk.options") for name in note["overridden"]]

    async def finish(self) -> None:
        recording = self.stage.recording
        await self.stage.script.until(lambda: recording.is_idle or self.process.status is not None)
        self._commands.send({"do": "end"})
        await super().finish()

    async def stop(self, control: str, children: Sequence[str]) -> None:
        if control.startswith("SIG"):
            return await super().stop(control, children)
        self._commands.send({"do": control, "tasks": list(children)})
        recording = self.stage.recording
        await self.stage.script.until(lambda: recording.noted("taken") or self.process.status is not None)
        if not recording.noted("taken"):
            raise Inconclusive(f"the SDK did not take `{control}`")
        return None


SURFACE = Sdk
