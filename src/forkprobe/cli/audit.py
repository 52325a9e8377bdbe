"""`forkprobe audit`: the production gate."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from forkprobe.errors import InputError


def audit(
    file: Annotated[
        Path | None,
        typer.Argument(metavar="FILE", hidden=True),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the ledger and the reasons as JSON.")
    ] = False,
    allow_denial: Annotated[
        list[str] | None,
        typer.Option(metavar="RULE", help="An expected denial, as a permission rule. Repeatable."),
    ] = None,
    workspace: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Check that each recorded write exists here.")
    ] = None,
    require: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help="A file that the run must leave, not empty. Repeatable."),
    ] = None,
    transcripts: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", help="The session's transcript, or a folder above it such as ~/.claude."
        ),
    ] = None,
    stream_only: Annotated[
        bool, typer.Option("--stream-only", help="Do not follow the stream's links to transcripts.")
    ] = False,
) -> None:
    """Accept or refuse a real run, by how each of its workers ended.

    FILE is the run's stream-json output, the GitHub Action's execution file, or a session's transcript.
    The default is standard input.
    """
    from forkprobe.audit import Audit

    if transcripts and stream_only:
        raise InputError("give --transcripts or --stream-only, not both")
    gate = Audit(allow_denials=allow_denial or (), workspace=workspace, require=require or ())
    if file is None or str(file) == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("give a file, or pipe in `claude -p --output-format stream-json --verbose`")
        gate.read(sys.stdin.buffer)
    else:
        try:
            with file.open("rb") as stream:
                gate.read(stream)
        except OSError as error:
            raise InputError(f"cannot read {file}: {error.strerror}") from error
    if transcripts:
        gate.read_transcripts(transcripts)
    elif not stream_only:
        gate.read_linked_transcripts()

    outcome = gate.outcome()
    typer.echo(json.dumps(outcome.as_dict(), indent=2) if as_json else str(outcome))
    raise typer.Exit(0 if outcome.accepted else 1)
