"""`forkprobe evidence`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo


def evidence(
    folder: Annotated[Path, Argument(metavar="DIR", hidden=True)],
    paths: Annotated[list[str] | None, Argument(metavar="[PATH]...", hidden=True)] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write the files into this folder, each under its path.")
    ] = None,
) -> None:
    """List, print or unpack what a run recorded.

    DIR is an output folder of `forkprobe run`. PATH is a file as the report names it, or the folder of a
    trial, a build or a lane; by default, the whole run. Without --out, a file is printed and a folder listed.
    """
    from forkprobe.output.report.escaping import lines
    from forkprobe.output.unpacking import Selection
    from forkprobe.text import count, printable

    selection = Selection(folder, paths or [])
    if out:
        echo(printable(f"Wrote {count(selection.unpack(out), 'file')} to {out}"))
    elif selection.names_files:
        for _, data in selection.contents():
            if sys.stdout.isatty():  # A build's output may hold control codes.
                data = "".join(f"{line}\n" for line in lines(data.decode(errors="replace"))).encode()
            sys.stdout.buffer.write(data)
    else:
        for path in selection.intact:
            echo(printable(path))
    selection.refuse_damage()
