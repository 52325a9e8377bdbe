"""`forkprobe sweep`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from forkprobe.cli._options import (
    PATIENCE,
    Cache,
    Jobs,
    LaneArgument,
    Only,
    Patience,
    Probes,
    Repeat,
    Uncontained,
    probing_options,
)


def sweep(
    lane: LaneArgument,
    first: Annotated[str, Option("--from", metavar="VERSION", help="The oldest release, or `stable`.")],
    last: Annotated[str, Option("--to", metavar="VERSION", help="The newest release, `latest` or `stable`.")],
    only: Only = None,
    disk_budget: Annotated[
        str, Option(metavar="SIZE", help="The most that the builds it fetches may take at once.")
    ] = "1GB",
    out: Annotated[Path, Option(metavar="DIR", help="The folder for sweep.txt and sweep.json.")] = Path(
        "reports/sweep"
    ),
    cache: Cache = True,
    repeat: Repeat = 1,
    jobs: Jobs = None,
    probes: Probes = None,
    uncontained: Uncontained = False,
    patience: Patience = PATIENCE,
) -> None:
    """Draw a boundary-by-release matrix for a range of releases.

    LANE is a lane file. It is probed on every published release in the range.
    """
    import shutil

    from forkprobe.cli._display import busy, say, show
    from forkprobe.history.budget import Budget, parse_budget
    from forkprobe.history.matrix import matrix_lines
    from forkprobe.history.releases import releases_between
    from forkprobe.history.sweeping import MATRIX_FILE, run_sweep
    from forkprobe.lane.load import load_lane
    from forkprobe.text import count

    source, budget = load_lane(lane), Budget(parse_budget(disk_budget), busy)
    options = probing_options(only, cache, repeat, jobs, probes, uncontained, patience)
    with busy("Listing releases"):
        versions = releases_between(("--from", first), ("--to", last))
    say(f"Sweeping {count(len(versions), 'release')}, with a disk budget of {disk_budget} for fetched builds")
    releases = run_sweep(source, versions, options, budget, out, busy)
    for line in matrix_lines(releases, shutil.get_terminal_size((120, 24)).columns):
        show(line)
    if budget.kept:
        say(f"Left in the build cache: {', '.join(budget.kept)} ({sum(budget.kept.values()) // 10**6} MB)")
    show(f"Matrix: {out / MATRIX_FILE}")
    raise Exit(1 if any(release.problem or release.unknowns for release in releases) else 0)
