"""`forkprobe fetch`."""

from typing import Annotated

import typer

from forkprobe.errors import HarnessError
from forkprobe.text import printable


def fetch(
    versions: Annotated[list[str], typer.Argument(metavar="BUILD", hidden=True)],
) -> None:
    """Fill the build cache, so that later runs work offline.

    BUILD is a version, `latest`, `stable`, `bundled` or a path. Its TypeScript SDK, which `surface: action`
    needs, comes with it.
    """
    from forkprobe.builds.resolve import resolve_build
    from forkprobe.cli._display import busy

    for spec in versions:
        build = resolve_build(spec, busy=busy)
        if build.problem:
            raise HarnessError(f"{build.path}: {build.problem}")
        typer.echo(printable(f"{build.version}  sha256:{build.sha256}  {build.path}"))
        _fetch_sdk(build.version)


def _fetch_sdk(build_version: str) -> None:
    """A failure is only a warning, since lanes on other surfaces run without the SDK."""
    from forkprobe.builds.typescript_sdks import fetch_typescript_sdk, sdk_release_for
    from forkprobe.cli._display import busy

    try:
        fetch_typescript_sdk(sdk_release_for(build_version), busy)
    except HarnessError as error:
        warning = f"`surface: action` cannot run offline on {build_version}, for want of its TypeScript SDK"
        typer.echo(printable(f"Warning: {warning}: {error}"), err=True)
