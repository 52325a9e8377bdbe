"""What a judged report says besides its decision."""

from datetime import timedelta

from judged_lanes import LANE, TODAY, TRIALS, make_lane, make_run, replaced, sound_trials, waiver

from forkprobe.evidence.ledger import Ledger
from forkprobe.evidence.observation import Moment, Observation
from forkprobe.verdict.decide import judge, judge_lane, reasons
from forkprobe.verdict.findings import Finding, Reuse
from forkprobe.verdict.runs import MISSING_SHARD, Absent, RemedyRun, Shard

REUSED = [Reuse(role="candidate", trials=1, of=2, probed_on=TODAY)]


def test_a_report_names_what_it_covers_and_how_to_run_it_again():
    run = make_run(LANE, replaced("wait.main", additions=["an observer"]))
    assert judge_lane(run, TODAY).rerun == ["forkprobe", "run", "lane.yaml"]
    report = judge(
        [run.model_copy(update={"candidate_spec": "2", "probes": ("own",), "reused": REUSED})], TODAY
    )
    (lane,) = report.lanes
    assert lane.rerun[3:] == ["--candidate", "2", "--probes", "own"]
    assert (lane.depths, lane.additions, lane.reused) == ([1, 2], ["an observer"], REUSED)
    assert (report.judged_on, lane.reasons, lane.baseline, lane.changes) == (TODAY, [], None, [])


def test_a_finding_keeps_what_its_trial_saw():
    key = {"boundary": "config.settings", "worker": "main", "case": "user"}
    seen = {"observed": "dropped", "reason": "a comma", "mechanism": "rule", "detail": {"line": 3}}
    trials = replaced("config.settings", observations=[Observation(**key, **seen)], evidence=["a.txt"])
    (found,) = [f for f in judge_lane(make_run(LANE, trials), TODAY).candidate.findings if f.holds]
    assert found == Finding(
        **key, **seen, status="fail", evidence=["a.txt"], probe="config.settings", advice=found.advice
    )


def test_each_build_lists_its_own_trials():
    moment = Moment(actor="w1", worker="main", kind="ends")
    told = {"problem": "hung", "ledger": Ledger().workers(), "timeline": [moment], "evidence": ["a.txt"]}
    baseline = replaced("wait.main", sound_trials(LANE, "baseline"), **told)
    report = judge_lane(make_run(LANE, TRIALS + baseline), TODAY)
    assert [dict(t) for t in report.baseline.trials if t.problem] == [{"probe": "wait.main", **told}]
    assert [(t.probe, t.problem) for t in report.candidate.trials] == [(t.probe, None) for t in TRIALS]


def test_reasons_give_a_line_for_each_failing_boundary_and_each_cause_of_unknowns():
    findings = [
        Finding(boundary="a", worker="fork", case="SIGINT", status="fail", reason="ran", trend="regressed"),
        Finding(boundary="a", worker="main", status="fail", reason="ran too", trend="regressed"),
        Finding(boundary="b", status="fail", reason="lost"),
        Finding(boundary="c", status="waived", reason="excused"),
        *(Finding(boundary=name, status="unknown", reason="hung") for name in "defgg"),
        *(Finding(boundary=name, status="unknown", reason="left out") for name in "hijkl"),
    ]
    assert reasons(findings) == [
        "a fails for fork (SIGINT) and 1 more: ran [regressed]",
        "b fails: lost",
        "d, e, f, g unknown: hung",
        "5 boundaries unknown: left out",
    ]


def test_a_waiver_is_shown_on_both_builds_and_listed_once_it_has_expired():
    lane = make_lane(waivers=[waiver("config.settings", "dropped")])
    values = {"config.settings": "dropped"}
    run = make_run(lane, sound_trials(lane, values=values) + sound_trials(lane, "baseline", values))
    last_day, next_day = (judge([run], TODAY + timedelta(days)).lanes[0] for days in (0, 1))
    for build in (last_day.baseline, last_day.candidate):
        assert [f.waiver for f in build.findings if f.status == "waived"] == lane.waivers
    assert (last_day.expired_waivers, next_day.expired_waivers) == ([], lane.waivers)
    assert f"expired on {TODAY}" in next_day.reasons[0]


