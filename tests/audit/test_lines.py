import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forkprobe.audit import lines
from forkprobe.audit.lines import Unreadable, read_frames


def read(data):
    return list(read_frames(io.BytesIO(data)))


def test_a_bom_crlf_and_blank_lines_change_nothing():
    assert read(b'\xef\xbb\xbf{"type": "a"}\r\n\r\n{"type": "b"}') == [{"type": "a"}, {"type": "b"}]


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (b"Done.", "not JSON"),
        (b'{"type": "r\xffsult"}', "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b'{"type": "a", "text": "' + b"x" * 600_000, "cut short"),
        (b'{"type": "a", "text": "' + b"x" * 600_000 + b'\0 and more"}', "not JSON"),
        (b'["result"]', "not a stream-json event"),
        (b'{"type": "a", "list": [' + b"0," * lines.LINE_LIMIT + b"0]}", "more than 2 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named_and_the_next_is_read(data, why):
    bad, good = read(data + b'\n{"type": "next"}\n')
    assert (bad.line, good) == (1, {"type": "next"})
    assert why in bad.why


def test_utf16_is_named():
    assert read('{"type": "a"}\n'.encode("utf-16")) == [Unreadable(1, "is UTF-16: save the stream as UTF-8")]


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.lists(st.text('a"\\\n\x01é語u', max_size=40), max_size=5), st.integers(1, 30), st.booleans())
def test_a_long_line_keeps_its_structure_and_the_start_of_each_string(texts, chunk, ascii_only):
    line = json.dumps({"type": "a", "texts": texts, "is_error": True}, ensure_ascii=ascii_only).encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "CHUNK", chunk)
        patch.setattr(lines, "STRING_LIMIT", 24)
        (frame,) = read(line + b"\n")
    assert frame["is_error"] is True
    for text, kept in zip(texts, frame["texts"], strict=True):
        assert text.startswith(kept)
        assert len(kept) >= min(len(text), 4)
