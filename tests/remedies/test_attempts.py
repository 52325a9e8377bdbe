"""No remedy is tried on a lane that something else would hold anyway."""

import pytest
from judged_lanes import TODAY, make_lane, make_run, sound_trials

from forkprobe.engine.plan import Options
from forkprobe.lane.load import load_lane
from forkprobe.output.report.summary import summary_lines
from forkprobe.output.report.write import write_reports
from forkprobe.remedies.attempts import with_remedies
from forkprobe.remedies.controls import controls_for, out_of_reach
from forkprobe.verdict.decide import judge
from forkprobe.verdict.findings import Finding
from support import write_lane

FORK = Finding(boundary="context.fork", worker="fork", status="fail", observed="inherits-history")
DENIAL = Finding(boundary="completion.denial", worker="general-purpose", status="fail", observed="accepted")


@pytest.mark.parametrize(
    ("other", "is_in_reach"),
    [
        ({"boundary": "inventory.owner", "status": "unknown"}, False),
        ({"boundary": "permission.denied", "worker": "main", "status": "fail"}, False),
        ({"boundary": "permission.denied", "worker": "main", "status": "waived"}, True),
        ({"boundary": "context.history", "worker": "fork/general-purpose", "status": "unknown"}, True),
        ({"boundary": "completion.failure", "status": "unknown"}, True),
        ({"boundary": "hook.health", "status": "fail", "detail": {"missed": ["fork"]}}, True),
        ({"boundary": "hook.health", "status": "fail", "detail": {"missed": ["fork", "Plan"]}}, False),
    ],
)
def test_a_finding_is_in_reach_only_of_a_control_that_could_mend_it(other, is_in_reach):
    lane, findings = make_lane(consumer="exit-code"), [FORK, DENIAL, Finding(**other)]
    assert out_of_reach(lane, controls_for(lane, findings), findings) == ([] if is_in_reach else findings[2:])


def test_each_report_says_why_none_was_tried(tmp_path):
    lane = make_lane()
    held = make_run(lane, sound_trials(lane, values={"depth.limit": 3, "hook.health": "erroring"}))
    (run,) = with_remedies([load_lane(write_lane(tmp_path, env=None))], [held], Options(), store=None)
    report = judge([run], TODAY)
    write_reports(report, tmp_path)
    assert run.remedies == []
    for text in ("\n".join(summary_lines(report)), (tmp_path / "report.md").read_text()):
        assert "No remedy was tried, since hook.health would hold the lane anyway" in text
