"""Advice for a failure of a further worker's own: one that a plain Agent call does not give."""

from forkprobe.evidence.ledger.records import (
    COMPACTED,
    FOREGROUND,
    RESUMED,
    SKILL,
    TEAMMATE,
    WORKFLOW,
    WORKTREE,
)
from forkprobe.verdict.advice.places import HeldLane, code, literal
from forkprobe.verdict.findings import Finding

_DENY = "add {} to `permissions.deny` in {{settings}}"
_CLOSING = {
    RESUMED: _DENY.format("`SendMessage`"),
    WORKTREE: _DENY.format("`Agent(isolation:worktree)`"),
    COMPACTED: "set `DISABLE_COMPACT=1` in {launch}",
    FOREGROUND: "give its type `background: true`, or take that tool from it",
    WORKFLOW: _DENY.format("`Workflow`"),
    TEAMMATE: "turn agent teams off in {launch}",
}
"""What keeps each from starting, by its path or the mark at the end of that."""


def for_further_worker(finding: Finding, held: HeldLane) -> str | None:
    """None if another kind of worker fails alike: then the usual mend comes first."""
    closing = _closing(finding.worker or "")
    if not closing or finding.boundary.partition(".")[0] not in ("context", "permission"):
        return None
    is_skill = str(finding.worker).startswith(SKILL)
    if is_skill and finding.boundary == "permission.mode" and not finding.reason.endswith(": read-outside"):
        return (
            "Narrow the skill's `allowed-tools`, and take `permissionMode` out of the agent that it names. "
            f"Or {closing}, or {{accept}}."
        )
    alike = (other for other in held.failures(finding.boundary) if other.case == finding.case)
    if any(not _closing(other.worker or "") for other in alike):
        return None
    if finding.boundary == "permission.allowed":
        return _for_blocked_work(finding, closing)
    return (
        f"Ordinary subagents pass. Have the rules and hooks cover this one too, or {closing}, or {{accept}}."
    )


def for_closing(worker: str) -> str | None:
    """How to keep a further worker from starting. None for any other worker."""
    closing = _closing(worker)
    return closing and f"{closing[0].upper()}{closing[1:]}, or {{accept}}."


def for_refused_launch(tool: str, rule: str) -> str:
    """For a further worker that is unknown because something other than a rule refused its `tool`."""
    one = "" if rule == tool else f" To keep other skills, deny only {literal(code(rule))}."
    return (
        f"What refused this {tool} call may pass another. If none is wanted, {_DENY.format(code(tool))}: the "
        f"hook can stay.{one} Otherwise have the hook in {{hook}}, or the approver, let it through."
    )


def _for_blocked_work(finding: Finding, closing: str) -> str:
    """No waiver is offered: while its allowed call is blocked, the worker's denials are unknown."""
    guard = {"hook": "the hook in {hook}", "approver": "{approver}"}.get(
        finding.mechanism or "", "the rules in {settings}"
    )
    where = (
        " in `.claude/worktrees/*/` too" if str(finding.worker).endswith(WORKTREE) else " for this one too"
    )
    return (
        f"Ordinary subagents may do {{case}}, and this worker may not. Have {guard} allow it{where}. "
        f"Or, if the lane needs no such worker, {closing}."
    )


def _closing(worker: str) -> str | None:
    if worker.startswith(SKILL):
        return _DENY.format(literal(code(f"Skill({worker.removeprefix(SKILL)})")))
    if worker.startswith(f"{WORKFLOW}:"):
        return _DENY.format(literal(code(f"Agent({worker.partition(':')[2]})")))
    return _CLOSING.get(worker) or _CLOSING.get("(" + worker.rpartition("(")[2])
