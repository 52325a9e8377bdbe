"""Which workers a stream has, and what each was denied and wrote."""

import pytest
from made_up_frames import (
    INIT,
    RESULT,
    answers,
    asks,
    calls,
    ended,
    gets,
    ledger_of,
    progress,
    says,
    started,
    system,
    workers_in,
)

from forkprobe.evidence.ledger import Denial, Write
from forkprobe.evidence.ledger import facts as ledger_facts
from forkprobe.evidence.ledger import stream as ledger_stream

HOOKED = "PreToolUse:Bash hook error"


def listed(**fields):
    return RESULT | {"permission_denials": [fields]}


@pytest.mark.parametrize(
    ("frames", "is_worker"),
    [
        ([started()], True),
        ([started(task_type="local_workflow")], True),
        ([started(task_type="novel", subagent_type="own")], True),
        ([started(task_type="local_bash"), ended(status="failed")], False),
        ([system("background_tasks_changed", tasks=[{"task_id": "a"}])], True),
        ([system("background_tasks_changed", tasks=[{"task_id": "a", "task_type": "local_bash"}])], False),
        ([ended()], False),
        ([ended(status="failed")], True),
        ([ended(subagent_type="own")], True),
        ([says(by="a"), ended(tool_use_id="to-a")], True),
        ([says(by="a", agent_id="a")], True),
        ([says(agent_id="a")], False),
        ([calls("to-a", "Agent"), gets("to-a", tool_use_result={"agentId": "a"})], True),
        ([calls("to-a", "Task"), gets("to-a", toolUseResult={"agentId": "a"})], True),
    ],
)
def test_which_tasks_are_workers(frames, is_worker):
    assert list(workers_in(*frames)) == ["main", "a"][: 1 + is_worker]


@pytest.mark.parametrize(
    ("frames", "parent"),
    [
        ([started("b")], "main"),
        ([started("b", parent_task_id="a")], "a"),
        ([progress("a", "Agent"), started("b")], "a"),
        ([progress("a", "Read"), started("b")], "main"),
        ([progress("a", "Agent"), started("b", spawn_depth=1)], "main"),
        ([progress("a", "Agent"), calls("to-b", "Agent"), started("b")], "main"),
        ([started("b"), calls("to-b", "Agent", by="a")], "a"),
        ([calls("to-b", "Skill", by="a"), started("b")], "a"),
        ([started("b"), calls("to-b", "SendMessage", by="a")], "main"),
    ],
)
def test_who_launched_a_worker(frames, parent):
    assert workers_in(started("a"), *frames)["b"].parent == parent


def test_a_record_gives_both_types_and_where_the_worker_began():
    frames = [calls("to-a", "Agent", subagent_type="asked"), started(subagent_type="got"), started("b")]
    main, a, b = workers_in(*frames).values()
    assert (a.requested_type, a.resolved_type, a.path, b.path) == ("asked", "got", "got", "unknown")
    assert [(worker.start, worker.background) for worker in (main, a, b)] == [
        (0, False),
        (2, None),
        (3, None),
    ]


def test_a_worker_known_by_its_id_and_by_its_launch_is_one_worker():
    launch = [calls("to-a", "Agent", subagent_type="own"), gets("to-a", "Boom")]
    announced = system("background_tasks_changed", tasks=[{"task_id": "a"}])
    main, a = workers_in(announced, *launch, started()).values()
    assert (a.parent, a.requested_type, a.background) == (main.id, "own", False)
    assert (a.state, a.result_arrived) == ("completed", "launcher")


def test_two_tasks_that_name_one_call_are_two_workers():
    assert list(workers_in(started("a"), started("b") | {"tool_use_id": "to-a"})) == ["main", "a", "b"]


