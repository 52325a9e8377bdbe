"""An excerpt and its lines. They are plain text, with the parts to highlight named beside it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from forkprobe.output.report.escaping import clip

MOST_LINES, MOST_COLUMNS = 14, 320
SANDBOX = re.compile(r"""(?:/[^/\s"']+){0,20}/forkprobe-[a-z0-9_]{8}(?=/(?:workspace|home|kit)\b)""")
"""A trial's own folder, which is gone by the time that anyone reads the report."""


@dataclass(frozen=True)
class Line:
    """One recorded fact."""

    label: str
    text: str
    marks: tuple[str, ...] = ()
    """The parts of the text that prove the finding."""

    @property
    def parts(self) -> list[tuple[str, bool]]:
        """The text as it is shown, in pieces, each with whether it is highlighted."""
        text = clip(portable(self.text[: 10 * MOST_COLUMNS]), MOST_COLUMNS)
        marks = sorted(filter(None, map(portable, self.marks)), key=len, reverse=True)
        pieces = re.split(f"({'|'.join(map(re.escape, marks))})", text) if marks else [text]
        return [(piece, bool(number % 2)) for number, piece in enumerate(pieces) if piece]


def marked(label: str, text: str) -> Line:
    """A line whose whole text is highlighted."""
    return Line(label, text, (clip(portable(text), MOST_COLUMNS),))


@dataclass(frozen=True)
class Excerpt:
    """A few lines from what one trial recorded."""

    title: str
    lines: list[Line]
    is_control: bool = False

    @property
    def shown(self) -> list[Line]:
        """The lines, with the middle of a long list left out."""
        if len(self.lines) <= MOST_LINES:
            return self.lines
        head, tail = self.lines[:4], self.lines[5 - MOST_LINES :]
        return [*head, Line("…", f"{len(self.lines) - MOST_LINES + 1} more lines"), *tail]


def portable(text: str) -> str:
    """`text` with `<sandbox>` for a trial's own folder, as findings give it."""
    return SANDBOX.sub("<sandbox>", text) if "/forkprobe-" in text else text


def listed(names: Iterable[str]) -> str:
    """Names with commas between them, or `none`."""
    return ", ".join(names) or "none"
