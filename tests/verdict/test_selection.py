"""What `--only` and a declared mode mean to a whole lane."""

from judged_lanes import LANE, TODAY, judged, make_run

from forkprobe.verdict.decide import judge_lane


def test_a_boundary_that_was_left_out_is_unknown_on_both_builds():
    run = make_run(LANE, [])
    report = judge_lane(run.model_copy(update={"only": ("wait",), "baseline": run.candidate}), TODAY)
    for build in (report.baseline, report.candidate):
        assert [f.status for f in build.findings if f.boundary == "permission.restriction"] == ["unknown"]


def test_a_lane_must_start_in_the_mode_that_it_declares():
    assert judged({"config.mode": "default"}, permission_mode="plan").decision == "hold"
