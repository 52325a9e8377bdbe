import json
import tracemalloc

import pytest

import recorded_runs as runs
from forkprobe.evidence.approvals import ApprovalRequest, approval_requests, asked, settled
from forkprobe.evidence.frames import CompressedTranscript
from forkprobe.evidence.recording import Recording, Transcript, parse_frames
from forkprobe.evidence.request import Request

RESULT = {"type": "result"}


def system(subtype, **fields):
    return {"type": "system", "subtype": subtype, **fields}


def test_lines_that_are_no_json_object_are_passed_over():
    lines = [b"Warning", b"\xff", b"[" * 5000, b"[1]", b'{"type": "result"}\r\n']
    assert list(parse_frames(lines)) == [RESULT]


def test_init_is_the_streams_first_or_else_the_surfaces_note():
    first, note = system("init", n=1), {"kind": "init"}
    events = [{"type": "result", "subtype": "init"}, system("status"), first, system("init", n=2)]
    assert Recording(events=events, notes=[note]).init == first
    assert Recording(notes=[{"kind": "other"}, note]).init == note
    assert Recording().init == {}


def test_settings_are_the_answer_that_has_their_shape():
    settings = {"sources": [], "effective": {}}
    answers = [{"type": "control_response", "response": {"response": r}} for r in ({"sources": []}, settings)]
    assert Recording(events=answers).settings == settings
    assert Recording(events=answers[:1]).settings is None


@pytest.mark.parametrize(
    ("events", "is_idle"),
    [
        ([RESULT], True),
        ([RESULT, system("init")], False),
        ([system("task_started", task_id="a"), RESULT], False),
        ([system("task_started", task_id="a"), system("task_notification", task_id="a"), RESULT], True),
        ([RESULT, system("session_state_changed", state="requires_action")], False),
    ],
)
def test_a_session_is_idle_once_it_has_answered_and_nothing_runs(events, is_idle):
    assert Recording(events=events).is_idle is is_idle


def test_the_ledger_joins_the_stream_and_the_transcripts():
    name = "hidden/hook.bg-fg.215"
    transcripts = [Transcript(agent, meta, entries) for meta, entries, agent in runs.transcripts(name)]
    for events in (runs.frames(name), []):
        nested = Recording(events=events, transcripts=transcripts).ledger()[-1]
        assert (nested.depth, len(nested.denials), nested.state) == (2, 1, "completed")


def test_each_request_for_approval_gets_its_own_first_answer():
    notes = [asked(key, "Bash", {"command": key}, "worker") for key in "abc"]
    notes += [settled("a", "granted", {"command": "z"}, lasting=True), settled("b", "declined")]
    assert approval_requests(Recording(notes=[*notes, settled("a", "cancelled")])) == [
        ApprovalRequest("a", "Bash", {"command": "a"}, "worker", "granted", {"command": "z"}, lasting=True),
        ApprovalRequest("b", "Bash", {"command": "b"}, "worker", "declined"),
        ApprovalRequest("c", "Bash", {"command": "c"}, "worker"),
    ]


def test_frames_that_are_parsed_with_the_same_words_hold_each_string_once():
    words, line = {}, b'{"a key": {"a key": "a value"}, "b": "other", "list": [1, "x"], "none": null}'
    (first,), (second,) = parse_frames([line], words), parse_frames([line], words)
    assert first == second == json.loads(line)
    assert first["a key"]["a key"] is second["a key"]["a key"]
    assert next(iter(first)) is next(iter(second))


def test_a_compressed_transcript_has_the_entries_of_its_file():
    transcript = CompressedTranscript("a", {"agentType": "fork"}, b'{"n": 1}\r\ncut\n{"n": 2}')
    assert (transcript.agent_id, transcript.meta) == ("a", {"agentType": "fork"})
    assert transcript.entries == [{"n": 1}, {"n": 2}]


def test_what_a_workers_requests_repeat_is_held_once_and_what_differs_is_kept():
    conversations = [("a", ["one", "two"]), ("b", ["other"]), ("a", ["one", "2", "3"]), ("a", ["one"])]
    recording = Recording()
    for agent, texts in conversations:
        body = {"messages": [{"content": text} for text in texts], "tools": [{}], "system": [{}, {}]}
        recording.add_request(Request({"x-claude-code-agent-id": agent}, body, b""))
    assert [(request.agent_id, request.texts) for request in recording.requests] == conversations
    first, other, second, _ = recording.requests
    assert first.messages[0] is second.messages[0]
    assert first.body["tools"] is other.body["tools"]
    assert first.body["system"] is other.body["system"]


def test_system_events_are_those_of_that_type_and_subtype():
    events = [system("init"), system("status"), {"type": "result", "subtype": "init"}]
    assert Recording(events=events).system_events("init") == events[:1]


def raw_request(number):
    tools = [{"name": f"tool{n}", "description": "Does work. " * 500} for n in range(10)]
    return json.dumps({"messages": [{"role": "user", "content": f"MARK-{number}."}], "tools": tools}).encode()


def test_requests_with_the_same_tools_share_their_bytes():
    recording = Recording()
    tracemalloc.start()
    for raw in map(raw_request, range(50)):
        recording.add_request(Request({}, json.loads(raw), raw))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 10 * len(raw)
    assert [request.raw for request in recording.requests] == list(map(raw_request, range(50)))
    assert [n for n, request in enumerate(recording.requests) if "MARK-7." in request] == [7]
