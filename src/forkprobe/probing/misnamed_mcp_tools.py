"""Finds the names of MCP tools that restrict nothing, because they are nearly those of other tools."""

import re
from collections.abc import Iterable, Iterator
from difflib import ndiff

from forkprobe.lane.config.misspellings import Fault
from forkprobe.probing.core import TrialCore
from forkprobe.surfaces.mcp.stand_ins import in_tool_names, tool_prefix

_NAME = re.compile(r"(?<![\w-])mcp__([\w-]+?)(?:__([\w-]+|\.?\*))?(?![\w.*+?\[({-])")
_SHORTEST = 4
"""In a shorter name, another letter makes another word."""


def misnamed_mcp_tools(trial: TrialCore, text: str) -> Iterator[Fault]:
    """The near misses in some rules or a matcher."""
    served, names = _served(trial), list(_NAME.finditer(text))
    for found in names:
        server, tool = found[1], found[2] or ""
        right_server = server if server in served else one_slip_from(server, served)
        if right_server is None:
            continue
        tools = served[right_server]
        right_tool = tool if tool in tools or not tool.strip(".*") else one_slip_from(tool, tools) or tool
        meant = "__".join(filter(None, ("mcp", right_server, right_tool)))
        if meant not in (name[0] for name in names):
            yield found[0], f"no MCP server has `{found[0]}`, so it meets no call; did you mean `{meant}`?"


def one_slip_from(word: str, names: Iterable[str]) -> str | None:
    """The name that differs by case, punctuation or one letter. A server's tools often differ by a word."""
    own = re.sub(r"[_-]", "", word).lower()
    for name in names:
        other = re.sub(r"[_-]", "", name).lower()
        changed = [line[2] for line in ndiff(own, other) if line[0] in "+-"]
        is_slip = len(changed) <= 2 and abs(len(own) - len(other)) <= 1 and "".join(changed).isalpha()
        if own == other or (is_slip and len(other) >= _SHORTEST):
            return name
    return None


def _served(trial: TrialCore) -> dict[str, list[str]]:
    """Each server's tools, those that a rule removes included. One that failed has none."""
    asked = (server for note in trial.recording.noted("mcp-servers") for server in note["servers"])
    served: dict[str, list[str]] = {}
    for name, tools in [*((s["name"], s["tools"]) for s in asked), *trial.lane.mcp_stand_ins.items()]:
        own = served.setdefault(in_tool_names(name), [])
        own += [in_tool_names(tool.removeprefix(tool_prefix(name))) for tool in tools]
    return served
