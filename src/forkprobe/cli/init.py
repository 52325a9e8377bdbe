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
        typer.Option(
            metavar="BUILD", help="The baseline, such as 2.1.301, of lanes with no pin of their own."
        ),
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
    if written and (pattern := _ignore_reports(directory)):
        typer.echo(printable(f"added {pattern} to {directory / '.gitignore'}"))
    typer.echo(f"\nWrote {count(written, 'lane')}. Next:")
    typer.echo("  1. In each lane, answer every `unknown` and settle every CHECK comment.")
    typer.echo("  2. Delete the lanes that you do not run.")
    command = printable(f"forkprobe run {shlex.quote(str(out))} --candidate latest")
    typer.echo(f"  3. {command}")
    typer.echo(f"\nTo see only what an upgrade breaks, with no edit:\n  {command} --fail-on regression")


def _ignore_reports(root: Path) -> str | None:
    """Have git ignore where `run` writes, and give the line that was added, if one was needed."""
    from pathspec import GitIgnoreSpec

    path = root / ".gitignore"
    if not (root / ".git").exists() or path.is_symlink():
        return None
    # A `reports` folder that is there already may hold the team's own files.
    pattern = "/reports/latest/" if (root / "reports").exists() else "/reports/"
    try:
        old = path.read_bytes() if path.exists() else b""
        lines = [line for line in old.decode("utf-8-sig", "replace").splitlines() if "reports" in line]
        if GitIgnoreSpec.from_lines(lines).match_file("reports/latest/report.json"):
            return None
        newline = b"\r\n" if b"\r\n" in old else b"\n"
        with path.open("ab") as file:
            file.write((newline if old and not old.endswith(b"\n") else b"") + pattern.encode() + newline)
    except (OSError, ValueError) as error:
        typer.echo(printable(f"could not add {pattern} to {path}: {error}"), err=True)
        return None
    return pattern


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
