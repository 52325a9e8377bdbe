"""The script with which an operator starts the application."""

import shlex
from collections.abc import Mapping
from pathlib import Path

_DISPLAY = (
    *("TERM", "COLORTERM", "DISPLAY", "XAUTHORITY", "WAYLAND_DISPLAY"),
    *("XDG_RUNTIME_DIR", "XDG_SESSION_TYPE", "DBUS_SESSION_BUS_ADDRESS"),
)
"""All that is kept of the operator's own environment: what it takes to draw on their screen."""


def write_launcher(path: Path, workspace: Path, build: Path, env: Mapping[str, str]) -> None:
    """Write a script that runs its arguments in the sandbox, with `build` in place of `claude`."""
    kept = " ".join(f'${{{name}:+"{name}=${name}"}}' for name in _DISPLAY)
    variables = shlex.join(f"{name}={value}" for name, value in env.items())
    path.write_text(
        "#!/bin/sh\n"
        f'case "$1" in claude | */claude) shift; set -- {shlex.quote(str(build))} "$@" ;; esac\n'
        f'[ "$HOME" = {shlex.quote(env["HOME"])} ] && exec "$@"\n'
        f"cd {shlex.quote(str(workspace))} || exit\n"
        f'exec env -i {kept} {variables} "$@"\n',
        encoding="utf-8",
    )
    path.chmod(0o700)
