"""`forkprobe bisect`."""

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


def bisect(
    lane: LaneArgument,
    good: Annotated[str, Option(metavar="VERSION", help="The older release, or `stable`.")],
    bad: Annotated[
        str, Option(metavar="VERSION", help="A newer one that behaves differently, `latest` or `stable`.")
    ],
    only: Only = None,
    cache: Cache = True,
    repeat: Repeat = 1,
    jobs: Jobs = None,
    probes: Probes = None,
    uncontained: Uncontained = False,
    patience: Patience = PATIENCE,
) -> None:
    """Find the first published release whose observations differ.

    LANE is a lane file. The release is printed alone on the last line.
    """
    from forkprobe.cli._display import busy, show
    from forkprobe.engine.snapshot import new_snapshot
    from forkprobe.errors import InputError
    from forkprobe.history.bisecting import find_turn
    from forkprobe.history.releases import probe_release, releases_between
    from forkprobe.lane.load import load_lane

    source = load_lane(lane)
    options = probing_options(only, cache, repeat, jobs, probes, uncontained, patience)
    with busy("Listing releases"):
        versions = releases_between(("--good", good), ("--bad", bad))
    if len(versions) == 1:
        raise InputError(f"--good and --bad are both {versions[0]}")
    with new_snapshot() as snapshot:
        turn = find_turn(
            versions, lambda each: probe_release(source, each, options, busy, snapshot=snapshot), show
        )
    for line in turn.lines():
        show(line)
    raise Exit(0 if len(turn.suspects) == 1 else 1)
