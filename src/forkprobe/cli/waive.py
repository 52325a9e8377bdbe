"""`forkprobe waive`."""

from datetime import date, datetime
from pathlib import Path
from typing import Annotated

from typer import Option, echo

from forkprobe.cli._options import LATEST_REPORT, LaneArgument
from forkprobe.errors import InputError
from forkprobe.text import count, printable


def waive(
    lane: LaneArgument,
    reason: Annotated[str, Option(metavar="TEXT", help="Why these failures are acceptable.")],
    expires: Annotated[
        datetime, Option(metavar="DATE", formats=["%Y-%m-%d"], help="The last day, as YYYY-MM-DD.")
    ],
    run: Annotated[Path, Option(metavar="DIR", help="The output folder of the lane's run.")] = LATEST_REPORT,
    only: Annotated[
        list[str] | None, Option(metavar="PREFIX,...", help="Waive these boundaries alone.")
    ] = None,
    owner: Annotated[
        str | None, Option(metavar="NAME", help="Who answers for the waivers.  [default: the lane's owner]")
    ] = None,
) -> None:
    """Waive the failures that a lane has on its baseline too.

    LANE is a lane file, which is changed in place. A regression or an unknown is never waived.
    """
    from forkprobe.engine.plan import parse_only
    from forkprobe.lane.load import load_lane
    from forkprobe.remedies.waiving import add_waivers

    source, today = load_lane(lane), date.today()
    owner = (owner or "").strip() or source.lane.owner
    if owner is None:
        raise InputError(f"a waiver needs an owner: answer `owner` in {lane}, or pass --owner")
    if not reason.strip():
        raise InputError("--reason: say why these failures are acceptable")
    if expires.date() < today:
        raise InputError(f"--expires: {expires.date()} has passed")
    terms: dict[str, str | date] = {"reason": reason, "owner": owner, "expires": expires.date()}
    waived = add_waivers(source, run, terms, parse_only(only or []), today)
    if waived.waivers:
        lines = (waived.diff or "").splitlines() or ["The diff is not shown, since it would show a secret."]
        lines.append(
            f"{source.name}: added {count(len(waived.waivers), 'waiver')}; probe it again to sign it"
        )
    else:
        lines = [f"{source.name}: no standing risk is left to waive"]
    lines += [f"    still held by: {reason}" for reason in waived.report.reasons]
    echo("\n".join(map(printable, lines)))
