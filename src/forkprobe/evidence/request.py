"""One request that reached the scripted model: byte for byte, what a worker received."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from forkprobe.errors import Inconclusive
from forkprobe.evidence import content

Place = Literal["system-prompt", "tools", "assistant", "tool-result", "user"]

_USER_AGENT = re.compile(r"claude-cli/(\S+)(?: \([^,)]*, ([^,)]+))?")
_NOTIFICATION = re.compile(r"<task-id>([^<]+)</task-id>.*?<status>([^<]+)</status>", re.DOTALL)
_HANDBACK = re.compile(r'<agent-message from="([^"]+)">\s*\[Subagent hand-back\]')
"""In auto mode, builds such as 2.1.302 give the launcher no turn for the notification that follows it."""
_NO_ROOM = "Concurrent subagent limit reached"
_LOST_MOUNT_POINT = re.compile(
    r"(?:Exit code \d+\n)?bwrap: Can't .*/\.git/\S*\.lock\b.*(No such file|mount table)"
)
_RECEIPT = re.compile(r"output_file:|forked execution, running in the background")
_PIECE = re.compile(rb'("(?:name|role|system|tools)":)')
_BILLING = "x-anthropic-billing-header:"
_TYPE_LISTING = "Available agent types"
_LISTED_TYPE = re.compile(r"^- ([^\n]+?): (.*)", re.MULTILINE)
_DEFERRED_MARK = "DeferredToolPlaceholder"
_DEFERRED_TOOLS = re.compile(r"deferred tools are[^\n]*((?:\n[\w.:-]+(?:: .*)?$)+)", re.MULTILINE)
"""One name on each line. Some have a hint after a colon."""


def strings(value: object) -> Iterator[str]:
    """Every string in a JSON value, however deep."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from strings(item)


def blocks(message: object) -> list[dict[str, Any]]:
    """The content blocks of a message or a tool result."""
    return [dict(block) for block in content.blocks(content.mapping(message).get("content"))]


def text_of(message: object) -> str:
    """The whole text of a message or a tool result."""
    return content.text_of(blocks(message), limit=None)


def is_launch_receipt(result: Mapping[str, Any]) -> bool:
    """Whether the result of an Agent or Skill call only says that a worker runs in the background."""
    return not result.get("is_error") and bool(_RECEIPT.search(text_of(result)))


def was_overtaken(result: Mapping[str, Any]) -> bool:
    """Whether a call was put off only because a worker's report arrived first. Nothing has gone wrong."""
    return "has not run, because a message for you came first" in text_of(result)


def found_no_room(result: Mapping[str, Any]) -> bool:
    """Whether a launch was turned down only because as many workers run as the lane allows at once."""
    return bool(result.get("is_error")) and _NO_ROOM in text_of(result)


def lost_mount_point(result: Mapping[str, Any]) -> bool:
    """Whether a command did not start, since another's Bash sandbox removed a file that its own needs."""
    return bool(result.get("is_error") and _LOST_MOUNT_POINT.match(text_of(result)))


def is_expansion(told: str) -> bool:
    """Whether this text is what the build made of a slash command."""
    return "<command-name>" in told


class _Pieced:
    """The `raw` of a request. It is kept in pieces, so that requests can hold what they repeat once."""

    def __get__(self, request: "Request | None", _: type) -> bytes:
        if request is None:
            raise AttributeError("raw")  # So that the field has no default.
        return b"".join(request._pieces)

    def __set__(self, request: "Request", raw: bytes) -> None:
        request._pieces = [raw]


