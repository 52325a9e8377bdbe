"""Reads JSON Lines in bounded memory, however long a line is."""

import codecs
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

CHUNK = 1 << 18
STRING_LIMIT = 4200
"""In a line longer than a chunk, strings are cut to about this many bytes. The ledger reads no further."""
LINE_LIMIT = 2 << 20
"""What may remain of a line after that."""

_STRING_BODY = re.compile(rb'(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+')
_LONGEST_ESCAPE = len(rb"\u0000")


@dataclass(frozen=True, slots=True)
class Unreadable:
    line: int
    why: str

    def __str__(self) -> str:
        return f"line {self.line} {self.why}"


def read_frames(stream: BinaryIO) -> Iterator[dict[str, Any] | Unreadable]:
    number = 0
    while line := stream.readline(CHUNK):
        number += 1
        if number == 1 and line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            yield Unreadable(number, "is UTF-16: save the stream as UTF-8")
            return
        try:
            if len(line) == CHUNK and not line.endswith(b"\n"):
                line = _shorten(_rest_of_line(line, stream)).decode(errors="ignore").encode()
            if not (text := line.decode("utf-8-sig").strip()):
                continue
            frame = json.loads(text)
        except OverflowError:
            yield Unreadable(number, f"has more than {LINE_LIMIT >> 20} MiB besides its long strings")
        except (ValueError, RecursionError):
            yield Unreadable(number, "is cut short or is not JSON: the audit reads stream-json output")
        else:
            typed = isinstance(frame, dict) and isinstance(frame.get("type"), str)
            yield frame if typed else Unreadable(number, "is JSON, but not a stream-json event")


def _rest_of_line(chunk: bytes, stream: BinaryIO) -> Iterator[bytes]:
    yield chunk
    while not chunk.endswith(b"\n") and (chunk := stream.readline(CHUNK)):
        yield chunk


def _shorten(chunks: Iterator[bytes]) -> bytes:
    """One line with the tails of its long strings left out. The tails must still be well formed."""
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
