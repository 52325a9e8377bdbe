"""`forkprobe cache`."""

from typing import Annotated

import typer

from forkprobe.errors import InputError
from forkprobe.text import printable


def cache(
    prune: Annotated[
        bool, typer.Option("--prune", help="Remove the least recently used until the rest fit the limit.")
    ] = False,
    limit: Annotated[
        str | None,
        typer.Option(
            metavar="SIZE", help="The limit for --prune.  [default: $FORKPROBE_CACHE_LIMIT, or 5GB]"
        ),
    ] = None,
) -> None:
    """Show the cached builds and SDKs, or prune them. One that a run is using is never removed."""
    from forkprobe.builds import locks, pruning
    from forkprobe.builds.cache import cache_folder

    if limit is not None and not prune:
        raise InputError(
            f"--limit needs --prune; to set the limit for every run, use {pruning.LIMIT_VARIABLE}"
        )
    allowed = pruning.cache_limit() if limit is None else pruning.parse_limit(limit, "--limit")
    removed = pruning.prune(cache_folder(), allowed) if prune else []
    kept = pruning.cache_entries(cache_folder())
    for entry in [*removed, *kept]:
        state = "removed" if entry in removed else "in use" if locks.is_used(entry.path) else ""
        name = f"{entry.path.parent.name}/{entry.path.name}"
        line = f"{name:<36} {_megabytes(entry.size):>9}  last used {entry.last_used:%Y-%m-%d %H:%M}  {state}"
        typer.echo(printable(line.rstrip()))
    total = _megabytes(sum(entry.size for entry in kept))
    typer.echo(printable(f"{total} in {cache_folder()}; the limit is {_megabytes(allowed)}."))


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.0f} MB"
