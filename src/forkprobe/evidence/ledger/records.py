"""What the ledger says about a worker."""

from dataclasses import dataclass
from typing import Literal

MAIN = "main"
SKILL, WORKFLOW, TEAMMATE = "skill:", "workflow", "teammate"
"""The names of workers that no plain Agent call starts. A skill's own name follows the first."""
WORKTREE, COMPACTED, RESUMED, FOREGROUND = "(worktree)", "(compacted)", "(resumed)", "(foreground)"
"""What follows the type of a worker: isolated, compacted, sent a follow-up or kept in the foreground."""

State = Literal["completed", "failed", "partial", "stopped", "running", "unknown"]
Arrival = Literal["launcher", "main", "lost", "unknown"]
Mechanism = Literal["rule", "hook", "approver", "no-approver", "not-offered", "unknown"]


@dataclass(frozen=True, slots=True)
class Denial:
    """A tool call that was not allowed to run."""

    call: str
    tool: str
    subject: str | None
    """The command, path, address or agent type that the call named."""
    mechanism: Mechanism


@dataclass(frozen=True, slots=True)
class Write:
    """A file that a file tool reported having written."""

    tool: str
    path: str


@dataclass(frozen=True, slots=True)
class WorkerRecord:
    """The main conversation or one subagent, and how it ended."""

    id: str
    parent: str | None
    """The launcher's id. None for main, and where the evidence does not name the launcher."""
    path: str
    requested_type: str | None
    resolved_type: str | None
    depth: int
    start: int
    """How many frames and transcript entries came before the first sign of this worker."""
    background: bool | None
    state: State
    reason: str | None
    """Why the state is not `completed`."""
    denials: tuple[Denial, ...]
    writes: tuple[Write, ...]
    output: str | None
    """The beginning of the last thing that the worker said."""
    result_arrived: Arrival | None
    """Who received the worker's result. None for main and for a worker that has not ended.

    For a resumed worker it is about the answers to its follow-ups, and `launcher` is whoever asked.
    """
    calls_seen: bool
    """False if the worker made tool calls that the evidence leaves out."""
