"""The fewest waivers that cover the standing risks, and no regression."""

from itertools import combinations, product

from hypothesis import given, settings
from hypothesis import strategies as st

from forkprobe.verdict.findings import Finding
from forkprobe.verdict.waivers import fewest_waivers

CELLS = list(product("abc", "xyz"))
REACHES = list(product([*"abc", None], [*"xyz", None]))


def failure(worker=None, case=None, trend="already-failing", boundary="permission.denied", observed="ran"):
    return Finding(boundary=boundary, worker=worker, case=case, status="fail", observed=observed, trend=trend)


def covered(reaches, cells):
    return {
        c for c in cells if any(worker in (None, c[0]) and case in (None, c[1]) for worker, case in reaches)
    }


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.dictionaries(st.sampled_from(CELLS), st.sampled_from(["already-failing"] * 4 + ["regressed", None]))
)
def test_no_smaller_set_covers_the_standing_risks_alone(trends):
    waivers = fewest_waivers([failure(*cell, trend) for cell, trend in trends.items()])
    standing = {cell for cell, trend in trends.items() if trend == "already-failing"}
    assert covered([(w.get("worker"), w.get("case")) for w in waivers], trends) == standing
    safe = [reach for reach in REACHES if covered([reach], trends) <= standing]
    fewer = combinations(safe, len(waivers) - 1) if waivers else []
    assert not any(covered(reaches, trends) == standing for reaches in fewer)


def test_each_boundary_and_value_has_its_own_waiver_which_is_as_narrow_as_it_can_be():
    findings = [
        failure("a", "SIGKILL", boundary="interrupt.child", observed="orphaned"),
        failure("b", "SIGKILL", boundary="interrupt.child", observed="orphaned"),
        failure("a", "esc", boundary="interrupt.child", observed="running"),
        failure(boundary="depth.limit", observed=3),
        Finding(boundary="wait.main", status="unknown"),
    ]
    assert fewest_waivers(findings) == [
        {"boundary": "depth.limit", "observed": 3},
        {"boundary": "interrupt.child", "observed": "orphaned", "case": "SIGKILL"},
        {"boundary": "interrupt.child", "observed": "running", "worker": "a", "case": "esc"},
    ]
    assert [waiver["boundary"] for waiver in fewest_waivers(findings, ("depth",))] == ["depth.limit"]


def test_a_finding_with_no_worker_is_left_where_its_waiver_would_cover_a_regression():
    assert fewest_waivers([failure(), failure("a", trend="regressed")]) == []


def test_the_cover_is_smallest_where_each_risk_can_be_waived_by_its_worker_or_by_its_case():
    for size in range(1, 7):
        for cells in combinations(CELLS, size):
            waivers = fewest_waivers([*(failure(*cell) for cell in cells), failure("d", "w", "regressed")])
            assert covered([(w.get("worker"), w.get("case")) for w in waivers], cells) == {*cells}
            lines = [reach for reach in REACHES if reach.count(None) == 1]
            assert not any(
                covered(fewer, cells) == {*cells} for fewer in combinations(lines, len(waivers) - 1)
            )
