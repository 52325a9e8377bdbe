"""`forkprobe run`."""

from datetime import date
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from forkprobe.cli._options import (
    LATEST_REPORT,
    PATIENCE,
    Cache,
    Candidate,
    Jobs,
    Lanes,
    Only,
    Patience,
    Probes,
    Repeat,
    Uncontained,
    probing_options,
)


def run(
    lanes: Lanes = None,
    candidate: Candidate = None,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for reports and evidence.")] = LATEST_REPORT,
    only: Only = None,
    baseline: Annotated[bool, Option(help="Probe the lane's own version too, and compare.")] = True,
    cache: Cache = True,
    remedies: Annotated[bool, Option(help="Try the known controls on a lane that is held.")] = True,
    repeat: Repeat = 1,
    jobs: Jobs = None,
    probes: Probes = None,
    uncontained: Uncontained = False,
    patience: Patience = PATIENCE,
    shard: Annotated[
        str | None, Option(metavar="K/N", help="Run the Kth of N shares; `forkprobe report` merges them.")
    ] = None,
    tx: Annotated[
        list[str] | None,
        Option(
            metavar="SPEC", help="Run the trials on this worker: ssh=HOST or socket=HOST:PORT. Repeatable."
        ),
    ] = None,
) -> None:
    """Probe lanes on a candidate, and decide which may be promoted.

    LANE is a lane file or a folder of them, by default lanes/.
    """
    from forkprobe.cli._display import busy, say, show_report, trial_progress
    from forkprobe.engine.division import NoWorker, parse_shard, parse_tx
    from forkprobe.engine.plan import make_plan
    from forkprobe.engine.reuse import obtain
    from forkprobe.lane.load import load_lanes
    from forkprobe.output.report.write import write_reports
    from forkprobe.output.store import open_output
    from forkprobe.remedies.attempts import with_remedies
    from forkprobe.verdict.decide import judge

    with open_output(out) as store:
        options = probing_options(only, cache, repeat, jobs, probes, uncontained, patience)
        division = {"shard": None if shard is None else parse_shard(shard), "tx": parse_tx(tx or [])}
        options = options.model_copy(update={"candidate": candidate, "baseline": baseline, **division})
        sources = load_lanes(lanes or [])
        plan = make_plan(sources, options, busy)
        with trial_progress() as progress:
            runs = obtain(plan, store, progress)
            if remedies and not options.shard:
                try:
                    runs = with_remedies(sources, runs, options, store, progress)
                except NoWorker as error:
                    say(f"No remedy was tried: {error}")
        for lane_run in runs:
            store.add_run(lane_run)
        report = judge(runs, date.today())
        write_reports(report, out)
    show_report(report, out)
    if any(lane_run.absent for lane_run in runs):
        say(f"This is shard {options.shard} alone. To decide, merge the shards with `forkprobe report`.")
    raise Exit(report.exit_status)
