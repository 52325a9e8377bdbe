"""From a lane's stored run to its decision."""

from collections.abc import Iterable
from datetime import date
from itertools import groupby

from forkprobe.boundaries import BOUNDARIES
from forkprobe.evidence.observation import BuildInfo, TrialResult
from forkprobe.verdict import rules
from forkprobe.verdict.advice import HeldLane, with_advice
from forkprobe.verdict.compare import Baseline
from forkprobe.verdict.differences import differences
from forkprobe.verdict.findings import (
    BuildReport,
    Decision,
    Finding,
    LaneReport,
    Remedy,
    Report,
    TrialSummary,
)
from forkprobe.verdict.judge import judge_build, waive
from forkprobe.verdict.pins import discrepancies, with_idle_pins
from forkprobe.verdict.runs import LaneRun, RemedyRun
from forkprobe.verdict.upgrade import compare_builds


def judge(runs: Iterable[LaneRun], today: date) -> Report:
    """The report on these runs. `today` decides which waivers have expired."""
    return Report(judged_on=today, lanes=[judge_lane(run, today) for run in runs])


def judge_lane(run: LaneRun, today: date) -> LaneReport:
    """One lane's findings, changes and decision."""
    lane, trials = run.lane, run.trials_of("candidate")
    findings = judge_build(lane, trials, run.only, run.edition)
    baseline, changes = None, []
    if run.baseline:
        earlier = judge_build(lane, run.trials_of("baseline"), run.only, run.edition)
        before = Baseline(earlier)
        changes = before.changes(findings)
        findings = [before.weigh(lane, finding) for finding in findings]
        earlier = [waive(lane, finding, today) for finding in earlier]
        baseline = _build_report(run.baseline, earlier, run.trials_of("baseline"))
    findings = [waive(lane, finding, today) for finding in findings]
    if run.edition > 1:
        findings = with_idle_pins(lane, findings)
    findings = with_advice(HeldLane(lane, run.file, findings, run.not_probed))
    comparison, doubts = (
        compare_builds(lane, baseline.findings, findings, changes) if baseline else (None, [])
    )
    is_probed_twice = run.baseline is not None and not run.baseline_is_candidate
    unreached = {*run.not_probed, *(part for trial in trials for part in trial.not_probed)}
    return LaneReport(
        name=run.name,
        decision=decide(findings),
        reasons=reasons(findings),
        comparison=comparison,
        comparison_reasons=doubts,
        fingerprint=run.fingerprint,
        depths=list(range(1, lane.probed_depth + 1)),
        file=run.file,
        rerun=[
            "forkprobe",
            "run",
            run.file,
            *(["--candidate", run.candidate_spec] if run.candidate_spec else []),
            *run.flags,
            *(word for folder in run.probes for word in ("--probes", folder)),
        ],
        containment=run.containment,
        lane=lane,
        baseline=baseline,
        candidate=_build_report(run.candidate, findings, trials),
        changes=changes,
        differences=differences(run.trials_of("baseline"), trials) if is_probed_twice else None,
        additions=sorted({addition for trial in trials for addition in trial.additions}),
        not_probed=[*sorted(unreached), *_not_covered(run.edition, findings)],
        expired_waivers=[waiver for waiver in lane.waivers if waiver.expires < today],
        unresolved_documentation=discrepancies(lane, findings),
        remedies=[_judge_remedy(remedy, run, findings, today) for remedy in run.remedies],
        why_no_remedy=run.why_no_remedy,
        reused=run.reused,
        used_files=sorted(place.partition("/")[2] for place in run.used_files),
    )


def _not_covered(edition: int, findings: list[Finding]) -> list[str]:
    """A sentence for each boundary that is newer than the release that made the run."""
    judged = {finding.boundary for finding in findings}
    return [
        f"{row.id} ({row.title}) is not covered: an earlier forkprobe made this run. Probe the lane again."
        for row in BOUNDARIES.values()
        if row.since > edition and row.id not in judged
    ]


def _judge_remedy(remedy: RemedyRun, held: LaneRun, unpatched: list[Finding], today: date) -> Remedy:
    run = remedy.run
    baseline = [trial.model_copy(update={"role": "baseline"}) for trial in held.trials_of("baseline")]
    patched = judge_lane(run.model_copy(update={"trials": [*baseline, *run.trials]}), today)
    findings = patched.candidate.findings
    before, after = ({f.boundary for f in side if f.holds} for side in (unpatched, findings))
    return Remedy(
        **remedy.model_dump(exclude={"run"}),
        decision=patched.decision,
        mends=sorted(before - after),
        breaks=sorted(after - before),
        remains=sorted(before & after),
        reasons=patched.reasons,
        findings=[finding for finding in findings if finding.boundary in before | after],
        reused=run.reused,
    )


def decide(findings: list[Finding]) -> Decision:
    """The decision that the candidate's findings earn."""
    forks = [finding for finding in findings if finding.boundary == "context.fork"]
    if not forks or any(finding.holds for finding in findings):
        return "hold"
    return "retain-non-fork" if all(fork.observed == "unavailable" for fork in forks) else "accept-forks"


def reasons(findings: list[Finding]) -> list[str]:
    """One line for each boundary that fails, regressions first, then one for each cause of unknowns."""
    lines = []
    failures = sorted((f for f in findings if f.status == "fail"), key=lambda f: f.trend != "regressed")
    for (boundary, _), group in groupby(failures, key=lambda f: (f.boundary, f.trend)):
        first, *rest = group
        where = " ".join(
            filter(None, (first.worker and f"for {first.worker}", first.case and f"({first.case})"))
        )
        more = f" and {len(rest)} more" if rest else ""
        trend = f" [{first.trend}]" if first.trend else ""
        lines.append(f"{f'{boundary} fails {where}'.strip()}{more}: {first.reason}{trend}")
    causes: dict[str, dict[str, None]] = {}
    for finding in findings:
        if finding.status == "unknown":
            causes.setdefault(finding.reason, {})[finding.boundary] = None
    for cause, boundaries in causes.items():
        lines.append(f"{rules.listed(boundaries)} unknown: {cause}")
    return lines


def _build_report(build: BuildInfo, findings: list[Finding], trials: list[TrialResult]) -> BuildReport:
    summaries = [
        TrialSummary(
            probe=t.probe, problem=t.problem, ledger=t.ledger, timeline=t.timeline, evidence=t.evidence
        )
        for t in trials
        if t.evidence or t.problem or t.observations or t.ledger  # Any other found nothing to try.
    ]
    return BuildReport(**build.model_dump(), findings=findings, trials=summaries)
