import pytest

from forkprobe.output.report.groups import alike, difference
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
