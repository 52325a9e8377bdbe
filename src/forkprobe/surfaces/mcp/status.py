"""Asks the build how each of the lane's own MCP servers fared.

A session's `init` event gives no error, calls a slow server `pending`, and shows a stand-in in its server's
place. So the build is started again with no prompt and no stand-in, and asked until each server has settled.
"""

import asyncio
from contextlib import ExitStack, suppress

from forkprobe.evidence.recording import Frame, parse_frames
from forkprobe.lane.config.flags import flag_values
from forkprobe.lane.config.reading import object_at, objects_in
from forkprobe.sandbox.pipes import Capture
from forkprobe.surfaces.base import Input, PreparedTrial
from forkprobe.surfaces.mcp.stand_ins import STAND_INS

_QUESTION = {"type": "control_request", "request_id": "mcp", "request": {"subtype": "mcp_status"}}
_STREAM = ("-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose")
_VALUED_FLAGS = ("--mcp-config", "--settings", "--managed-settings", "--setting-sources", "--plugin-dir")
_SWITCHES = ("--strict-mcp-config", "--bare", "--restricted")
_TIMEOUT = 90
"""Longer than the build itself waits for a server."""
_POLL = 0.2


async def note_servers(prepared: PreparedTrial) -> None:
    """Add an `mcp-servers` note, unless the session itself showed that every server connected."""
    listed = prepared.recording.init.get("mcp_servers")
    connected = {server.get("name") for server in objects_in(listed) if server.get("status") == "connected"}
    if listed is not None and len(connected) == len(listed) and not prepared.lane.mcp_stand_ins:
        return
    answers: asyncio.Queue[list[Frame]] = asyncio.Queue()

    def take(line: bytes) -> None:
        for frame in parse_frames([line]):
            answer = object_at(object_at(frame, "response"), "response")
            if "mcpServers" in answer:
                answers.put_nowait(objects_in(answer["mcpServers"]))

    servers = None
    with ExitStack() as stack, suppress(TimeoutError):
        stdin = await Input.open(stack)
        output = stack.enter_context(Capture(bytearray(), take))
        command = [str(prepared.build.path), *_STREAM, *_flags_that_choose_servers(prepared)]
        fds = [stdin.fd, output.fd, output.fd]
        await prepared.supervisor.spawn(command, prepared.env, prepared.sandbox.workspace, fds)
        async with asyncio.timeout(_TIMEOUT):
            while servers is None or any(_is_starting(server) for server in servers):
                await asyncio.sleep(_POLL)
                stdin.send(_QUESTION)
                servers = await answers.get()
    if servers is not None:
        prepared.recording.notes.append({"kind": "mcp-servers", "servers": list(map(_summary, servers))})


def _is_starting(server: Frame) -> bool:
    """Whether it may yet connect. One that lives in an SDK application cannot, in a launch without that."""
    return server.get("status") == "pending" and object_at(server, "config").get("type") != "sdk"


def _flags_that_choose_servers(prepared: PreparedTrial) -> list[str]:
    given = next(iter(prepared.sandbox.invocations()), prepared.arguments)
    valued = [f"{flag}={value}" for flag in _VALUED_FLAGS for value in flag_values(given, flag)]
    return [flag for flag in valued if not flag.endswith(STAND_INS)] + [f for f in _SWITCHES if f in given]


def _summary(server: Frame) -> Frame:
    """What is kept of an answer. The server's definition may hold a secret."""
    tools = [tool.get("name") for tool in objects_in(server.get("tools"))]
    return {key: server.get(key) for key in ("name", "status", "error")} | {"tools": tools}
