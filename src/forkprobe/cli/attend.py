"""`forkprobe attend`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from forkprobe.cli._options import LATEST_REPORT, Candidate, LaneArgument
from forkprobe.errors import InputError


def attend(
    lane: LaneArgument,
    candidate: Candidate = None,
    out: Annotated[
        Path,
        Option(metavar="DIR", help="The folder for reports and evidence. A run that is there is added to."),
    ] = LATEST_REPORT,
    only: Annotated[
        list[str] | None, Option(metavar="PREFIX,...", help="Take only the steps for these boundaries.")
    ] = None,
    uncontained: Annotated[
        bool, Option("--uncontained", help="Let the application run the lane's own hooks and commands.")
    ] = False,
    patience: Annotated[
        float, Option(min=1, metavar="SECONDS", help="The silence after which a step is given up.")
    ] = 900,
) -> None:
    """Gather evidence from an application that a person drives.

    LANE is the file of a terminal, vscode or desktop lane.
    """
    from forkprobe.cli._display import busy, show_report
    from forkprobe.engine.attendance import attended, plan_attendance
    from forkprobe.engine.judging import publish
    from forkprobe.engine.plan import Options, parse_only
    from forkprobe.engine.snapshot import new_snapshot
    from forkprobe.lane.load import load_lanes

    # The application is outside any sandbox, so the scripts are served on the machine's own loopback.
    os.environ["FORKPROBE_CONTAINMENT"] = "none"
    source, *others = load_lanes([lane])
    if others:
        raise InputError(f"{lane} holds several lanes; name the one to attend")
    options = Options(
        candidate=candidate,
        baseline=False,
        only=parse_only(only or []),
        attended=True,
        jobs=1,
        uncontained=uncontained,
        patience=patience,
    )
    with new_snapshot() as snapshot, attended(plan_attendance(source, options, busy, snapshot), out) as runs:
        report = publish(runs, out)
    show_report(report, out)
    raise Exit(report.exit_status)
