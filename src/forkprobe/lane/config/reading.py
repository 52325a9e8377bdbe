"""Reads Claude Code's files as the build does, with or without a BOM."""

import json
from pathlib import Path
from typing import Any


def read_text(path: Path) -> str:
    """A file's text."""
    return path.read_text(encoding="utf-8-sig", errors="replace")


def parse_object(text: str) -> dict[str, Any] | None:
    """The JSON object in `text`, or None if it holds none."""
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict) else None


def read_object(path: Path) -> dict[str, Any]:
    """The JSON object in a file. Empty if the file is missing or holds none."""
    return (parse_object(read_text(path)) if path.is_file() else None) or {}


def object_at(content: object, key: str) -> dict[str, Any]:
    """The object under `key`. Empty if either is of another type."""
    value = content.get(key) if isinstance(content, dict) else None
    return value if isinstance(value, dict) else {}


def objects_in(value: object) -> list[dict[str, Any]]:
    """The objects in a list. Empty if `value` is no list."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
