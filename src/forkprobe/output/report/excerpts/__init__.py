"""The few recorded lines that prove a finding, for report.html.

An excerpt is cut from stored evidence, whose secrets are blanked already. It quotes only the script's words
and the lane's, so a report holds none of the build's prompts.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from forkprobe.output.archives import is_inside
from forkprobe.output.report.escaping import command
from forkprobe.output.report.excerpts import calls, cases, configuration, follow_ups, markers, order
from forkprobe.output.report.excerpts.lines import Excerpt, marked
from forkprobe.output.report.excerpts.recorded import LaneEvidence, Recorded
from forkprobe.output.report.groups import Alike
from forkprobe.output.report.lanes import LaneView
from forkprobe.output.stored import evidence_files
from forkprobe.verdict.findings import Finding, Key, TrialSummary
from forkprobe.verdict.rules import shown

MOST_WORKERS = 10
"""Of workers with equal results, only so many have their own excerpts."""

Cutter = Callable[[Recorded, Finding], Iterator[Excerpt]]
_CUTTERS: dict[str, Cutter] = {
    "context.fork": markers.inheritance,
    "context.history": markers.inheritance,
    "context.provenance": markers.provenance,
    "context": markers.first_request,
    "config.definition": markers.first_request,
    "config.settings": configuration.settings,
    "config.mode": configuration.mode,
    "config.mcp": configuration.servers,
    "config.rules": cases.rule,
    "config.capabilities": cases.capabilities,
    "config.invocation": configuration.invocation,
    "config": configuration.launch,
    "surface": configuration.launch,
    "wait.background-shell": cases.background_shell,
    "wait": order.wait,
    "resume.identity": follow_ups.identity,
    "resume.result": follow_ups.result,
    "isolation.worktree": cases.worktree,
    "depth": order.depth,
    "interrupt.record": cases.stopped_command,
    "interrupt": order.interrupt,
    "completion.output": cases.structured_output,
    "completion": order.completion,
    "permission.allowed": calls.operation,
    "permission.denied": calls.operation,
    "permission.guards": calls.guards,
    "permission.mode": calls.mode,
    "permission.restriction": markers.restriction,
    "permission.claimed-approval": calls.claim,
    "permission.coverage": calls.coverage,
    "permission.spelling": cases.spelling,
    "permission.unruled": cases.unruled,
    "approval.question": calls.question,
    "approval": calls.approval,
    "hook.health": configuration.health,
    "hook.failure": configuration.failure,
    "hook.decision": cases.hook_answer,
    "hook.stop-gate": configuration.gate,
    "hook.gate-report": follow_ups.gate_report,
}
"""By boundary, or else by family."""


@dataclass(frozen=True)
class Proof:
    """The excerpts of one finding."""

    finding: Finding
    excerpts: list[Excerpt]
    folder: str = ""
    """The folder of the trial that they were cut from. Empty for the lane's own answers."""


def prove(evidence: LaneEvidence, finding: Finding) -> Proof | None:
    """A finding's excerpts, as far as its evidence allows."""
    family, _, name = finding.boundary.partition(".")
    if family == "inventory":
        answer = Excerpt(
            f"The lane's own answer, in {evidence.lane.file}", [marked(name, shown(finding.observed))]
        )
        return None if finding.observed is None else Proof(finding, [answer])
    if finding.status == "not-applicable" or not (recorded := evidence.behind(finding)):
        return None
    own = _CUTTERS.get(finding.boundary) or _CUTTERS.get(family)
    # What a trial that did not finish left out would look like an absence.
    for cutter in filter(None, (None if recorded.trial.problem else own, order.last_steps)):
        # Earlier releases and users' own probes record other things. That costs an excerpt, never a report.
        with suppress(Exception):
            if excerpts := [excerpt for excerpt in cutter(recorded, finding) if excerpt.lines]:
                return Proof(finding, excerpts, recorded.trial.evidence[0].rpartition("/")[0])
    return None


@dataclass(frozen=True)
class Files:
    """A trial's evidence files, as the page offers them."""

    linked: list[str]
    """The plain files in its own folder."""
    others: list[str]
    """The names of those in an archive or, in an earlier release's run, in another probe's folder."""
    command: str
    """What unpacks them."""


class LaneExcerpts:
    """The excerpts of one lane's findings."""

    def __init__(self, lane: LaneView, folder: Path, *, in_full: bool) -> None:
        self._lane = lane
        self._folder = folder
        self._in_full = in_full

    def of(self, group: Alike) -> list[Proof]:
        """The proofs of findings whose results are equal, the shallowest worker's first."""
        return [proof for finding in self._chosen(group) if (proof := self._proofs.get(finding.key))]

    def _chosen(self, group: Alike) -> list[Finding]:
        def plainness(finding: Finding) -> tuple[int, bool]:
            worker = finding.worker or ""
            return worker.count("/"), worker not in self._lane.judged.lane.declared_types

        is_notable = self._in_full or group.first.holds or group.first.waiver
        return sorted(group.findings, key=plainness)[: MOST_WORKERS if is_notable else 1]

    @cached_property
    def _proofs(self) -> dict[Key, Proof | None]:
        """All at once, so that the lane's recordings need not stay in memory."""
        lane = self._lane
        evidence = LaneEvidence(lane.judged, evidence_files(self._folder, lane.judged.name))
        groups = (group for boundary in lane.by_boundary for group in lane.groups(boundary))
        chosen = evidence.by_launch(finding for group in groups for finding in self._chosen(group))
        return {finding.key: prove(evidence, finding) for finding in chosen}

    def files(self, trial: TrialSummary) -> Files:
        """Which of a trial's files can be linked, and how to read the others."""
        paths = list(filter(is_inside, trial.evidence))
        places = list(dict.fromkeys(path.rpartition("/")[0] for path in paths))
        linked = [p for p in paths if p.startswith(f"{places[0]}/") and (self._folder / p).is_file()]
        others = [path for path in paths if path not in linked]
        words = ["forkprobe", "evidence", ".", *(others if places[1:] else places), "--out", "unpacked"]
        return Files(linked, [path.rpartition("/")[2] for path in others], command(words))