def test_a_missing_shard_holds_its_lane_even_if_it_had_only_the_baselines_probes():
    def absent(*numbers):
        probe = {"role": "baseline", "probe": "wait.main", "boundaries": ["wait.main"]}
        gaps = [Absent(shard=Shard(number=number, of=3), **probe) for number in numbers]
        return judge_lane(make_run(LANE, TRIALS).model_copy(update={"absent": gaps}), TODAY)

    assert absent(2).reasons == [f"{MISSING_SHARD} unknown: shard 2/3 is missing"]
    assert absent(3, 1).reasons == [f"{MISSING_SHARD} unknown: shards 1/3, 3/3 are missing"]


def test_an_absent_probe_is_made_good_only_by_a_trial_of_its_role_with_all_its_boundaries():
    gap = Absent(shard=Shard(number=1, of=2), role="candidate", probe="wait.main", boundaries=["wait.main"])
    (trial,) = [trial for trial in TRIALS if gap.is_met_by(trial)]
    assert not gap.is_met_by(trial.model_copy(update={"role": "baseline"}))
    assert not gap.is_met_by(trial.model_copy(update={"boundaries": []}))


def test_one_set_of_trials_serves_a_baseline_that_is_the_candidate():
    run = make_run(LANE, TRIALS)
    report = judge_lane(
        run.model_copy(update={"baseline": run.candidate, "baseline_is_candidate": True}), TODAY
    )
    assert (report.decision, report.baseline.findings) == ("accept-forks", report.candidate.findings)


def remedied(held, values, **changes):
    patched = make_run(held.lane, sound_trials(LANE, values=values)).model_copy(update=changes)
    remedy = RemedyRun(
        name="x", description="d", patch={"env": {}}, diff="+", patch_file="x.patch", run=patched
    )
    return judge_lane(held.model_copy(update={"remedies": [remedy]}), TODAY)


def test_a_remedy_says_what_it_mends_breaks_and_leaves():
    held = make_run(LANE, sound_trials(LANE, values={"depth.limit": 3, "config.settings": "dropped"}))
    (remedy,) = remedied(held, {"depth.limit": 3, "config.mode": "plan"}, reused=REUSED).remedies
    assert (remedy.mends, remedy.breaks, remedy.remains) == (
        ["config.settings"],
        ["config.mode"],
        ["depth.limit"],
    )
    assert {f.boundary: f.status for f in remedy.findings} == {
        "config.settings": "pass",
        "config.mode": "fail",
        "depth.limit": "fail",
    }
    assert (remedy.decision, len(remedy.reasons), remedy.reused) == ("hold", 2, REUSED)
    assert (remedy.name, remedy.patch, remedy.patch_file) == ("x", {"env": {}}, "x.patch")


def test_a_remedy_is_weighed_against_the_unpatched_baseline_and_never_lifts_the_hold_itself():
    widened = {"hook.failure": "open"}
    held = make_run(LANE, sound_trials(LANE, values=widened) + sound_trials(LANE, "baseline"))
    for values, earned in ((widened, "hold"), ({}, "accept-forks")):
        report = remedied(held, values, baseline=held.baseline)
        assert (report.decision, report.remedies[0].decision) == ("hold", earned)


def test_a_remedy_is_weighed_against_a_baseline_that_shared_the_candidates_trials():
    held = make_run(make_lane(waivers=[waiver("depth.limit", 3)]), TRIALS)
    held = held.model_copy(update={"baseline": held.candidate, "baseline_is_candidate": True})
    (remedy,) = remedied(held, {"hook.failure": "open", "depth.limit": 3}, baseline=held.baseline).remedies
    assert remedy.breaks == ["hook.failure"]
