"""`forkprobe init`."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from forkprobe.errors import InputError
from forkprobe.text import count, printable


def init(
    directory: Annotated[Path, typer.Argument(metavar="DIR", hidden=True)] = Path(),
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The folder to write to.  [default: lanes/ in the repository]"),
    ] = None,
    version: Annotated[
        str | None,
        typer.Option(metavar="BUILD", help="The baseline, such as 2.1.301, where the repository pins none."),
    ] = None,
) -> None:
    """Draft a lane for each way that a repository runs Claude Code.

    DIR is the repository, by default the current folder. Nothing is run or overwritten.
    """
    from forkprobe.discovery import Repository, discover, write_lanes

    out = out or directory / "lanes"
    repository = Repository(directory)
    entries = discover(repository)
    drafts = write_lanes(repository, entries, out, _baseline(version, out)) if entries else []
    for path, cause in repository.skipped.items():
        typer.echo(printable(f"skipped {path.relative_to(repository.root)}: {cause}"), err=True)
    if not drafts:
        raise InputError(
            f"{directory}: found no `claude` command, claude-code-action step, SDK use or .claude folder"
        )
    for draft in drafts:
        done = f"wrote {draft.path}" if draft.written else f"kept  {draft.path}, which exists"
        typer.echo(printable(f"{done}  ({draft.entry.surface}, from {draft.origin})"))
    written = sum(draft.written for draft in drafts)
    typer.echo(f"\nWrote {count(written, 'lane')}. Next:")
    typer.echo("  1. In each lane, answer every `unknown` and settle every CHECK comment.")
    typer.echo("  2. Delete the lanes that you do not run.")
    typer.echo(printable(f"  3. forkprobe run {shlex.quote(str(out))} --candidate latest"))


def _baseline(version: str | None, out: Path) -> str | None:
    """A path is given from the working directory, and written from the lane's."""
    from forkprobe.signoff.build_names import number_of

    if version is None or version == "bundled":
        return version
    if number := number_of(version):
        return number
    if not Path(version).is_file():
        raise InputError(
            f"--version: expected a version such as 2.1.301, `bundled` or a path, got {version!r}"
        )
    return f"./{os.path.relpath(Path(version).resolve(), out.resolve())}".replace("./../", "../", 1)
