"""What became of each of the lane's MCP servers in a trial that asked for its settings."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from forkprobe.errors import suggest
from forkprobe.evidence.recording import Frame
from forkprobe.lane.config.flags import flag_value, setting_sources
from forkprobe.lane.config.reading import object_at, objects_in, parse_object, read_text
from forkprobe.probing.core import TrialCore
from forkprobe.surfaces.mcp.stand_ins import tool_prefix

_PROJECT_FILE = ".mcp.json"
_POLICIES = ("allowedMcpServers", "deniedMcpServers", "allowManagedMcpServersOnly")


@dataclass(frozen=True)
class McpServer:
    """One MCP server of the lane."""

    name: str
    state: Literal["connected", "stand-in", "failed"] | None
    """None if it is not known."""
    reason: str = ""


def servers_of(trial: TrialCore) -> list[McpServer] | None:
    """Each server that the build was given or that has a stand-in. None if the build did not list them."""
    asked = [server for note in trial.recording.noted("mcp-servers") for server in note["servers"]]
    if "mcp_servers" not in trial.recording.init and not trial.recording.noted("mcp-servers"):
        return None
    own = {tool_prefix(server["name"]): server for server in asked}
    stand_ins = {tool_prefix(name): name for name in trial.lane.mcp_stand_ins}
    for server in objects_in(trial.recording.init.get("mcp_servers")):
        # The session itself has the last word, since it alone had what the lane's own programs set.
        prefix = tool_prefix(str(server.get("name")))
        if prefix not in stand_ins and (server.get("status") != "pending" or prefix not in own):
            own[prefix] = own.get(prefix, {}) | server
    own = {prefix: server for prefix, server in own.items() if server.get("status") != "disabled"}
    return [
        *(_own(server) for prefix, server in own.items() if prefix not in stand_ins),
        *(_stand_in(trial, name, own) for name in stand_ins.values()),
        *(server for server in _dropped(trial) if tool_prefix(server.name) not in {*own, *stand_ins}),
    ]


def may_serve(trial: TrialCore, tool: str) -> bool:
    """Whether a server of this session could have an MCP tool of this name, were it not denied."""
    for name, tools in trial.lane.mcp_stand_ins.items():
        if tool.startswith(prefix := tool_prefix(name)):
            return tool in tools or tool.removeprefix(prefix) in tools
    if "mcp_servers" not in trial.recording.init:
        return True
    prefixes = [tool_prefix(str(s.get("name"))) for s in objects_in(trial.recording.init["mcp_servers"])]
    # A worker's definition may bring a server that the session does not list.
    offered = (name for actor in trial.script.actors.values() for name in actor.tools)
    prefixes += [f"{name.rpartition('__')[0]}__" for name in offered if name.startswith("mcp__")]
    return tool.startswith(tuple(prefixes))


def _own(server: Frame) -> McpServer:
    name, status = str(server.get("name")), server.get("status")
    if status == "connected":
        return McpServer(name, "connected")
    if status == "pending":
        return McpServer(name, None, "it was still starting; list its tools under `mcp_stand_ins`")
    return McpServer(name, "failed", f"it did not connect: {server.get('error') or status}")


def _stand_in(trial: TrialCore, name: str, own: dict[str, Frame]) -> McpServer:
    prefix = tool_prefix(name)
    listed = [tool.removeprefix(prefix) for tool in trial.lane.mcp_stand_ins[name]]
    real = own.get(prefix)
    if real is None:
        names = [str(server.get("name")) for server in own.values()]
        nearest = f"; {suggest(name, names)}" if names else ""
        return McpServer(name, None, f"`mcp_stand_ins` names it, but the lane has no such server{nearest}")
    if (flag_value(trial.recording.arguments, "--permission-prompt-tool") or "").startswith(prefix):
        return McpServer(name, None, "it is the lane's approver, so take it out of `mcp_stand_ins`")
    if real.get("status") == "connected" and (extra := [t for t in listed if t not in real["tools"]]):
        return McpServer(name, None, f"it has no tool `{extra[0]}`; {suggest(extra[0], real['tools'])}")
    session = {str(s.get("name")): s for s in objects_in(trial.recording.init.get("mcp_servers"))}
    if any(tool_prefix(n) == prefix and s.get("status") == "connected" for n, s in session.items()) or any(
        tool.startswith(prefix) for request in trial.main.requests for tool in request.tool_names
    ):
        return McpServer(name, "stand-in")
    if "mcp_servers" not in trial.recording.init:
        return McpServer(name, "stand-in", "a session with no event stream does not say that it connected")
    return McpServer(
        name, None, "the build did not connect to its stand-in; a policy may allow no other command"
    )


def _dropped(trial: TrialCore) -> Iterator[McpServer]:
    """The entries of the project's file that nothing turns off. The build drops a bad one without a word."""
    path, arguments = trial.sandbox.workspace / _PROJECT_FILE, trial.recording.arguments
    settings = object_at(trial.recording.settings, "effective")
    is_read = "project" in setting_sources(arguments) and not {"--strict-mcp-config", "--bare"} & {*arguments}
    if not path.is_file() or not is_read or not (text := read_text(path).strip()):
        return
    if (content := parse_object(text)) is None:
        yield McpServer(_PROJECT_FILE, "failed", "it is not valid JSON, so none of its servers starts")
    elif not settings.keys() & {*_POLICIES} and not trial.lane.managed_config:
        for name in object_at(content, "mcpServers").keys() - {
            *(settings.get("disabledMcpjsonServers") or ())
        }:
            yield McpServer(name, "failed", f"the build did not accept its entry in {_PROJECT_FILE}")
