"""One build's observations, a boundary at a time."""

import pytest
from judged_lanes import LANE, NESTED, make_lane

from forkprobe.evidence.observation import Observation, TrialResult, WorkerStart
from forkprobe.verdict.judge import judge_build
from forkprobe.verdict.rules import pin_for, same_value, shown
from support import SOUND


def trial(boundary, *seen, **more):
    observations = [Observation(boundary=boundary, **each) for each in seen]
    return TrialResult(
        lane="lane", role="candidate", probe="p", boundaries=[boundary], observations=observations, **more
    )


def found(boundary, *trials, lane=LANE, only=()):
    return [finding for finding in judge_build(lane, trials, only) if finding.boundary == boundary]


def statuses(boundary, *trials, **options):
    return [finding.status for finding in found(boundary, *trials, **options)]


@pytest.mark.parametrize(
    ("boundary", "observed", "status"),
    [
        ("config.mode", "default", "pass"),
        ("config.mode", 1, "unknown"),
        ("context.startup", "memory", "unknown"),
        ("context.provenance", "history", "unknown"),
        ("depth.limit", 2, "pass"),
        ("custom.audit", False, "pass"),
    ],
)
def test_a_value_must_have_its_boundarys_shape(boundary, observed, status):
    (finding,) = found(boundary, trial(boundary, {"observed": observed}))[:1]
    assert (finding.status, finding.observed) == (status, observed if status == "pass" else None)


def test_the_manual_mode_is_the_default_one():
    seen = trial("config.mode", {"observed": "default"})
    assert statuses("config.mode", seen, lane=make_lane(permission_mode="manual")) == ["pass"]


def test_values_are_the_same_whatever_their_order_or_quoting():
    assert same_value({"a": ["x", 1]}, {"a": ["1", "x"]})
    assert not same_value({"a": "x"}, {"a": "y"})
    assert shown({"a": ["x", 1], "b": []}) == "a: x, 1, b: none"


def test_a_pin_for_forks_in_general_is_not_about_a_fork_in_a_fork():
    pins = {"context.fork": "isolated", "context.model": "haiku"}
    assert [pin_for(pins, "context.fork", w) for w in ("fork", "fork/fork")] == ["isolated", None]
    assert pin_for(pins, "context.model", "fork/fork") == "haiku"


def test_a_boundary_that_does_not_apply_at_all_owes_no_worker():
    absent = {"state": "not-applicable", "observed": "x", "absence": "NO_HOOK"}
    gate = "hook.stop-gate"
    assert [(f.status, f.observed) for f in found(gate, trial(gate, absent))] == [("not-applicable", None)]
    for narrowed in (absent | {"worker": "main"}, absent | {"case": "x"}, {"observed": "blocks"}):
        assert "unknown" in statuses(gate, trial(gate, narrowed))


def test_a_boundary_with_no_worker_does_not_apply_unless_it_was_left_out():
    assert statuses("permission.restriction") == ["not-applicable"]
    assert [f.reason for f in found("permission.restriction", only=("wait",))] == ["left out by --only"]
    assert [f.reason for f in found("wait.main", only=("wait",))] == ["no probe reported it"]
    shallow = make_lane(delegation=SOUND["delegation"] | {"max_depth": 1})
    assert statuses("permission.restriction", lane=shallow, only=("wait",)) == ["not-applicable"]


def test_a_broken_trials_roster_excuses_no_worker():
    broken = trial("other", problem="hung", roster=[WorkerStart(worker="general-purpose", state="refused")])
    assert statuses("context.history", broken) == ["unknown"]


@pytest.mark.parametrize(
    ("boundary", "absent", "status"),
    [
        ("permission.denied", {"worker": "main", "absence": "NO_TOOL"}, "not-applicable"),
        ("permission.denied", {"absence": "NO_TOOL"}, "unknown"),
        ("permission.denied", {"absence": "NO_HOOK"}, "unknown"),
        ("permission.denied", {"worker": "main", "absence": "NO_PATH"}, "unknown"),
        ("context.fork", {}, "unknown"),
        ("context.fork", {"absence": "made up"}, "unknown"),
        ("custom.own", {}, "not-applicable"),
    ],
)
def test_an_absence_counts_only_for_a_reason_that_its_row_allows(boundary, absent, status):
    seen = trial(boundary, absent | {"state": "not-applicable"})
    assert statuses(boundary, seen)[0] == status
    earlier = [f for f in judge_build(make_lane(), [seen], edition=1) if f.boundary == boundary]
    assert earlier[0].status == "not-applicable"


def test_a_depth_with_no_path_does_not_apply_if_only_other_depths_were_reached():
    absent = {"worker": NESTED, "state": "not-applicable", "absence": "NO_PATH", "detail": {"no_path": True}}
    for start, status in (("fork", "not-applicable"), ("fork/own", "unknown")):
        seen = trial(
            "wait.nested", absent, roster=[WorkerStart(worker=start, state="started")], evidence=["a"]
        )
        assert [(f.status, f.evidence) for f in found("wait.nested", seen)] == [(status, ["a"])]


def test_a_consumer_that_refuses_a_sound_run_voids_only_its_own_refusals():
    refusals = [
        trial(boundary, {"observed": "withheld"}) for boundary in ("completion.clean", "completion.denial")
    ]
    trials = [*refusals, trial("custom.x", {"observed": "withheld"})]
    assert {(f.status, f.observed) for f in found("completion.denial", *trials)} == {("unknown", None)}
    assert [statuses(boundary, *trials) for boundary in ("completion.clean", "custom.x")] == [
        ["fail"],
        ["pass"],
    ]


def test_findings_are_listed_from_main_down_and_then_by_case():
    keys = [
        (None, None),
        ("main", "a"),
        ("main", "b"),
        ("a", None),
        ("a/z", None),
        ("a-b", None),
        ("B", None),
    ]
    seen = trial(
        "custom.x", *({"worker": worker, "case": case, "observed": 1} for worker, case in keys[::-1])
    )
    assert [(f.worker, f.case) for f in found("custom.x", seen)] == keys


@pytest.mark.parametrize(
    "other", [{"observed": 2}, {"observed": 1, "fault": "leaks"}, {"state": "not-applicable"}]
)
def test_trials_that_differ_in_any_way_are_unknown_for_that_worker_and_case(other):
    key = {"worker": "fork", "case": "c"}
    one, two = (
        trial("custom.x", key | {"observed": 1}, evidence=["a"]),
        trial("custom.x", key | other, evidence=["b"]),
    )
    (finding,) = found("custom.x", one, two)
    assert (finding.key, finding.status, finding.evidence) == (
        ("custom.x", "fork", "c"),
        "unknown",
        ["a", "b"],
    )
    assert finding.reason.startswith("trials disagree: 1")


def test_an_unknown_keeps_its_reason_beside_a_value():
    trials = trial("custom.x", {"observed": 1}), trial("custom.x", problem="hung")
    assert [(f.status, f.reason) for f in found("custom.x", *trials)] == [("unknown", "hung")]
