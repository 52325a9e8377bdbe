"""A pseudo-terminal, and the screen that a person would see on it."""

import asyncio
import fcntl
import os
import re
import struct
import termios
from collections.abc import Callable
from typing import Self

import pyte

ROWS, COLUMNS = 200, 200
"""Large, so that a dialog is whole and little scrolls away."""

ENVIRONMENT = {"TERM": "xterm-256color", "CLAUDE_CODE_FORCE_SYNC_OUTPUT": "1"}
"""The program then marks its frames. Half a frame can show one dialog's text above another's options."""

_KEYBOARD_MODES = re.compile(rb"\x1b\[[<>=][0-9;]*[A-Za-z]")
"""They draw nothing, and pyte would print their tails."""
_UNFINISHED = re.compile(rb"\x1b(\[[<>=?]?[0-9;]*)?\Z")
_FRAME_BEGINS, _FRAME_ENDS = b"\x1b[?2026h", b"\x1b[?2026l"
_BORDER = "│"
_CHUNK = 1 << 16


class _Screen(pyte.Screen):
    """Adds the two commands with which the program scrolls a conversation that has filled the screen."""

    def scroll_up(self, count: int = 1, **_: object) -> None:
        self._scroll(self.index, self.margins.bottom if self.margins else self.lines - 1, count)

    def scroll_down(self, count: int = 1, **_: object) -> None:
        self._scroll(self.reverse_index, self.margins.top if self.margins else 0, count)

    def _scroll(self, step: Callable[[], None], edge: int, count: int) -> None:
        row, self.cursor.y = self.cursor.y, edge
        for _ in range(count or 1):
            step()
        self.cursor.y = row


class _Stream(pyte.ByteStream):
    csi = pyte.ByteStream.csi | {"S": "scroll_up", "T": "scroll_down"}
    events = pyte.ByteStream.events | {"scroll_up", "scroll_down"}


class Console:
    """A pseudo-terminal. Hand `fd` to the program; `on_change` is called whenever that has drawn."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self.text = ""
        self._on_change = on_change
        self._screen = _Screen(COLUMNS, ROWS)
        self._stream = _Stream(self._screen)
        self._rows = [""] * ROWS
        self._edge: int | None = None
        self._held_back = b""
        self._master, self.fd = os.openpty()
        os.set_blocking(self._master, False)
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
        self._is_open = True

    def __enter__(self) -> Self:
        asyncio.get_running_loop().add_reader(self._master, self.drain)
        return self

    def __exit__(self, *_: object) -> None:
        self.hang_up()
        os.close(self.fd)

    def press(self, keys: str) -> None:
        """Type keys, unless the terminal is closed."""
        if self._is_open:
            os.write(self._master, keys.encode())

    def hang_up(self) -> None:
        """Close the terminal, as when its window is closed."""
        if self._is_open:
            self._is_open = False
            asyncio.get_running_loop().remove_reader(self._master)
            os.close(self._master)

    def drain(self) -> None:
        """Take in every frame that has been finished."""
        data = self._held_back
        while chunk := self._read():
            data += chunk
        cut = found.start() if (found := _UNFINISHED.search(data)) else len(data)
        if (opened := data.rfind(_FRAME_BEGINS)) > data.rfind(_FRAME_ENDS):
            cut = opened
        self._held_back = data[cut:]
        self._stream.feed(_KEYBOARD_MODES.sub(b"", data[:cut]))
        if (edge := self._panel_edge()) != self._edge:
            self._edge = edge
            self._screen.dirty.update(range(ROWS))
        for row in self._screen.dirty:
            cells = self._screen.buffer[row]
            end = edge if edge is not None and cells[edge].data == _BORDER else max(cells, default=-1) + 1
            self._rows[row] = "".join(cells[x].data for x in range(end)).rstrip()
        self._screen.dirty.clear()
        self.text = "\n".join(self._rows).strip("\n")
        self._on_change()

    def _panel_edge(self) -> int | None:
        """The column at which a side panel starts. In a git repository, an edit opens one with the diff."""
        rows = self._screen.buffer
        for column in sorted(x for x, cell in rows[0].items() if cell.data == _BORDER):
            if sum(rows[row][column].data == _BORDER for row in range(ROWS)) > ROWS // 2:
                return column
        return None

    def _read(self) -> bytes:
        try:
            return os.read(self._master, _CHUNK) if self._is_open else b""
        except BlockingIOError:
            return b""