@dataclass(eq=False)
class Request:
    """One request to the Messages API, parsed and raw."""

    headers: Mapping[str, str]
    """With lower-case names."""
    body: Mapping[str, Any]
    raw: _Pieced = _Pieced()
    actor: str | None = None
    """The scripted worker whose turn this is. None for a side request, such as a title."""

    def share_bytes(self, known: dict[bytes, bytes]) -> None:
        """Hold each tool, message and system prompt of `raw` once, among the requests that share `known`."""
        self._pieces: list[bytes] = [known.setdefault(piece, piece) for piece in _PIECE.split(self.raw)]

    @property
    def agent_id(self) -> str | None:
        """The id of the subagent that sent it. None for main."""
        return self.headers.get("x-claude-code-agent-id")

    @property
    def session_id(self) -> str | None:
        """The id of the session that sent it."""
        return self.headers.get("x-claude-code-session-id")

    @property
    def version(self) -> str | None:
        """The build's version, from its user agent."""
        return self._user_agent(1)

    @property
    def entrypoint(self) -> str | None:
        """How the build says that it was started, such as `sdk-cli`."""
        return self._user_agent(2)

    def _user_agent(self, group: int) -> str | None:
        found = _USER_AGENT.match(self.headers.get("user-agent", ""))
        return found[group] if found else None

    @property
    def model(self) -> str:
        """The model that it asks for."""
        return str(self.body.get("model", ""))

    @property
    def messages(self) -> list[dict[str, Any]]:
        """The conversation so far."""
        return [message for message in self.body.get("messages") or [] if isinstance(message, dict)]

    @property
    def texts(self) -> list[str]:
        """Every string in the conversation, those in tool calls and results too."""
        return list(strings(self.messages))

    @property
    def user_texts(self) -> list[str]:
        """The text of each block in the user messages."""
        told = (message for message in self.messages if message.get("role") == "user")
        return [str(block.get("text", "")) for message in told for block in blocks(message)]

    @property
    def has_expanded_command(self) -> bool:
        """Whether a user message is what the build made of a slash command."""
        return any(map(is_expansion, self.user_texts))

    @cached_property
    def tools(self) -> dict[str, dict[str, Any]]:
        """The tools that it defines, by name."""
        return {tool["name"]: tool for tool in self.body.get("tools") or [] if "name" in tool}

    @property
    def system_prompt(self) -> str:
        """The text of the system prompt, without the billing line, which varies with the conversation."""
        return "\n".join(text for text in strings(self.body.get("system")) if not text.startswith(_BILLING))

    @property
    def last_words(self) -> str:
        """The text of the user messages since the worker last spoke."""
        told: list[str] = []
        for message in reversed(self.messages):
            if message.get("role") == "assistant":
                break
            if message.get("role") == "user":
                told.append(text_of(message))
        return "\n".join(reversed(told))

    @cached_property
    def results(self) -> dict[str, dict[str, Any]]:
        """Tool results, by tool-use id."""
        every = (block for message in self.messages for block in content.blocks(message.get("content")))
        found = (block for block in every if isinstance(block, dict) and block.get("type") == "tool_result")
        return {str(block.get("tool_use_id")): block for block in found}

    @cached_property
    def notified(self) -> dict[str, str]:
        """The status of each background task that this worker has been told has ended, by its id."""
        handed_back = {task: "completed" for text in self.texts for task in _HANDBACK.findall(text)}
        return handed_back | dict(found for text in self.texts for found in _NOTIFICATION.findall(text))

    @cached_property
    def tool_names(self) -> list[str]:
        """Every tool on offer. Newer builds only name some, such as MCP tools, until searched for."""
        listings = [listing for text in self.texts for listing in _DEFERRED_TOOLS.findall(text)]
        if _DEFERRED_MARK in self.tools and "ToolSearch" in self.tools and not listings:
            raise Inconclusive("the build defers some tools, and its request does not say which")
        named = (line.partition(": ")[0] for listing in listings for line in listing.splitlines() if line)
        return sorted({*self.tools, *named} - {_DEFERRED_MARK})

    @cached_property
    def listed_types(self) -> dict[str, bool]:
        """The agent types that this worker is told about, and whether each has every tool."""
        return {name: tools in ("*", "All tools") for name, tools in self._tools_by_type.items()}

    def parameters_of(self, tool: str) -> dict[str, Any]:
        """The parameters that this worker is told a tool has. Empty if it is not told."""
        return dict(self.tools.get(tool, {}).get("input_schema", {}).get("properties") or {})

    def lists_with(self, agent_type: str, tool: str) -> bool:
        """Whether this worker is told that an agent type has a tool."""
        tools = self._tools_by_type.get(agent_type, "")
        return (tool in re.findall(r"\w+", tools)) != tools.startswith(("*", "All tools"))

    @cached_property
    def _tools_by_type(self) -> dict[str, str]:
        sources = strings([self.tools.get("Agent"), self.messages])
        listings = (text.partition(_TYPE_LISTING)[2].partition("\n\n")[0] for text in sources)
        found = (entry for listing in listings for entry in _LISTED_TYPE.findall(listing))
        return {name: rest.rpartition("(Tools: ")[2].removesuffix(")") for name, rest in found}

    def __contains__(self, marker: str) -> bool:
        """Whether a marker is anywhere in the body. Markers are plain ASCII, so the raw bytes will do."""
        return marker.encode() in self.raw

    def places(self, marker: str) -> set[Place]:
        """Where in the request a marker stands."""
        parts: list[tuple[Place, object]] = [("system-prompt", self.body.get("system"))]
        parts.append(("tools", self.body.get("tools")))
        for message in self.messages:
            spoken: Place = "assistant" if message.get("role") == "assistant" else "user"
            parts += [
                ("tool-result" if b.get("type") == "tool_result" else spoken, b) for b in blocks(message)
            ]
        return {place for place, part in parts if any(marker in text for text in strings(part))}
