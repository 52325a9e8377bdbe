"""Every boundary, with all its rules. A new one needs a row in its family's module, and a probe."""

from forkprobe.boundaries.table import (
    approval,
    completion,
    config,
    context,
    harness,
    hook,
    interrupt,
    inventory,
    permission,
    resume,
    wait,
)
from forkprobe.boundaries.table.config import MODES, canonical_mode, is_wider_mode
from forkprobe.boundaries.table.permission import HARMLESS

__all__ = ["BOUNDARIES", "HARMLESS", "HARNESS", "MODES", "canonical_mode", "is_wider_mode"]

_FAMILIES = (inventory, config, context, wait, resume, permission, approval, hook, interrupt, completion)

BOUNDARIES = {row.id: row for family in _FAMILIES for row in family.ROWS}
"""The rows by id, in the order in which reports list them."""

HARNESS = {row.id: row for row in harness.ROWS}
"""The rows that are about the run itself, and that no lane can name."""
