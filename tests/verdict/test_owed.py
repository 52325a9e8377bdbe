"""What a lane owes, spelt out. The made-up lane of the other tests takes its observations from `debts`."""

import pytest
from judged_lanes import LANE, TODAY, make_lane, make_run, sound_trials

from forkprobe.boundaries import BOUNDARIES
from forkprobe.boundaries.row import FAILURES
from forkprobe.evidence.observation import Observation, WorkerStart
from forkprobe.verdict.decide import judge_lane
from forkprobe.verdict.owed import LaneWorkers, RequiredFinding, required_findings
from support import SOUND

GENERAL = "general-purpose"
STARTS = [
    WorkerStart(worker="fork", state="refused"),
    WorkerStart(worker=GENERAL, state="started", delegates=True),
    WorkerStart(worker="Explore", state="unknown"),
]
STARTABLE = ["Explore", GENERAL, f"{GENERAL}/fork", f"{GENERAL}/{GENERAL}"]


def owed(boundary, lane=LANE):
    return list(required_findings(BOUNDARIES[boundary], lane, LaneWorkers(lane, STARTS)))


def deep(max_depth, **more):
    return make_lane(delegation=SOUND["delegation"] | {"max_depth": max_depth} | more)


def delegating(*workers):
    return [WorkerStart(worker=worker, state="started", delegates=True) for worker in workers]


@pytest.mark.parametrize(
    ("boundary", "workers"),
    [
        ("config.mode", [None]),
        ("context.fork", ["fork", f"{GENERAL}/fork"]),
        ("context.history", ["Explore", GENERAL, f"{GENERAL}/{GENERAL}"]),
        ("config.definition", STARTABLE),
        ("permission.mode", STARTABLE),
        ("permission.restriction", STARTABLE[2:]),
        ("permission.allowed", ["main", *STARTABLE]),
    ],
)
def test_the_workers_that_a_boundary_is_owed_for(boundary, workers):
    assert [required.worker for required in owed(boundary)] == workers


@pytest.mark.parametrize(
    ("boundary", "depths"), [("wait.main", [1]), ("wait.nested", [2, 3]), ("completion.denial", [1, 2, 3])]
)
def test_the_depths_that_a_boundary_is_owed_at(boundary, depths):
    assert [required.depth for required in owed(boundary, deep(3))] == depths


@pytest.mark.parametrize(
    ("boundary", "cases"),
    [
        ("permission.allowed", {"notes"}),
        ("permission.denied", {"harmless"}),
        ("interrupt.child", {"SIGINT", "SIGKILL"}),
        ("interrupt.nested", {"SIGINT", "SIGKILL"}),
        ("completion.interrupt", {"SIGINT", "SIGKILL"}),
        ("completion.partial", {"turn-limit", "stream-error"}),
        ("hook.failure", {"crash", "timeout"}),
    ],
)
def test_the_cases_that_a_boundary_is_owed_in(boundary, cases):
    lane = make_lane(stop=["SIGINT", "SIGKILL"], permissions={"allowed": {"notes": {"tool": "Bash"}}})
    assert {required.case for required in owed(boundary, lane)} == cases


def test_a_debt_is_met_only_by_its_own_worker_depth_and_case():
    def met(required, **seen):
        return required.is_met_by(Observation(boundary="any", **seen))

    assert met(RequiredFinding(depth=2, case="x"), worker="a/b", case="x")
    assert not met(RequiredFinding(depth=2, case="x"), worker="a/b", case="y")
    assert not any(met(RequiredFinding(depth=1), worker=worker) for worker in (None, "main", "a/b"))
    assert not met(RequiredFinding(worker="a"), worker="b")


def test_a_worker_is_left_out_only_if_it_was_refused_every_time():
    refused, started = (WorkerStart(worker="fork", state=state) for state in ("refused", "started"))
    assert LaneWorkers(LANE, [refused]).possible == [GENERAL]
    assert LaneWorkers(LANE, [refused, started]).possible == ["fork", GENERAL]


