"""Reads what a sandboxed process writes, without waiting for an end that a daemon may never give."""

import asyncio
import os
from collections.abc import Callable
from typing import Self

OUTPUT_LIMIT = 64_000_000
_CHUNK = 1 << 16


class Capture:
    """A pipe that fills `buffer`. Hand `fd` to the writer. Past `limit` bytes the rest is thrown away."""

    def __init__(
        self, buffer: bytearray, on_line: Callable[[bytes], None] | None = None, *, limit: int = OUTPUT_LIMIT
    ) -> None:
        self.overflowed = False
        self._buffer = buffer
        self._on_line = on_line
        self._limit = limit
        self._line_start = len(buffer)
        self._source, self.fd = os.pipe()
        os.set_blocking(self._source, False)

    def __enter__(self) -> Self:
        asyncio.get_running_loop().add_reader(self._source, self._read)
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.get_running_loop().remove_reader(self._source)
        self.drain()
        os.close(self._source)
        os.close(self.fd)

    def drain(self) -> None:
        """Take in all that has been written so far."""
        while self._read() and not self.overflowed:
            pass

    def _read(self) -> bool:
        try:
            chunk = os.read(self._source, _CHUNK)
        except BlockingIOError:
            return False
        self.overflowed |= len(self._buffer) + len(chunk) > self._limit
        if not self.overflowed:
            searched = len(self._buffer)
            self._buffer += chunk
            while self._on_line and (end := self._buffer.find(b"\n", searched)) >= 0:
                line = bytes(self._buffer[self._line_start : end])
                self._line_start = searched = end + 1
                self._on_line(line)
        return True
