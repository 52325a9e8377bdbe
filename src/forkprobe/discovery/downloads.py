"""What a project's hooks and MCP servers would download, which a trial cannot."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from forkprobe.discovery.repository import Repository
from forkprobe.lane.config.reading import object_at, parse_object
from forkprobe.lane.config.settings import hooks_of

_UV_SCRIPT = re.compile(r"""\buv run (?:-\S+ )*"?(?:\$\{?CLAUDE_PROJECT_DIR\}?"?/)?([\w./-]+\.py)\b""")
_TOOL = re.compile(r"\b(npx|uvx) (?:-y |--yes )?(@?\w[\w@./=-]*)")
_FETCHERS = ("npx", "uvx", "bunx", "docker")


def preparation(repository: Repository, project: Path) -> list[str]:
    """Commands for `prepare` that download what the hooks in the project's settings run."""
    settings = parse_object(repository.read(project / ".claude/settings.json")) or {}
    steps = (step for hook in hooks_of(settings) for step in _steps(repository, project, hook.command))
    return list(dict.fromkeys(steps))


def _steps(repository: Repository, project: Path, command: str) -> Iterator[str]:
    for script in _UV_SCRIPT.findall(command):
        if "# /// script" in repository.read(project / script):
            yield f"uv sync --script {shlex.quote(script)}"
        elif (project / "pyproject.toml").is_file():
            yield "uv sync"
    for runner, tool in _TOOL.findall(command):
        if runner == "uvx":
            yield f"uvx {tool} --version"
        else:
            yield "npm ci" if (project / "package-lock.json").is_file() else f"npx -y {tool} --version"


def online_servers(repository: Repository, project: Path) -> list[str]:
    """The servers in `.mcp.json` that are remote, or are downloaded as they start."""
    servers = object_at(parse_object(repository.read(project / ".mcp.json")) or {}, "mcpServers")
    entries = {name: object_at(servers, name) for name in servers}
    return [name for name, entry in entries.items() if "url" in entry or entry.get("command") in _FETCHERS]
