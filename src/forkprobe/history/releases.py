"""Probes one lane on published releases, one at a time, for `bisect` and `sweep`."""

from collections.abc import Callable
from dataclasses import dataclass, field

from forkprobe.boundaries import is_selected
from forkprobe.builds import registry
from forkprobe.builds.leases import lease
from forkprobe.builds.resolve import Busy, resolve_build
from forkprobe.engine.judging import findings_of
from forkprobe.engine.plan import Options, make_plan
from forkprobe.engine.run import run_plan
from forkprobe.engine.snapshot import Snapshot, lasting_snapshot
from forkprobe.errors import HarnessError, InputError
from forkprobe.lane.load import LaneFile
from forkprobe.output.scratch import scratch_store
from forkprobe.verdict.compare import Baseline
from forkprobe.verdict.findings import Change, Finding


@dataclass(frozen=True)
class Release:
    """What a lane did on one published release."""

    version: str
    findings: list[Finding] = field(default_factory=list)
    """For the boundaries that were asked about. The inventory is the lane's own, and so is left out."""
    problem: str | None = None
    """Why its build could not be had."""

    @property
    def unknowns(self) -> dict[str, str]:
        """A reason for each boundary that has an unknown finding."""
        return {f.boundary: f.reason for f in self.findings if f.status == "unknown"}

    def unknown_lines(self) -> list[str]:
        """One line for each cause of unknowns."""
        causes: dict[str, list[str]] = {}
        for boundary, reason in self.unknowns.items():
            causes.setdefault(reason, []).append(boundary)
        return [f"{', '.join(boundaries)} unknown: {cause}" for cause, boundaries in causes.items()]

    def changes_since(self, earlier: "Release") -> list[Change]:
        """The values that are known on both releases, and differ."""
        return Baseline(earlier.findings).changes(self.findings)


def releases_between(first: tuple[str, str], last: tuple[str, str]) -> list[str]:
    """The releases of a range, oldest first and with both ends. Each end is a flag and its value."""
    published = registry.published_versions()
    ends = []
    for flag, spec in (first, last):
        version = registry.tagged_version(spec) if spec in registry.TAGS else spec.removeprefix("v")
        if version not in published:
            raise InputError(f"{flag}: `{spec}` is not a published release; the newest is {published[-1]}")
        ends.append(published.index(version))
    if ends[0] > ends[1]:
        raise InputError(f"{first[0]} {first[1]} is newer than {last[0]} {last[1]}; give the older one first")
    return published[ends[0] : ends[1] + 1]


def probe_release(
    source: LaneFile,
    version: str,
    options: Options,
    busy: Busy,
    fetch: Callable[[str], None] | None = None,
    snapshot: Snapshot | None = None,
) -> Release:
    """Probe the lane on one release as a candidate, so with its `upgrade`."""
    snapshot = snapshot or lasting_snapshot()
    snapshot.of(source)  # Before a fetch takes its time.
    lease(version)
    try:
        if fetch:
            fetch(version)
        resolve_build(version, busy=busy)
    except (registry.UnknownVersion, HarnessError) as error:
        return Release(version, problem=str(error).partition("\n")[0].rstrip(":"))
    as_candidate = options.model_copy(update={"candidate": version, "baseline": False})
    plan = make_plan([source], as_candidate, busy, snapshot)
    with busy(f"Probing {version}"), scratch_store() as store:
        (run,) = run_plan(plan, store)
    findings = findings_of(run.lane, run.trials, run.only)
    return Release(version, [finding for finding in findings if is_selected(finding.boundary, run.only)])
