"""Folds findings and changes that differ only in their worker into one."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from pydantic import JsonValue

from forkprobe.boundaries import lookup
from forkprobe.verdict.findings import Change, Finding, Status
from forkprobe.verdict.rules import shown

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

NONE = "(no value)"
SEVERITY: tuple[Status, ...] = ("fail", "unknown", "waived", "pass", "not-applicable")
_RESULT = {"boundary", "case", "status", "observed", "mechanism", "fidelity", "trend", "waiver"}
_CALL = "call"
"""The detail by which an excerpt finds its call. It tells an owner nothing."""


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """The items by their key, in order of first appearance."""
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def worst(findings: Iterable[Finding]) -> Status:
    """The gravest status among the findings."""
    return min((finding.status for finding in findings), key=SEVERITY.index)


@dataclass(frozen=True)
class Alike:
    """Findings of one boundary whose results are equal for several workers."""

    findings: list[Finding]

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def workers(self) -> list[str]:
        return [finding.worker for finding in self.findings if finding.worker]

    @property
    def variants(self) -> list["Alike"]:
        """The findings split further, by their reason and detail."""
        groups = grouped(self.findings, lambda f: (f.reason, repr(Alike([f]).details)))
        return list(map(Alike, groups.values()))

    @property
    def details(self) -> dict[str, JsonValue]:
        """What else the probe noted."""
        return {key: value for key, value in self.first.detail.items() if key != _CALL}

    @property
    def has_caveat(self) -> bool:
        return has_caveat(self.first)

    @property
    def explanation(self) -> str:
        """The reason, unless it only repeats the value."""
        return "" if self.first.reason == f"observed {shown(self.first.observed)}" else self.first.reason


def alike(findings: Iterable[Finding]) -> list[Alike]:
    """The findings grouped by their result: the gravest first, and among failures those that regressed."""
    groups = grouped(findings, lambda f: f.model_dump_json(include=_RESULT))
    return sorted(map(Alike, groups.values()), key=lambda group: gravity(group.first))


def has_caveat(finding: Finding) -> bool:
    """Whether it passes with a limit: by its value, or by a remark on an answer in the inventory."""
    is_remarked = finding.boundary.startswith("inventory.") and bool(Alike([finding]).explanation)
    return finding.status == "pass" and (is_remarked or finding.observed in lookup(finding.boundary).caveats)


def gravity(finding: Finding) -> tuple[int, bool]:
    """A sort key that puts the gravest finding first."""
    return SEVERITY.index(finding.status), finding.trend != "regressed"


@dataclass(frozen=True)
class Shift:
    """One change between the builds, with every worker that shows it."""

    boundary: str
    case: str | None
    text: str
    workers: list[str]


def shifts(changes: Iterable[Change]) -> list[Shift]:
    """The changes, with those that differ only in their worker made one."""
    groups = grouped(changes, lambda c: (c.boundary, c.case, difference(c.baseline, c.candidate)))
    return [Shift(*key, [c.worker for c in group if c.worker]) for key, group in groups.items()]


def difference(before: JsonValue, after: JsonValue) -> str:
    """A change as `old → new`. Of two lists or mappings, it shows only the parts that differ."""
    if isinstance(before, list) and isinstance(after, list):
        gained = [item for item in after if item not in before]
        lost = [item for item in before if item not in after]
        parts = [f"{verb} {shown(items)}" for verb, items in (("gains", gained), ("loses", lost)) if items]
        return "; ".join(parts) or "the same items, in another order or number"
    if isinstance(before, dict) and isinstance(after, dict):
        keys = [key for key in before | after if before.get(key) != after.get(key)]
        return "; ".join(f"{key}: {difference(before.get(key), after.get(key))}" for key in keys)
    return " → ".join(NONE if value is None else shown(value) for value in (before, after))


def sides(before: JsonValue, after: JsonValue) -> tuple[str, str]:
    """The old value and the new. Of two lists or mappings, each has only the parts that differ."""
    if isinstance(before, list) and isinstance(after, list):
        gained, lost = (
            [item for item in one if item not in other] for one, other in ((after, before), (before, after))
        )
        if gained or lost:
            return _having(lost, gained), _having(gained, lost)
    if isinstance(before, dict) and isinstance(after, dict):
        pairs = {
            k: sides(before.get(k), after.get(k)) for k in before | after if before.get(k) != after.get(k)
        }
        old, new = ("; ".join(f"{key}: {pair[side]}" for key, pair in pairs.items()) for side in (0, 1))
        return old, new
    old, new = (NONE if value is None else shown(value) for value in (before, after))
    return old, new


def _having(own: list[JsonValue], others: list[JsonValue]) -> str:
    return f"with {shown(own)}" if own else f"without {shown(others)}"


def some(names: list[str], limit: int = 3, separator: str = ", ") -> str:
    """A list cut short, as `a, b, c and 4 more`."""
    if len(names) <= limit + 1:
        return separator.join(names)
    return f"{separator.join(names[:limit])} and {len(names) - limit} more"
