import pytest

from forkprobe.evidence.ledger import WorkerRecord
from forkprobe.output.report.groups import alike, difference, sides
from forkprobe.output.report.tables import ledger_rows
from forkprobe.verdict.findings import Finding


def test_only_findings_that_say_the_same_are_folded():
    def finding(worker, status="pass", **more):
        return Finding(boundary="permission.denied", worker=worker, status=status, **more)

    groups = alike([finding("a"), finding("b", mechanism="hook"), finding("c"), finding("d", "fail")])
    assert [group.workers for group in groups] == [["d"], ["a", "c"], ["b"]]


@pytest.mark.parametrize(
    ("before", "after", "text"),
    [
        ("open", "closed", "open → closed"),
        (None, 0, "(no value) → 0"),
        (["Bash", "Read"], ["Read", "Agent"], "gains Agent; loses Bash"),
        (
            {"file": "absent", "handoff": "x"},
            {"file": "tool-read", "handoff": "x"},
            "file: absent → tool-read",
        ),
    ],
)
def test_a_change_shows_only_what_differs(before, after, text):
    assert difference(before, after) == text


@pytest.mark.parametrize(
    ("before", "after", "pair"),
    [
        ("open", None, ("open", "(no value)")),
        (["Bash"], ["Bash", "Agent"], ("without Agent", "with Agent")),
        (["Bash", "Read"], ["Read", "Agent"], ("with Bash", "with Agent")),
        ({"file": "absent", "same": 1}, {"file": "read", "same": 1}, ("file: absent", "file: read")),
    ],
)
def test_the_old_value_stands_beside_the_new(before, after, pair):
    assert sides(before, after) == pair


def test_siblings_share_a_row_of_the_ledger_only_if_all_below_them_fared_alike():
    def record(path, state="completed"):
        launcher, _, kind = path.rpartition("/")
        depth = 0 if path == "main" else path.count("/") + 1
        parent = (launcher or "main") if depth else None
        return WorkerRecord(
            path, parent, path, kind, kind, depth, 0, False, state, None, (), (), None, None, True
        )

    records = [*map(record, ["main", "a", "a/x", "b", "b/x", "c"]), record("c/x", "failed")]
    assert [(r.state, types) for r, types in ledger_rows(records)] == [
        ("completed", ["main"]),
        ("completed", ["a", "b"]),
        ("completed", ["x"]),
        ("completed", ["c"]),
        ("failed", ["x"]),
    ]
