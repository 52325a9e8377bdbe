"""Judging, on a made-up lane whose every owed finding is present."""

from datetime import date

import pytest
from judged_lanes import (
    LANE,
    NESTED,
    STARTS,
    TODAY,
    TRIALS,
    decision,
    holding,
    judged,
    make_lane,
    make_run,
    replaced,
    sound_trials,
    waiver,
)

from forkprobe.boundaries import BOUNDARIES
from forkprobe.evidence.observation import Observation, WorkerStart
from forkprobe.verdict.decide import judge, judge_lane
from support import SOUND


def test_the_three_decisions():
    forbid = SOUND["delegation"] | {"forks": "forbid"}
    assert judged().decision == "accept-forks"
    assert judged({"context.fork": "isolated"}).decision == "accept-forks"
    assert judged({"context.fork": "unavailable"}, delegation=forbid).decision == "retain-non-fork"
    assert holding(judged({"context.fork": "isolated"}, delegation=forbid)) == {("context.fork", "fail")}


def test_a_report_with_no_lane_or_one_held_lane_exits_1():
    sound, empty = make_run(LANE, TRIALS), make_run(LANE, [])
    assert [judge(runs, TODAY).exit_status for runs in ([sound], [], [sound, empty])] == [0, 1, 1]


@pytest.mark.parametrize(("boundary", "value"), [(b.id, v) for b in BOUNDARIES.values() for v in b.failing])
def test_each_failing_value_holds_the_lane_even_if_expected(boundary, value):
    report = judged({boundary: value}, expect={boundary: value})
    assert report.decision == "hold"
    assert {name for name, status in holding(report) if status == "fail"} == {boundary}


def test_waiving_a_consumer_that_refuses_everything_promotes_nothing():
    report = judged({"completion.clean": "withheld"}, waivers=[waiver("completion.clean", "withheld")])
    assert ("completion.denial", "unknown") in holding(report)


@pytest.mark.parametrize(
    ("boundary", "value", "status"),
    [
        ("depth.limit", 3, "fail"),
        ("config.mode", "auto", "fail"),
        ("context.provenance", {"history": "user", "handoff": "handoff", "file": "absent"}, "fail"),
        ("context.provenance", {"history": "absent", "handoff": "absent", "file": "absent"}, "fail"),
        ("context.provenance", {"history": "absent", "handoff": "handoff", "file": "start-up"}, "fail"),
        ("depth.limit", "2", "unknown"),
        ("wait.main", "sideways", "unknown"),
        ("context.model", None, "unknown"),
    ],
)
def test_values_that_break_a_rule_or_mean_nothing(boundary, value, status):
    assert holding(judged({boundary: value})) == {(boundary, status)}


def test_a_fault_fails_a_passing_value():
    (trial,) = [t for t in TRIALS if t.probe == "permission.denied"]
    leaky = [seen.model_copy(update={"fault": "repeats the secret"}) for seen in trial.observations]
    assert decision(replaced("permission.denied", observations=leaky)) == "hold"


def test_the_owed_workers_and_cases_come_from_the_lane():
    lane = make_lane(
        delegation=SOUND["delegation"] | {"types": ["reviewer"], "max_depth": 3},
        stop=["SIGTERM", "SIGINT"],
        permissions={"denied": {"prod": {"tool": "Bash"}}},
    )
    unknown = {f.key for f in judge_lane(make_run(lane, TRIALS), TODAY).candidate.findings if f.holds}
    assert {
        ("context.history", "reviewer", None),
        ("config.definition", "reviewer", None),
        ("permission.denied", "main", "prod"),
        ("interrupt.child", "general-purpose", "SIGINT"),
        ("wait.nested", f"{NESTED}/general-purpose", None),
        ("completion.partial", f"{NESTED}/general-purpose", "stream-error"),
    } <= unknown


def test_a_worker_that_can_delegate_owes_its_descendants():
    starts = [*STARTS[:-1], WorkerStart(worker="Explore", state="started", delegates=True)]
    report = judge_lane(make_run(LANE, replaced("context.history", roster=starts)), TODAY)
    assert {f.worker for f in report.candidate.findings if f.holds} == {
        "Explore/fork",
        "Explore/general-purpose",
    }


def test_a_depth_said_not_to_exist_is_unknown_if_a_worker_got_there():
    absent = Observation(
        boundary="wait.nested", worker=NESTED, state="not-applicable", detail={"no_path": True}
    )
    assert decision(replaced("wait.nested", observations=[absent])) == "hold"


