"""Listens in between a lane's own command and each build that it starts.

`launcher.py` connects twice for a launch. The first connection leads to the command and the second to
the build. Each opens with one line about the launch, and then carries the bytes that the two exchange.
"""

import asyncio
import json
from asyncio import StreamReader, StreamWriter
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from forkprobe.evidence.recording import Frame, Recording, parse_frames
from forkprobe.sandbox.overrides import override
from forkprobe.surfaces.approver.proxy import ApproverProxy
from forkprobe.surfaces.base import PreparedTrial
from forkprobe.surfaces.command.moved import doubts_about
from forkprobe.surfaces.command.undone import Files, configuration_now

_Side = tuple[StreamReader, StreamWriter]


class Tap:
    """Pairs the two connections of each launch, and relays between them."""

    def __init__(self, prepared: PreparedTrial) -> None:
        self.open_launches = 0
        self.at_launch: Files | None = None
        """The configuration as the first launch found it."""
        self._prepared = prepared
        self._commands: defaultdict[int, asyncio.Future[_Side]] = defaultdict(asyncio.Future)

    async def connect(self, reader: StreamReader, writer: StreamWriter) -> None:
        """Serve one connection from the launcher."""
        self._prepared.cleanup.callback(writer.close)
        with suppress(ValueError, asyncio.CancelledError):
            launch = json.loads(await reader.readline())
            if launch["side"] == "command":
                self._commands[launch["id"]].set_result((reader, writer))
                return
            self._note(launch)
            self.open_launches += 1
            await _Launch(self._prepared, await self._commands[launch["id"]], (reader, writer)).relay()
            del self._commands[launch["id"]]
            self.open_launches -= 1
            self._prepared.script.notice()

    def _note(self, launch: Frame) -> None:
        recording, additions = self._prepared.recording, self._prepared.additions
        if self.at_launch is None:
            self.at_launch = configuration_now(self._prepared.sandbox)
        overrides = (override(name, "the lane's command") for name in launch["overridden"])
        additions += [line for line in overrides if line not in additions]
        if doubts := dict(doubts_about(launch["moved"], self._prepared.sandbox)):
            recording.notes.append({"kind": "moved", "doubts": doubts})
        answer = Recording(events=list(parse_frames(launch.get("answer", "").encode().splitlines())))
        if answer.settings and not recording.noted("settings"):
            recording.notes.append({**answer.settings, "kind": "settings"})
            # The command may discard what the build warns of.
            recording.stderr += launch["warnings"].encode()


class _Launch:
    """Relays one launch unchanged, but for requests for approval, which go through the approver's proxy."""

    def __init__(self, prepared: PreparedTrial, command: _Side, build: _Side) -> None:
        self._prepared = prepared
        self._from_command, self._to_command = command
        self._from_build, self._to_build = build
        self._proxy = ApproverProxy(prepared)
        self._is_listening = True

    async def relay(self) -> None:
        """Copy both ways until both sides have closed."""
        await asyncio.gather(self._relay_output(), self._relay_input())

    async def _relay_output(self) -> None:
        await _copy(self._from_build, self._to_command, self._heard_from_build)
        # If it was the command that stopped reading, the build must find that out.
        self._to_build.close()

    async def _relay_input(self) -> None:
        await _copy(self._from_command, self._to_build, self._heard_from_command)
        self._is_listening = False

    def _heard_from_build(self, frame: Frame) -> bool:
        self._record(frame)
        ticket, request = frame.get("request_id"), frame.get("request")
        if frame.get("type") == "control_cancel_request":
            self._proxy.withdraw(ticket)
        if frame.get("type") == "control_request" and request and request.get("subtype") == "can_use_tool":
            return self._proxy.receive(ticket, request, partial(self._decide, ticket))
        return True

    def _heard_from_command(self, frame: Frame) -> bool:
        request, response = frame.get("request") or {}, frame.get("response") or {}
        if request.get("subtype") == "initialize":
            self._prepared.recording.notes.append(_options(request))
        if self._proxy.awaits(ticket := response.get("request_id")):
            self._proxy.answer(ticket, response.get("response") or {}, partial(self._respond, frame))
            return False
        return True

    def _decide(self, ticket: object, decision: Frame) -> None:
        response = {"subtype": "success", "request_id": ticket, "response": decision}
        self._respond({"type": "control_response", "response": response})

    def _respond(self, frame: Frame) -> None:
        if self._is_listening and not self._to_build.is_closing():
            self._to_build.write(json.dumps(frame).encode() + b"\n")
            self._record(frame)

    def _record(self, frame: Frame) -> None:
        """Of several sessions, only the one that plays main."""
        script = self._prepared.script
        if not script.main.started or frame.get("session_id") in (None, script.main.requests[0].session_id):
            self._prepared.recording.events.append(frame)
            script.notice()


async def _copy(source: StreamReader, sink: StreamWriter, passes: Callable[[Frame], bool]) -> None:
    with suppress(OSError, ValueError):
        async for line in source:
            if all(map(passes, parse_frames([line]))):
                sink.write(line)
                await sink.drain()
    with suppress(OSError):
        sink.write_eof()


def _options(initialize: Frame) -> Frame:
    """The hooks and agent types that an SDK application brings, noted as `surface: sdk` notes them."""
    agents, hooks = initialize.get("agents") or {}, initialize.get("hooks") or {}
    return {
        "kind": "options",
        "agents": {name: agent.get("prompt", "") for name, agent in agents.items()},
        "hooks": {event: [hook.get("matcher") for hook in entries] for event, entries in hooks.items()},
    }
