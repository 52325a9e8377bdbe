"""A run as one JSON array, which is how the GitHub Action saves it."""

import io
import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import recorded_runs as runs
from forkprobe.audit import Audit, lines
from forkprobe.audit.arrays import ArraySplitter

SOUND = json.dumps(runs.frames("sound/tools.fg.358"), indent=2).encode()


def outcome(data):
    audit = Audit()
    audit.read(io.BytesIO(data))
    return audit.outcome()


def test_an_array_gets_the_outcome_of_its_stream():
    for name in runs.names():
        assert outcome(json.dumps(runs.frames(name), indent=2).encode()) == outcome(
            runs.stream(name).read_bytes()
        )


@pytest.mark.parametrize(
    "data",
    [b"\xef\xbb\xbf" + SOUND.replace(b"\n", b"\r\n"), b"\n " + SOUND + b"\n\n", SOUND.replace(b"\n", b"")],
    ids=["bom and crlf", "blank lines", "one line"],
)
def test_how_it_was_saved_changes_nothing(data):
    assert outcome(data) == outcome(SOUND)
    assert outcome(data).accepted


def test_an_array_that_is_cut_anywhere_is_refused():
    for end in [*range(1, len(SOUND), 13), *range(len(SOUND) - 5, len(SOUND))]:
        assert "cut short" in outcome(SOUND[:end]).reasons[0].message, end


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (b"[]", "the stream is empty"),
        (SOUND + SOUND, "text after its end"),
        (SOUND[:-1] + b",]", "not a list of stream-json events"),
        (SOUND[:-1] + b", 7]", "not a list of stream-json events"),
        (SOUND[:-1] + b'{"type": "a"}]', "not a list of stream-json events"),
        (b'[{"kind": "a"},' + SOUND[1:], "event 1 is JSON, but not a stream-json event"),
        (b'[{"type": "a"}, {"type": oops},' + SOUND[1:], "event 2 is cut short or is not JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_array_is_refused_with_the_place(data, why):
    assert why in outcome(data).reasons[0].message


TEXTS = st.text('a"\\[]{},\né', max_size=8)


@settings(derandomize=True, deadline=None, database=None, max_examples=100)
@given(
    st.lists(
        st.dictionaries(
            TEXTS, TEXTS | st.lists(st.dictionaries(TEXTS, TEXTS, max_size=1), max_size=2), max_size=2
        ),
        max_size=3,
    ),
    st.integers(1, 9),
)
def test_objects_are_found_wherever_the_chunks_end(objects, size):
    data = json.dumps(objects, indent=1, ensure_ascii=False).encode()
    chunks = (data[at : at + size] for at in range(0, len(data), size))
    assert [json.loads(b"".join(pieces)) for pieces in ArraySplitter(chunks).objects()] == objects


def test_neither_many_events_nor_a_long_one_is_kept_in_memory():
    padding = [{"type": "filler", "text": "x" * 100_000}] * 100 + [{"type": "filler", "text": "x" * 10**7}]
    data = json.dumps(padding + json.loads(SOUND), indent=2).encode()
    tracemalloc.start()
    try:
        assert outcome(data).accepted
        assert tracemalloc.get_traced_memory()[1] < 12 * lines.CHUNK
    finally:
        tracemalloc.stop()
