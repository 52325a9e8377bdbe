"""What holds of `comparison` and of waivers, whichever values two builds show."""

from damage import ROUNDS
from hypothesis import given, settings
from hypothesis import strategies as st
from judged_lanes import LANE, TODAY, judged, make_run, replaced, sound_trials, waiver

from forkprobe.boundaries import BOUNDARIES
from forkprobe.verdict.decide import judge_lane
from forkprobe.verdict.waivers import fewest_waivers

PROBED = [boundary for boundary in BOUNDARIES.values() if not boundary.id.startswith("inventory.")]
VALUES = [(boundary.id, value) for boundary in PROBED for value in (*boundary.passing, *boundary.failing)]
builds = st.lists(st.sampled_from(sorted(VALUES)), max_size=4).map(dict)
seeded = settings(derandomize=True, max_examples=40 * ROUNDS, deadline=None, database=None)


@seeded
@given(builds)
def test_a_build_never_regresses_against_itself(values):
    assert judged(values, values).comparison != "regressed"


@seeded
@given(builds, builds)
def test_no_regression_means_that_each_failure_is_on_the_baseline_too(candidate, baseline):
    report = judged(candidate, baseline)
    before = {(f.key, str(f.observed)) for f in report.baseline.findings}
    new = [
        f for f in report.candidate.findings if f.status == "fail" and (f.key, str(f.observed)) not in before
    ]
    assert report.comparison != "no-regression" or not new


@seeded
@given(builds, builds)
def test_waiving_the_standing_risks_leaves_each_regression(candidate, baseline):
    def regressions(report):
        return {f.key for f in report.candidate.findings if f.holds and f.trend != "already-failing"}

    before = judged(candidate, baseline)
    waivers = [waiver(**fields) for fields in fewest_waivers(before.candidate.findings)]
    after = judged(candidate, baseline, waivers=waivers)
    assert regressions(after) == regressions(before)
    assert after.comparison == before.comparison


@seeded
@given(
    builds, st.sampled_from([trial.probe for trial in sound_trials(LANE) if trial.observations]), st.data()
)
def test_a_trial_that_went_wrong_on_either_build_is_never_no_regression(values, probe, data):
    roles = {role: sound_trials(LANE, role, values) for role in ("baseline", "candidate")}
    role = data.draw(st.sampled_from(sorted(roles)))
    roles[role] = replaced(probe, roles[role], problem="hung", observations=[])
    report = judge_lane(make_run(LANE, [*roles["baseline"], *roles["candidate"]]), TODAY)
    assert report.comparison != "no-regression" or probe.startswith("inventory.")
