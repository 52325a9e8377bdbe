"""Puts back the configuration that a lane's command had in place for its launch, and took away afterwards.

Probes read the files once the command has ended, and must find what the build loaded.
"""

from pathlib import Path

from forkprobe.sandbox.files import Sandbox
from forkprobe.surfaces.command.moved import usual_folders

Files = dict[Path, tuple[bytes, int]]
"""The content and the mode of each."""

_PATTERNS = ("settings*.json", "agents/**/*.md", "commands/**/*.md", "skills/*/SKILL.md", "hooks/*")


def configuration_now(sandbox: Sandbox) -> Files:
    """The project's and the user's configuration, less what a link leads out of the sandbox to."""
    folders = map(Path, usual_folders(sandbox).values())
    paths = [path for folder in folders for pattern in _PATTERNS for path in folder.glob(pattern)]
    return {
        path: (path.read_bytes(), path.stat().st_mode)
        for path in (*paths, sandbox.workspace / ".mcp.json")
        if path.is_file() and path.parent.resolve().is_relative_to(sandbox.root)
    }


def redo_changes(sandbox: Sandbox, before: Files, at_launch: Files) -> None:
    """Make each change again that the command made before the launch and has since undone."""
    now = configuration_now(sandbox)
    for path in before.keys() | at_launch.keys():
        if before.get(path) == at_launch.get(path) or now.get(path) not in (None, before.get(path)):
            continue
        if path in at_launch:
            content, mode = at_launch[path]
            sandbox.write(path, "").write_bytes(content)
            path.chmod(mode)
        elif path in now:
            path.unlink()
