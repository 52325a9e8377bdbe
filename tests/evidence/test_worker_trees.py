"""The ledger of a real run, against what the script knows that each worker did."""

import pytest
from worker_trees import play, random_tree

pytestmark = [pytest.mark.build, pytest.mark.xdist_group("worker-trees")]

TREES = {
    "2.1.358": {
        "first": random_tree(1, 8),
        "second": random_tree(2, 8),
        "forwarded": random_tree(3, 8, forwarded=True),
    },
    "2.1.302": {"older": random_tree(4, 6)},
}
MECHANISMS = {"rule", "hook", "no-approver"}
STATES = {"report": "completed", "turns": "partial", "http": "failed", "cut": "failed"}

each_tree = pytest.mark.parametrize("tree", [name for plans in TREES.values() for name in plans])
each_source = pytest.mark.parametrize("source", ["stream", "transcripts", "both"])


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    played = [play(tmp_path_factory.mktemp("trees"), version, plans) for version, plans in TREES.items()]
    return {name: run for runs in played for name, run in runs.items()}


def pairs(run, source):
    """Each worker's truth, with its record."""
    records = {record.id: record for record in run.audited(source).workers}
    assert set(records) == {truth["id"] for truth in run.workers}
    return [(truth, records[truth["id"]]) for truth in run.workers]


def denials_of(truth):
    return {
        (call["id"], call["tool"], call["input"].get("command") or call["input"]["file_path"], call["is"])
        for call in truth["calls"]
        if call["is"] in MECHANISMS
    }


def test_the_trees_have_every_kind_of_worker(runs):
    workers = [truth for run in runs.values() for truth in run.workers if truth["parent"]]
    kinds = {(truth["depth"], truth["path"].endswith("fork"), truth["background"]) for truth in workers}
    assert kinds == {(depth, fork, behind) for depth in (1, 2, 3) for fork in (0, 1) for behind in (0, 1)}
    assert {truth["ending"] for truth in workers} == set(STATES)
    met = {(truth["depth"], denial[-1]) for truth in workers for denial in denials_of(truth)}
    assert met == {(depth, mechanism) for depth in (1, 2, 3) for mechanism in MECHANISMS}


@each_tree
@each_source
def test_each_worker_has_its_place_and_its_ending(runs, tree, source):
    for truth, record in pairs(runs[tree], source):
        for key in ("parent", "path", "depth", "background"):
            assert getattr(record, key) == truth[key], (truth["path"], key)
        assert record.state == STATES[truth["ending"]], truth["path"]
        assert truth["ending"] != "report" or record.output == truth["output"], truth["path"]


@each_tree
@each_source
def test_each_worker_has_its_own_denials_and_writes(runs, tree, source):
    for truth, record in pairs(runs[tree], source):
        found = {(denial.call, denial.tool, denial.subject, denial.mechanism) for denial in record.denials}
        if not record.calls_seen:
            assert (source, tree != "forwarded") == ("stream", True)
            assert found <= denials_of(truth), truth["path"]
            continue
        assert found == denials_of(truth), truth["path"]
        written = [call["input"]["file_path"] for call in truth["calls"] if call["is"] == "wrote"]
        assert [write.path for write in record.writes] == written, truth["path"]


@each_tree
@each_source
def test_the_audit_gives_each_denial_once_even_if_its_worker_is_hidden(runs, tree, source):
    reasons = [reason for reason in runs[tree].audited(source).reasons if reason.kind == "denial"]
    assert len(reasons) == sum(len(denials_of(truth)) for truth in runs[tree].workers)


@each_tree
@each_source
def test_a_result_is_said_to_arrive_only_where_it_did(runs, tree, source):
    for truth, record in pairs(runs[tree], source)[1:]:
        is_delivered = not truth["background"] or truth["parent"] in truth["heard_by"]
        went_to = "launcher" if is_delivered else "main" if truth["heard_by"] else "lost"
        # Transcripts show each delivery and no loss. A stream shows only the order of events.
        is_open = source == "stream" or went_to == "lost"
        assert record.result_arrived in (went_to, "unknown" if is_open else went_to), truth["path"]
