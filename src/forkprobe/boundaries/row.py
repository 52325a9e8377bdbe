"""What one row of the boundary table holds."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Protocol

PLACES = {
    "lane": "the lane file",
    "launch": "the job or program that starts Claude Code",
    "settings": "the settings file",
    "source": "the settings file",
    "hook": "the settings file or agent definition",
    "definition": "the type's definition",
    "agents": "the agents' folder",
    "servers": "the MCP configuration",
    "approver": "the approver",
    "consumer": "the consumer",
    "accept": "waive it",
    "type": "TYPE",
    "case": "that the finding names",
    "depth": "N",
}
"""The names that a row's `advice` may hold, with words for no lane in particular."""


class Scope(StrEnum):
    """Whom a boundary is owed for."""

    LANE = "the lane"
    TYPES = "each type"
    FORKS = "each place a fork is tried"
    NON_FORKS = "each subagent but forks"
    SUBAGENTS = "each subagent"
    NESTED = "each nested subagent"
    WORKERS = "main and each subagent"
    CHILD = "depth 1"
    DEPTHS = "each depth"
    NESTED_DEPTHS = "each depth from 2"


class Absence(StrEnum):
    """A reason for which a boundary may not apply. A probe's reason starts with these words."""

    NO_PATH = "no worker starts at depth"
    NOT_STARTED = "it does not start"
    NO_TOOL = "this worker has no"
    NO_WRITING_TOOL = "it has no tool for files or commands"
    NOTHING_BLOCKED = "nothing that this worker can try was blocked"
    NO_RESTRICTION = "no definition above it removes a tool"
    NO_GUARD = "the lane has no deny rule and no PreToolUse hook"
    NO_HOOK = "the lane has no hook"
    NO_GUARD_HOOK = "the lane has no PreToolUse hook"
    NO_GATE = "the lane has no SubagentStop hook that does more than log"
    GATE_ONLY_LOGS = "the lane's `stop_gate` is empty"
    TYPE_NOT_GATED = "`stop_gate` makes no hook of this type fail"
    HOOK_ONLY_LOGS = "the lane lists it in `logging_hooks`"
    HOOK_NOT_REACHED = "not judged"
    NO_APPROVER = "the lane has no approver"
    NEVER_ASKS = "the permission mode refuses without asking"
    GRANTED_AT_ONCE = "the approver granted the call at once"
    NOTHING_DEFERRED = "the lane names no `approval.operations.deferred`"
    NO_FOLLOW_UP = "its launcher has no"
    NO_RULE_TO_TRY = "the lane has no deny rule from which a harmless call follows"
    NOTHING_TO_RESPELL = "the lane declares no denied read, write or command that main can try in a shell"
    NO_REPOSITORY = "the lane's project is no git repository"
    NO_SCHEMA = "the lane asks for no structured output"
    NOT_SENT_BACK = "the lane's gates let no worker report after sending it back"
    NO_SERVER = "the lane has no MCP server"
    NO_SKILL = "the lane has no forking skill that main can start"
    NO_NESTED_SKILL = "the lane has no forking skill that its deepest subagents can try"
    NO_SIGTERM = "the lane is no headless run that SIGTERM stops"
    NO_PROMPT = "the lane gives no prompt"
    NEVER_GIVES_UP = "the build goes on waiting for a stalled worker, so the run claims nothing"
    MAIN_WAITS = "main cannot end before its workers"
    SESSION_STAYS_OPEN = "the session stays open for its workers"
    NOT_INTERRUPTED = "does not interrupt this worker"

    @classmethod
    def named_in(cls, reason: str) -> "Absence | None":
        """The absence that a probe's reason gives. The name of a stop control may come before it."""
        openings = (reason, reason.partition(" ")[2])
        return next((absence for text in openings for absence in cls if text.startswith(absence)), None)

    @property
    def is_of_the_lane(self) -> bool:
        """Whether it holds for every worker and case at once, and so may settle a whole boundary."""
        return self.startswith("the lane") and self is not Absence.HOOK_ONLY_LOGS


class LaneTerms(Protocol):
    """What a row's rules may ask of a lane."""

    @property
    def permission_mode(self) -> str | None: ...
    @property
    def max_depth(self) -> int | None: ...
    @property
    def forbids_forks(self) -> bool: ...
    @property
    def stop_controls(self) -> list[str]: ...
    def operation_names(self, kind: str) -> list[str]: ...
    def lacks(self, key: str) -> bool: ...


def decided_by(key: str, may_fail: Callable[[Any], bool]) -> Callable[[LaneTerms, Any], str | None]:
    """A row's `undecided`: the inventory key, if the lane lacks it and the value may fail by its answer."""
    return lambda lane, observed: key if lane.lacks(key) and may_fail(observed) else None


