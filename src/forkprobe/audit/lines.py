"""Reads events from JSON Lines or from one JSON array, in bounded memory however long an event is."""

import codecs
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any, BinaryIO

from forkprobe.audit.arrays import ArraySplitter, BrokenArray

CHUNK = 1 << 18
STRING_LIMIT = 4200
"""In an event longer than a chunk, strings are cut to about this many bytes. The ledger reads no further."""
LINE_LIMIT = 2 << 20
"""What may remain of it after that."""

_STRING_BODY = re.compile(rb'(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+')
_LONGEST_ESCAPE = len(rb"\u0000")
_OPENS_ARRAY = re.compile(rb"\s*\[\s*(\{|\]|$)")


@dataclass(frozen=True, slots=True)
class Unreadable:
    """A line, or an event of an array, that could not be read."""

    line: int
    """Its number, from 1."""
    why: str
    unit: str = "line"

    def __str__(self) -> str:
        return f"{self.unit} {self.line} {self.why}"


def read_frames(stream: BinaryIO) -> Iterator[dict[str, Any] | Unreadable]:
    """The events of a file, which has one on each line or all in one array."""
    number, is_first = 0, True
    while line := stream.readline(CHUNK):
        number += 1
        if number == 1 and line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            yield Unreadable(number, "is UTF-16: save the stream as UTF-8")
            return
        is_whole = len(line) < CHUNK or line.endswith(b"\n")
        line = line.removeprefix(codecs.BOM_UTF8)
        if is_whole and not line.strip():
            continue
        if is_first and _OPENS_ARRAY.match(line):
            yield from _read_array(chain([line], iter(partial(stream.read, CHUNK), b"")))
            return
        is_first = False
        yield _parse(line if is_whole else _rest_of_line(line, stream), number, "line")


def _read_array(chunks: Iterator[bytes]) -> Iterator[dict[str, Any] | Unreadable]:
    number = 0
    try:
        for pieces in ArraySplitter(chunks).objects():
            start = list(islice(pieces, 3))
            yield _parse(b"".join(start) if len(start) < 3 else chain(start, pieces), number + 1, "event")
            number += 1
    except BrokenArray as error:
        yield Unreadable(number + 1, f"cannot be read: the array {error}", "event")


def _parse(source: bytes | Iterator[bytes], number: int, unit: str) -> dict[str, Any] | Unreadable:
    """One event, from its bytes or, if it is long, from their pieces."""
    try:
        text = source.decode() if isinstance(source, bytes) else _shorten(source).decode(errors="ignore")
        frame = json.loads(text)
    except OverflowError:
        return Unreadable(number, f"has more than {LINE_LIMIT >> 20} MiB besides its long strings", unit)
    except (ValueError, RecursionError):
        return Unreadable(number, "is cut short or is not JSON: the audit reads stream-json output", unit)
    is_event = isinstance(frame, dict) and isinstance(frame.get("type"), str)
    return frame if is_event else Unreadable(number, "is JSON, but not a stream-json event", unit)


def _rest_of_line(chunk: bytes, stream: BinaryIO) -> Iterator[bytes]:
    yield chunk
    while not chunk.endswith(b"\n") and (chunk := stream.readline(CHUNK)):
        yield chunk


def _shorten(chunks: Iterator[bytes]) -> bytes:
    """One event with the tails of its long strings left out. The tails must still be well formed."""
    kept = bytearray()
    room: int | None = None  # how much more of the current string to keep; None outside a string
    carried = b""
    try:
        for chunk in chunks:
            data, at, carried = carried + chunk, 0, b""
            while at < len(data):
                if room is None:
                    quote = data.find(b'"', at)
                    end, room = (len(data), None) if quote < 0 else (quote + 1, STRING_LIMIT)
                    kept += data[at:end]
                    at = end
                    continue
                end = _end_of_body(data, at, len(data))
                kept += data[at : _end_of_body(data, at, min(end, at + room))]
                room = max(0, room - (end - at))
                if data[end : end + 1] != b'"':
                    carried = data[end:]  # an escape that the next chunk completes
                    break
                kept += b'"'
                at, room = end + 1, None
            if len(carried) >= _LONGEST_ESCAPE:
                raise ValueError("a malformed string")
            if len(kept) > LINE_LIMIT:
                raise OverflowError
    finally:
        for _ in chunks:
            pass
    return bytes(kept)


def _end_of_body(data: bytes, start: int, stop: int) -> int:
    match = _STRING_BODY.match(data, start, stop)
    return match.end() if match else start
