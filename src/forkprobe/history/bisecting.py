"""Finds the first release whose observations differ from those of a good one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from forkprobe.errors import HarnessError, Refusal
from forkprobe.history.releases import Release
from forkprobe.verdict.findings import Change
from forkprobe.verdict.rules import shown


@dataclass(frozen=True)
class Turn:
    """Where the observations change."""

    last_same: str
    suspects: list[str]
    """The first that differs is one of these. The last is known to; any before it could not be told."""
    changes: list[Change]

    def lines(self) -> Iterator[str]:
        """What to print. The last line is the release alone, or a range if skipped releases leave one."""
        yield f"Changes from {self.last_same} to {self.suspects[-1]}:"
        for change in self.changes:
            place = " ".join(filter(None, (change.boundary, change.worker, change.case)))
            before, after = ("absent" if v is None else shown(v) for v in (change.baseline, change.candidate))
            yield f"    {place}: {before} -> {after}"
        if len(self.suspects) == 1:
            yield "The first release that differs:"
            yield self.suspects[0]
        else:
            yield f"Skipped releases leave a range; it is one of {', '.join(self.suspects)}:"
            yield f"{self.suspects[0]}..{self.suspects[-1]}"


def find_turn(versions: Sequence[str], probe: Callable[[str], Release], tell: Callable[[str], None]) -> Turn:
    """Bisect `versions`, from the good release to the bad. `tell` gets a line about each that is probed."""
    good, bad = _check_ends(versions, probe, tell)
    first_differing, low, high = bad, 0, len(versions) - 1
    skipped: set[int] = set()
    while untried := [index for index in range(low + 1, high) if index not in skipped]:
        middle = min(untried, key=lambda index: abs(2 * index - low - high))
        release = probe(versions[middle])
        if release.changes_since(good) and not release.problem:
            first_differing, high = release, middle
            tell(f"{release.version}: differs")
        elif doubt := _doubt(release, first_differing.changes_since(good)):
            skipped.add(middle)
            tell(f"{release.version}: skipped: {doubt}")
        else:
            low = middle
            tell(f"{release.version}: same")
    return Turn(versions[low], list(versions[low + 1 : high + 1]), first_differing.changes_since(good))


def _check_ends(
    versions: Sequence[str], probe: Callable[[str], Release], tell: Callable[[str], None]
) -> tuple[Release, Release]:
    ends = []
    for version in (versions[0], versions[-1]):
        ends.append(end := probe(version))
        if end.problem:
            raise HarnessError(f"{version} could not be probed: {end.problem}")
    good, bad = ends
    unknowns = [f"{end.version}: {line}" for end in ends for line in end.unknown_lines()]
    if not bad.changes_since(good):
        known = "that is known on both " if unknowns else ""
        summary = f"nothing {known}differs between {good.version} and {bad.version}"
        raise Refusal("\n".join([*unknowns, summary]))
    for line in (*unknowns, f"{good.version}: good", f"{bad.version}: differs"):
        tell(line)
    return good, bad


def _doubt(release: Release, sought: list[Change]) -> str | None:
    """A release is the same as the good one only if it is known to be so wherever a later one differs."""
    unknown = (change.boundary for change in sought if change.boundary in release.unknowns)
    return release.problem or next((f"{b} is unknown: {release.unknowns[b]}" for b in unknown), None)
