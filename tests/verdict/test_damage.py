"""Losing or garbling observations never lifts a hold."""

from damage import ROUNDS
from hypothesis import given, settings
from hypothesis import strategies as st
from judged_lanes import (
    LANE,
    TRIALS,
    decision,
    replaced,
    sound_trials,
)

from forkprobe.boundaries import BOUNDARIES


def test_every_single_observation_of_a_sound_lane_is_owed():
    for trial in TRIALS:
        for index in range(len(trial.observations)):
            rest = trial.observations[:index] + trial.observations[index + 1 :]
            assert decision(replaced(trial.probe, observations=rest)) == "hold", trial.observations[index]


HELD = [(b.id, value) for b in BOUNDARIES.values() for value in b.failing]


@settings(derandomize=True, max_examples=150 * ROUNDS, deadline=None, database=None)
@given(st.sampled_from(HELD), st.data())
def test_losing_or_garbling_evidence_never_lifts_a_hold(failure, data):
    damaged = []
    for trial in sound_trials(LANE, values=dict([failure])):
        if trial.probe == failure[0] or data.draw(st.integers(0, 30)) == 0:
            cut = trial.observations[: data.draw(st.integers(0, len(trial.observations)))]
            garbled = [seen.model_copy(update={"observed": "\0"}) for seen in trial.observations]
            harm = [
                None,
                {"problem": "lost"},
                {"observations": cut},
                {"observations": garbled},
                {"roster": []},
            ]
            change = data.draw(st.sampled_from(harm))
            damaged += [trial.model_copy(update=change)] if change else []
        else:
            damaged.append(trial)
    assert decision(damaged) == "hold"
