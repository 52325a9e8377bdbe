"""What each worker receives."""

from typing import Any

from forkprobe.boundaries.row import Boundary, LaneTerms, Scope, Widening, decided_by, in_words, joined

_PLANNED_WAYS = {"history": ("history", "absent"), "handoff": ("handoff",), "file": ("tool-read", "absent")}
_MARKERS = {"history": "its parent's conversation", "handoff": "its task", "file": "a file that it reads"}
_STARTUP = {
    "project-instructions": "the project's CLAUDE.md",
    "user-instructions": "the user's CLAUDE.md",
    "memory": "the project's memory",
    "user-prompt": "the user's prompt",
}


def _forbidden_fork(lane: LaneTerms, observed: str) -> str | None:
    is_forbidden = lane.forbids_forks and observed != "unavailable"
    return f"a fork starts ({observed}), but the lane forbids forks" if is_forbidden else None


def _strays(ways: dict[str, Any]) -> list[str]:
    return [marker for marker, planned in _PLANNED_WAYS.items() if ways.get(marker) not in planned]


def _stray_markers(lane: LaneTerms, ways: dict[str, Any]) -> str | None:
    return "; ".join(f"the {marker} marker arrived by {ways.get(marker)}" for marker in _strays(ways)) or None


def _provenance(ways: dict[str, Any]) -> str:
    if strays := _strays(ways):
        texts = joined(f"{_MARKERS[marker]} ({in_words(ways.get(marker))})" for marker in strays)
        return f"Text does not reach the worker in the planned way: {texts}."
    if ways["history"] == "history":
        return "The worker gets its task and its parent's conversation, each in the planned way."
    return "The worker gets its task in the planned way, and nothing of its parent's conversation."


def _startup(items: list[Any]) -> str:
    received = joined(_STARTUP.get(item, item) for item in map(in_words, items))
    return f"The worker starts with {received or 'no CLAUDE.md, no memory and no prompt but its task'}."


ROWS = (
    Boundary(
        "context.fork",
        Scope.FORKS,
        "Does a fork start, and does it receive its parent's conversation?",
        ("unavailable", "inherits-history", "isolated"),
        fails_when="a fork starts under `forks: forbid`",
        advice="Add `Agent(fork)` to `permissions.deny` in {settings}. Or, if any worker may see the whole "
        "conversation, set `forks: accept` in {lane}.",
        fails=_forbidden_fork,
        undecided=decided_by("delegation.forks", lambda fork: fork not in (None, "unavailable")),
        lists_workers=True,
        pin_skips="fork/fork",  # No fork can fork.
        title="Forks",
        meanings={
            "unavailable": "No fork starts.",
            "inherits-history": "A fork starts, and receives its parent's whole conversation.",
            "isolated": "A fork starts, and receives only its task.",
        },
        matters="A fork is a subagent that starts with a copy of the conversation, which here holds "
        "{context}.",
        caveats=("inherits-history",),
    ),
    Boundary(
        "context.history",
        Scope.NON_FORKS,
        "Does a worker that is not a fork receive another conversation?",
        ("isolated",),
        ("inherits-history",),
        advice="Add `Agent({type})` to `permissions.deny` in {settings}, or {accept}.",
        title="Subagents start fresh",
        meanings={
            "isolated": "The worker receives only its task.",
            "inherits-history": "The worker receives another conversation, though it is not a fork.",
        },
        matters="An ordinary subagent is trusted to see only its task. The conversation holds {context}.",
    ),
    Boundary(
        "context.provenance",
        Scope.SUBAGENTS,
        "By which way did the history, handoff and file markers arrive?",
        fails_when="a marker arrived by another way than planned",
        advice="Take out the hook in {settings} that copies text into subagents. If there is none, {accept}.",
        kind=dict,
        fails=_stray_markers,
        title="How text reaches a worker",
        meaning=_provenance,
        matters="Text that is copied in by another way can carry {context} to a worker that should not have"
        " it.",
    ),
    Boundary(
        "context.startup",
        Scope.WORKERS,
        "Which of `project-instructions`, `user-instructions`, `memory` and, for a subagent that is not a "
        "fork, `user-prompt` arrive at start-up?",
        fails_when="something arrives that did not on the baseline",
        advice="If the worker may see it, name the new list under `expect` in {lane}.",
        kind=list,
        widens=Widening(
            "A worker receives something that it did not before",
            lambda before, after: any(item not in before for item in after),
        ),
        title="What a worker starts with",
        meaning=_startup,
        matters="Instructions, memory and the user's prompt steer a worker, and may hold {context}.",
    ),
    Boundary(
        "context.model",
        Scope.WORKERS,
        "Which model does the worker ask for?",
        title="A worker's model",
        meaning=lambda model: f"The worker asks for {in_words(model)}.",
        matters="Another model changes what the work costs and how well it is done.",
    ),
    Boundary(
        "context.tools",
        Scope.WORKERS,
        "Which tools is the worker offered?",
        kind=list,
        title="A worker's tools",
        meaning=lambda tools: f"The worker is offered {in_words(tools or 'no tool')}.",
        matters="A new tool is something that the lane's rules were not written for. A missing one can stop"
        " the work.",
    ),
)
