"""Parses JSON lines. A large lane's launch writes a hundred thousand, which repeat most of their words."""

import json
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

Frame = dict[str, Any]


def parse_frames(lines: Iterable[bytes], words: dict[str, str] | None = None) -> Iterator[Frame]:
    """The JSON objects among `lines`. The raw bytes stay in the recording, so nothing is lost.

    Frames that are parsed with the same `words` hold each key and string in memory once.
    """

    def with_known_words(pairs: list[tuple[str, Any]]) -> Frame:
        assert words is not None
        known = words.setdefault
        return {known(key, key): known(value, value) if type(value) is str else value for key, value in pairs}

    for line in lines:
        try:
            frame = json.loads(line, object_pairs_hook=None if words is None else with_known_words)
        except (ValueError, RecursionError):
            continue
        if isinstance(frame, dict):
            yield frame


@dataclass
class Transcript:
    """The file in which the build keeps one worker's conversation."""

    agent_id: str | None
    """None for main's."""
    meta: Frame | None
    entries: list[Frame]


class CompressedTranscript(Transcript):
    """A transcript whose entries are parsed each time that they are asked for."""

    def __init__(self, agent_id: str | None, meta: Frame | None, data: bytes) -> None:
        self.agent_id, self.meta, self._data = agent_id, meta, zlib.compress(data, level=1)

    @property
    def entries(self) -> list[Frame]:  # type: ignore[override]
        return list(parse_frames(zlib.decompress(self._data).splitlines()))
