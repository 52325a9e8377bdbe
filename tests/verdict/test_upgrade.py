"""What the upgrade breaks, beside the decision."""

import pytest
from judged_lanes import TODAY, judged, make_lane, make_run, replaced, sound_trials, waiver

from forkprobe.evidence.observation import Observation
from forkprobe.verdict.decide import judge, judge_lane

DROPPED = {"config.settings": "dropped"}
NO_FORK = {"context.fork": "unavailable"}
UNANSWERED = {"delegation": {"types": ["general-purpose"]}}


@pytest.mark.parametrize(
    ("candidate", "baseline", "changes", "comparison"),
    [
        ({}, None, {}, None),
        ({}, {}, {}, "no-regression"),
        ({}, DROPPED, {}, "no-regression"),
        (DROPPED, DROPPED, {}, "no-regression"),
        (DROPPED, {}, {}, "regressed"),
        (DROPPED, {}, {"waivers": [waiver("config.settings", "dropped")]}, "no-regression"),
        ({"wait.nested-result": "lost"}, {"wait.nested-result": "main"}, {}, "regressed"),
        ({"hook.failure": "open"}, {}, {}, "regressed"),
        ({"wait.main": "nonsense"}, {}, {}, "unknown"),
        ({}, {"wait.main": "nonsense"}, {}, "unknown"),
        (DROPPED, {"config.settings": "nonsense"}, {}, "unknown"),
        (DROPPED | {"wait.main": "nonsense"}, {}, {}, "regressed"),
        ({}, {}, UNANSWERED, "no-regression"),
        ({}, NO_FORK, UNANSWERED, "unknown"),
        (NO_FORK, {}, UNANSWERED, "no-regression"),
        ({"depth.limit": 3}, {}, UNANSWERED, "unknown"),
        ({}, NO_FORK, {}, "no-regression"),
    ],
)
def test_each_comparison(candidate, baseline, changes, comparison):
    report = judged(candidate, baseline, **changes)
    assert report.comparison == comparison
    assert bool(report.comparison_reasons) == (comparison == "unknown")


def test_a_change_that_an_answer_would_decide_names_the_key():
    assert judged({}, NO_FORK, **UNANSWERED).comparison_reasons == [
        "context.fork changes from unavailable to inherits-history; answer `delegation.forks` to judge it"
    ]


@pytest.mark.parametrize(
    ("problem", "comparison"), [("the lane does not give `consumer`", "no-regression"), ("hung", "unknown")]
)
def test_an_unanswered_key_holds_the_lane_and_leaves_the_comparison_alone(problem, comparison):
    lane = make_lane(consumer=None)
    trials = sound_trials(lane) + sound_trials(lane, "baseline")
    unanswered = Observation(boundary="inventory.consumer", state="unknown", reason="no answer")
    trials = replaced("inventory.consumer", trials, observations=[unanswered])
    run = make_run(lane, replaced("completion.denial", trials, problem=problem))
    assert (judge_lane(run, TODAY).decision, judge_lane(run, TODAY).comparison) == ("hold", comparison)
    assert judge([run], TODAY).has_no_regression == (comparison == "no-regression")


def test_regressions_come_before_standing_risks():
    report = judged(DROPPED | {"depth.limit": 3}, DROPPED)
    assert [line.split()[0] for line in report.reasons] == ["depth.limit", "config.settings"]
