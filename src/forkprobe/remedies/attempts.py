"""Tries the known controls on held lanes, by probing each patched lane in full."""

from collections.abc import Sequence
from dataclasses import dataclass

from forkprobe.engine.judging import decided
from forkprobe.engine.plan import Options, make_plan
from forkprobe.engine.run import run_plan
from forkprobe.engine.snapshot import Snapshot, lasting_snapshot
from forkprobe.engine.specs import Progress
from forkprobe.evidence.observation import TrialResult
from forkprobe.lane.fingerprint.parts import fingerprint, fingerprint_parts
from forkprobe.lane.load import LaneFile
from forkprobe.lane.schema import Lane
from forkprobe.output.scratch import scratch_store
from forkprobe.output.store import Store
from forkprobe.remedies.controls import Control, controls_for, out_of_reach
from forkprobe.remedies.patches import Patch, make_patch
from forkprobe.text import slug
from forkprobe.verdict.findings import Finding
from forkprobe.verdict.rules import listed
from forkprobe.verdict.runs import LaneRun, RemedyRun

_BY_HAND = " Edit the lane by hand: a diff would show a secret, or reach further through a YAML anchor."


@dataclass(frozen=True)
class _Attempt:
    source: LaneFile
    held: LaneRun
    control: Control
    patch: Patch

    @property
    def renamed(self) -> LaneFile:
        """The patched lane, under a name that no other in its plan has."""
        name = f"{slug(self.source.name)}+{self.control.name}"
        return self.source.with_lane(self.patch.lane.model_copy(update={"name": name}))


def with_remedies(
    sources: Sequence[LaneFile],
    runs: list[LaneRun],
    options: Options,
    store: Store,
    progress: Progress | None = None,
    snapshot: Snapshot | None = None,
) -> list[LaneRun]:
    """The runs of these lanes, each with the remedies that could promote it. No baseline is probed."""
    snapshot = snapshot or lasting_snapshot()
    if options.only:
        return runs
    attempts: list[_Attempt] = []
    runs = list(runs)
    for place, (source, run) in enumerate(zip(sources, runs, strict=True)):
        findings = decided(run).candidate.findings
        if not (controls := controls_for(source.lane, findings)):
            continue
        if rest := out_of_reach(source.lane, controls, findings):
            runs[place] = run.model_copy(update={"why_no_remedy": _why_none(rest)})
            continue
        inputs, is_upgrade = snapshot.of(source).inputs(), _is_upgrade(source.lane, run)
        attempts += [_Attempt(source, run, c, make_patch(source, c, is_upgrade, inputs)) for c in controls]
    if not attempts:
        return runs
    narrowed = options.model_copy(update={"baseline": False, "candidate": runs[0].candidate_spec})
    plan = make_plan([attempt.renamed for attempt in attempts], narrowed, snapshot=snapshot)
    remedies: dict[str, list[RemedyRun]] = {run.name: [] for run in runs}
    with scratch_store() as scratch:
        for attempt, patched in zip(attempts, run_plan(plan, scratch, progress), strict=True):
            remedies[attempt.held.name].append(_stored(attempt, patched, snapshot, scratch, store))
    return [run.model_copy(update={"remedies": remedies[run.name]}) for run in runs]


def _why_none(rest: list[Finding]) -> str:
    boundaries = listed(dict.fromkeys(finding.boundary for finding in rest))
    return (
        f"No remedy was tried, since {boundaries} would hold the lane anyway. Clear that, and run it again."
    )


def _is_upgrade(lane: Lane, run: LaneRun) -> bool:
    if run.baseline:
        return not run.baseline_is_candidate
    moves = run.candidate_spec is not None and run.candidate.version != lane.version.removeprefix("v")
    return moves or bool(lane.upgrade.args or lane.upgrade.env)


def _stored(
    attempt: _Attempt, patched: LaneRun, snapshot: Snapshot, scratch: Store, store: Store
) -> RemedyRun:
    """Move a remedy's evidence in with its lane's, and give its run the lane's name back."""
    held, control, patch = attempt.held, attempt.control, attempt.patch

    def add(trial: TrialResult, files: dict[str, bytes]) -> TrialResult:
        place = {"lane": held.name, "probe": f"remedy.{control.name.replace('+', '.')}.{trial.probe}"}
        return store.add_trial(trial.model_copy(update=place), files).model_copy(
            update={"probe": trial.probe}
        )

    store.add_archives(held.name, "candidate", scratch.archived(patched.evidence)[1])
    recorded = scratch.files()
    trials = [add(trial, recorded.by_name(trial.evidence)) for trial in patched.trials]
    holder = TrialResult(lane=held.name, role="candidate", probe="diff", boundaries=[])
    parts = fingerprint_parts(patch.lane, snapshot.of(attempt.renamed).inputs())
    own = {
        "name": held.name,
        "lane": patched.lane.model_copy(update={"name": held.lane.name}),
        "fingerprint": fingerprint(parts),
        "parts": parts,
        "baseline": held.baseline,
        "baseline_is_candidate": held.baseline_is_candidate and "upgrade" not in patch.changes,
        "trials": trials,
    }
    return RemedyRun(
        name=control.name,
        description=control.description + ("" if patch.diff else _BY_HAND),
        patch=patch.changes,
        diff=patch.diff,
        patch_file=add(holder, {"lane.patch": patch.diff.encode()}).evidence[0] if patch.diff else None,
        run=patched.model_copy(update=own),
    )
