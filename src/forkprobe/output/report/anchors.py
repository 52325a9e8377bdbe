"""The page's ids. They are made of names alone, so a link still works in the next run's report."""

from urllib.parse import quote

from forkprobe.verdict.findings import Finding

RECORDINGS = "recordings"
"""Stands where a boundary's id would, for the differences between the builds' recordings."""


def lane_anchor(name: str) -> str:
    """The id of a lane, such as `lane-nightly`. Every id within the lane starts with it."""
    return f"lane-{_encoded(name)}"


def boundary_anchor(lane: str, boundary: str) -> str:
    """The id of all a boundary's findings, such as `lane-nightly/context.fork`. `lane` is the lane's id."""
    return f"{lane}/{_encoded(boundary)}"


def finding_anchor(lane: str, finding: Finding) -> str:
    """The id of one finding, such as `lane-nightly/permission.denied@main=prod`."""
    worker = f"@{_encoded(finding.worker)}" if finding.worker else ""
    case = f"={_encoded(finding.case)}" if finding.case else ""
    return boundary_anchor(lane, finding.boundary) + (worker + case).replace("%2F", "/")


def trial_anchor(lane: str, probe: str, repeats: int = 0) -> str:
    """The id of a trial. A merged run may repeat a probe."""
    return f"{lane}/trial/{_encoded(probe)}" + (f"/{repeats + 1}" if repeats else "")


def _encoded(name: str) -> str:
    return quote(name, safe=":", errors="backslashreplace")
