"""`forkprobe run`."""

from datetime import date
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from forkprobe.cli._options import Cache, Jobs, Only, Patience, Probes, Repeat, Uncontained, probing_options


def run(
    lanes: Annotated[list[Path] | None, Argument(help="Lane files or folders.  [default: lanes/]")] = None,
    candidate: Annotated[
        str | None,
        Option(help="A version, `latest`, `bundled` or a path.  [default: the lane's own version]"),
    ] = None,
    out: Annotated[Path, Option(help="The folder for reports and evidence.")] = Path("reports/latest"),
    only: Only = None,
    baseline: Annotated[bool, Option(help="Probe the lane's own version too, and compare.")] = True,
    cache: Cache = True,
    remedies: Annotated[bool, Option(help="Try the known controls on a lane that is held.")] = True,
    repeat: Repeat = 1,
    jobs: Jobs = None,
    probes: Probes = None,
    uncontained: Uncontained = False,
    patience: Patience = 30,
) -> None:
    """Probe lanes on a candidate build, and decide which may be promoted."""
    from forkprobe.cli._display import busy, show_report, trial_progress
    from forkprobe.engine.plan import make_plan
    from forkprobe.engine.reuse import obtain
    from forkprobe.engine.store import open_output
    from forkprobe.lane.load import load_lanes
    from forkprobe.release.remedies import with_remedies
    from forkprobe.report.write import write_reports
    from forkprobe.verdict.decide import judge

    with open_output(out) as store:
        options = probing_options(only, cache, repeat, jobs, probes, uncontained, patience)
        options = options.model_copy(update={"candidate": candidate, "baseline": baseline})
        sources = load_lanes(lanes or [])
        plan = make_plan(sources, options, busy)
        with trial_progress() as progress:
            runs = obtain(plan, store, progress)
            if remedies:
                runs = with_remedies(sources, runs, options, store, progress)
        for lane_run in runs:
            store.add_run(lane_run)
        report = judge(runs, date.today())
        write_reports(report, out)
    show_report(report, out)
    raise Exit(report.exit_status)