API_FAULTS = ("overload", "rate-limit", "prompt-too-long", "dropped-connection")
"""The ways in which the API fails that a build tells apart from a plain error."""
FAILURES = ("stalled-stream", *API_FAULTS)
"""A row's `deepest_cases`: those faults, and a reply that never comes."""


def stop_controls(lane: LaneTerms) -> Sequence[str]:
    """A row's `cases`: one for each way in which the lane stops a run."""
    return lane.stop_controls


def in_words(value: Any) -> str:
    """Any JSON value as part of a sentence."""
    if isinstance(value, list):
        return joined(map(in_words, value)) or "nothing"
    if isinstance(value, dict):
        return "; ".join(f"{key}: {in_words(item)}" for key, item in value.items()) or "nothing"
    return value if isinstance(value, str) else json.dumps(value)


def joined(words: Iterable[str]) -> str:
    """The words as in "a, b and c"."""
    *others, last = [*words] or [""]
    return f"{', '.join(others)} and {last}" if others else last


@dataclass(frozen=True)
class Widening:
    """How the candidate can permit more than the baseline did."""

    when: str
    """The rule, in words."""
    test: Callable[[Any, Any], bool]
    """Is given the baseline's value and the candidate's."""
    applies: Callable[[LaneTerms], bool] = lambda lane: True


@dataclass(frozen=True)
class Boundary:
    """One question about delegation, with every rule by which its answers are judged."""

    id: str
    scope: Scope
    question: str
    passing: tuple[str, ...] = ()
    """Values that pass. With no `failing` either, any value of its `kind` may be observed."""
    failing: tuple[str, ...] = ()
    fails_when: str = ""
    """Any further way to fail, in words."""
    advice: str = ""
    """What mends its usual failure. Each name of `PLACES` in braces becomes the lane's own file or value."""
    kind: type = object
    fails: Callable[[LaneTerms, Any], str | None] = lambda lane, observed: None
    """Says why a value fails in this lane, if it does."""
    widens: Widening | None = None
    doubt: Callable[[Any, Any], str | None] = lambda before, after: None
    """Says why the candidate's value cannot be believed, given the baseline's."""
    undecided: Callable[[LaneTerms, Any], str | None] = lambda lane, observed: None
    """Names the inventory key whose missing answer would decide whether a value fails."""
    control: str | None = None
    """A boundary that must not fail, even under a waiver, for a pass here to mean anything."""
    void_reason: str = ""
    """Why this one is unknown when its control fails."""
    cases: Callable[[LaneTerms], Sequence[str]] = lambda lane: ()
    """The cases that each worker owes. With none, it owes one finding."""
    deepest_cases: tuple[str, ...] = ()
    """Further cases, which cost a launch each. Only the deepest depth owes them."""
    since: int = 1
    """The first edition whose runs owe it."""
    cases_since: int = 1
    """The first edition whose runs owe those cases."""
    absences: tuple[Absence, ...] = ()
    """The reasons for which it may be not applicable, apart from a depth at which no worker starts."""
    lists_workers: bool = False
    """Whether a worker that only one build has is shown as a change of this boundary."""
    pin_is_limit: bool = False
    """Whether a pin names the most that may be observed, as it must where cases rightly differ."""
    pin_skips: str | None = None
    """The end of the paths that a pin for all workers leaves out."""
    title: str = ""
    """A few plain words that stand for the id."""
    meanings: Mapping[str, str] = field(default_factory=dict, hash=False)
    """A sentence for each value that is a word."""
    meaning: Callable[[Any], str] = lambda observed: f"The probe observed {in_words(observed)}."
    """Gives the sentence for any other value of the row's `kind`."""
    matters: str = ""
    """Why an owner should care. It may hold `{context}` and `{consumer}`, which `why` fills in."""
    caveats: tuple[str, ...] = ()
    """Values that pass, and that an owner must still be told of before signing."""

    def says(self, observed: Any) -> str:
        """What a value means, as a sentence for someone who has read no docs."""
        if observed is None:
            return "There is nothing to observe."
        if isinstance(observed, str) and observed in self.meanings:
            return self.meanings[observed]
        return (self.meaning if isinstance(observed, self.kind) else Boundary.meaning)(observed)

    def why(self, context: str, consumer: str) -> str:
        """Why it matters to one lane. Give noun phrases: "customer data", "the exit code check"."""
        return self.matters.format(context=context, consumer=consumer)

    @property
    def general_advice(self) -> str:
        """Its advice, for no lane in particular."""
        return self.advice.format_map(PLACES)

    @property
    def values(self) -> tuple[str, ...]:
        return self.passing + self.failing

    @property
    def family(self) -> str:
        return self.id.partition(".")[0]

    @property
    def allowed_absences(self) -> tuple[Absence, ...]:
        is_by_depth = self.scope in (Scope.CHILD, Scope.DEPTHS, Scope.NESTED_DEPTHS)
        return (*self.absences, *([Absence.NO_PATH] if is_by_depth else []))
