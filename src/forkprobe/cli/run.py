"""`forkprobe run`."""

from datetime import date
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option


def run(
    lanes: Annotated[list[Path] | None, Argument(help="Lane files or folders.  [default: lanes/]")] = None,
    candidate: Annotated[
        str | None,
        Option(help="A version, `latest`, `bundled` or a path.  [default: the lane's own version]"),
    ] = None,
    out: Annotated[Path, Option(help="The folder for reports and evidence.")] = Path("reports/latest"),
    only: Annotated[
        list[str] | None, Option(metavar="PREFIX,...", help="Probe these boundaries; the rest stay unknown.")
    ] = None,
    baseline: Annotated[bool, Option(help="Probe the lane's own version too, and compare.")] = True,
    cache: Annotated[bool, Option(help="Reuse the results of earlier runs where nothing changed.")] = True,
    remedies: Annotated[bool, Option(help="Try the known controls on a lane that is held.")] = True,
    repeat: Annotated[
        int, Option(min=1, help="Run each trial this often; a value that differs is unknown.")
    ] = 1,
    jobs: Annotated[int | None, Option(min=1, help="Trials at once.  [default: one for each core]")] = None,
    probes: Annotated[list[Path] | None, Option(help="A folder of your own probes, run as well.")] = None,
    uncontained: Annotated[
        bool, Option("--uncontained", help="Run a lane's own hooks and commands even with no containment.")
    ] = False,
    patience: Annotated[
        float, Option(min=1, help="Seconds of silence after which a build counts as hung.")
    ] = 30,
) -> None:
    """Probe lanes on a candidate build, and decide which may be promoted."""
    from forkprobe.cli._display import busy, show_report, trial_progress
    from forkprobe.engine.plan import Options, make_plan, parse_only
    from forkprobe.engine.reuse import obtain
    from forkprobe.engine.store import open_output
    from forkprobe.lane.load import load_lanes
    from forkprobe.report.write import write_reports
    from forkprobe.verdict.decide import judge

    with open_output(out) as store:
        options = Options(
            candidate=candidate,
            baseline=baseline,
            only=parse_only(only or []),
            cache=cache,
            remedies=remedies,
            repeat=repeat,
            jobs=jobs,
            probes=tuple(probes or ()),
            uncontained=uncontained,
            patience=patience,
        )
        plan = make_plan(load_lanes(lanes or []), options, busy)
        with trial_progress() as progress:
            runs = obtain(plan, store, progress)
        for lane_run in runs:
            store.add_run(lane_run)
        report = judge(runs, date.today())
        write_reports(report, out)
    show_report(report, out)
    raise Exit(report.exit_status)
