"""The table at the top of a report of several lanes, in which lanes with the same result share a row."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from forkprobe.output.report.groups import grouped
from forkprobe.output.report.page import LanePage
from forkprobe.verdict.findings import Status

ROWS = 3
"""The most rows that one outcome has, so that any number of lanes fits one screen."""

_FORKS = {"accept-forks": "Forks start, and the lane accepts them.", "retain-non-fork": "No fork starts."}


@dataclass(frozen=True)
class Row:
    """Lanes that have one outcome, for one main reason."""

    status: Status
    outcome: str
    reason: str
    step: str
    pages: list[LanePage]


def overview(pages: Iterable[LanePage]) -> Iterator[Row]:
    """The rows, gravest first."""
    for (_, status, outcome), alike in sorted(grouped(pages, _outcome).items()):
        by_reason = grouped(alike, lambda page: (_reason(page), page.step.title))
        groups = sorted(by_reason.items(), key=lambda group: -len(group[1]))
        listed = ROWS if len(groups) <= ROWS else ROWS - 1
        yield from (Row(status, outcome, *said, own) for said, own in groups[:listed])
        if rest := [page for _, own in groups[listed:] for page in own]:
            yield Row(status, outcome, "Other reasons.", "See each lane", rest)


def _outcome(page: LanePage) -> tuple[int, Status, str]:
    brief = page.brief
    if not page.lane.is_held:
        return (
            (4, "waived", "May be promoted, with waivers") if brief.waived else (5, "pass", "May be promoted")
        )
    if brief.regressions:
        return 0, "fail", "Held by a regression"
    if brief.failures and not brief.unknowns:
        return 2, "fail", "Held by a failure"
    if brief.standing_risks and not brief.unknowns:
        return 3, "fail", "Held by a standing risk"
    return 1, "unknown", "Held by an unknown"


def _reason(page: LanePage) -> str:
    if holding := page.brief.holding:
        return holding[0].text
    waived = page.brief.waived
    return f"Waived: {waived[0].text}" if waived else _FORKS.get(page.lane.judged.decision, "")
