"""A sweep's boundary-by-release matrix."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from forkprobe.history.releases import Release
from forkprobe.verdict.findings import Finding
from forkprobe.verdict.rules import shown

UNKNOWN, MISSING = "?", "-"
KEY = (
    "In each row, releases with the same letter behave alike. "
    f"* the lane fails there, {UNKNOWN} unknown, {MISSING} not probed."
)


@dataclass(frozen=True)
class Row:
    """One boundary across the releases."""

    boundary: str
    cells: list[str]
    """One for each release."""
    meanings: dict[str, str]
    """What each letter stands for."""


def rows(releases: Sequence[Release]) -> list[Row]:
    """A row for each boundary that has a finding."""
    boundaries = dict.fromkeys(finding.boundary for release in releases for finding in release.findings)
    return [_row(boundary, releases) for boundary in boundaries]


def _row(boundary: str, releases: Sequence[Release]) -> Row:
    letters: dict[str, str] = {}
    cells = []
    for release in releases:
        findings = [finding for finding in release.findings if finding.boundary == boundary]
        if not findings or boundary in release.unknowns:
            cells.append(UNKNOWN if findings else MISSING)
            continue
        rounds, position = divmod(len(letters), len(ascii_uppercase))
        letter = letters.setdefault(_account(findings), f"{ascii_uppercase[position]}{rounds or ''}")
        cells.append(f"{letter}*" if any(finding.status == "fail" for finding in findings) else letter)
    return Row(boundary, cells, {letter: account for account, letter in letters.items()})


def _account(findings: list[Finding]) -> str:
    """The values observed. Workers and cases are named only where they do not all agree."""
    places: dict[str, list[str]] = {}
    for finding in findings:
        if finding.status != "not-applicable":
            place = " ".join(filter(None, (finding.worker, finding.case)))
            places.setdefault(shown(finding.observed), []).append(place)
    if len(places) < 2:
        return next(iter(places), "not applicable")
    return "; ".join(f"{value} ({', '.join(sorted(places[value]))})" for value in sorted(places))


def matrix_lines(releases: Sequence[Release], width: int) -> Iterator[str]:
    """The grid, in as many blocks as `width` needs, and then what its letters mean."""
    table = rows(releases)
    first = max((len(row.boundary) for row in table), default=0)
    each = max(len(release.version) for release in releases) + 2
    fitting = max((width - first) // each, 1)
    grid = [("", [release.version for release in releases]), *((row.boundary, row.cells) for row in table)]
    for start in range(0, len(releases), fitting):
        for name, cells in grid:
            padded = "".join(f"  {cell}".ljust(each) for cell in cells[start : start + fitting])
            yield f"{name:{first}}{padded}".rstrip()
        yield ""
    yield KEY
    for row in table:
        yield from (f"{row.boundary} {letter}: {meaning}" for letter, meaning in row.meanings.items())
    yield from (
        f"{release.version} was not probed: {release.problem}" for release in releases if release.problem
    )
    for release in releases:
        yield from (f"{release.version}: {line}" for line in release.unknown_lines())


def matrix_json(lane: str, releases: Sequence[Release]) -> str:
    """The text of sweep.json."""
    kept = {"boundary", "worker", "case", "status", "observed", "reason"}
    columns = [
        {
            "version": r.version,
            "problem": r.problem,
            "findings": [f.model_dump(include=kept) for f in r.findings],
        }
        for r in releases
    ]
    return json.dumps({"schema": 1, "lane": lane, "releases": columns}, indent=1)
