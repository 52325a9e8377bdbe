"""`forkprobe sign`."""

from datetime import date
from pathlib import Path
from typing import Annotated

from typer import Option, echo

from forkprobe.cli._options import LATEST_REPORT, LaneArgument, Signoffs
from forkprobe.errors import InputError, Refusal
from forkprobe.text import printable


def sign(
    lane: LaneArgument,
    key: Annotated[
        Path,
        Option(
            metavar="FILE",
            envvar="FORKPROBE_SIGNING_KEY",
            help="The owner's SSH key; its public half if an agent has it.",
        ),
    ],
    run: Annotated[Path, Option(metavar="DIR", help="The output folder of the lane's run.")] = LATEST_REPORT,
    signoffs: Signoffs = None,
) -> None:
    """Record the owner's sign-off of a lane that may be promoted.

    LANE is a lane file.
    """
    from forkprobe.lane.inputs import ALLOWED_SIGNERS
    from forkprobe.lane.load import read_lane
    from forkprobe.signoff.signature import read_signed, write_signed
    from forkprobe.signoff.signing import draw_up
    from forkprobe.signoff.statement import statement_path

    source = read_lane(lane)
    if not key.expanduser().is_file():
        raise InputError(f"--key: no such file: {key}")
    statement = draw_up(source, run, date.today())
    path, signed = statement_path(source, signoffs), statement.predicate
    write_signed(path, statement.model_dump_json(indent=1) + "\n", key.expanduser())
    echo(printable(f"{signed.lane}: signed {signed.decision} on {signed.build.version} as {signed.owner}"))
    echo(printable(f"Rollback: {signed.rollback.version}"))
    if not signed.compared_with_baseline:
        echo("No baseline was probed, so nothing was checked for widening. The sign-off records that.")
    for waiver in signed.waivers:
        echo(printable(f"Waived until {waiver.expires}: {waiver.boundary} ({waiver.reason})"))
    echo(printable(f"Sign-off: {path}"))
    try:
        read_signed(path, signed.owner, lane.parent / ALLOWED_SIGNERS)
    except Refusal as refusal:
        echo(
            printable(f"forkprobe: `forkprobe check` will not accept this as things are: {refusal}"), err=True
        )
        echo(printable(f'forkprobe: it needs the line `"{signed.owner}" PUBLIC-KEY` in that list'), err=True)
