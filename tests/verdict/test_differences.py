"""What the report adds to the findings: differences in the recordings, and boundaries newer than the run."""

from datetime import date

import pytest

from forkprobe.boundaries import BOUNDARIES
from forkprobe.evidence import outline
from forkprobe.evidence.observation import BuildInfo, Outlines, TrialResult
from forkprobe.evidence.request import Request
from forkprobe.lane.schema import Lane
from forkprobe.verdict.decide import judge_lane
from forkprobe.verdict.differences import differences
from forkprobe.verdict.runs import EDITION, LaneRun

RESULT = {"type": "result", "subtype": "success", "result": "Done."}


def trial(*events, hooks=(), probes=("a",), role="candidate", **more):
    session = outline.outline([*outline.of_events(events), *outline.of_hook_inputs(hooks)])
    outlines = Outlines(session=session, probes=list(probes))
    return TrialResult(lane="lane", role=role, probe="a", boundaries=[], outlines=outlines, **more)


def listed(before, after):
    return [(each.subject, each.removed, each.added) for each in differences([before], [after])]


def judged(*trials, edition=EDITION):
    build = BuildInfo(version="2.1.358", sha256="0")
    lane = Lane.model_validate({"version": "2.1.358", "surface": "print"})
    named = {"name": "lane", "file": "lane.yaml", "fingerprint": "0", "parts": {}, "containment": "none"}
    run = LaneRun(**named, lane=lane, candidate=build, baseline=build, trials=list(trials), edition=edition)
    return judge_lane(run, date(2026, 1, 1))


def test_a_renamed_key_and_a_new_event_are_listed():
    after = trial(RESULT | {"cost": 1}, {"type": "system", "subtype": "handed_over"})
    assert listed(trial(RESULT | {"cost_usd": 1}), after) == [
        ("event result/success", ["cost_usd"], ["cost"]),
        ("event types", [], ["system/handed_over"]),
    ]


def test_a_key_that_a_hook_no_longer_gets_is_listed():
    given = {"hook_event_name": "PreToolUse"}
    before, after = trial(hooks=[given | {"agent_id": "a1"}]), trial(hooks=[given])
    assert listed(before, after) == [("hook PreToolUse", ["agent_id"], [])]


@pytest.mark.parametrize(
    "extra",
    [
        RESULT | {"result": "Other words.", "woken_by": "a report"},
        {"type": "result", "subtype": "success"},
        {"type": "system", "subtype": "task_progress"},
        {"type": "system", "subtype": "api_retry"},
    ],
)
def test_an_event_that_timing_may_add_is_no_difference(extra):
    assert listed(trial(RESULT), trial(RESULT, extra)) == listed(trial(extra, RESULT), trial(RESULT)) == []


@pytest.mark.parametrize("other", [trial(probes=("a", "b")), trial(problem="timed out")])
def test_a_session_that_played_another_script_is_not_compared(other):
    assert differences([trial(RESULT)], [other]) is None


def test_an_outline_has_no_prose_and_nothing_of_the_lanes_own_tools():
    schema = {"properties": {"path": {"type": "string", "description": "Private", "enum": ["private words"]}}}
    body = {
        "model": "opus",
        "system": "Private",
        "metadata": {"user_id": "Private"},
        "output_config": {"format": {"title": "Private"}},
        "tools": [{"name": name, "input_schema": schema} for name in ("Read", "mcp__private__read")],
    }
    names = outline.outline(outline.of_request("main", Request({"x-api-key": "Private"}, body, b"")))
    assert "private" not in str(names).lower()
    assert names["tool Read"] == ["path:string"]
    assert "model=opus" in names["request of main"]


def test_a_difference_changes_no_verdict():
    same, other = (judged(trial(RESULT, role="baseline"), trial(RESULT | more)) for more in ({}, {"new": 1}))
    assert other.differences
    assert other.model_copy(update={"differences": []}) == same


def test_a_run_of_an_earlier_edition_lists_the_newer_boundaries_and_owes_none():
    newer = {row.id for row in BOUNDARIES.values() if row.since > 1}
    old = judged(edition=1)
    assert {part.split()[0] for part in old.not_probed if "is not covered" in part} == newer
    assert not newer & {finding.boundary for finding in old.candidate.findings}
    assert judged().not_probed == []
