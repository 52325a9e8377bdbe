"""What the brief tells an owner, in each state of a lane."""

from datetime import date

import pytest
from made_up_reports import (
    FORBIDS_FORKS,
    FORK,
    NO_FORK,
    TIMED_OUT,
    UNNOTICED,
    WAIVER,
    between,
    in_state,
    made_up,
    page_of,
    seen,
    words,
)

from forkprobe.output.report.write import write_reports
from forkprobe.verdict.decide import judge
from forkprobe.verdict.findings import Difference


def brief(folder, run):
    return words(between(page_of(folder, run).read_text(), '<div class="brief">', "</aside>"))


@pytest.mark.parametrize(
    ("state", "verdict", "heading", "step"),
    [
        ("promoted", "This lane may run on 2.1.358.", "Different after the upgrade", "Sign it off"),
        ("regressed", "Stay on 2.1.302 for now. The upgrade breaks", "Regressions", "Mend it"),
        ("unknown", "Stay on 2.1.302 for now. Whether the upgrade", "Unknown", "Clear up"),
        ("standing", "This lane is held by risks that it has on 2.1.302 too.", "Standing risks", "Waive"),
        ("waived", "This lane may run on 2.1.358.", "Waived", "Sign it off"),
        ("no-baseline", "This lane cannot be signed off on 2.1.358 yet.", "Failures", "Mend it"),
    ],
)
def test_each_state_has_its_verdict_and_its_step(tmp_path, state, verdict, heading, step):
    text = brief(tmp_path, in_state(tmp_path, state))
    assert text.startswith(verdict)
    assert f"{heading} 1 Next:" in text
    assert f"Next step {step}" in text
    assert ("No baseline was probed" in text) == (state == "no-baseline")
    assert ("forkprobe sign" in text) == (step == "Sign it off")
    assert ("forkprobe waive" in text) == (state in ("standing", "no-baseline"))


def test_a_change_is_told_in_words_with_the_lanes_consumer(tmp_path):
    before, after = (seen("wait.nested-result", value, "a/b") for value in ("main", "launcher"))
    text = brief(tmp_path, made_up(tmp_path, baseline=[before], candidate=[after], consumer="exit-code"))
    assert "result returns to the subagent that asked for it. a/b evidence Before: A nested worker's" in text
    assert "the check of the exit code" in between(text, "Why it matters:", "Not probed")
    assert "launcher" not in text


def test_a_regression_and_a_standing_risk_are_told_apart(tmp_path):
    keys = {"context": ["source-code", "customer-data"], **FORBIDS_FORKS}
    text = brief(tmp_path, made_up(tmp_path, both=[UNNOTICED], baseline=[NO_FORK], candidate=[FORK], **keys))
    regression, _, standing = text.partition("new in 2.1.358")[2].partition("already so on 2.1.302")
    assert "Before: No fork starts." in regression
    assert "source code and customer data" in regression
    assert "failed worker is accepted" in standing
    assert "failed worker" not in regression
    assert "forkprobe waive" not in text


def test_a_waiver_is_not_proposed_while_an_unknown_would_still_hold(tmp_path):
    text = brief(tmp_path, made_up(tmp_path, both=[UNNOTICED], candidate=[TIMED_OUT]))
    assert "Next step Clear up what is unknown" in text


def test_a_waiver_says_until_when_and_whether_it_covers_a_regression(tmp_path):
    sound = seen("completion.failure", "withheld")
    until = "Waived until 2999-01-01 by release@example.com: A person reads each result."
    old = brief(tmp_path, made_up(tmp_path, both=[UNNOTICED], waivers=[WAIVER]))
    new = brief(tmp_path, made_up(tmp_path, baseline=[sound], candidate=[UNNOTICED], waivers=[WAIVER]))
    assert until in old
    assert "regressed" not in old
    assert f"{until} regressed" in new
    expired = made_up(tmp_path, both=[UNNOTICED], waivers=[WAIVER | {"expires": "2020-01-01"}])
    assert "expired on 2020-01-01" in brief(tmp_path, expired)


def test_a_limit_does_not_hide_behind_a_tick(tmp_path):
    limit = "after 8 retries the build overrides the gate"
    run = made_up(tmp_path, both=[seen("hook.stop-gate", "blocks", reason=limit)])
    assert limit in brief(tmp_path, run).lower().partition("know these before you sign")[2]
    page = words((tmp_path / "report.html").read_text())
    assert "hook.stop-gate blocks with a limit" in page
    assert "with a limit" not in brief(tmp_path, made_up(tmp_path, both=[seen("hook.failure", "closed")]))


def test_what_was_not_probed_is_listed(tmp_path):
    run = made_up(tmp_path).model_copy(update={"not_probed": ["The hook `a` was not reached."]})
    assert "Not probed The hook a was not reached." in brief(tmp_path, run)


def test_workers_that_come_or_go_are_one_point(tmp_path):
    def defined(*workers):
        return [seen("config.definition", "built-in", worker) for worker in ("general-purpose", *workers)]

    text = brief(tmp_path, made_up(tmp_path, baseline=defined("old"), candidate=defined("a", "b")))
    assert "Workers start that did not before. a, b evidence" in text
    assert "Workers no longer start. old evidence" in text


def test_a_version_that_moves_is_not_offered_for_signing(tmp_path):
    text = brief(tmp_path, made_up(tmp_path, version="latest"))
    assert "Next step Name the approved version" in text
    assert "forkprobe sign" not in text


def test_the_first_cases_of_a_point_are_named(tmp_path):
    ways = [seen("permission.spelling", "ran", None, case=f"secret: way {n}") for n in range(9)]
    text = brief(tmp_path, made_up(tmp_path, both=ways))
    assert "another way. secret: way 0; secret: way 1; secret: way 2 and 6 more evidence" in text


def test_names_that_differ_in_the_recordings_are_one_point_and_never_nothing(tmp_path):
    report = judge([made_up(tmp_path)], date.today())
    found = [Difference(subject="event result", removed=["cost"], added=["price", "tax"])]
    lanes = [report.lanes[0].model_copy(update={"differences": found})]
    write_reports(report.model_copy(update={"lanes": lanes}), tmp_path)
    page = (tmp_path / "report.html").read_text()
    text = words(between(page, '<div class="brief">', "</aside>"))
    assert "gain 2 names and lose 1. evidence Gone: cost." in text
    assert "Nothing." not in text
    assert ('href="#lane-lane/recordings"' in page, 'id="lane-lane/recordings"' in page) == (True, True)


def test_a_step_does_not_say_that_patches_failed_when_none_was_tried(tmp_path):
    assert "No patch was tested." in brief(tmp_path, in_state(tmp_path, "regressed"))


def test_a_plain_failure_is_named_beside_the_cases_that_fail_with_it(tmp_path):
    overload = seen("completion.failure", "accepted", case="overload")
    assert "the plain case; overload" in brief(tmp_path, made_up(tmp_path, both=[UNNOTICED, overload]))
