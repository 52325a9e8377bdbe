"""Says, for a finding that holds a lane, which file to change and how."""

from forkprobe.boundaries.row import joined
from forkprobe.verdict.advice.failures import for_failure
from forkprobe.verdict.advice.places import HeldLane, code, literal
from forkprobe.verdict.advice.unknowns import for_unknown
from forkprobe.verdict.findings import Finding

__all__ = ["HeldLane", "advise", "with_advice"]


def advise(finding: Finding, held: HeldLane) -> str | None:
    """The file to change and the change, or None if the finding does not hold the lane.

    An unknown gets the way to clear it. A finding that follows from another gets the mend of that one.
    """
    if not finding.holds:
        return None
    finding = held.cause_of(finding)
    template = (for_unknown if finding.status == "unknown" else for_failure)(finding, held)
    if ignored := held.ignored_behind(finding):
        names = literal(joined(map(code, ignored)))
        template += f" Git ignores {names}, which was left out: if production has it, use `keep_ignored`."
    return template.format_map(held.places(finding))


def with_advice(held: HeldLane) -> list[Finding]:
    """The lane's findings, each that holds it with its advice."""
    return [f.model_copy(update={"advice": advise(f, held)}) if f.holds else f for f in held.findings]
