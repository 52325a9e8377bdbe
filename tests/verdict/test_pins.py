"""A pin that is held against no value holds the lane."""

import pytest
from judged_lanes import TODAY, holding, judged, make_lane, make_run, replaced, sound_trials

from forkprobe.evidence.observation import Observation
from forkprobe.verdict.decide import judge_lane
from forkprobe.verdict.rules import meets_pin


def without_hooks(**changes):
    lane = make_lane(**changes)
    absent = Observation(boundary="hook.health", state="not-applicable", absence="NO_HOOK", reason="no hook")
    return make_run(lane, replaced("hook.health", sound_trials(lane), observations=[absent]))


@pytest.mark.parametrize(
    ("key", "value", "told"),
    [
        ("context.model@general-purpse", "haiku", "did you mean `general-purpose`?"),
        ("wait.nested@general-purpose", "foreground", "did you mean `general-purpose/general-purpose`?"),
        ("depth.limit@main", 2, "is observed for no worker"),
        ("hook.health", "ok", "not observed in this lane (no hook)"),
    ],
)
def test_a_pin_that_meets_no_value_is_unknown(key, value, told):
    run = without_hooks(expect={key: value})
    report = judge_lane(run, TODAY)
    assert holding(report) == {(key.partition("@")[0], "unknown")}
    assert told in report.reasons[0]
    assert judge_lane(run.model_copy(update={"edition": 1}), TODAY).decision == "accept-forks"


def test_a_pin_that_meets_a_value_holds_nothing():
    assert holding(judged(expect={"wait.main": "foreground", "context.startup@Explore": ["memory"]})) == set()


def test_a_documented_default_that_meets_no_value_is_unresolved():
    run = without_hooks(documentation={"read": TODAY, "defaults": {"hook.health": "ok"}})
    report = judge_lane(run, TODAY)
    assert [(gap.boundary, gap.observed) for gap in report.unresolved_documentation] == [
        ("hook.health", "nothing")
    ]
    assert report.decision == "accept-forks"


@pytest.mark.parametrize(
    ("boundary", "pin", "observed", "is_met"),
    [
        ("permission.spelling", "ran", "blocked", True),
        ("permission.spelling", "blocked", "ran", False),
        ("depth.limit", 3, 2, False),
    ],
)
def test_only_a_pin_that_is_a_limit_is_met_by_a_narrower_value(boundary, pin, observed, is_met):
    assert meets_pin(boundary, pin, observed) == is_met


def test_an_idle_pin_follows_its_boundarys_findings_and_names_its_worker():
    findings = judged(expect={"context.model@nobody": "haiku"}).candidate.findings
    places = [place for place, finding in enumerate(findings) if finding.boundary == "context.model"]
    assert places == list(range(places[0], places[-1] + 1))
    assert (findings[places[-1]].worker, findings[places[-1]].case) == ("nobody", "expect")


def test_a_pin_is_not_called_idle_while_its_boundary_is_unknown():
    lane = make_lane(expect={"context.model@Explore": "haiku"})
    report = judge_lane(make_run(lane, replaced("context.model", sound_trials(lane), observations=[])), TODAY)
    assert [f.reason for f in report.candidate.findings if f.holds] == ["no probe reported it"]
