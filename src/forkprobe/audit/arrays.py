"""Splits one JSON array into its objects, in bounded memory. The objects themselves are not parsed here."""

import re
from collections.abc import Iterator

_BLANKS = re.compile(rb"[ \t\r\n]*+")
_STRING_BODY = rb'(?:[^"\\]++|\\.)*+'
_TO_END_OF_STRING = re.compile(_STRING_BODY, re.DOTALL)
_TO_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|"%b")*+' % _STRING_BODY, re.DOTALL)
"""It also stops at a string that the chunk leaves open."""


class BrokenArray(Exception):
    """The array cannot be read any further. The message says why."""


class ArraySplitter:
    """Reads an array of objects from chunks of any size."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._data = b""
        self._at = 0

    def objects(self) -> Iterator[Iterator[bytes]]:
        """Each object, as its pieces. Use them up before asking for the next."""
        self._take(b"[")
        if self._peek() != b"]":
            while True:
                self._expect(b"{")
                yield self._pieces()
                if self._peek() == b"]":
                    break
                self._take(b",")
        self._take(b"]")
        if self._peek():
            raise BrokenArray("has text after its end: give one run's array")

    def _fill(self) -> bool:
        chunk = next(self._chunks, b"")
        self._data, self._at = self._data[self._at :] + chunk, 0
        return bool(chunk)

    def _skip(self, pattern: re.Pattern[bytes]) -> bytes:
        """Move past what the pattern matches, and give the next byte. Empty at the end of the chunk."""
        if match := pattern.match(self._data, self._at):
            self._at = match.end()
        return self._data[self._at : self._at + 1]

    def _peek(self) -> bytes:
        """The next byte that is not blank. Empty at the end of the input."""
        while not (found := self._skip(_BLANKS)) and self._fill():
            pass
        return found

    def _expect(self, wanted: bytes) -> None:
        if (found := self._peek()) != wanted:
            raise BrokenArray("is not a list of stream-json events" if found else "is cut short")

    def _take(self, wanted: bytes) -> None:
        self._expect(wanted)
        self._at += 1

    def _pieces(self) -> Iterator[bytes]:
        start, depth, in_string = self._at, 0, False
        while True:
            mark = self._skip(_TO_END_OF_STRING if in_string else _TO_BRACKET)
            if mark in (b"", b"\\"):  # the chunk ends, perhaps in the middle of an escape
                yield self._data[start : self._at]
                if not self._fill():
                    raise BrokenArray("is cut short")
                start = 0
                continue
            self._at += 1
            if mark == b'"':
                in_string = not in_string
                continue
            depth += 1 if mark in b"[{" else -1
            if not depth:
                yield self._data[start : self._at]
                return
