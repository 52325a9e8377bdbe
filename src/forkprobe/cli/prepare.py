"""`forkprobe prepare`."""

from contextlib import suppress
from typing import Annotated

from typer import Option, echo

from forkprobe.cli._options import Lanes, Uncontained
from forkprobe.errors import HarnessError, InputError
from forkprobe.text import printable


def prepare(
    lanes: Lanes = None,
    force: Annotated[bool, Option("--force", help="Run the commands again, though nothing changed.")] = False,
    uncontained: Uncontained = False,
) -> None:
    """Install what lanes' trials need, using the network.

    LANE is a lane file or a folder of them, by default lanes/. Its `prepare` commands are run.
    """
    from forkprobe.builds.preparations import commands_key, preparation_of
    from forkprobe.cli._display import busy
    from forkprobe.engine import preparation
    from forkprobe.lane.gathering import gather
    from forkprobe.lane.load import load_lanes
    from forkprobe.sandbox.containment import best_available

    for source in load_lanes(lanes or []):
        if not source.lane.prepare:
            echo(printable(f"{source.name}: has no `prepare` commands"))
            continue
        if best_available() == "none" and not uncontained:
            raise HarnessError(
                f"this machine cannot contain the `prepare` commands of {source.path}. "
                "Install bubblewrap, or pass --uncontained to run them anyway"
            )
        inputs, kept = gather(source), []
        # The candidate needs a preparation of its own if `upgrade.env` has a package manager's setting.
        for lane in {commands_key(lane): lane for lane in (source.lane, source.lane.upgraded())}.values():
            found = None
            with suppress(InputError):
                found = None if force else preparation_of(source.with_lane(lane), inputs)
            kept.append(found or preparation.prepare(source.with_lane(lane), inputs, busy))
            echo(printable(f"{source.name}: {'up to date' if found else 'prepared'}, in {kept[-1].files}"))
        preparation.remove_others(source.folder / source.path.name, kept)
