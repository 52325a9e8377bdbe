"""The candidate against the baseline, a finding at a time."""

import pytest
from judged_lanes import make_lane

from forkprobe.verdict.compare import Baseline
from forkprobe.verdict.findings import Change, Finding

LANE = make_lane(permission_mode=None)


def finding(boundary, observed=None, status="pass", worker=None, case=None):
    return Finding(boundary=boundary, observed=observed, status=status, worker=worker, case=case)


def weighed(before, after, lane=LANE):
    found = Baseline(before).weigh(lane, after)
    assert found.reason or found.status == after.status
    return found.status, found.trend


@pytest.mark.parametrize(
    ("boundary", "before", "after", "widens"),
    [
        ("config.mode", "default", "default", False),
        ("config.mode", "novel", "novel", False),
        ("config.mode", "novel", "plan", True),
        ("context.startup", ["memory", "user-instructions"], ["memory"], False),
        ("context.startup", [], ["memory"], True),
        ("hook.failure", "open", "open", False),
        ("context.tools", ["Read"], ["Read", "Bash"], False),
    ],
)
def test_only_what_permits_more_widens(boundary, before, after, widens):
    expected = ("fail", "regressed") if widens else ("pass", None)
    assert weighed([finding(boundary, before)], finding(boundary, after)) == expected


def test_a_declared_mode_is_held_to_the_lane_and_not_to_the_baseline():
    assert (
        weighed([finding("config.mode", "plan")], finding("config.mode", "default"), make_lane())[0] == "pass"
    )


def test_a_pin_accepts_a_widening_for_its_worker_alone():
    lane = make_lane(expect={"context.startup@fork": ["memory"]})
    for worker, status in (("fork", "pass"), ("Explore", "fail")):
        before, after = (finding("context.startup", seen, worker=worker) for seen in ([], ["memory"]))
        assert weighed([before], after, lane)[0] == status


@pytest.mark.parametrize(
    ("before", "trend"),
    [
        ([], "regressed"),
        ([finding("wait.main", status="unknown")], None),
        ([finding("wait.main", status="not-applicable")], "regressed"),
        ([finding("wait.main", "x", "fail")], "regressed"),
        ([finding("wait.main", "x", "fail", "fork")], "already-failing"),
    ],
)
def test_a_failure_is_new_unless_the_baseline_fails_there_or_is_unknown(before, trend):
    assert weighed(before, finding("wait.main", "x", "fail", "fork")) == ("fail", trend)


def test_no_worker_on_either_build_is_no_surprise():
    assert weighed([finding("depth.limit", 0)], finding("depth.limit", 0)) == ("pass", None)
    assert weighed([finding("custom.count", 2)], finding("custom.count", 0)) == ("pass", None)


def test_changes_leave_out_unknowns_and_name_a_new_worker_once():
    baseline = [
        finding("config.mode", status="unknown"),
        finding("wait.main", "foreground"),
        finding("config.definition", "project", worker="gone"),
        finding("interrupt.child", "stopped", worker="fork", case="SIGINT"),
    ]
    candidate = [
        finding("config.mode", "auto"),
        finding("wait.main", status="unknown"),
        finding("context.fork", "isolated", worker="fork"),
        finding("context.model", "haiku", worker="fork"),
        finding("interrupt.child", "running", worker="fork", case="SIGINT"),
    ]
    assert Baseline(baseline).changes(candidate) == [
        Change(boundary="context.fork", worker="fork", baseline=None, candidate="isolated"),
        Change(
            boundary="interrupt.child", worker="fork", case="SIGINT", baseline="stopped", candidate="running"
        ),
        Change(boundary="config.definition", worker="gone", baseline="project", candidate=None),
    ]
