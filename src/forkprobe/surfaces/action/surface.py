"""The action's use of the TypeScript SDK, which `host.mjs` repeats under Node.js."""

import json
import signal
from collections.abc import Sequence
from pathlib import Path

from forkprobe.evidence.recording import Frame
from forkprobe.lane.config.reading import parse_object, read_text
from forkprobe.lane.inputs import USER_CONFIG
from forkprobe.lane.surfaces import SURFACES
from forkprobe.surfaces.action.options import ClaudeArgs, mode_arguments
from forkprobe.surfaces.action.unprobed import unprobed_parts
from forkprobe.surfaces.base import GET_SETTINGS, Input, Surface

_HOST = Path(__file__).with_name("host.mjs")
_EXECUTION_FILE = "claude-execution-output.json"


class Action(Surface):
    """Drives the build as the action does. The consumer gets the step's status and execution file."""

    not_probed = staticmethod(unprobed_parts)

    async def start(self) -> None:
        prepared, recording, sdk = self.prepared, self.prepared.recording, self.prepared.typescript_sdk
        assert sdk
        prepared.sandbox.install_launcher(prepared.build.path, prepared.added_flags)
        self._set_variables()
        brief: Frame = self._brief() | {"sdk": sdk.module.as_uri()}
        if "user" in brief["options"]["settingSources"]:
            self._enable_project_servers()
        prepared.additions.append(f"runs the TypeScript SDK {sdk.version} under Node.js; the action uses Bun")
        if not prepared.rig.for_consumer:
            prepared.additions.append("reads on past the first result, where the action stops")
        stdin = await Input.open(prepared.cleanup)
        stdin.close()
        stream = bytearray() if prepared.rig.for_consumer else recording.output
        frames, printed = self.capture(stream, recording.events.append), self.capture(recording.stderr)
        briefing = prepared.sandbox.write(prepared.sandbox.kit / "brief.json", json.dumps(brief))
        self.process = await prepared.supervisor.spawn(
            [str(sdk.node), str(_HOST), str(briefing)],
            # Bun ignores this variable, and the SDK keeps it from the build.
            {name: value for name, value in prepared.env.items() if name != "NODE_OPTIONS"},
            prepared.sandbox.workspace,
            [stdin.fd, printed, printed, frames],
        )

    def _set_variables(self) -> None:
        """Add what the runner and the action set. A consumer's command then has them too."""
        env = self.prepared.env
        env.setdefault("CI", "true")
        env.update(
            GITHUB_ACTIONS="true",
            GITHUB_WORKSPACE=str(self.prepared.sandbox.workspace),
            RUNNER_TEMP=str(self.prepared.sandbox.runner),
            CLAUDE_CODE_ACTION="1",
            CLAUDE_CODE_ENTRYPOINT=SURFACES["action"].entrypoint,
            DETAILED_PERMISSION_MESSAGES="1",
        )

    def _brief(self) -> Frame:
        prepared, rig = self.prepared, self.prepared.rig
        given = ClaudeArgs.read([*mode_arguments(prepared.lane), *prepared.arguments])
        options = given.sdk_options(prepared.env.get("ANTHROPIC_MODEL"))
        return {
            "options": options | {"pathToClaudeCodeExecutable": str(prepared.sandbox.launcher)},
            # The build too reads only the last, and `config.settings` must see the guards that are lost.
            "replaced": [word for pair in given.replaced if pair[0] == "--settings" for word in pair],
            "prompt": rig.prompt,
            "settingsRequest": GET_SETTINGS if rig.ask_settings else None,
            "stopsAtResult": rig.for_consumer,
            "executionFile": str(self.prepared.sandbox.runner / _EXECUTION_FILE),
        }

    def _enable_project_servers(self) -> None:
        """Add the setting that the action always writes. A broken file is left for `config.settings`."""
        path = self.prepared.sandbox.root / USER_CONFIG / "settings.json"
        if (settings := parse_object(read_text(path)) if path.is_file() else {}) is not None:
            self.prepared.sandbox.write(path, json.dumps(settings | {"enableAllProjectMcpServers": True}))

    async def stop(self, control: str, children: Sequence[str]) -> None:
        """Signal the step's whole process group: the action passes no signal on."""
        self.prepared.supervisor.signal(self.process, signal.Signals[control], group=True)
        await self.process.exited.wait()

    def collect(self) -> None:
        super().collect()
        written = self.prepared.sandbox.runner / _EXECUTION_FILE
        if self.prepared.rig.for_consumer and written.is_file():
            self.prepared.recording.output[:] = written.read_bytes()
