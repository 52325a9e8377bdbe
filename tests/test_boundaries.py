import pytest

from forkprobe.boundaries import BOUNDARIES, HARNESS, Absence, is_known, is_selected, lookup
from forkprobe.engine.plan import LOST
from forkprobe.output.stored import DAMAGED
from forkprobe.verdict.runs import MISSING_SHARD


def test_each_boundary_that_can_fail_says_what_to_do():
    assert [b.id for b in BOUNDARIES.values() if (b.failing or b.fails_when) and not b.advice] == []


def test_no_value_both_passes_and_fails():
    assert [b.id for b in BOUNDARIES.values() if len(set(b.values)) < len(b.values)] == []


def test_the_harnesss_own_boundaries_are_explained_and_cannot_be_named_by_a_lane():
    assert set(HARNESS) == {LOST, DAMAGED, MISSING_SHARD}
    assert lookup(DAMAGED).question != lookup("custom.anything").question
    assert not any(map(is_known, HARNESS))


@pytest.mark.parametrize(
    ("boundary", "only", "selected"),
    [
        ("wait.main", (), True),
        ("wait.main", ("wait",), True),
        ("wait.main", ("depth",), False),
        ("inventory.owner", ("depth",), True),
    ],
)
def test_only_narrows_all_but_the_inventory(boundary, only, selected):
    assert is_selected(boundary, only) == selected


@pytest.mark.parametrize(
    ("reason", "absence"),
    [
        ("the lane has no hook", Absence.NO_HOOK),
        ("this worker has no Bash tool", Absence.NO_TOOL),
        ("SIGINT does not interrupt this worker, which `interrupt.*` answers for", Absence.NOT_INTERRUPTED),
        ("a hook refused it, so the lane has no hook", None),
    ],
)
def test_a_reason_gives_its_absence(reason, absence):
    assert Absence.named_in(reason) is absence


def test_no_absence_begins_another():
    assert [(a, b) for a in Absence for b in Absence if a is not b and a.startswith(b)] == []
