"""`forkprobe check`."""

from datetime import date
from pathlib import Path
from typing import Annotated

from typer import Exit, Option, echo

from forkprobe.cli._options import Lanes, Signoffs
from forkprobe.errors import InputError
from forkprobe.text import printable


def check(
    lanes: Lanes = None,
    allowed_signers: Annotated[
        Path | None,
        Option(metavar="FILE", help="Owners and their SSH keys.  [default: allowed_signers beside the lane]"),
    ] = None,
    candidate: Annotated[
        str | None,
        Option(
            "--candidate",
            "--build",
            metavar="BUILD",
            help="What is deployed: a version, `bundled` or a path.",
        ),
    ] = None,
    run: Annotated[
        list[Path] | None,
        Option(
            metavar="DIR", help="A folder with signed runs. Repeatable.  [default: where each was signed]"
        ),
    ] = None,
    require_evidence: Annotated[
        bool, Option("--require-evidence", help="Refuse a sign-off whose run is not at hand.")
    ] = False,
    signoffs: Signoffs = None,
) -> None:
    """Tell whether each lane's sign-off still covers today's files.

    LANE is a lane file or a folder of them, by default lanes/. No build is launched.
    """
    from forkprobe.lane.load import load_lanes, read_lane
    from forkprobe.signoff.build_names import number_of
    from forkprobe.signoff.checking import Terms, check_lanes

    if allowed_signers and not allowed_signers.is_file():
        raise InputError(f"--allowed-signers: no such file: {allowed_signers}")
    if missing := [folder for folder in run or [] if not folder.is_dir()]:
        raise InputError(f"--run: no such folder: {missing[0]}")
    if candidate is not None and not (
        number_of(candidate) or candidate == "bundled" or Path(candidate).expanduser().is_file()
    ):
        raise InputError(f"--candidate: `{candidate}` is not a version such as 2.1.302, `bundled` or a file")
    terms = Terms(date.today(), allowed_signers, signoffs, candidate, run or (), require_evidence)
    results = check_lanes(load_lanes(lanes or [], read_lane), terms)
    for result in results:
        if result.problems or not (signed := result.sign_off):
            echo(printable(f"{result.name}: refused"))
            echo("\n".join(printable(f"    {problem}") for problem in result.problems))
            continue
        notes = [
            f"{signed.decision} on {signed.build.version} by {signed.owner}, {signed.signed_on}",
            *([] if result.is_promoted else ["not yet promoted"]),
            "evidence verified" if result.has_evidence else "evidence not at hand",
        ]
        echo(printable(f"{result.name}: signed off ({'; '.join(notes)})"))
        for file in result.uncovered:
            echo(printable(f"    not covered until the lane is run and signed again: {file}"))
    raise Exit(int(any(result.problems for result in results)))
