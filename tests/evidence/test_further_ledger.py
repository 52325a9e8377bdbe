"""Each sign by which the ledger knows a further worker, alone. A recorded run has several at once."""

import pytest
from made_up_frames import calls, ended, gets, hears, ledger_of, progress, says, started, system, workers_in

SUMMARY = "This session is being continued from a previous conversation."


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.parametrize(("given", "path"), [({"isolation": "worktree"}, "Plan(worktree)"), ({}, "Plan")])
def test_a_launch_that_asks_for_a_worktree_marks_its_worker(given, path, order):
    frames = [calls("to-a", "Agent", subagent_type="Plan", **given), started()]
    assert workers_in(*(frames[n] for n in order), ended())["a"].path == path


@pytest.mark.parametrize(
    ("text", "marks", "path"),
    [
        (SUMMARY, {"isSynthetic": True}, "Plan(compacted)"),
        ("Anything.", {"isCompactSummary": True}, "Plan(compacted)"),
        (SUMMARY, {}, "Plan"),
        ("Anything.", {"isSynthetic": True}, "Plan"),
    ],
)
def test_only_the_builds_own_summary_marks_a_worker_as_compacted(text, marks, path):
    launch = calls("to-a", "Agent", subagent_type="Plan")
    frames = (launch, started(), hears(text, by="a", **marks), hears("Go on.", by="a"), ended())
    assert workers_in(*frames)["a"].path == path


@pytest.mark.parametrize(("details", "background"), [({"background": True}, True), ({}, False)])
def test_a_forking_skill_is_named_without_its_slash(details, background):
    result = gets("to-a", tool_use_result={"status": "forked", "agentId": "a"} | details)
    worker = workers_in(calls("to-a", "Skill", skill="/review"), result)["a"]
    assert (worker.path, worker.background) == ("skill:review", background)


def test_a_teammate_runs_in_the_background():
    result = gets("to-a", tool_use_result={"status": "teammate_spawned", "agentId": "a"})
    worker = workers_in(calls("to-a", "Agent", subagent_type="Plan"), result)["a"]
    assert (worker.path, worker.background) == ("teammate", True)


@pytest.mark.parametrize(
    ("result", "is_launched"),
    [
        (gets("w", tool_use_result={"taskId": "a"}), True),
        (gets("w", "Started. Task ID: a"), True),
        (gets("w", "Started. Task ID: a", is_error=True), False),
        (gets("w", "Nothing to do."), False),
    ],
)
def test_a_workflow_is_known_from_its_receipt(result, is_launched):
    workers = workers_in(calls("w", "Workflow"), result)
    found = [(worker.id, worker.path, worker.background) for worker in workers.values() if worker.depth]
    assert found == [("a", "workflow", True)] * is_launched


@pytest.mark.parametrize("meta", [{"inWorkflowRun": True}, {"agentType": "workflow-subagent"}])
def test_a_workflows_worker_is_known_from_its_transcript(meta):
    assert workers_in(transcripts=[(meta | {"spawnDepth": 1}, [], "a")])["a"].path == "workflow"


def test_a_workflows_progress_gives_each_of_its_workers():
    entries = [{"state": "queued"}, {"agentId": "b", "state": "done", "resultPreview": "Found it."}]
    receipt = gets("to-a", tool_use_result={"taskId": "a", "transcriptDir": "/runs"})
    ledger = ledger_of([calls("to-a", "Workflow"), receipt, progress(workflow_progress=entries), ended()])
    (worker,) = (worker for worker in ledger.workers() if worker.id == "b")
    assert (worker.path, worker.output, worker.result_arrived) == ("workflow", "Found it.", "launcher")
    assert ledger.transcript_links() == {"b": "/runs/agent-b.jsonl"}


def test_a_workflow_is_known_from_its_task_alone():
    entries = [{"agentId": "b", "state": "error", "error": "Overloaded"}]
    workers = workers_in(started(task_type="local_workflow"), progress(workflow_progress=entries), ended())
    assert (workers["b"].path, workers["b"].state) == ("workflow", "failed")


def test_a_workflows_worker_without_its_script_is_not_known_to_have_delivered():
    meta = {"inWorkflowRun": True, "spawnDepth": 1}
    assert workers_in(transcripts=[(meta, [says()], "a")])["a"].result_arrived == "unknown"


@pytest.mark.parametrize(("is_error", "arrival"), [(False, "launcher"), (True, "unknown")])
def test_the_result_of_a_follow_up_is_its_answer_unless_it_is_an_error(is_error, arrival):
    first = (calls("to-b", "Agent"), started("b"), calls("to-a", "Agent", by="b"), started(), ended())
    again = system("task_started", task_id="a", tool_use_id="more")
    asking = (gets("to-a", by="b"), calls("more", "SendMessage", by="b"), again, ended())
    worker = workers_in(*first, *asking, gets("more", by="b", is_error=is_error))["a"]
    assert (worker.path.endswith("(resumed)"), worker.result_arrived) == (True, arrival)
