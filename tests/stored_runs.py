"""Stores runs that no build made, to test what is done with a run afterwards."""

from datetime import date

from forkprobe.boundaries import BOUNDARIES, is_selected
from forkprobe.evidence.observation import BuildInfo, Observation, TrialResult
from forkprobe.lane.fingerprint.parts import fingerprint, fingerprint_parts
from forkprobe.lane.gathering import gather
from forkprobe.lane.load import load_lane
from forkprobe.output.report.write import write_reports
from forkprobe.output.store import open_output
from forkprobe.verdict.decide import judge
from forkprobe.verdict.runs import LaneRun

BASELINE = BuildInfo(version="2.1.302", sha256="b" * 64)
CANDIDATE = BuildInfo(version="2.1.358", sha256="c" * 64)


def store_run(out, *lanes, observed=None, **changes):
    """A run in which only the `observed` boundaries apply. With none given, it promotes."""
    observed = {"wait.main": "foreground"} | (observed or {})
    with open_output(out) as store:
        runs = [_run(store, load_lane(lane), observed, changes) for lane in lanes]
        for run in runs:
            store.add_run(run)
        write_reports(judge(runs, date.today()), out)
    return out


def _run(store, source, observed, changes):
    parts = fingerprint_parts(source.lane, gather(source))
    boundaries = [boundary for boundary in BOUNDARIES if is_selected(boundary, changes.get("only", ()))]
    seen = [
        Observation(boundary=boundary, worker="general-purpose", observed=observed[boundary])
        if boundary in observed
        else Observation(boundary=boundary, state="not-applicable", reason="not in this test")
        for boundary in boundaries
    ]
    trials = [
        store.add_trial(
            TrialResult(lane=source.name, role=role, probe="all", boundaries=boundaries, observations=seen),
            {"output.txt": f"{role} showed {observed} for {len(boundaries)} boundaries\n".encode()},
        )
        for role in ("baseline", "candidate")
    ]
    fields = {"candidate": CANDIDATE, "baseline": BASELINE, "containment": "bubblewrap"} | changes
    return LaneRun(
        name=source.name,
        file=str(source.path),
        lane=source.lane,
        fingerprint=fingerprint(parts),
        parts=parts,
        trials=trials,
        **fields,
    )


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
