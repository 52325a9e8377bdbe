"""The arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from forkprobe.engine.plan import Options
    from forkprobe.verdict.findings import Report

PATIENCE = 30
LATEST_REPORT = Path("reports/latest")

# Typer would list an argument with its Python type, so each command's docstring describes its own.
LaneArgument = Annotated[Path, Argument(metavar="LANE", hidden=True)]
Lanes = Annotated[list[Path] | None, Argument(metavar="LANE", hidden=True)]
Candidate = Annotated[
    str | None,
    Option(
        metavar="BUILD",
        help="A version, `latest`, `stable`, `bundled` or a path.  [default: the lane's version]",
    ),
]
Signoffs = Annotated[
    Path | None, Option(metavar="DIR", help="The folder of sign-offs.  [default: signoffs/ beside the lane]")
]
Only = Annotated[
    list[str] | None, Option(metavar="PREFIX,...", help="Probe these boundaries; the rest stay unknown.")
]
Cache = Annotated[bool, Option(help="Reuse the results of earlier runs where nothing changed.")]
Repeat = Annotated[
    int, Option(min=1, metavar="N", help="Run each trial this often; a value that differs is unknown.")
]
Jobs = Annotated[
    int | None, Option(min=1, metavar="N", help="Trials at once.  [default: the cores, plus two]")
]
Probes = Annotated[
    list[Path] | None, Option(metavar="DIR", help="A folder of your own probes, run as well. Repeatable.")
]
Uncontained = Annotated[
    bool, Option("--uncontained", help="Run a lane's own hooks and commands even with no containment.")
]
Patience = Annotated[
    float, Option(min=1, metavar="SECONDS", help="The silence after which a build counts as hung.")
]


class Failure(StrEnum):
    """What makes a command exit 1."""

    HOLD = "hold"
    REGRESSION = "regression"

    def exit_status(self, report: "Report") -> int:
        """The status for this report."""
        return report.exit_status if self is Failure.HOLD else int(not report.has_no_regression)


FailOn = Annotated[
    Failure, Option(help="Exit 1 if a lane is held, or only if the upgrade may break one (regression).")
]


def probing_options(
    only: Only, cache: Cache, repeat: Repeat, jobs: Jobs, probes: Probes, uncontained: bool, patience: float
) -> "Options":
    """The engine's options for the flags that `run`, `bisect` and `sweep` share."""
    from forkprobe.engine.plan import Options, parse_only

    return Options(
        only=parse_only(only or []),
        cache=cache,
        repeat=repeat,
        jobs=jobs,
        probes=tuple(probes or ()),
        uncontained=uncontained,
        patience=patience,
    )
