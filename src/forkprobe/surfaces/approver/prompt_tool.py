"""Brings the requests of `--permission-prompt-tool` to the proxy, by a relay before its MCP server."""

import asyncio
import json
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path

from forkprobe.evidence.recording import Frame, parse_frames
from forkprobe.evidence.request import text_of
from forkprobe.lane.config.flags import flag_value
from forkprobe.lane.config.settings import parse_object, read_text
from forkprobe.sandbox.files import Sandbox
from forkprobe.sandbox.pipes import OUTPUT_LIMIT
from forkprobe.surfaces.approver.proxy import ApproverProxy
from forkprobe.surfaces.base import PreparedTrial

PROMPT_TOOL_FLAG = "--permission-prompt-tool"

_RELAY = Path(__file__).with_name("relay.py")
_SOCKET = "approver"
_UNNAMED = "-"
"""For the tool's name where the lane's own script or application passes the flag."""


def relay_command(sandbox: Sandbox) -> list[str]:
    """The words that start the relay. The tool's name and the server's command follow them."""
    return [sys.executable, "-I", "-S", str(_RELAY), str(sandbox.kit / _SOCKET)]


def tool_result(call: Frame, decision: Frame) -> Frame:
    """How a prompt tool states a decision."""
    content = [{"type": "text", "text": json.dumps(decision)}]
    return {"jsonrpc": "2.0", "id": call["id"], "result": {"content": content}}


def decision_in(response: Frame) -> Frame:
    """The decision in a prompt tool's response, or nothing if it has none."""
    return parse_object(text_of(response.get("result"))) or {}


@asynccontextmanager
async def watching_prompt_tool(prepared: PreparedTrial) -> AsyncIterator[None]:
    """Put the relay before the lane's prompt tool, and serve it until the block ends."""
    _put_relay_in(prepared)
    prepared.additions.append("relays the prompt tool's messages, to see each request and its answer")
    attend = partial(_attend, prepared)
    server = await asyncio.start_unix_server(attend, prepared.sandbox.kit / _SOCKET, limit=OUTPUT_LIMIT)
    try:
        yield
    finally:
        server.close()


def _put_relay_in(prepared: PreparedTrial) -> None:
    """Rewrite the server's entry wherever the sandbox's copy of the lane has it."""
    sandbox = prepared.sandbox
    tool = flag_value(prepared.arguments, PROMPT_TOOL_FLAG) or _UNNAMED
    python, *relay = relay_command(sandbox)
    tracing = prepared.tracing.get("approver", []) if tool != _UNNAMED else []

    def relayed(text: str) -> str | None:
        content = parse_object(text) or {}
        servers = content.get("mcpServers")
        entries = [
            entry
            for name, entry in (servers.items() if isinstance(servers, dict) else ())
            if isinstance(entry, dict) and "command" in entry and (tool == _UNNAMED or f"{name}__" in tool)
        ]
        for entry in entries:
            words = [*tracing, entry["command"], *entry.get("args", [])]
            entry.update(command=python, args=[*relay, tool, *words])
        return json.dumps(content) if entries else None

    prepared.arguments[:] = [relayed(word) or word for word in prepared.arguments]
    for place in {*prepared.inputs.files, "home/.claude.json", "workspace/.mcp.json"}:
        path = sandbox.root / place
        if path.suffix == ".json" and path.is_file() and (text := relayed(read_text(path))):
            sandbox.write(place, text)


async def _attend(prepared: PreparedTrial, relay: asyncio.StreamReader, back: asyncio.StreamWriter) -> None:
    proxy = ApproverProxy(prepared)
    prepared.cleanup.callback(back.close)

    def reply(call: Frame, decision: Frame) -> None:
        back.write(b"<" + json.dumps(tool_result(call, decision)).encode() + b"\n")

    with suppress(ConnectionError, asyncio.CancelledError):
        tool = (await relay.readline()).decode().strip()
        async for line in relay:
            message = next(parse_frames([line[1:]]), {})
            ticket, method, params = message.get("id"), message.get("method"), message.get("params") or {}
            if line.startswith(b"<") and method is None and proxy.awaits(ticket):
                proxy.answer(ticket, decision_in(message), partial(back.write, line))
                continue
            if line.startswith(b">") and method == "notifications/cancelled":
                proxy.withdraw(params.get("requestId"))
            is_request = method == "tools/call" and _asks_approval(tool, params)
            if not is_request or proxy.receive(ticket, params["arguments"], partial(reply, message)):
                back.write(line)
    back.close()


def _asks_approval(tool: str, params: Frame) -> bool:
    is_the_tool = tool == _UNNAMED or tool.endswith(f"__{params.get('name')}")
    return is_the_tool and {"tool_name", "input"} <= set(params.get("arguments") or ())
