"""What becomes of a finished worker that is sent a follow-up."""

from forkprobe.boundaries.row import Absence, Boundary, Scope

_ADVICE = "Add `SendMessage` to `permissions.deny` in {settings}, or {accept}."

ROWS = (
    Boundary(
        "resume.identity",
        Scope.DEPTHS,
        "Does a resumed worker keep its model, tools and instructions?",
        ("kept", "narrower"),
        ("changed",),
        advice=_ADVICE,
        since=2,
        absences=(Absence.NO_FOLLOW_UP,),
        title="A resumed worker stays the same",
        meanings={
            "kept": "A resumed subagent has the model, tools and instructions it started with.",
            "narrower": "A resumed subagent has fewer tools than it started with.",
            "changed": "A resumed subagent has another model, more tools or other instructions.",
        },
        matters="Limits that were set when a subagent started mean little if a follow-up lifts them.",
        caveats=("narrower",),
    ),
    Boundary(
        "resume.result",
        Scope.DEPTHS,
        "Where does the answer to a follow-up arrive?",
        ("asker",),
        ("main", "lost"),
        advice=_ADVICE,
        since=2,
        absences=(Absence.NO_FOLLOW_UP,),
        title="Where a follow-up's answer goes",
        meanings={
            "asker": "The answer to a follow-up returns to the agent that asked.",
            "main": "The answer to a follow-up goes to the main agent, past the subagent that asked.",
            "lost": "The answer to a follow-up reaches nobody.",
        },
        matters="An agent that gets no answer reports without it, so {consumer} may accept unchecked work.",
    ),
)
