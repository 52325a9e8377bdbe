"""`forkprobe fetch`."""

from typing import Annotated

import typer

from forkprobe.errors import HarnessError
from forkprobe.text import printable


def fetch(
    versions: Annotated[list[str], typer.Argument(metavar="BUILD", hidden=True)],
) -> None:
    """Fill the build cache, so that later runs work offline.

    BUILD is a version, `latest`, `stable`, `bundled` or a path.
    """
    from forkprobe.builds.resolve import resolve_build
    from forkprobe.cli._display import busy

    for spec in versions:
        build = resolve_build(spec, busy=busy)
        if build.problem:
            raise HarnessError(f"{build.path}: {build.problem}")
        typer.echo(printable(f"{build.version}  sha256:{build.sha256}  {build.path}"))
