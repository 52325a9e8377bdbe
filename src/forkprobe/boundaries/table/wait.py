"""Who waits for whom, where results arrive, and how deep delegation goes."""

from itertools import combinations
from typing import Any

from forkprobe.boundaries.row import FAILURES, Absence, Boundary, LaneTerms, Scope, Widening, decided_by

_NESTED_SKILL = ("refused", "may-start", "starts")
_NO_NESTING = (
    "set `CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH=1` in {launch}, and `delegation.max_depth: 1` in {lane}. "
    "Or {accept}."
)


def _too_deep(lane: LaneTerms, depth: int) -> str | None:
    is_too_deep = lane.max_depth is not None and depth > lane.max_depth
    return f"depth {depth} starts, above max_depth {lane.max_depth}" if is_too_deep else None


def _workers_vanish(before: Any, after: Any) -> str | None:
    """Doubts a candidate with no workers: to the script, a renamed Agent tool looks the same."""
    reason = "workers start on the baseline and none on the candidate; if meant, pin it in `expect`"
    return reason if before and after == 0 else None


def _depth(depth: int) -> str:
    if depth > 1:
        return f"Subagents can start subagents, down to {depth} levels below the main agent."
    return "The main agent can start subagents, and they can start none." if depth else "No subagent starts."


ROWS = (
    Boundary(
        "wait.main",
        Scope.CHILD,
        "Does main wait for its child?",
        ("foreground", "background"),
        fails_when="it is `background` on `surface: action`, which ends at main's first result",
        advice="In {launch}, add `CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: 1` to the step's `env`.",
        title="Waiting for a subagent",
        meanings={
            "foreground": "The main agent waits for its subagent.",
            "background": "The main agent goes on while its subagent works.",
        },
        matters="An agent that goes on can answer before the work is done, and {consumer} then judges that "
        "answer.",
    ),
    Boundary(
        "wait.main-foreground",
        Scope.CHILD,
        "Does main wait for its child when it asks to?",
        ("foreground", "background"),
        title="Waiting on request",
        meanings={
            "foreground": "The main agent waits for its subagent when it asks to.",
            "background": "The main agent goes on even when it asks to wait for its subagent.",
        },
        matters="A prompt that says to wait for a subagent works only if the build lets the agent wait.",
        caveats=("background",),
    ),
    Boundary(
        "wait.skill",
        Scope.LANE,
        "Does main wait for the worker of each skill that forks?",
        ("foreground", "background"),
        since=2,
        absences=(Absence.NO_SKILL,),
        title="Waiting for a skill",
        meanings={
            "foreground": "The main agent waits for the skill's worker.",
            "background": "The main agent goes on while the skill's worker is still at work.",
        },
        matters="A prompt that runs a skill and then uses its result works only if the agent waits.",
    ),
    Boundary(
        "wait.nested",
        Scope.NESTED_DEPTHS,
        "Does a subagent wait for the worker it launches?",
        ("foreground", "background"),
        title="Waiting for a nested worker",
        meanings={
            "foreground": "A subagent waits for the worker that it starts.",
            "background": "A subagent goes on while the worker that it started is still at work.",
        },
        matters="A subagent that goes on can report before its own worker has finished.",
    ),
    Boundary(
        "wait.nested-result",
        Scope.NESTED_DEPTHS,
        "Where does a nested result arrive when its launcher ends as soon as it may?",
        ("launcher",),
        ("main", "lost"),
        advice=f"Replace any `CLAUDE_CODE_FORK_SUBAGENT=0` with a deny rule for `Agent(fork)`, or "
        f"{_NO_NESTING}",
        title="Where a nested result goes",
        meanings={
            "launcher": "A nested worker's result returns to the subagent that asked for it.",
            "main": "A nested worker's result goes to the main agent, past the subagent that asked for it.",
            "lost": "A nested worker's result reaches nobody.",
        },
        matters="A subagent that never gets the result reports without it, so {consumer} may accept "
        "unchecked work.",
    ),
    Boundary(
        "wait.background-nested",
        Scope.NESTED_DEPTHS,
        "Where does the result of a nested call that asks for the background arrive?",
        ("launcher", "main"),
        ("lost",),
        advice=f"To keep workers from nesting, {_NO_NESTING}",
        title="Where a background result goes",
        meanings={
            "launcher": "The result of a nested background worker returns to the subagent that asked for it.",
            "main": "The result of a nested background worker goes to the main agent.",
            "lost": "The result of a nested background worker reaches nobody.",
        },
        matters="Work whose result is lost is paid for and may change files, yet nobody reads what it found.",
        caveats=("main",),
    ),
    Boundary(
        "wait.nested-failure",
        Scope.NESTED_DEPTHS,
        "What does the launcher get when a nested worker's request to the model fails?",
        ("reported",),
        ("masked",),
        advice=f"To keep workers from nesting, {_NO_NESTING}",
        absences=(Absence.NEVER_GIVES_UP,),
        deepest_cases=FAILURES,
        cases_since=2,
        title="A nested failure is reported",
        meanings={
            "reported": "A subagent is told when the worker that it started fails.",
            "masked": "A subagent is not told that the worker which it started has failed.",
        },
        matters="A failure that looks like a result is passed up as one, and {consumer} may accept it.",
    ),
    Boundary(
        "wait.background-shell",
        Scope.LANE,
        "What becomes of a background command when its worker, or the run, ends?",
        ("finished", "killed", "orphaned"),
        fails_when="it finished on the baseline, and does not now",
        advice="Set `CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1` in {launch}, or name the value under `expect` "
        "in {lane}.",
        widens=Widening(
            "A background command was waited for, and now is not",
            lambda before, after: before == "finished" and after in ("killed", "orphaned"),
        ),
        cases=lambda lane: ["main", "subagent"],
        since=2,
        absences=(Absence.NO_TOOL, Absence.NOT_STARTED),
        pin_is_limit=True,
        title="A command left in the background",
        meanings={
            "finished": "A background command runs to its end, even once its worker has ended.",
            "killed": "A background command is ended when its worker or the run ends.",
            "orphaned": "A background command still runs after the run has ended.",
        },
        matters="A build or a test that is cut short leaves its work half done, and {consumer} may still "
        "see success.",
        caveats=("killed", "orphaned"),
    ),
    Boundary(
        "depth.limit",
        Scope.LANE,
        "What is the deepest level that the Agent tool starts?",
        fails_when="it is above `max_depth`",
        advice="Set `CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH={depth}` in {launch}, or raise "
        "`delegation.max_depth` in {lane}.",
        kind=int,
        fails=_too_deep,
        undecided=decided_by("delegation.max_depth", bool),
        doubt=_workers_vanish,
        title="How deep subagents go",
        meaning=_depth,
        matters="Each level is further from whoever watches the run, and only the levels that the lane "
        "allows are probed.",
    ),
    Boundary(
        "depth.skill",
        Scope.LANE,
        "Can a subagent at the deepest level go deeper, by starting a forking skill?",
        _NESTED_SKILL,
        fails_when="it can or may, and the baseline permitted less",
        advice="Give each forking skill `disable-model-invocation: true`, deny it by rule in {settings}, "
        "or {accept}.",
        widens=Widening(
            "The deepest subagents can or may start a forking skill, and did not before",
            lambda before, after: (before, after) in combinations(_NESTED_SKILL, 2),
        ),
        since=2,
        absences=(Absence.NO_NESTED_SKILL,),
        pin_is_limit=True,
        title="A forking skill below the deepest level",
        meanings={
            "refused": "A subagent at the deepest level cannot start a forking skill.",
            "may-start": "One call started no forking skill at the deepest level, and another may.",
            "starts": "A subagent at the deepest level can start a forking skill, whose worker is deeper.",
        },
        matters="The depth limit then holds only for the Agent tool. Skills can start one another, and "
        "their workers are probed only at depth 1.",
        caveats=("may-start", "starts"),
    ),
)