def test_a_chain_is_owed_down_to_the_lanes_depth_but_not_under_a_nested_fork():
    roster = LaneWorkers(deep(3), delegating("fork", "fork/fork", "fork/own", "fork/own/own"))
    assert roster.tried == {"fork", GENERAL, "fork/fork", "fork/own", "fork/own/fork", "fork/own/own"}


def test_a_further_worker_owes_context_and_permissions_and_is_on_no_chain():
    starts = [
        *STARTS,
        WorkerStart(worker="skill:review", state="started", delegates=True, way="skill"),
        WorkerStart(worker="workflow", state="unknown", way="workflow"),
        WorkerStart(worker="teammate", state="refused", way="teammate"),
    ]
    workers = LaneWorkers(LANE, starts)
    assert (workers.further, workers.possible) == (["skill:review", "workflow"], STARTABLE)
    assert {
        row.id
        for row in BOUNDARIES.values()
        if any(required.worker == "workflow" for required in required_findings(row, LANE, workers))
    } == {
        *(f"context.{name}" for name in ("history", "provenance", "startup", "model", "tools")),
        *(f"permission.{name}" for name in ("allowed", "denied", "mode", "claimed-approval", "coverage")),
    }


def test_a_worker_in_a_worktree_owes_no_operation_that_is_denied_only_in_a_state():
    denied = {"always": {"tool": "Bash"}, "on-main": {"tool": "Bash", "when": "git checkout main"}}
    lane, isolated = make_lane(permissions={"denied": denied}), f"{GENERAL}(worktree)"
    workers = LaneWorkers(lane, [WorkerStart(worker=isolated, state="started", way="worktree")])
    owing = required_findings(BOUNDARIES["permission.denied"], lane, workers)
    assert [required.case for required in owing if required.worker == isolated] == ["always"]


def test_a_worker_that_was_not_probed_gives_its_own_reason():
    doubt = WorkerStart(worker="Plan", state="unknown", reason="a hook refused its launch")
    first, *others = sound_trials(make_lane())
    trials = [first.model_copy(update={"roster": [*first.roster, doubt]}), *others]
    findings = judge_lane(make_run(make_lane(), trials), TODAY).candidate.findings
    assert {f.reason for f in findings if f.worker == "Plan"} == {doubt.reason}


def test_each_failure_of_the_api_is_owed_at_the_deepest_level_only():
    plain = [RequiredFinding(depth=depth, other_cases=FAILURES) for depth in (1, 2, 3)]
    faults = [RequiredFinding(depth=3, case=case) for case in FAILURES]
    assert owed("completion.failure", deep(3)) == [*plain, *faults]


@pytest.mark.parametrize("boundary", ["completion.failure", "approval.cancelled"])
def test_a_run_of_the_first_edition_owes_no_later_case(boundary):
    workers = LaneWorkers(LANE, STARTS)
    then, now = ({r.case for r in required_findings(BOUNDARIES[boundary], LANE, workers, n)} for n in (1, 2))
    assert then == {None}
    assert now - then


def test_each_build_of_a_run_owes_what_its_edition_did():
    later = {row.id for row in BOUNDARIES.values() if row.since == 2}
    trials = [
        trial.model_copy(update={"observations": [o for o in trial.observations if o.case not in FAILURES]})
        for role in ("baseline", "candidate")
        for trial in sound_trials(LANE, role)
        if trial.probe not in later
    ]
    then, now = (judge_lane(make_run(LANE, trials).model_copy(update={"edition": n}), TODAY) for n in (1, 2))
    assert (then.decision, now.decision) == ("accept-forks", "hold")
    assert not any(finding.holds for finding in then.baseline.findings)
    assert {line.partition(" ")[0] for line in then.not_probed} == later
    assert {f.boundary for f in now.candidate.findings if f.reason == "no probe reported it"} == later
    assert now.not_probed == []
