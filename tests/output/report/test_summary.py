import shlex
from datetime import date

from stored_runs import store_run

from forkprobe.engine.plan import parse_only
from forkprobe.output.report.lanes import lane_views
from forkprobe.output.report.summary import summary_lines
from forkprobe.output.stored import load_runs
from forkprobe.verdict.decide import judge
from support import write_lane


def judged(out):
    return judge(load_runs(out), date.today())


def reproductions(out):
    lines = (line.partition("reproduce: ")[2] for line in summary_lines(judged(out)))
    return [shlex.split(line) for line in lines if line]


def test_a_failure_comes_with_the_command_that_reproduces_it(tmp_path):
    lane = write_lane(tmp_path, "it's held", expect={"wait.main": "background"})
    (words,) = reproductions(store_run(tmp_path / "out", lane, candidate_spec="2.1.358"))
    assert words == ["forkprobe", "run", str(lane), "--candidate", "2.1.358", "--only", "wait.main"]


def test_a_lane_with_no_failure_has_nothing_to_reproduce(tmp_path):
    lane = write_lane(tmp_path)
    assert reproductions(store_run(tmp_path / "promoted", lane)) == []
    assert reproductions(store_run(tmp_path / "narrowed", lane, only=("wait",))) == []


def test_a_value_that_fails_only_by_its_pin_is_told_so(tmp_path):
    out = store_run(tmp_path / "out", write_lane(tmp_path, expect={"wait.main": "background"}))
    (view,) = lane_views(judged(out))
    (advice,) = (finding.advice for finding in view.findings if finding.holds)
    assert f"write `wait.main: foreground` under `expect` in `{tmp_path}/lane.yaml`" in advice
    assert f"    For wait.main: {advice}" in summary_lines(judged(out))
    assert (
        "- For wait.main: If this value is acceptable, write `wait.main: foreground`"
        in (out / "report.md").read_text()
    )


def test_damaged_evidence_gets_advice_and_a_command_that_can_be_run(tmp_path):
    out = store_run(tmp_path / "out", write_lane(tmp_path))
    (out / "evidence/lane/baseline/all/output.txt").unlink()
    (view,) = lane_views(judged(out))
    assert view.by_boundary["harness.evidence"][0].advice.startswith("Restore the file, or probe `")
    for boundary in view.by_boundary:
        assert set(parse_only(shlex.split(view.reproduce(boundary))[4:])) <= {boundary}
