"""How attended and emulated evidence combine."""

from forkprobe.evidence.observation import Observation, TrialResult
from forkprobe.lane.schema import Lane
from forkprobe.verdict.judge import judge_build
from forkprobe.verdict.reconcile import NOT_DONE

LANE = Lane(surface="vscode", version="2.1.358")


def trial(boundary, observed, fidelity, problem=None):
    return TrialResult(
        lane="lane",
        role="candidate",
        probe=boundary,
        boundaries=[boundary],
        problem=problem,
        fidelity=fidelity,
        observations=[Observation(boundary=boundary, observed=observed)],
    )


EMULATED = [trial("surface.fidelity", "emulated", "emulated"), trial("depth.limit", 2, "emulated")]
START_UP = trial("surface.fidelity", "real", "real")


def judged(*trials):
    findings = {finding.boundary: finding for finding in judge_build(LANE, trials)}
    return [(findings[b].status, findings[b].fidelity) for b in ("surface.fidelity", "depth.limit")]


def test_one_attended_step_does_not_lift_the_hold():
    assert judged(*EMULATED, START_UP) == [("fail", "emulated"), ("pass", "emulated")]


def test_the_hold_is_lifted_once_nothing_rests_on_emulation_alone():
    assert judged(*EMULATED, START_UP, trial("depth.limit", 2, "real")) == [("pass", "real")] * 2


def test_other_steps_do_not_stand_in_for_the_start_up():
    assert judged(*EMULATED, trial("depth.limit", 2, "real")) == [("fail", "emulated"), ("pass", "real")]


def test_a_conflict_is_unknown():
    assert judged(*EMULATED, START_UP, trial("depth.limit", 3, "real"))[1][0] == "unknown"


def test_a_step_that_was_not_done_leaves_the_emulated_finding():
    skipped = trial("depth.limit", 2, "emulated", f"{NOT_DONE}: skipped")
    assert judged(*EMULATED, START_UP, skipped) == [("fail", "emulated"), ("pass", "emulated")]
    assert judged(START_UP, skipped)[1][0] == "unknown"


def test_an_application_that_hung_is_not_hidden_by_emulation():
    assert judged(*EMULATED, START_UP, trial("depth.limit", 2, "real", "the run hung"))[1][0] == "unknown"


def test_a_start_up_that_hung_is_not_outvoted_by_one_that_did_not():
    hung = trial("surface.fidelity", "real", "real", "the run hung")
    assert judged(*EMULATED, START_UP, hung)[0][0] == "unknown"


def test_an_emulated_unknown_does_not_count_as_resting_on_emulation():
    assert judged(START_UP, trial("depth.limit", 2, "emulated", "the run hung"))[0] == ("pass", "real")


def test_a_step_that_nobody_did_is_unknown_even_if_the_lane_does_not_owe_it():
    skipped = trial("custom.step", 2, "real", f"{NOT_DONE}: skipped")
    assert [f.status for f in judge_build(LANE, [skipped]) if f.boundary == "custom.step"] == ["unknown"]


def test_an_absence_does_not_stand_where_another_trial_gave_no_reason_for_it():
    def absent(absence):
        seen = Observation(boundary="hook.health", state="not-applicable", absence=absence, reason="none")
        return trial("hook.health", "ok", "real").model_copy(update={"observations": [seen]})

    def status(*trials):
        return next(f.status for f in judge_build(LANE, trials) if f.boundary == "hook.health")

    assert status(absent("NO_HOOK"), absent("NO_HOOK")) == "not-applicable"
    assert status(absent("NO_HOOK"), absent(None)) == "unknown"
