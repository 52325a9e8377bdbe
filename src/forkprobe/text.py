"""Keeps other people's text from acting on a terminal or a file system."""

import hashlib
import re


def printable(text: str) -> str:
    """One line, with control codes and direction overrides spelt out."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def slug(name: str) -> str:
    """A file name for `name`. Different names never share one, even where case is ignored."""
    safe = re.sub(r"[^a-z0-9_.-]+", "-", name.lower()).strip("-.")[:60]
    if safe == name and safe:
        return safe
    return f"{safe or 'x'}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}"


def count(number: int, noun: str) -> str:
    """A number with its noun, such as `1 lane` or `2 lanes`."""
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"
