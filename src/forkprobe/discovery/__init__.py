"""Finds the ways a repository runs Claude Code, and drafts a lane for each. Nothing found is run."""

from forkprobe.discovery.configuration import terminal_entry
from forkprobe.discovery.entry import EntryPoint
from forkprobe.discovery.programs import program_entries
from forkprobe.discovery.repository import Repository
from forkprobe.discovery.scripts import script_entries
from forkprobe.discovery.sdk import sdk_entries
from forkprobe.discovery.workflows import workflow_entries
from forkprobe.discovery.writer import Draft, write_lanes

__all__ = ["Draft", "EntryPoint", "Repository", "discover", "write_lanes"]


def discover(repository: Repository) -> list[EntryPoint]:
    """Every entry point, and a terminal lane unless the configuration may be there only for a program."""
    scripts, workflows = list(script_entries(repository)), list(workflow_entries(repository))
    entries = [*scripts, *workflows, *program_entries(repository), *sdk_entries(repository)]
    outside = [entry for entry in entries if not repository.is_in_claude_folder(entry.source)]
    for entry in entries:
        if entry not in outside:
            entry.notes.append(
                "A hook or a skill starts this session, inside another. That needs a lane too."
            )
    terminal = terminal_entry(repository)
    has_terminal = any(entry.surface == "terminal" for entry in outside)
    if terminal and (terminal.user_config or (not has_terminal and (workflows or not outside))):
        entries.append(terminal)
    return entries
