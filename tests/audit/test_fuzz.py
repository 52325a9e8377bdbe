"""Streams and transcripts whose structure is damaged still get a whole account that can be stored."""

import io
import json

import pytest
from damage import damaged, dumps, seeded

import recorded_runs as runs
from forkprobe.audit import Audit
from forkprobe.evidence.calls import Calls
from forkprobe.evidence.observation import TrialResult
from forkprobe.evidence.recording import Recording, Transcript, parse_frames


def lines(frames):
    return b"\n".join(map(dumps, frames))


def check_ledger(workers):
    """One main, then a tree in which each worker has an id of its own."""
    depths = {}
    for worker in workers:
        assert worker.id not in depths
        assert (worker.depth > 0) == bool(depths)
        assert worker.parent is None or worker.depth == depths[worker.parent] + 1
        depths[worker.id] = worker.depth
    result = TrialResult(lane="lane", role="candidate", probe="probe", boundaries=[], ledger=workers)
    assert TrialResult.model_validate_json(result.model_dump_json()) == result


def check_audit(audit):
    outcome = audit.outcome()
    check_ledger(outcome.workers)
    assert str(outcome).encode().startswith(b"main: ")
    assert json.loads(json.dumps(outcome.as_dict(), allow_nan=False))["accepted"] == outcome.accepted
    assert not outcome or {worker.state for worker in outcome.workers} == {"completed"}


def check_recording(recording):
    check_ledger(recording.ledger())
    calls = Calls(recording)
    for call in ("toolu_main_0_0", "toolu_a_0_0", "toolu_b_0_0"):
        outcome = calls.outcome(call, "Bash")
        assert outcome.ending != "blocked" or (outcome.is_error and outcome.mechanism)
        assert "\ud83d" not in outcome.text
    assert isinstance(recording.is_idle, bool)
    assert isinstance(recording.init, dict)
    assert recording.settings is None


@pytest.mark.parametrize("name", runs.names())
def test_a_damaged_stream(name, tmp_path):
    frames = runs.frames(name)
    for rng in seeded(name, 6):
        order = rng.sample(frames, len(frames)) if rng.random() < 0.2 else frames
        data = lines(damaged(order, rng))
        audit = Audit(workspace=tmp_path, allow_denials=["Bash(*)"])
        audit.read(io.BytesIO(data))
        audit.read_linked_transcripts()
        check_audit(audit)
        check_recording(Recording(events=list(parse_frames(data.splitlines()))))


@pytest.mark.parametrize("name", runs.TRANSCRIBED)
def test_damaged_transcripts_with_or_without_their_stream(name, tmp_path):
    frames, whole = runs.frames(name), runs.transcripts(name)
    agents = [agent for _, _, agent in whole]
    folder = tmp_path / "session" / "subagents"
    folder.mkdir(parents=True)
    for rng in seeded(name, 20):
        transcripts = []
        # Each is its meta, then its entries. They are damaged together, so that ids stray between them.
        documents = damaged([[meta, *entries] for meta, entries, _ in whole], rng)
        for agent, document in zip(agents, documents, strict=False):
            meta, *entries = document if document and isinstance(document, list) else [document]
            path = folder / f"agent-{agent}.jsonl" if agent else tmp_path / "session.jsonl"
            path.write_bytes(lines(entries))
            path.with_suffix(".meta.json").write_bytes(dumps(meta))
            parsed = list(parse_frames(map(dumps, entries)))
            transcripts.append(Transcript(agent, next(parse_frames([dumps(meta)]), None), parsed))
        audit = Audit()
        for frame in frames:
            audit.feed(frame)
        audit.read_transcripts(tmp_path / "session.jsonl")
        check_audit(audit)
        rng.shuffle(transcripts)
        check_recording(Recording(events=rng.choice([frames, []]), transcripts=transcripts))
