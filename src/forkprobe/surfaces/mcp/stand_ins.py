"""Serves the tools that a lane lists under `mcp_stand_ins`, in place of their servers."""

import json
import re
import sys
from pathlib import Path

from forkprobe.surfaces.base import PreparedTrial
from forkprobe.surfaces.command.launcher import with_flags

STAND_INS = "kit/stand-ins.json"
"""Where the stand-ins are defined, within a sandbox."""

_SERVER = Path(__file__).with_name("stand_in_server.py")


def tool_prefix(server: str) -> str:
    """How the names of a server's tools start. For `plugin:kit:db`, that is `mcp__plugin_kit_db__`."""
    return f"mcp__{in_tool_names(server)}__"


def in_tool_names(name: str) -> str:
    """A server's or a tool's own name, as it stands in the name that the model is given."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def add_stand_ins(prepared: PreparedTrial) -> None:
    """Pass the stand-ins in a last `--mcp-config`, which wins over every other definition of a name."""
    servers = {}
    for server, tools in prepared.lane.mcp_stand_ins.items():
        names = [tool.removeprefix(tool_prefix(server)) for tool in tools]
        servers[in_tool_names(server)] = {
            "command": sys.executable,
            "args": ["-I", "-S", str(_SERVER), *names],
        }
        prepared.additions.append(f"serves the tools of the MCP server {server} from a stand-in")
    if servers:
        path = prepared.sandbox.write(STAND_INS, json.dumps({"mcpServers": servers}))
        prepared.arguments[:] = with_flags(prepared.arguments, [f"--mcp-config={path}"])
