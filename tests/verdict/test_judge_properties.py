"""What holds of absences, pins and the order of trials, for every row of the boundary table."""

from random import Random

from damage import ROUNDS
from hypothesis import given, settings
from hypothesis import strategies as st
from judged_lanes import LANE, TODAY, TRIALS, decision, make_lane, make_run, replaced, sound_trials, waiver

from forkprobe.boundaries import BOUNDARIES, Absence
from forkprobe.verdict.decide import judge_lane

PROBED = [trial for trial in TRIALS if trial.observations and not trial.probe.startswith("inventory.")]
WORDED = [trial for trial in PROBED if BOUNDARIES[trial.probe].passing]
# An attended trial is meant to outweigh an emulated one, so `surface.fidelity` has a rule of its own.
CAN_CONFLICT = [t for t in WORDED if BOUNDARIES[t.probe].failing and t.probe != "surface.fidelity"]
seeded = settings(derandomize=True, max_examples=25 * ROUNDS, deadline=None, database=None)


def with_one_changed(trial, data, **changes):
    index = data.draw(st.integers(0, len(trial.observations) - 1))
    seen = [*trial.observations]
    seen[index] = seen[index].model_copy(update={"observed": None, **changes})
    return replaced(trial.probe, observations=seen)


def test_the_lane_that_these_start_from_is_promoted():
    assert decision(TRIALS) == "accept-forks"


@seeded
@given(st.sampled_from(PROBED), st.data())
def test_an_absence_that_the_row_does_not_list_holds_the_lane(trial, data):
    others = [absence.name for absence in Absence if absence not in BOUNDARIES[trial.probe].allowed_absences]
    absence = data.draw(st.sampled_from([None, *others]))
    assert decision(with_one_changed(trial, data, state="not-applicable", absence=absence)) == "hold"


@seeded
@given(st.sampled_from(WORDED), st.data())
def test_no_pin_or_waiver_lifts_an_unknown(trial, data):
    row = BOUNDARIES[trial.probe]
    lane = make_lane(
        expect={row.id: data.draw(st.sampled_from(row.passing))},
        waivers=[waiver(row.id, value) for value in (*row.passing, *row.failing)],
    )
    assert decision(with_one_changed(trial, data, state="unknown"), lane) == "hold"


@seeded
@given(st.sampled_from([t for t in WORDED if t.observations[0].worker]), st.data())
def test_a_pin_for_a_misspelt_worker_holds_the_lane(trial, data):
    seen = data.draw(st.sampled_from(trial.observations))
    cut = data.draw(st.integers(0, len(seen.worker) - 1))
    misspelt = f"{seen.worker[:cut]}x{seen.worker[cut:]}"
    right, wrong = (make_lane(expect={f"{trial.probe}@{w}": seen.observed}) for w in (seen.worker, misspelt))
    assert (decision(TRIALS, right), decision(TRIALS, wrong)) == ("accept-forks", "hold")


@seeded
@given(st.sampled_from(CAN_CONFLICT), st.integers())
def test_a_second_trial_that_disagrees_holds_the_lane_in_any_order(trial, seed):
    random = Random(seed)
    failing = {trial.probe: random.choice(BOUNDARIES[trial.probe].failing)}
    trials = [*TRIALS, *(t for t in sound_trials(LANE, values=failing) if t.probe == trial.probe)]
    random.shuffle(trials)
    findings = judge_lane(make_run(LANE, trials), TODAY).candidate.findings
    assert {f.status for f in findings if f.boundary == trial.probe} == {"unknown"}
