"""Finds the ways a repository runs Claude Code, and drafts a lane for each. Nothing found is run."""

from forkprobe.discovery.entry import EntryPoint
from forkprobe.discovery.repository import Repository
from forkprobe.discovery.sdk import program_entries
from forkprobe.discovery.shell import shell_entries
from forkprobe.discovery.workflows import workflow_entries
from forkprobe.discovery.writer import Draft, write_lanes

__all__ = ["Draft", "EntryPoint", "Repository", "discover", "write_lanes"]


def discover(repository: Repository) -> list[EntryPoint]:
    """Every entry point. Configuration that nothing launches is taken to be used at a terminal."""
    entries = [*shell_entries(repository), *workflow_entries(repository), *program_entries(repository)]
    configured = [name for name in (".claude", "CLAUDE.md", ".mcp.json") if (repository.root / name).exists()]
    if entries or not configured:
        return entries
    return [EntryPoint("terminal", repository.root / configured[0], surface="terminal", approver="person")]
