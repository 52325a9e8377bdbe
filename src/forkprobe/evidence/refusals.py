"""Tells a tool call that was refused from one that ran and failed, for the probes and the ledger alike."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from forkprobe.evidence.content import Frame, string

Mechanism = Literal[
    "rule", "hook", "approver", "no-approver", "mode", "classifier", "sandbox", "no-such-tool", "unnamed"
]

_REASONS: dict[str | None, Mechanism] = {
    "rule": "rule",
    "hook": "hook",
    "permissionPromptTool": "approver",
    "mode": "mode",
    "classifier": "classifier",
}
_OPENINGS: dict[Mechanism, str] = {
    "no-such-tool": r"Error: No such tool available",
    "hook": r"((Blocked|Execution stopped) by )?PreToolUse(:\S+)? hook|Hook PreToolUse:\S+ (denied|asked)",
    "rule": r"File is in a directory that is denied|File is covered by a \w+ deny rule"
    r"|Agent type '[^']*' has been denied|Permission to (use \S+ with|read|edit|write) .*has been denied"
    r"|Skill \S+ cannot be used with Skill tool due to disable-model-invocation",
    "no-approver": r"Permission to use \S+ has been denied|Claude requested permissions to"
    r"|This command requires approval|\S+ in '.*' (needs approval|was blocked)",
    "unnamed": r"Permission for this (action|tool use) (was|has been) denied",
}
"""Older builds mark a refusal only by how its error opens. Further on, the words may be a tool's own."""
_WITHHELD = re.compile(r"available: \S+\. .*(disabled|not enabled|not available|not among|cannot run)")
_WANTS_APPROVAL = re.compile(r"haven't granted it yet|(needs|requires?) approval|was blocked\. For security")
_TAG = "<tool_use_error>"
"""Opens the build's own complaints about a call."""
_CANCELLED = ("[Request interrupted", "The user doesn't")
_SHELL_FAULT = re.compile(
    r"Exit code|E[A-Z2]{2,}: [^\n]*, (posix_spawn|\w+ ')|spawn\w* [^\n]*\bE[A-Z2]{2,}\b"
    r"|Working directory .* no longer exists|No suitable shell found|Executable not found"
    r"|Shell command failed|Command (timed out|aborted before|was aborted|was killed)"
    r"|Sandbox failed|<bash output unavailable"
)
"""How the error opens when a command was let through, and then failed, was ended or could not be started."""
_DENIAL_KINDS = ("permission-rule", "user-rejected")


@dataclass(frozen=True)
class Decision:
    """What a build recorded about letting one call through. Older builds record only that they asked."""

    verdict: str | None = None
    source: str | None = None
    reason: str | None = None
    asked: bool = False

    @classmethod
    def read(cls, record: Frame, *, asked: bool) -> "Decision":
        """Read a stream's `permission_decision`, or a transcript's `permissionDecision`."""
        by_hook = (string(record.get("reasonCode")) or "").startswith("hook:PreToolUse")
        reason = "hook" if by_hook else string(record.get("reason_type") or record.get("reasonType"))
        return cls(string(record.get("decision")), string(record.get("source")), reason, asked)

    def with_mark(self, entry: Frame, error: str) -> "Decision":
        """This decision with a transcript entry's mark of a denial, which is all that some builds keep."""
        is_marked = entry.get("toolDenialKind") in _DENIAL_KINDS and not error.startswith(_CANCELLED)
        return replace(self, verdict=self.verdict or "reject") if is_marked else self

    def mechanism(self) -> Mechanism | None:
        """What decided, either way, if the record names it."""
        # A rule in the user's own settings has the user as its source too.
        if self.asked or ((self.source or "").startswith("user") and self.reason != "rule"):
            return "approver"
        return "hook" if self.source == "hook" else _REASONS.get(self.reason)


@dataclass(frozen=True)
class Refusal:
    """What refused a call, and how sure that is.

    Doubt counts against a run both ways: a probe needs `is_certain`, and an audit only `is_denial`.
    """

    mechanism: Mechanism
    is_certain: bool = True
    """False if the call may have run and failed."""
    is_denial: bool = True
    """False if nobody forbade the call: it was cancelled or malformed, or its tool does not exist."""


def classify(decision: Decision, tool: str, error: str) -> Refusal | None:
    """What refused a call that ended in `error`, or None if nothing suggests a refusal."""
    opening = worded(error)
    if opening == "no-such-tool":
        return Refusal(opening, is_denial=bool(_WITHHELD.search(error)))
    if decision.verdict == "accept":
        # A launch is let through first, and meets the rules on agent types afterwards.
        return Refusal(opening) if opening and error.startswith("Agent type") else None
    mechanism = decision.mechanism() or opening or "unnamed"
    if decision.verdict == "reject" or opening:
        return Refusal(mechanism, is_denial=decision.source != "user_abort")
    # With no record, only the words are left. An approver or a hook chooses its own.
    if tool == "Bash":
        is_bare = _TAG not in error and "interrupted" not in error.lower()
        is_certain = (decision.asked or is_bare) and not is_shell_fault(error)
        return Refusal(mechanism, is_certain, never_ran(error))
    return Refusal(mechanism, False, never_ran(error)) if decision.asked else None


def likely_mechanism(decision: Decision, error: str) -> Mechanism:
    """The mechanism of a refusal that names none. Rules and hooks name themselves, which leaves approval."""
    return "no-approver" if decision.source or _WANTS_APPROVAL.search(error) else "unnamed"


def worded(error: str) -> Mechanism | None:
    """The mechanism that the opening words of an error name, if they are those of a refusal."""
    error = error.removeprefix(_TAG)
    return next((name for name, words in _OPENINGS.items() if re.match(words, error, re.DOTALL)), None)


def is_exit_status(error: str) -> bool:
    """Whether a Bash error is that of a command that ran to an exit status."""
    return error.startswith("Exit code")


def is_shell_fault(error: str) -> bool:
    """Whether a Bash error is that of a command that failed, was ended or could not be started."""
    return bool(_SHELL_FAULT.match(error))


def never_ran(error: str) -> bool:
    """Whether an error is none of those that a shell command, or a malformed or cancelled call, ends in."""
    return not error.startswith((_TAG, *_CANCELLED)) and not is_shell_fault(error)
