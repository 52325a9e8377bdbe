"""Whatever happens to a stream or a transcript, the audit never crashes and damage never earns acceptance."""

import io
import json
import random

import pytest

import recorded_runs as runs
from forkprobe.audit import Audit
from forkprobe.evidence.ledger import Ledger

ODD_VALUES = [None, True, -1, 1.5, "", "main", "toolu_a_0_0", "\0\ud800", [], [None, {}], {}, {"type": []}]


def outcome(data, **options):
    audit = Audit(**options)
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


def mangled(value, rng):
    if rng.random() < 0.03:
        return rng.choice(ODD_VALUES)
    if isinstance(value, dict):
        return {key: mangled(item, rng) for key, item in value.items() if rng.random() > 0.02}
    return [mangled(item, rng) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("name", runs.names()[::3])
def test_fields_of_any_shape_and_order_get_an_outcome(name, tmp_path):
    frames, rng = runs.frames(name), random.Random(name)
    for attempt in range(15):
        order = rng.sample(frames, len(frames)) if attempt % 3 == 0 else frames
        data = "\n".join(json.dumps(mangled(frame, rng)) for frame in order).encode()
        result = outcome(data, workspace=tmp_path, allow_denials=["Bash(*)"])
        assert str(result).encode().startswith(b"main: ")
        assert json.loads(json.dumps(result.as_dict()))["accepted"] == result.accepted


@pytest.mark.parametrize("name", runs.TRANSCRIBED)
def test_transcripts_of_any_shape_list_parents_first(name):
    transcripts, rng = runs.transcripts(name), random.Random(name)
    for _ in range(30):
        ledger = Ledger()
        for meta, entries, agent in rng.sample(transcripts, len(transcripts)):
            ledger.feed_transcript(mangled(meta, rng), [mangled(entry, rng) for entry in entries], agent)
        seen = {None}
        for worker in ledger.workers():
            assert worker.parent in seen
            seen.add(worker.id)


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
