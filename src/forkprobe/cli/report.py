"""`forkprobe report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from forkprobe.cli._options import FailOn, Failure
from forkprobe.errors import InputError


def report(
    folders: Annotated[list[Path], Argument(metavar="DIR", hidden=True)],
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="The folder for reports and evidence.  [default: a single DIR; else reports/merged]",
        ),
    ] = None,
    fail_on: FailOn = Failure.HOLD,
) -> None:
    """Judge and render stored runs again, merging several.

    DIR is an output folder of `forkprobe run`. No build is launched.
    """
    from forkprobe.cli._display import show_report
    from forkprobe.engine.judging import publish
    from forkprobe.output.store import EVIDENCE, PREVIOUS, lock_output, open_output
    from forkprobe.output.stored import gather_into, merge_runs, read_runs

    sources = {folder.resolve(): folder for folder in folders}
    out = out or (folders[0] if len(sources) == 1 else Path("reports/merged"))
    in_place = out.resolve() in sources
    for real, folder in sources.items():
        if not in_place and any(real.is_relative_to(out.resolve() / name) for name in (EVIDENCE, PREVIOUS)):
            raise InputError(f"--out: writing to {out} would replace {folder}; choose another folder")
    stored = [run for folder in sources.values() for run in read_runs(folder)]
    merge_runs(each.run for each in stored)  # Runs that cannot be merged must leave `out` as it is.
    with (lock_output if in_place else open_output)(out) as store:
        judged = publish(gather_into(store, stored), out)
    show_report(judged, out)
    raise Exit(fail_on.exit_status(judged))
