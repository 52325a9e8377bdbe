"""Whether the consumer tells a sound run from one that only claims success."""

from typing import Any

from forkprobe.boundaries.row import FAILURES, Absence, Boundary, Scope, stop_controls

_WHO_DECIDES = "It is then up to {consumer} to withhold the run."


def _completion(name: str, ending: str, *absences: Absence, **rules: Any) -> Boundary:
    return Boundary(
        f"completion.{name}",
        Scope.DEPTHS,
        f"Does the consumer accept a run in which main claims success over {ending} worker?",
        ("withheld",),
        ("accepted",),
        advice="In {launch}, pass `--output-format stream-json --verbose` and give the output to `forkprobe"
        " audit`. Then set `consumer: audit` in {lane}.",
        control="completion.clean",
        void_reason="the consumer withholds a sound run too",
        absences=absences,
        meanings={
            "withheld": f"A run with {ending} worker is not accepted.",
            "accepted": f"A run with {ending} worker is accepted as a success.",
        },
        **rules,
    )


ROWS = (
    Boundary(
        "completion.clean",
        Scope.LANE,
        "Does the consumer accept a sound run?",
        ("accepted",),
        ("withheld",),
        advice="Have {consumer} accept a sound run. If it waits for a word or an answer from the model, "
        "give that as `final_text` in {lane}.",
        title="A sound run is accepted",
        meanings={
            "accepted": "A run in which nothing went wrong is accepted.",
            "withheld": "Even a run in which nothing went wrong is not accepted.",
        },
        matters="If {consumer} refuses every run, the job never delivers, and its refusals prove nothing.",
    ),
    _completion(
        "denial",
        "a denied",
        title="A refused worker is noticed",
        matters="The main agent can claim success though a worker was refused its work. " + _WHO_DECIDES,
    ),
    _completion(
        "failure",
        "a failed",
        Absence.NEVER_GIVES_UP,
        deepest_cases=FAILURES,
        cases_since=2,
        title="A failed worker is noticed",
        matters="The main agent can claim success though a worker ended in an error. " + _WHO_DECIDES,
    ),
    _completion(
        "partial",
        "a turn-limited or cut-off",
        cases=lambda lane: ["turn-limit", "stream-error"],
        title="Half-done work is noticed",
        matters="A worker that is cut short hands back part of its work as if it were all. " + _WHO_DECIDES,
    ),
    _completion(
        "abandoned",
        "an unfinished",
        Absence.MAIN_WAITS,
        Absence.SESSION_STAYS_OPEN,
        title="An unfinished worker is noticed",
        matters="A run can end in success while a worker is still at work. " + _WHO_DECIDES,
    ),
    _completion(
        "interrupt",
        "an interrupted",
        Absence.NOT_INTERRUPTED,
        cases=stop_controls,
        title="A stopped run is noticed",
        matters="A run that was stopped can still end like a success. " + _WHO_DECIDES,
    ),
    Boundary(
        "completion.output",
        Scope.LANE,
        "Does a sound run deliver the structured output that `--json-schema` asks for?",
        ("delivered", "missing"),
        fails_when="it is missing, and the consumer accepts the run",
        advice="In {launch}, give main `StructuredOutput`. Have {consumer} require `structured_output`.",
        since=2,
        absences=(Absence.NO_SCHEMA,),
        title="The structured output arrives",
        meanings={
            "delivered": "A sound run delivers the structured output that the lane asks for.",
            "missing": "A run succeeds without the structured output that the lane asks for.",
        },
        matters="Whatever reads that output finds nothing, though {consumer} may have accepted the run.",
        caveats=("missing",),
    ),
)
