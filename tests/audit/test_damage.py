"""Cutting or corrupting the bytes of a stream or a transcript never earns acceptance."""

import io
import random

import pytest

import recorded_runs as runs
from forkprobe.audit import Audit
from forkprobe.evidence.ledger import Ledger


def outcome(data):
    audit = Audit()
    audit.read(io.BytesIO(data))
    audit.read_linked_transcripts()
    return audit.outcome()


@pytest.mark.parametrize("name", runs.REFUSED)
def test_no_prefix_of_a_refused_run_is_accepted(name):
    lines = runs.stream(name).read_bytes().splitlines(keepends=True)
    for end, line in enumerate(lines):
        for tail in (b"", line[: len(line) // 2]):
            assert not outcome(b"".join(lines[:end]) + tail), end


@pytest.mark.parametrize("name", runs.names("sound"))
def test_a_prefix_of_a_sound_run_is_accepted_only_if_it_is_a_whole_run(name):
    frames = runs.frames(name)
    lines = runs.stream(name).read_bytes().splitlines(keepends=True)
    for end in range(len(lines)):
        if result := outcome(b"".join(lines[:end])):
            kinds = [frame.get("subtype") for frame in frames[:end]]
            assert kinds.count("init") == kinds.count("success") > 0
            assert len(result.workers) == len(outcome(b"".join(lines)).workers)


@pytest.mark.parametrize("name", runs.REFUSED)
def test_a_corrupted_refused_run_stays_refused(name):
    data, rng = runs.stream(name).read_bytes(), random.Random(name)
    for _ in range(20):
        at = rng.randrange(len(data))
        noise = rng.choice([b"\0", b"\xff", b"\n{", b"\nWarning: slow disk\n"])
        assert not outcome(data[:at] + noise + data[at + rng.randrange(200) :]), at


@pytest.mark.parametrize("name", [name for name in runs.TRANSCRIBED if name.startswith("hidden")])
def test_cutting_a_transcript_hides_nothing(name):
    for meta, entries, agent in runs.transcripts(name)[1:]:
        for end in range(len(entries)):
            ledger = Ledger()
            for frame in runs.frames(name):
                ledger.feed(frame)
            ledger.feed_transcript(meta, entries[:end], agent)
            (worker,) = (worker for worker in ledger.workers() if worker.id == agent)
            assert worker.state != "completed", end
