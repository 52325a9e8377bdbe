"""Asks the build how each of the lane's own MCP servers fared.

A session's `init` event gives no error, calls a slow server `pending`, lists no denied tool, and shows a
stand-in in its server's place. So the build is started again with no prompt and no stand-in, and asked until
each server has settled.
"""

import asyncio
import json
from contextlib import ExitStack, suppress
from itertools import chain

from forkprobe.evidence.recording import Frame, parse_frames
from forkprobe.lane.config.agents import inline_servers
from forkprobe.lane.config.flags import flag_values
from forkprobe.lane.config.reading import object_at, objects_in
from forkprobe.lane.config.settings import configuration_texts
from forkprobe.sandbox.pipes import Capture
from forkprobe.surfaces.base import Input, PreparedTrial
from forkprobe.surfaces.mcp.stand_ins import STAND_INS

_QUESTION = {"type": "control_request", "request_id": "mcp", "request": {"subtype": "mcp_status"}}
_STREAM = ("-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose")
_VALUED_FLAGS = ("--mcp-config", "--settings", "--managed-settings", "--setting-sources", "--plugin-dir")
_SWITCHES = ("--strict-mcp-config", "--bare", "--restricted")
_OF_AGENTS = "kit/servers-of-agents.json"
_TIMEOUT = 90
"""Longer than the build itself waits for a server."""
_POLL = 0.2


async def note_servers(prepared: PreparedTrial) -> None:
    """Add an `mcp-servers` note, unless the session showed all that is needed of each server."""
    listed = prepared.recording.init.get("mcp_servers")
    connected = {server.get("name") for server in objects_in(listed) if server.get("status") == "connected"}
    of_agents = _servers_of_agents(prepared)
    needs_tools = of_agents or prepared.lane.mcp_stand_ins or (listed and _names_tools(prepared))
    if listed is not None and len(connected) == len(listed) and not needs_tools:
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
        command = [str(prepared.build.path), *_STREAM, *of_agents, *_flags_that_choose_servers(prepared)]
        fds = [stdin.fd, output.fd, output.fd]
        await prepared.supervisor.spawn(command, prepared.env, prepared.sandbox.workspace, fds)
        async with asyncio.timeout(_TIMEOUT):
            while servers is None or any(_is_starting(server) for server in servers):
                await asyncio.sleep(_POLL)
                stdin.send(_QUESTION)
                servers = await answers.get()
    if servers is not None:
        prepared.recording.notes.append({"kind": "mcp-servers", "servers": list(map(_summary, servers))})


def _servers_of_agents(prepared: PreparedTrial) -> list[str]:
    """A flag that starts the servers which a session starts only for a worker, and never reports on."""
    servers = inline_servers(prepared.sandbox.root, prepared.recording.arguments)
    if not servers:
        return []
    return [f"--mcp-config={prepared.sandbox.write(_OF_AGENTS, json.dumps({'mcpServers': servers}))}"]


def _names_tools(prepared: PreparedTrial) -> bool:
    """Whether the lane names an MCP tool, whose spelling is then checked."""
    texts = (text for _, text in configuration_texts(prepared.lane, prepared.inputs))
    return any("mcp__" in text for text in chain(prepared.recording.arguments, texts))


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
