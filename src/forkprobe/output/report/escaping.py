"""Keeps names, reasons and tool output as text in each format."""

import html
import os
import re
import shlex
from collections.abc import Iterable
from urllib.parse import quote

from markupsafe import Markup

from forkprobe.text import printable

_ACTS_IN_MARKDOWN = re.compile(r"[\\`*\[\]|~#$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.IGNORECASE)
_SAFE_IN_BACKTICKS = re.compile(r"[\w ./:@=,+()'-]+")
_WEB_ADDRESS = re.compile(r"https?://[^\s/]\S*", re.IGNORECASE)


def plain(value: object) -> str:
    """What a template prints for a value, before HTML or XML escaping. Markup was made by a template."""
    return value if isinstance(value, Markup) else printable(str(value))


def lines(text: str) -> list[str]:
    """The lines of `text`, each made printable."""
    return [printable(line.expandtabs()) for line in text.rstrip().splitlines()]


def clip(text: str, length: int) -> str:
    """`text` in at most `length` characters, ending in an ellipsis if it was cut."""
    return text if len(text) <= length else text[: length - 1] + "…"


def sentence(text: str) -> str:
    """A reason with a full stop, and a capital unless it starts with a name, such as a path."""
    opening = (
        text[:1].upper()
        if re.match(r"(an?|the|its?|no|this|after|left|when|timed|observed) ", text)
        else text[:1]
    )
    return opening + text[1:] + ("" if text.endswith((".", "…", "?", "!")) else ".")


def command(words: Iterable[str]) -> str:
    """A line to paste into a shell. A word with control codes is spelt out in `$'...'`."""
    return " ".join(
        shlex.quote(word)
        if word.isprintable()
        else "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(word)) + "'"
        for word in words
    )


def is_web_address(text: str) -> bool:
    """Whether `text` is an http or https address, and so safe to link to."""
    return text.isprintable() and bool(_WEB_ADDRESS.fullmatch(text))


def file_link(path: str) -> str:
    """An address that has no scheme and no host, whatever the path."""
    return quote(path.lstrip("/"), errors="replace")


def html_prose(text: str) -> Markup:
    """forkprobe's own wording, with its backticks as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(printable(text))))


def markdown(value: object) -> str:
    """A value as Markdown that shows its text and does nothing else."""
    if isinstance(value, Markup):
        return value
    return html.escape(_ACTS_IN_MARKDOWN.sub(r"\\\g<0>", printable(str(value))), quote=False)


def markdown_code(text: str) -> Markup:
    """`text` as inline code, also within a table."""
    return Markup(f"`{text}`" if _SAFE_IN_BACKTICKS.fullmatch(text) else f"<code>{markdown(text)}</code>")


def markdown_block(text: str, language: str) -> Markup:
    """`text` as a fenced block that nothing in it can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return Markup("\n".join([fence + language, *lines(text), fence]))