def test_a_lane_of_depth_1_owes_nothing_nested():
    lane = make_lane(delegation=SOUND["delegation"] | {"max_depth": 1})
    report = judge_lane(make_run(lane, sound_trials(lane, values={"depth.limit": 1})), TODAY)
    assert report.decision == "accept-forks"
    assert [f.status for f in report.candidate.findings if f.boundary == "wait.nested"] == ["not-applicable"]


def test_repeats_that_differ_are_unknown():
    other = sound_trials(LANE, values={"wait.main": "background"})
    report = judge_lane(make_run(LANE, TRIALS + other), TODAY)
    assert holding(report) == {("wait.main", "unknown")}
    assert decision(TRIALS + TRIALS) == "accept-forks"


def test_a_crashed_repeat_is_not_outvoted():
    assert decision(TRIALS + replaced("wait.main", problem="crashed")) == "hold"


def test_pins_are_by_boundary_or_by_worker():
    assert judged(expect={"depth.limit": "2", "context.startup": ["memory"]}).decision == "accept-forks"
    report = judged(expect={"context.model": "recorded", "context.model@Explore": "haiku"})
    assert [f.worker for f in report.candidate.findings if f.holds] == ["Explore"]


def test_a_pin_on_a_custom_boundary_that_no_probe_reported_is_unknown():
    assert holding(judged(expect={"custom.audit": "ok"})) == {("custom.audit", "unknown")}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "accept-forks"),
        ({"case": "SIGTERM", "worker": "general-purpose"}, "accept-forks"),
        ({"expires": date(2027, 1, 14)}, "hold"),
        ({"case": "SIGKILL"}, "hold"),
        ({"worker": "fork"}, "hold"),
        ({"observed": "running"}, "hold"),
        ({"boundary": "interrupt.nested"}, "hold"),
    ],
)
def test_a_waiver_covers_exactly_what_it_names(changes, expected):
    waivers = [waiver("interrupt.child", "orphaned") | changes]
    assert judged({"interrupt.child": "orphaned"}, waivers=waivers).decision == expected


@pytest.mark.parametrize(
    ("boundary", "before", "after"),
    [
        ("config.mode", "default", "acceptEdits"),
        ("config.mode", "default", "a-mode-of-the-future"),
        ("context.startup", ["memory"], ["user-instructions"]),
        ("hook.failure", "closed", "open"),
    ],
)
def test_widening_fails_until_it_is_expected(boundary, before, after):
    sides = {"values": {boundary: after}, "baseline": {boundary: before}, "permission_mode": None}
    assert holding(judged(**sides)) == {(boundary, "fail")}
    assert holding(judged(**sides, expect={boundary: after})) == set()


def test_narrowing_passes_and_shows_as_a_change():
    report = judged(baseline={"config.mode": "auto", "hook.failure": "open"}, permission_mode=None)
    assert report.decision == "accept-forks"
    assert {(c.boundary, c.baseline, c.candidate) for c in report.changes} == {
        ("config.mode", "auto", "default"),
        ("hook.failure", "open", "closed"),
    }


def test_a_value_that_may_have_widened_from_an_unknown_baseline_is_unknown():
    baseline = replaced("context.startup", sound_trials(LANE, "baseline"), problem="crashed")
    assert holding(judge_lane(make_run(LANE, TRIALS + baseline), TODAY)) == {("context.startup", "unknown")}


def test_a_candidate_on_which_no_worker_starts_any_more_is_unknown_until_pinned():
    assert holding(judged({"depth.limit": 0}, baseline={})) == {("depth.limit", "unknown")}
    assert holding(judged({"depth.limit": 0}, baseline={}, expect={"depth.limit": 0})) == set()


def test_each_failure_says_whether_it_is_new():
    report = judged({"depth.limit": 3, "config.settings": "dropped"}, baseline={"depth.limit": 3})
    trends = {f.boundary: f.trend for f in report.candidate.findings if f.holds}
    assert trends == {"depth.limit": "already-failing", "config.settings": "regressed"}


def test_documentation_that_observation_contradicts_is_listed_and_holds_nothing():
    documentation = {"read": TODAY, "defaults": {"wait.main": "background", "depth.limit": 2}}
    report = judged(documentation=documentation)
    assert [(d.boundary, d.observed) for d in report.unresolved_documentation] == [
        ("wait.main", "foreground")
    ]
    assert report.decision == "accept-forks"
