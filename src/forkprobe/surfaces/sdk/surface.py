"""The Python SDK, hosted by `host.py` in a process of its own: the SDK passes on all of `os.environ`."""

import json
from collections.abc import Sequence
from pathlib import Path

from forkprobe.errors import Inconclusive
from forkprobe.evidence.content import mapping
from forkprobe.evidence.recording import Frame, Recording
from forkprobe.lane.config.flags import flag_value
from forkprobe.lane.secrets import secrets_among
from forkprobe.sandbox.environment import OVERRIDDEN
from forkprobe.sandbox.overrides import override
from forkprobe.surfaces.approver.prompt_tool import PROMPT_TOOL_FLAG, decision_in, relay_command, tool_result
from forkprobe.surfaces.approver.proxy import UNSEEN, ApproverProxy
from forkprobe.surfaces.base import GET_SETTINGS, Input, Surface, user_message
from forkprobe.surfaces.secrets import note_secrets

_HOST = Path(__file__).with_name("host.py")


class Sdk(Surface):
    """Drives the build through the real SDK: with a `ClaudeSDKClient`, or with `query()` and a string."""

    _commands: Input
    _proxy: ApproverProxy
    _earlier_events: int

    async def start(self) -> None:
        prepared, recording = self.prepared, self.prepared.recording
        assert prepared.sdk
        prepared.sandbox.install_launcher(prepared.build.path, prepared.added_flags, prepared.arguments)
        prepared.cleanup.callback(note_secrets, prepared)
        if prepared.lane.sdk.python:
            prepared.additions.append(f"hosts the SDK in {prepared.lane.sdk.python}, as `sdk.python` says")
        self._commands = await Input.open(prepared.cleanup)
        self._proxy, self._earlier_events = ApproverProxy(prepared), len(recording.events)
        frames = self.capture(recording.output, recording.events.append)
        printed = self.capture(recording.stderr)
        self.process = await prepared.supervisor.spawn(
            [str(prepared.sandbox.root / prepared.sdk.python), str(_HOST), json.dumps(self._brief())],
            prepared.env,
            prepared.sandbox.workspace,
            [self._commands.fd, printed, printed, frames, self.capture(bytearray(), self._note)],
        )

    def _brief(self) -> Frame:
        prepared, lane = self.prepared, self.prepared.lane
        file, _, function = (lane.sdk.options or "").rpartition(":")
        return {
            "factory": [prepared.inputs.point(file, prepared.sandbox.root), function] if file else None,
            "python": lane.sdk.python,
            "launcher": str(prepared.sandbox.launcher),
            "prompt": prepared.rig.prompt,
            "is_string": lane.sdk.prompt == "string",
            "settings_request": GET_SETTINGS if prepared.rig.ask_settings else None,
            "first_result": prepared.rig.for_consumer and lane.sdk.read == "first-result",
            "overridden": OVERRIDDEN.pattern,
            "unseen": UNSEEN.pattern,
            "prompt_tool": flag_value(prepared.arguments, PROMPT_TOOL_FLAG),
            "relay": relay_command(prepared.sandbox),
            "tracing": prepared.tracing.get("approver", []),
        }

    def _note(self, note: Frame) -> None:
        match note["kind"]:
            case "question":
                self._take_question(note["frame"]["request_id"], note["frame"]["request"])
            case "answer":
                response = note["frame"]["response"]
                body = response.get("response") or {}
                decision = decision_in(body["mcp_response"]) if "mcp_response" in body else body
                self._proxy.answer(response["request_id"], decision, lambda: self._send(response))
            case "withdrawal":
                self._proxy.withdraw(note["frame"]["request_id"])
            case _:
                self.prepared.recording.notes.append(note)
        if note["kind"] == "options":
            own = note.pop("env")
            self.prepared.recording.application_env |= own
            self.prepared.recording.secrets |= secrets_among(own.items())
            self.prepared.additions += [override(name, "sdk.options") for name in note["overridden"]]

    def _take_question(self, request_id: str, request: Frame) -> None:
        """It is for the callback, or for a prompt tool that the application serves in its own process."""
        call = request.get("message") if request["subtype"] == "mcp_message" else None

        def reply(decision: Frame) -> None:
            body = {"mcp_response": tool_result(call, decision)} if call else decision
            self._send({"subtype": "success", "request_id": request_id, "response": body})

        self._proxy.receive(request_id, call["params"]["arguments"] if call else request, reply)

    def _send(self, response: Frame) -> None:
        self._commands.send({"do": "respond", "frame": {"type": "control_response", "response": response}})

    async def send(self, text: str) -> None:
        """The build reads its input in order, so its answer to a later question shows that it has this."""
        events = self.prepared.recording.events
        start, key = len(events), f"after-message-{len(events)}"
        for frame in (user_message(text), GET_SETTINGS | {"request_id": key}):
            self._commands.send({"do": "respond", "frame": frame})
        await self.prepared.script.until(
            lambda: any(mapping(event.get("response")).get("request_id") == key for event in events[start:])
        )

    def _is_idle(self) -> bool:
        return Recording(events=self.prepared.recording.events[self._earlier_events :]).is_idle

    async def finish(self) -> None:
        await self.prepared.script.until(lambda: self._is_idle() or self.process.status is not None)
        self._commands.send({"do": "end"})
        await super().finish()

    async def stop(self, control: str, children: Sequence[str]) -> None:
        if control.startswith("SIG"):
            return await super().stop(control, children)
        if self.prepared.lane.sdk.prompt == "string" and control != "disconnect":
            raise Inconclusive(
                f"an application that calls `query()` with a string has no `{control}`; set `stop` to what "
                "ends yours: `disconnect` if it cancels its task, or a signal"
            )
        self._commands.send({"do": control, "tasks": list(children)})
        recording = self.prepared.recording
        await self.prepared.script.until(lambda: recording.noted("taken") or self.process.status is not None)
        if not recording.noted("taken"):
            raise Inconclusive(f"the SDK did not take `{control}`")
        return None
