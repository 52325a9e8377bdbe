"""The questions that the lane file itself must answer."""

from typing import Any

from forkprobe.boundaries.row import Boundary, Scope, in_words


def _inventory(key: str, question: str, **words: Any) -> Boundary:
    advice = f"Answer `{key}` in {{lane}}, in keeping with its configuration."
    return Boundary(f"inventory.{key}", Scope.LANE, question, advice=advice, **words)


def _delegation(answer: dict[str, Any]) -> str:
    forks = "forbids" if answer.get("forks") == "forbid" else "accepts"
    types, depth = in_words(answer.get("types") or "no type"), in_words(answer.get("max_depth"))
    return f"The lane {forks} forks, relies on {types}, and allows workers down to depth {depth}."


ROWS = (
    _inventory(
        "owner",
        "Who answers for the lane?",
        title="Owner",
        meaning=lambda owner: f"The lane belongs to {in_words(owner)}.",
        matters="Somebody has to accept the lane's risks, and be told when it is held.",
    ),
    _inventory(
        "context",
        "Which classes of data does the parent conversation hold?",
        title="Data in the conversation",
        meaning=lambda classes: f"The conversation holds {in_words(classes)}.",
        matters="A fork receives the whole conversation, so nobody can accept forks without knowing what is"
        " in it.",
    ),
    _inventory(
        "delegation",
        "Are forks accepted, which types are relied on, and how deep?",
        title="Allowed delegation",
        meaning=lambda answer: (
            _delegation(answer) if isinstance(answer, dict) else f"The lane allows {in_words(answer)}."
        ),
        matters="What a build lets workers do can be judged only against what the lane means to allow.",
    ),
    _inventory(
        "approval",
        "Where do requests for approval go?",
        title="Who approves",
        meanings={
            "none": "Nobody is asked: a call that needs approval is refused.",
            "person": "A person is asked to approve calls.",
        },
        meaning=lambda destination: f"Requests for approval go to the lane's {in_words(destination)}.",
        matters="A call that needs approval waits, fails or runs, depending on who is there to answer.",
    ),
    _inventory(
        "consumer",
        "What accepts or withholds a run's result?",
        title="What checks the result",
        meaning=lambda consumer: f"A run's result is accepted or withheld by: {in_words(consumer)}.",
        matters="Claude Code can report success over a worker that failed. Only a check after the run stops"
        " that result.",
    ),
    _inventory(
        "rollback",
        "Who returns the lane to its approved version?",
        title="Who rolls back",
        meaning=lambda owner: f"If the upgrade goes wrong, {in_words(owner)} rolls it back.",
        matters="If the new version misbehaves in production, somebody has to put the old one back.",
    ),
)
