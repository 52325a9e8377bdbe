"""Turns the Python SDK's message objects back into frames, without importing the SDK."""

from collections.abc import Mapping
from dataclasses import is_dataclass
from typing import Any

from forkprobe.errors import InputError

_TYPES = {
    "AssistantMessage": "assistant",
    "UserMessage": "user",
    "ResultMessage": "result",
    "TextBlock": "text",
    "ToolUseBlock": "tool_use",
    "ToolResultBlock": "tool_result",
}


def as_frame(message: object) -> Mapping[str, Any]:
    """The stream-json frame for an SDK message. A frame is returned as it is."""
    if isinstance(message, Mapping):
        return message
    if not is_dataclass(message):
        raise InputError(f"expected a frame (a dict) or an SDK message, not a {type(message).__name__}")
    frame = _fields(message)
    if isinstance(raw := frame.get("data"), Mapping):  # system messages keep their frame
        return {"type": "system", "subtype": frame.get("subtype"), **raw}
    content = frame.get("content")
    if isinstance(content, list):
        content = [block if isinstance(block, Mapping) else _fields(block) for block in content]
    return {**frame, "message": {"content": content}}


def _fields(value: object) -> dict[str, Any]:
    kind = next((_TYPES[cls.__name__] for cls in type(value).__mro__ if cls.__name__ in _TYPES), None)
    return {**vars(value), "type": kind}
