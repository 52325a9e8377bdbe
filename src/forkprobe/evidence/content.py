"""Reads fields of frames, messages and content blocks, which may have any shape."""

import re
from collections.abc import Mapping
from typing import Any

Frame = Mapping[str, Any]

CLIPPED = "…"

_HALF_A_CHARACTER = re.compile(r"[\ud800-\udfff]")


def mapping(value: object) -> Frame:
    """The value if it is an object, or else an empty one."""
    return value if isinstance(value, Mapping) else {}


def mappings(value: object) -> list[Frame]:
    """The objects in a list. Any other value has none."""
    return [item for item in value if isinstance(item, Mapping)] if isinstance(value, list | tuple) else []


def string(value: object, limit: int | None = 200) -> str | None:
    """A non-empty string that can be stored: clipped, and without the lone surrogates that JSON allows."""
    if not isinstance(value, str) or not value:
        return None
    text = value if limit is None or len(value) <= limit else value[:limit] + CLIPPED
    return text if text.isascii() else _HALF_A_CHARACTER.sub("\ufffd", text)


def blocks(content: object) -> list[Frame]:
    """The blocks of a message's content. Bare text counts as one block."""
    return [{"type": "text", "text": content}] if isinstance(content, str) else mappings(content)


def blocks_in(frame: Frame) -> list[Frame]:
    """The content blocks of a stream frame or a transcript entry."""
    return blocks(mapping(frame.get("message")).get("content"))


def text_of(content: object, limit: int | None = 4096) -> str:
    """The text blocks, a line each. `limit` is for each block."""
    return "\n".join(text for block in blocks(content) if (text := string(block.get("text"), limit)))
