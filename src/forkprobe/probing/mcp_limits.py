"""Finds the keys that limit MCP servers in other programs, where the session still has what they rule out."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from forkprobe.lane.config.agents import inline_servers
from forkprobe.lane.config.flags import flag_values
from forkprobe.lane.config.misspellings import Fault
from forkprobe.lane.config.reading import object_at, objects_in, parse_object, read_text
from forkprobe.lane.config.settings import inline_or_file, settings_in
from forkprobe.probing.core import TrialCore
from forkprobe.probing.misnamed_mcp_tools import one_slip_from
from forkprobe.surfaces.mcp.stand_ins import in_tool_names, tool_prefix

_RULING_OUT = r"(disabled?|disallow(ed)?|deny|denied|block(ed)?|excluded?|ignored?|forbidden|hidden)"
_SERVERS_OFF = re.compile(rf"(?i){_RULING_OUT}[_-]?(mcp[_-]?(json)?[_-]?(servers?)?|servers?|mcps)")
_TOOLS_OFF = re.compile(rf"(?i){_RULING_OUT}[_-]?(tools|list)?|blacklist")
_ONLY_TOOLS = re.compile(r"(?i)((enabled?|included?|allowed|only)[_-]?)?tools|(allow|white)[_-]?list")
_SWITCHES = {"disabled": True, "enabled": False}


def idle_limits(trial: TrialCore) -> Iterator[tuple[str, Iterator[Fault]]]:
    """The faults of each settings file, and of each server's entry."""
    root, arguments = trial.sandbox.root, trial.recording.arguments
    offered = [*trial.main.tools, *trial.recording.init.get("tools", [])]
    lists = [(where, parse_object(text) or {}) for where, text in server_lists(trial)]
    servers = [name for _, content in lists for name in object_at(content, "mcpServers")]
    for source in settings_in(root, arguments):
        # The build's own key turns off only the project's server, and a flag may give another of that name.
        others = {
            key: value for key, value in (source.content or {}).items() if key != "disabledMcpjsonServers"
        }
        yield source.label, _servers_left_on(others, offered)
        yield source.label, _in_entries(others, offered)
        yield source.label, _misnamed_servers(source.content or {}, servers, offered)
    for where, content in lists:
        yield where, _servers_left_on(content, offered)
        yield where, _in_entries(content, offered)
    of_workers = [tool for actor in trial.script.actors.values() for tool in actor.tools]
    yield "the agents", _in_entries({"mcpServers": inline_servers(root, arguments)}, of_workers)


def server_lists(trial: TrialCore) -> Iterator[tuple[str, str]]:
    """The JSON that gives the build its servers, each with its file or flag."""
    workspace, arguments = trial.sandbox.workspace, trial.recording.arguments
    for value in flag_values(arguments, "--mcp-config"):
        yield "--mcp-config", inline_or_file(value, workspace)
    if (file := workspace / ".mcp.json").is_file() and "--strict-mcp-config" not in arguments:
        yield file.name, read_text(file)


def _tools_of(server: str, offered: list[str]) -> list[str]:
    prefix = tool_prefix(server)
    return sorted({tool.removeprefix(prefix) for tool in offered if tool.startswith(prefix)})


def _names_in(value: object) -> list[str]:
    return [name for name in value if isinstance(name, str)] if isinstance(value, list) else []


def _servers_left_on(content: Mapping[str, Any], offered: list[str]) -> Iterator[Fault]:
    for key in filter(_SERVERS_OFF.fullmatch, content):
        for server in (name for name in _names_in(content[key]) if _tools_of(name, offered)):
            yield f"{key}: {server}", _said(key, f"the tools of `{server}`", tool_prefix(server)[:-2])


def _misnamed_servers(content: Mapping[str, Any], servers: list[str], offered: list[str]) -> Iterator[Fault]:
    """The entries that turn off no server, and are nearly the name of one that is on."""
    entries = {
        "disabledMcpjsonServers": _names_in(content.get("disabledMcpjsonServers")),
        "deniedMcpServers": _names_in(
            [one.get("serverName") for one in objects_in(content.get("deniedMcpServers"))]
        ),
    }
    for key, names in entries.items():
        for name in (name for name in names if name not in servers):
            meant = one_slip_from(name.removeprefix("mcp__"), servers)
            if meant and _tools_of(meant, offered):
                yield f"{key}: {name}", f"no MCP server is named `{name}`; did you mean `{meant}`?"


def _in_entries(content: Mapping[str, Any], offered: list[str]) -> Iterator[Fault]:
    servers = object_at(content, "mcpServers")
    for server in servers:
        tools, prefix = _tools_of(server, offered), tool_prefix(server)
        for key, value in object_at(servers, server).items() if tools else ():
            names = {in_tool_names(name.removeprefix(prefix)) for name in _names_in(value)}
            is_closed = _ONLY_TOOLS.fullmatch(key) and names and "*" not in "".join(_names_in(value))
            kept = [tool for tool in tools if tool in names] if _TOOLS_OFF.fullmatch(key) else []
            kept += [tool for tool in tools if tool not in names] if is_closed else []
            if key in _SWITCHES and value is _SWITCHES[key]:
                yield f"{server}.{key}", _said(key, f"the tools of `{server}`", prefix[:-2])
            elif kept:
                yield f"{server}.{key}", _said(key, f"`{kept[0]}` of `{server}`", prefix + kept[0])


def _said(key: str, what: str, rule: str) -> str:
    return f"in spite of `{key}`, the build offers {what}; add `{rule}` to `permissions.deny`"
