"""Chooses the fewest waivers that cover a lane's standing risks, and no other failure."""

from collections.abc import Collection, Iterable
from itertools import groupby

from pydantic import JsonValue

from forkprobe.verdict.findings import Finding
from forkprobe.verdict.rules import shown

_Reach = tuple[str | None, str | None]
"""A waiver's worker and case. None stands for every one."""


def fewest_waivers(findings: Iterable[Finding], prefixes: tuple[str, ...] = ()) -> list[dict[str, JsonValue]]:
    """The `boundary`, `observed`, `worker` and `case` of each waiver. `prefixes` narrows the boundaries."""

    def kind(finding: Finding) -> tuple[str, str]:
        return finding.boundary, shown(finding.observed)

    failing = (f for f in findings if f.status == "fail" and f.boundary.startswith(prefixes or ""))
    waivers: list[dict[str, JsonValue]] = []
    for _, group in groupby(sorted(failing, key=kind), kind):
        alike = list(group)
        standing = [(f.worker, f.case) for f in alike if f.trend == "already-failing"]
        others = [(f.worker, f.case) for f in alike if f.trend != "already-failing"]
        for worker, case in _cover(standing, others):
            narrowed = {key: value for key, value in (("worker", worker), ("case", case)) if value}
            waivers.append({"boundary": alike[0].boundary, "observed": alike[0].observed, **narrowed})
    return waivers


def _cover(wanted: list[_Reach], barred: Collection[_Reach]) -> list[_Reach]:
    """The fewest reaches that meet everything wanted and nothing barred."""
    if not barred:
        workers, cases = ({reach[side] for reach in wanted} for side in (0, 1))
        return [(workers.pop() if len(workers) == 1 else None, cases.pop() if len(cases) == 1 else None)]
    chosen: list[_Reach] = []
    either: list[tuple[_Reach, _Reach]] = []
    for worker, case in wanted:
        wide = [r for r in ((worker, None), (None, case)) if not any(_meets(r, other) for other in barred)]
        if len(wide) == 2:
            either.append((wide[0], wide[1]))
        elif wide or not any(_meets((worker, case), other) for other in barred):
            chosen += wide or [(worker, case)]
    left = [pair for pair in either if not {*pair} & {*chosen}]
    return list(dict.fromkeys([*chosen, *_vertex_cover(left)]))


def _meets(reach: _Reach, finding: _Reach) -> bool:
    return all(mine in (None, theirs) for mine, theirs in zip(reach, finding, strict=True))


def _vertex_cover(edges: list[tuple[_Reach, _Reach]]) -> list[_Reach]:
    """The fewest ends that touch every edge, found from a largest matching by König's theorem."""
    partner: dict[_Reach, _Reach] = {}

    def match(left: _Reach, seen: set[_Reach]) -> bool:
        seen.add(left)
        for right in (right for start, right in edges if start == left and right not in seen):
            seen.add(right)
            if right not in partner or match(partner[right], seen):
                partner[right] = left
                return True
        return False

    lefts = list(dict.fromkeys(left for left, _ in edges))
    reached: set[_Reach] = set()
    for unmatched in [left for left in lefts if not match(left, set())]:
        match(unmatched, reached)
    return [left for left in lefts if left not in reached] + [right for right in partner if right in reached]