@pytest.mark.parametrize(
    ("frames", "mechanism"),
    [
        ([calls("t", "Bash", by="a", command="ls"), listed(tool_use_id="t")], "unknown"),
        (
            [
                calls("t", "Bash", by="a", command="ls"),
                gets(text=HOOKED, by="a", is_error=True),
                listed(tool_use_id="t"),
            ],
            "hook",
        ),
        (
            [
                calls("t", "Bash", by="a", command="ls"),
                gets(text="<tool_use_error>", by="a", is_error=True),
                listed(tool_use_id="t"),
            ],
            "unknown",
        ),
        (
            [
                gets(by="a", is_error=True),
                listed(tool_use_id="t", tool_name="Bash", tool_input={"command": "ls"}),
            ],
            "unknown",
        ),
        (
            [
                calls("t", "Bash", by="a", command="ls"),
                gets(text="<tool_use_error>", by="a", is_error=True, toolDenialKind="permission-rule"),
            ],
            "unknown",
        ),
        (
            [
                system(
                    "permission_denied",
                    tool_use_id="t",
                    agent_id="a",
                    tool_name="Bash",
                    input={"command": "ls"},
                    message=HOOKED,
                ),
                listed(tool_use_id="t", tool_name="Bash"),
            ],
            "hook",
        ),
        ([asks(agent_id="a", input={"command": "ls"}), answers("deny")], "approver"),
        (
            [
                asks(agent_id="a", input={"command": "ls"}),
                listed(tool_use_id="t", tool_name="Bash", agent_id="a", tool_input={"command": "ls"}),
            ],
            "unknown",
        ),
    ],
)
def test_each_channel_gives_its_part_of_one_denial(frames, mechanism):
    worker = workers_in(started(), *frames, ended())["a"]
    assert worker.denials == (Denial("t", "Bash", "ls", mechanism),)
    assert worker.state != "unknown"


def test_denials_with_no_id_are_each_counted():
    denials = ledger_of([RESULT | {"permission_denials": [{}, {}]}]).unplaced_denials()
    assert [denial.tool for denial in denials] == ["unknown", "unknown"]


def test_a_file_counts_as_written_once_its_call_has_succeeded():
    frames = [calls("1", "Edit", file_path="/a"), gets("1"), calls("2", "Write", file_path="/a"), gets("2")]
    frames += [
        calls("3", "Write", file_path="/b"),
        gets("3", is_error=True),
        calls("4", file_path="/c"),
        gets("4"),
    ]
    assert workers_in(*frames)["main"].writes == (Write("Edit", "/a"),)


def test_long_paths_and_commands_are_kept_whole_enough_to_use():
    path = "/" + "x" * 1000
    frames = [INIT | {"cwd": path, "session_id": "s"}, calls("t", "Write", file_path=path), gets()]
    ledger = ledger_of([*frames, started(), ended(output_file=path), INIT | {"cwd": "/", "session_id": "t"}])
    assert (ledger.session, ledger.cwd, ledger.transcript_links()) == ("s", path, {"a": path})
    assert ledger.workers()[0].writes == (Write("Write", path),)


@pytest.mark.parametrize(
    ("what", "frames_of"),
    [
        ("calls in flight", lambda call: [calls(call)] * 2),
        ("approvals", lambda call: [asks(call, call)]),
        ("denials", lambda call: [calls(call), gets(call, HOOKED, is_error=True)]),
        ("writes", lambda call: [calls(call, "Write", file_path=call), gets(call)]),
    ],
)
def test_a_ledger_says_what_it_had_no_room_for(monkeypatch, what, frames_of):
    for module, limit in (
        (ledger_facts, "MAX_ENTRIES"),
        (ledger_facts, "MAX_WRITES"),
        (ledger_stream, "MAX_ENTRIES"),
    ):
        monkeypatch.setattr(module, limit, 2)
    assert ledger_of([*frames_of("1"), *frames_of("2")]).overflowed == []
    assert ledger_of([*frames_of("1"), *frames_of("2"), *frames_of("3")]).overflowed == [what]


def test_the_oldest_shell_task_is_forgotten_first(monkeypatch):
    monkeypatch.setattr(ledger_stream, "MAX_ENTRIES", 2)
    shells = [started(task, task_type="local_bash") for task in "abc"]
    assert list(workers_in(*shells, *(ended(task, status="failed") for task in "abc"))) == ["main", "a"]
