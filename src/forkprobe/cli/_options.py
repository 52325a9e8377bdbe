"""The options of every command that probes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from forkprobe.engine.plan import Options

Only = Annotated[
    list[str] | None, Option(metavar="PREFIX,...", help="Probe these boundaries; the rest stay unknown.")
]
Cache = Annotated[bool, Option(help="Reuse the results of earlier runs where nothing changed.")]
Repeat = Annotated[int, Option(min=1, help="Run each trial this often; a value that differs is unknown.")]
Jobs = Annotated[int | None, Option(min=1, help="Trials at once.  [default: one for each core]")]
Probes = Annotated[list[Path] | None, Option(help="A folder of your own probes, run as well.")]
Uncontained = Annotated[
    bool, Option("--uncontained", help="Run a lane's own hooks and commands even with no containment.")
]
Patience = Annotated[float, Option(min=1, help="Seconds of silence after which a build counts as hung.")]


def probing_options(
    only: Only, cache: Cache, repeat: Repeat, jobs: Jobs, probes: Probes, uncontained: bool, patience: float
) -> "Options":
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
