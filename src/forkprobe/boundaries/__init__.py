"""The boundary table. It drives lane validation, judging, the reports and docs/reference/boundaries.md."""

from forkprobe.boundaries.row import API_FAULTS, Absence, Boundary, Scope
from forkprobe.boundaries.table import BOUNDARIES, HARMLESS, HARNESS

__all__ = [
    "API_FAULTS",
    "BOUNDARIES",
    "CUSTOM_PREFIX",
    "HARMLESS",
    "HARNESS",
    "Absence",
    "Boundary",
    "Scope",
    "is_known",
    "is_selected",
    "lookup",
]

CUSTOM_PREFIX = "custom."
"""Boundaries that a team's own probes report start with this."""


def lookup(boundary_id: str) -> Boundary:
    """The table's row, or a free-form one for a boundary of a team's own."""
    row = BOUNDARIES.get(boundary_id) or HARNESS.get(boundary_id)
    return row or Boundary(
        boundary_id,
        Scope.LANE,
        "A probe of the team's own.",
        title=f"The team's own check “{boundary_id.removeprefix(CUSTOM_PREFIX)}”",
        matters="Your team wrote this probe, because the lane depends on its answer.",
    )


def is_known(boundary_id: str) -> bool:
    """Whether a probe may report this boundary."""
    return boundary_id in BOUNDARIES or boundary_id.startswith(CUSTOM_PREFIX)


def is_selected(boundary_id: str, prefixes: tuple[str, ...]) -> bool:
    """Whether `--only` leaves this boundary in. The inventory costs no launch, so it always stays."""
    return not prefixes or boundary_id.startswith((*prefixes, "inventory."))
