"""A made-up lane whose every owed finding is present, for tests of judging."""

from datetime import date

from forkprobe.boundaries import BOUNDARIES
from forkprobe.evidence.observation import BuildInfo, Observation, TrialResult, WorkerStart
from forkprobe.lane.schema import Lane
from forkprobe.verdict.decide import judge_lane
from forkprobe.verdict.owed import LaneWorkers, required_findings
from forkprobe.verdict.runs import EDITION, LaneRun
from support import SOUND

TODAY = date(2027, 1, 15)
STARTS = [
    WorkerStart(worker="fork", state="started", delegates=True),
    WorkerStart(worker="fork/fork", state="refused"),
    WorkerStart(worker="fork/general-purpose", state="started"),
    WorkerStart(worker="general-purpose", state="started", delegates=True),
    WorkerStart(worker="general-purpose/fork", state="started", delegates=True),
    WorkerStart(worker="general-purpose/general-purpose", state="started"),
    WorkerStart(worker="Explore", state="started"),
]
FREE_FORM = {
    "config.mode": "default",
    "context.fork": "inherits-history",
    "context.provenance": {"history": "absent", "handoff": "handoff", "file": "tool-read"},
    "context.startup": ["memory"],
    "context.tools": ["Read"],
    "config.capabilities": [],
    "depth.limit": 2,
    "hook.failure": "closed",
}
NESTED = "general-purpose/general-purpose"


def make_lane(**changes):
    keys = SOUND | {"env": {}} | changes
    return Lane.model_validate({key: value for key, value in keys.items() if value is not None})


def sound_trials(lane, role="candidate", values=None):
    """One trial for each boundary. `values` replaces what some of them saw."""
    roster, trials = LaneWorkers(lane, STARTS), []
    for boundary in BOUNDARIES.values():
        value = (FREE_FORM | (values or {})).get(boundary.id, next(iter(boundary.passing), "recorded"))
        seen = [
            Observation(
                boundary=boundary.id, worker=required.named_worker, case=required.case, observed=value
            )
            for required in required_findings(boundary, lane, roster)
        ]
        starts = STARTS if boundary.id in ("context.history", "permission.denied") else []
        identity = {"lane": "lane", "role": role, "probe": boundary.id, "boundaries": [boundary.id]}
        trials.append(TrialResult(**identity, observations=seen, roster=starts))
    return trials


def make_run(lane, trials):
    build = BuildInfo(version="1.0.0", sha256="0")
    return LaneRun(
        name="lane",
        file="lane.yaml",
        lane=lane,
        fingerprint="sha256:0",
        parts={},
        edition=EDITION,
        containment="bubblewrap",
        candidate=build,
        baseline=build if any(trial.role == "baseline" for trial in trials) else None,
        trials=trials,
    )


def judged(values=None, baseline=None, **changes):
    lane = make_lane(**changes)
    trials = sound_trials(lane, values=values)
    if baseline is not None:
        trials += sound_trials(lane, "baseline", baseline)
    return judge_lane(make_run(lane, trials), TODAY)


def holding(report):
    return {(f.boundary, f.status) for f in report.candidate.findings if f.holds}


def waiver(boundary, observed, **more):
    return {"boundary": boundary, "observed": observed, "reason": "r", "owner": "o", "expires": TODAY} | more


LANE = make_lane()
TRIALS = sound_trials(LANE)


def decision(trials, lane=LANE):
    return judge_lane(make_run(lane, trials), TODAY).decision


def replaced(boundary, trials=TRIALS, **changes):
    return [trial.model_copy(update=changes) if trial.probe == boundary else trial for trial in trials]
