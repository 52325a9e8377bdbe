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


@pytest.mark.parametrize(
    "row", [*BOUNDARIES.values(), *HARNESS.values(), lookup("custom.cost")], ids=lambda row: row.id
)
def test_each_row_speaks_in_plain_words(row):
    assert 0 < len(row.title.split()) <= 7
    assert set(row.values) <= set(row.meanings)
    assert row.why("customer data", "the audit").endswith(".")
    assert "{" not in row.why("customer data", "the audit")
    for value in (None, "word", 0, 3, True, [], ["a", 1, {}], {}, {"history": [1]}, *row.values):
        assert row.says(value).endswith(".")


@pytest.mark.parametrize(
    ("boundary", "observed", "words"),
    [
        ("wait.nested-result", "main", "goes to the main agent, past the subagent"),
        ("context.startup", ["memory", "user-prompt"], "the project's memory and the user's prompt"),
        ("context.tools", [], "offered no tool"),
        ("depth.limit", 3, "3 levels"),
        ("depth.limit", 0, "No subagent"),
        ("config.mode", "newMode", "permission mode newMode"),
        (
            "context.provenance",
            {"history": "system", "handoff": "handoff", "file": "absent"},
            "conversation (system)",
        ),
        (
            "permission.coverage",
            {"attempted": ["a", "b"], "hooks": ["a"], "approver": []},
            "1 of the 2 calls",
        ),
        ("custom.cost", {"cents": [1, 2]}, "cents: 1 and 2"),
    ],
)
def test_a_value_is_said_as_a_sentence(boundary, observed, words):
    assert words in lookup(boundary).says(observed)


def test_why_it_matters_names_the_lanes_data_and_consumer_as_they_were_written():
    assert "holds {payroll}." in lookup("context.fork").why("{payroll}", "")
    assert "up to ./gate.sh to" in lookup("completion.denial").why("", "./gate.sh")
