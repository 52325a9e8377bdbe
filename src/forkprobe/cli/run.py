"""`forkprobe run`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from forkprobe.cli._options import (
    LATEST_REPORT,
    PATIENCE,
    Cache,
    Candidate,
    FailOn,
    Failure,
    Jobs,
    Lanes,
    Only,
    Patience,
    Probes,
    Repeat,
    Uncontained,
    probing_options,
)
from forkprobe.errors import InputError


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
            metavar="SPEC", help="Run the trials on this machine: ssh=HOST or socket=HOST:PORT. Repeatable."
        ),
    ] = None,
    fail_on: FailOn = Failure.HOLD,
) -> None:
    """Probe lanes on a candidate, and decide which may be promoted.

    LANE is a lane file or a folder of them, by default lanes/.
    """
    from forkprobe.cli._display import busy, say, show_report, trial_progress
    from forkprobe.engine.judging import publish
    from forkprobe.engine.plan import NoMachine, make_plan, parse_shard, parse_tx
    from forkprobe.engine.run import run_plan
    from forkprobe.engine.snapshot import new_snapshot
    from forkprobe.lane.load import load_lanes
    from forkprobe.output.store import open_output
    from forkprobe.remedies.attempts import with_remedies

    if fail_on is Failure.REGRESSION and not baseline:
        raise InputError("--fail-on regression compares with the baseline, so it cannot have --no-baseline")
    with open_output(out) as store, new_snapshot() as snapshot:
        options = probing_options(only, cache, repeat, jobs, probes, uncontained, patience)
        spread = {"shard": None if shard is None else parse_shard(shard), "tx": parse_tx(tx or [])}
        options = options.model_copy(update={"candidate": candidate, "baseline": baseline, **spread})
        sources = load_lanes(lanes or [])
        plan = make_plan(sources, options, busy, snapshot)
        with trial_progress() as progress:
            runs = run_plan(plan, store, progress, say=say)
            store.add_runs(runs)
            report = publish(runs, out)  # Now, so that an interrupt among the remedies leaves the verdict.
            if remedies and not options.shard:
                try:
                    runs = with_remedies(sources, runs, options, store, progress, snapshot)
                except NoMachine as error:
                    say(f"No remedy was tried: {error}")
        if remedied := [lane_run for lane_run in runs if lane_run.remedies or lane_run.why_no_remedy]:
            store.add_runs(remedied)
            report = publish(runs, out)
    show_report(report, out)
    if any(lane_run.absent for lane_run in runs):
        say(f"This is shard {options.shard} alone. To decide, merge the shards with `forkprobe report`.")
    raise Exit(fail_on.exit_status(report))
