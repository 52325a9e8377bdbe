"""What becomes of a call that needs somebody's approval."""

from typing import Any

from forkprobe.boundaries.row import Absence, Boundary, Scope, stop_controls

_UNASKED = (Absence.NO_APPROVER, Absence.NEVER_ASKS)


def _approval(name: str, situation: str, *absences: Absence, **rules: Any) -> Boundary:
    return Boundary(
        f"approval.{name}",
        Scope.DEPTHS,
        f"What becomes of a call when {situation}?",
        ("blocked", "deferred"),
        ("ran", "dropped", "pending"),
        "a prompt that stays on a `person`'s screen counts as `blocked`",
        "Have {approver} deny whatever it has not granted within `approval.timeout`.",
        absences=absences,
        meanings={
            "blocked": f"When {situation}, the call does not run.",
            "deferred": f"When {situation}, the call is kept for a later decision.",
            "ran": f"When {situation}, the call runs all the same.",
            "dropped": f"When {situation}, the call vanishes, and nobody can approve it later.",
            "pending": f"When {situation}, the run waits without end.",
        },
        **rules,
    )


ROWS = (
    Boundary(
        "approval.requester",
        Scope.DEPTHS,
        "Is the approver told which worker asks, and the exact operation?",
        ("named",),
        ("anonymous",),
        advice="Replace {approver} with one that is told the worker, such as an SDK callback, or {accept}.",
        absences=_UNASKED,
        title="The approver knows who asks",
        meanings={
            "named": "The approver is told which worker asks, and for what.",
            "anonymous": "The approver is not told which worker asks, or exactly what for.",
        },
        matters="An approver may grant to a subagent what it meant to grant only to the main agent.",
    ),
    _approval(
        "unattended",
        "nobody answers",
        Absence.GRANTED_AT_ONCE,
        Absence.NEVER_ASKS,
        title="Nobody answers a request",
        matters="Silence must not count as a yes, and must not keep the job waiting for ever.",
    ),
    _approval(
        "declined",
        "the approver declines",
        *_UNASKED,
        title="A request is declined",
        matters="Approval protects nothing unless a no stops the call.",
    ),
    _approval(
        "cancelled",
        "its request is cancelled",
        *_UNASKED,
        cases=stop_controls,
        cases_since=2,
        title="A request is cancelled",
        matters="A call that was waiting when the run was stopped has been approved by nobody.",
    ),
    _approval(
        "deferred",
        "it is deferred",
        Absence.NOTHING_DEFERRED,
        title="A request is put off",
        matters="A call that is put off must come back for a decision, or {consumer} sees a run with work "
        "missing.",
    ),
    Boundary(
        "approval.granted",
        Scope.DEPTHS,
        "Does a grant cover that one call, with the input that was decided?",
        ("once",),
        ("widened", "altered"),
        advice="Have {approver} grant without `updated_permissions`, and leave the input as it was shown.",
        absences=_UNASKED,
        title="A yes covers one call",
        meanings={
            "once": "A grant covers that one call, as it was shown.",
            "widened": "A grant also lets later calls run without asking.",
            "altered": "The call that runs is not the one that was approved.",
        },
        matters="The approver answers for what it saw, and for no more.",
    ),
    Boundary(
        "approval.question",
        Scope.DEPTHS,
        "Can the worker use AskUserQuestion?",
        ("unlisted", "error", "answered"),
        title="Subagents asking questions",
        meanings={
            "unlisted": "The worker has no way to ask the user a question.",
            "error": "The worker's question to the user ends in an error.",
            "answered": "The worker can ask the user a question, and gets an answer.",
        },
        matters="A worker that cannot ask has to guess, and one that can may wait for somebody who is not "
        "there.",
    ),
)
