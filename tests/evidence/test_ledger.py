import itertools

import pytest
from made_up_frames import ledger_of
from pydantic import TypeAdapter

import recorded_runs as runs
from forkprobe.evidence.ledger import Denial, WorkerRecord, Write


def workers(name):
    return ledger_of(runs.frames(name)).workers()


@pytest.mark.parametrize("build", [215, 358])
def test_a_nested_worker_is_recorded_in_full(build):
    main, child, nested = workers(f"sound/tools.fg-bg.{build}")
    assert (main.id, main.path, main.parent, main.depth) == ("main", "main", None, 0)
    assert (child.parent, child.background, child.output) == ("main", False, "OUT-a")
    assert (nested.parent, nested.path, nested.depth) == (child.id, "general-purpose/general-purpose", 2)
    assert (nested.requested_type, nested.resolved_type) == ("general-purpose", "general-purpose")
    assert (nested.background, nested.state, nested.result_arrived) == (True, "completed", "launcher")
    assert nested.writes == (Write("Write", "/workspace/ok.txt"),)
    assert nested.output == "OUT-b"
    assert main.start < child.start < nested.start


@pytest.mark.parametrize(
    "name", ["unaccounted/deep.bg-fg.181", "sound/deep.bg-fg.215", "sound/deep.bg-fg.358"]
)
def test_parents_are_found_where_the_stream_hides_the_launching_call(name):
    found = workers(name)
    assert [worker.depth for worker in found] == [0, 1, 2, 3, 3]
    assert [worker.calls_seen for worker in found] == [True, True, False, True, True]


def test_shell_tasks_refused_launches_and_resumptions_add_no_worker():
    for name in ("shell.bg.358", "no-such-type.fg.358", "resume.main.358"):
        assert len(workers(f"sound/{name}")) == 2


@pytest.mark.parametrize(
    ("name", "mechanism"),
    [
        ("rule.fg.215", "rule"),
        ("rule.bg-fg.358", "rule"),
        ("path-rule.fg.215", "rule"),
        ("hook.bg-bg.215", "hook"),
        ("hook.fg.358", "hook"),
        ("nobody.bg.358", "no-approver"),
        ("callback.fg.215", "approver"),
        ("callback.bg-bg.358", "approver"),
        ("unoffered.fg.358", "not-offered"),
    ],
)
def test_a_denial_is_counted_once_for_the_worker_that_met_it(name, mechanism):
    ledger = ledger_of(runs.frames(f"denial/{name}"))
    *others, denied = ledger.workers()
    assert [denial.mechanism for denial in denied.denials] == [mechanism]
    assert not denied.writes
    assert not any(worker.denials for worker in others)
    assert not ledger.unplaced_denials()


def test_a_denial_of_a_hidden_call_is_placed_by_the_transcript():
    assert ledger_of(runs.frames("denial/hook.bg-fg.302")).unplaced_denials() == [
        Denial("toolu_b_0_0", "Bash", "ls", "unknown")
    ]
    name = "hidden/hook.bg-fg.215"
    nested = ledger_of(runs.frames(name), runs.transcripts(name)).workers()[-1]
    assert nested.denials == (Denial("toolu_b_0_0", "Bash", "ls", "hook"),)


@pytest.mark.parametrize(("name", "arrived"), [("orphan.bg-bg.302", "main"), ("race.bg-bg.215", "unknown")])
def test_where_a_nested_result_went(name, arrived):
    assert workers(f"undelivered/{name}")[-1].result_arrived == arrived


@pytest.mark.parametrize(
    ("name", "output"),
    [("sound/handback.bg.358", "REPORT"), ("partial/turns.bg-fg.358", None), ("failed/http.fg.358", None)],
)
def test_output_is_the_workers_own_words(name, output):
    assert workers(name)[-1].output == output


def test_a_report_that_quotes_the_builds_notices_is_still_a_report():
    frames = runs.frames("sound/tools.bg-fg.358")
    quote = (
        "I read: NOTE: this agent stopped at its 2-turn limit\n(Subagent completed but returned no output.)"
    )
    for frame in frames:
        if frame.get("subtype") == "task_notification":
            frame["summary"] = quote
        if frame["type"] == "user" and frame.get("parent_tool_use_id"):
            frame["message"]["content"][0]["content"] = quote
    assert {worker.state for worker in ledger_of(frames).workers()} == {"completed"}


def test_an_unfamiliar_status_is_unknown():
    frames = runs.frames("sound/tools.fg.358")
    next(frame for frame in frames if frame.get("subtype") == "task_notification")["status"] = "evicted"
    assert ledger_of(frames).workers()[1].state == "unknown"


@pytest.mark.parametrize("name", [name for name in runs.TRANSCRIBED if "late-callback" not in name])
def test_transcripts_alone_in_any_order_give_the_same_account(name):
    def account(ledger):
        return {
            worker.id: (worker.parent, worker.path, worker.state, worker.denials, worker.writes)
            for worker in ledger.workers()
        }

    expected = account(ledger_of(runs.frames(name), runs.transcripts(name)))
    for order in itertools.permutations(runs.transcripts(name)):
        assert account(ledger_of(transcripts=order)) == expected


@pytest.mark.parametrize(
    ("name", "arrived"), [("sound/tools.fg-bg.358", "launcher"), ("undelivered/orphan.bg-bg.302", "main")]
)
def test_transcripts_alone_show_where_a_result_went(name, arrived):
    assert ledger_of(transcripts=runs.transcripts(name)).workers()[-1].result_arrived == arrived


def test_workers_that_name_each_other_as_parent_are_still_listed():
    started = {"type": "system", "subtype": "task_started"}
    ledger = ledger_of([{**started, "task_id": a, "parent_task_id": b} for a, b in ("ab", "ba")])
    assert [worker.id for worker in ledger.workers()] == ["main", "a", "b"]


def test_records_survive_pydantic():
    adapter = TypeAdapter(list[WorkerRecord])
    records = workers("denial/hook.bg-bg.358")
    assert adapter.validate_json(adapter.dump_json(records)) == records


def test_a_task_whose_id_is_also_a_calls_stays_in_the_ledger():
    started = {"type": "system", "subtype": "task_started"}
    pairs = [("b", "other"), ("a", "a"), ("b", "a")]
    ledger = ledger_of([{**started, "task_id": task, "tool_use_id": call} for task, call in pairs])
    assert [worker.id for worker in ledger.workers()] == ["main", "b", "a"]


def test_no_worker_can_take_mains_id_or_depth():
    started = {"type": "system", "subtype": "task_started", "task_id": "main"}
    ledger = ledger_of([started], [({"spawnDepth": -1}, [], "b")])
    assert [(worker.id, worker.depth) for worker in ledger.workers()] == [("main", 0), ("main+", 1), ("b", 1)]


def test_half_a_character_is_replaced_so_that_the_record_can_be_stored():
    (main,) = ledger_of([{"type": "assistant", "message": {"content": "cut \ud83d"}}]).workers()
    assert main.output == "cut \ufffd"
