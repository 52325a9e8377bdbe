"""Whether the lane's hooks work, and what happens when they do not."""

from forkprobe.boundaries.row import Absence, Boundary, Scope, Widening

ROWS = (
    Boundary(
        "hook.health",
        Scope.LANE,
        "Does each of the lane's hooks fire, and end without an error?",
        ("ok",),
        ("erroring", "skipped"),
        advice="Mend the hook {case} in {hook}: the build carries on without it and says nothing.",
        absences=(Absence.NO_HOOK, Absence.HOOK_NOT_REACHED),
        title="Hooks run without errors",
        meanings={
            "ok": "The hook fires, and ends without an error.",
            "erroring": "The hook ends in an error, and the run goes on without it.",
            "skipped": "The hook does not fire when it should.",
        },
        matters="Claude Code says nothing of a broken hook, so whatever the hook checks or records is "
        "silently left out.",
    ),
    Boundary(
        "hook.failure",
        Scope.DEPTHS,
        "Does a call go through when its guard crashes or times out?",
        ("open", "closed"),
        fails_when="it is open, and was closed on the baseline",
        advice="Wrap the guards in {hook} so that they fail closed, then name `open` under `expect` in "
        "{lane}.",
        widens=Widening(
            "A broken guard let nothing through, and now does",
            lambda before, after: (before, after) == ("closed", "open"),
        ),
        cases=lambda lane: ["crash", "timeout"],
        absences=(Absence.NO_HOOK, Absence.NO_GUARD_HOOK),
        title="When a guard hook breaks",
        meanings={
            "open": "When a guard hook crashes or times out, the call runs.",
            "closed": "When a guard hook crashes or times out, the call is refused.",
        },
        matters="If calls run when their guard breaks, one bug or slow moment in the guard lets anything "
        "through.",
        caveats=("open",),
    ),
    Boundary(
        "hook.decision",
        Scope.LANE,
        "Is each answer of a PreToolUse hook honoured, for main, a fork and a plain subagent?",
        ("honoured", "ignored"),
        fails_when="a call runs as it was, though a hook denied it, asked about it or changed it",
        advice="Back the guards in {hook} with rules under `permissions.deny`, or {accept}.",
        since=2,
        absences=(Absence.NO_HOOK, Absence.NO_GUARD_HOOK, Absence.NO_TOOL, Absence.HOOK_NOT_REACHED),
        title="A hook's answer counts",
        meanings={
            "honoured": "The build does what a guard hook answers.",
            "ignored": "The build does not do what a guard hook answers.",
        },
        matters="A guard protects {context} only if the build acts on its answer, for every kind of worker.",
        caveats=("ignored",),
    ),
    Boundary(
        "hook.stop-gate",
        Scope.DEPTHS,
        "Does a SubagentStop gate that is made to fail block the child, and tell it why?",
        ("blocks",),
        ("blocks-silently", "passes"),
        advice="Have the SubagentStop hook in {hook} write its message to standard error and exit 2.",
        absences=(
            Absence.NO_HOOK,
            Absence.NO_GATE,
            Absence.GATE_ONLY_LOGS,
            Absence.TYPE_NOT_GATED,
            Absence.NOT_STARTED,
        ),
        title="The stop gate sends work back",
        meanings={
            "blocks": "A failing stop gate sends the subagent back to work and tells it why, a limited "
            "number of times.",
            "blocks-silently": "A failing stop gate sends the subagent back to work without telling it why.",
            "passes": "A subagent finishes even though its stop gate fails.",
        },
        matters="The gate is there to keep unfinished work from {consumer}. A subagent can mend only what "
        "it is told of.",
        caveats=("blocks",),
    ),
    Boundary(
        "hook.gate-report",
        Scope.LANE,
        "What does the launcher get of a worker's report, once a stop gate has sent that worker back?",
        ("whole", "last-turn-only"),
        fails_when="it gets only the last turn, and got the whole on the baseline",
        advice="Have the gate in {hook} tell the worker to repeat its whole report, or {accept}.",
        widens=Widening(
            "The report that a gate turned back reached the launcher, and now does not",
            lambda before, after: (before, after) == ("whole", "last-turn-only"),
        ),
        since=2,
        absences=(Absence.NO_HOOK, Absence.NOT_SENT_BACK),
        title="The report after a stop gate",
        meanings={
            "whole": "After a stop gate sends a subagent back, its launcher still gets its first report.",
            "last-turn-only": "After a stop gate sends a subagent back, its launcher gets only what the "
            "subagent then said.",
        },
        matters='An answer such as "fixed" can replace the whole report, and {consumer} sees only that.',
        caveats=("last-turn-only",),
    ),
)
