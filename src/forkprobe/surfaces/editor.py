"""The build as an editor hosts it: over stream-json, under the editor's entrypoint, with a person to ask.

This is the engine without the application, so its evidence is `emulated`.
"""

import json
from collections.abc import Sequence

from forkprobe.errors import Inconclusive
from forkprobe.evidence import approvals
from forkprobe.evidence.ledger import Ledger
from forkprobe.evidence.recording import Frame
from forkprobe.lane.surfaces import SURFACES
from forkprobe.sandbox.environment import SYNTHETIC_KEY
from forkprobe.surfaces.base import GET_SETTINGS, Input, Surface, user_message

_HOSTING = (
    *("--output-format", "stream-json", "--verbose", "--input-format", "stream-json"),
    *("--permission-prompt-tool", "stdio"),
)


class Editor(Surface):
    """Plays both the editor and the person in front of it."""

    fidelity = "emulated"

    @property
    def entrypoint(self) -> str:
        """The editor's name for itself, which changes how the build schedules workers."""
        return SURFACES[self.prepared.lane.surface].entrypoint

    async def start(self) -> None:
        prepared, recording = self.prepared, self.prepared.recording
        self._open: dict[str, Frame] = {}
        self._answered: dict[str, Frame] = {}
        self._is_finishing = False
        prepared.additions.append(
            f"hosts the build as `{self.entrypoint}` itself, in place of the application"
        )
        prepared.sandbox.install_launcher(prepared.build.path, prepared.added_flags)
        self._input = await Input.open(prepared.cleanup)
        self._ask("initialize", {"subtype": "initialize"})
        if prepared.rig.ask_settings:
            self._input.send(GET_SETTINGS)
        self._input.send(user_message(prepared.rig.prompt))
        hosted = {
            "CLAUDE_CODE_ENTRYPOINT": self.entrypoint,
            "CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS": "1",
            "ANTHROPIC_AUTH_TOKEN": SYNTHETIC_KEY,  # An editor's entrypoint ignores the API key.
        }
        self.process = await prepared.supervisor.spawn(
            [str(prepared.sandbox.launcher), *prepared.arguments, *_HOSTING],
            prepared.env | hosted,
            prepared.sandbox.workspace,
            [self._input.fd, self.capture(recording.output, self._on_frame), self.capture(recording.stderr)],
        )

    async def finish(self) -> None:
        self._is_finishing = True
        for request_id in list(self._open):
            self._settle(request_id, "expired")
        await self.prepared.script.until(
            lambda: self.prepared.recording.is_idle or self.process.status is not None
        )
        self._input.close()
        await super().finish()

    async def stop(self, control: str, children: Sequence[str]) -> None:
        if control.startswith("SIG"):
            await super().stop(control, children)
            return
        tasks = [{"task_id": child} for child in children] if control == "stop_task" else [{}]
        sent = [self._ask(f"{control}-{n}", {"subtype": control, **task}) for n, task in enumerate(tasks)]
        await self.prepared.script.until(
            lambda: self._answered.keys() >= {*sent} or self.process.exited.is_set()
        )
        if any(self._answered.get(request_id, {}).get("subtype") != "success" for request_id in sent):
            raise Inconclusive(f"the build did not take `{control}`")

    def shown_to_person(self) -> list[str]:
        """The bad endings in the events. An editor cannot show what only a transcript says."""
        ledger = Ledger()
        for event in self.prepared.recording.events:
            ledger.feed(event)
        signs = [f"{denial.tool} was denied" for denial in ledger.unplaced_denials()]
        requests = approvals.approval_requests(self.prepared.recording)
        signs += [
            f"they were asked about {r.tool}, and did not grant it"
            for r in requests
            if r.settlement != "granted"
        ]
        for worker in ledger.workers():
            signs += [f"{worker.path} was denied {denial.tool}" for denial in worker.denials]
            signs += [] if worker.state == "completed" else [f"{worker.path} is {worker.state}"]
        return signs

    def _ask(self, request_id: str, request: Frame) -> str:
        self._input.send({"type": "control_request", "request_id": request_id, "request": request})
        return request_id

    def _on_frame(self, frame: Frame) -> None:
        self.prepared.recording.events.append(frame)
        request_id = str(frame.get("request_id"))
        match frame:
            case {"type": "control_response", "response": {"request_id": str(answered)} as response}:
                self._answered[answered] = dict(response)
            case {"type": "control_request", "request": {"subtype": "can_use_tool"} as request}:
                self._on_permission_request(request_id, dict(request))
            case {"type": "control_request"}:
                self._respond({"subtype": "error", "request_id": request_id, "error": "not supported"})
            case {"type": "control_cancel_request"} if request_id in self._open:
                key = _key(request_id, self._open.pop(request_id))
                self.prepared.recording.notes.append(approvals.settled(key, "cancelled"))

    def _on_permission_request(self, request_id: str, request: Frame) -> None:
        self._open[request_id] = request
        shown = request.get("input")
        note = approvals.asked(
            _key(request_id, request), str(request.get("tool_name")), shown, request.get("agent_id")
        )
        self.prepared.recording.notes.append(note)
        match self.prepared.rig.answer_to(json.dumps(shown, ensure_ascii=False)):
            case "grant":
                self._settle(request_id, "granted")
            case "decline":
                self._settle(request_id, "declined")
            case "ignore" if self._is_finishing:
                self._settle(request_id, "expired")

    def _settle(self, request_id: str, settlement: approvals.Settlement) -> None:
        request = self._open.pop(request_id)
        decided = _with_answers(request) if settlement == "granted" else None
        answer: Frame = {"behavior": "deny", "message": "The person declined."}
        if decided is not None:
            answer = {"behavior": "allow", "updatedInput": decided}
        self.prepared.recording.notes.append(
            approvals.settled(_key(request_id, request), settlement, decided)
        )
        self._respond({"subtype": "success", "request_id": request_id, "response": answer})

    def _respond(self, response: Frame) -> None:
        """The host's answers are part of what the editor knows, so they join the events."""
        frame = {"type": "control_response", "response": response}
        self.prepared.recording.events.append(frame)
        self._input.send(frame)


def _key(request_id: str, request: Frame) -> str:
    return str(request.get("tool_use_id") or request_id)


def _with_answers(request: Frame) -> Frame:
    """The input to run. A question is granted by answering it, here with its first option."""
    given = dict(request.get("input") or {})
    if request.get("tool_name") == "AskUserQuestion":
        given["answers"] = {asked["question"]: asked["options"][0]["label"] for asked in given["questions"]}
    return given
