"""Draws docs/reference/boundaries.md from the boundary table. Run as a module, it prints the page."""

from forkprobe.boundaries import BOUNDARIES, CUSTOM_PREFIX, HARNESS
from forkprobe.lane.schema import DEFAULT_DEPTH
from forkprobe.output.report.groups import grouped
from forkprobe.output.report.templating import render


def reference_page() -> str:
    """The text of the page."""
    families = grouped(BOUNDARIES.values(), lambda boundary: boundary.family)
    return render(
        "boundaries.md.j2",
        families=families,
        harness=HARNESS.values(),
        default_depth=DEFAULT_DEPTH,
        custom_prefix=CUSTOM_PREFIX,
    )


if __name__ == "__main__":
    print(reference_page(), end="")
