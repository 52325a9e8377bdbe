"""The lane's own answers. One that is missing holds the lane: nothing may be assumed in its place."""

from forkprobe import Trial, probe
from forkprobe.lane.schema import ConsumerCommand, Lane

QUESTIONS = ("owner", "context", "delegation", "approval", "consumer", "rollback")


@probe(*(f"inventory.{question}" for question in QUESTIONS))
async def test_answers(trial: Trial) -> None:
    for question, (answer, gap) in zip(QUESTIONS, _answers(trial.lane), strict=True):
        if gap:
            trial.unknown(f"inventory.{question}", gap)
        else:
            trial.observe(f"inventory.{question}", answer)


def _answers(lane: Lane) -> list[tuple[object, str | None]]:
    context = lane.context if lane.context and "unknown" not in map(str.lower, lane.context) else None
    delegation = lane.delegation.model_dump() if lane.delegation else {"forks": None}
    consumer = lane.consumer.command if isinstance(lane.consumer, ConsumerCommand) else lane.consumer
    rollback = lane.rollback and lane.rollback.owner
    return [
        (lane.owner, _gap(owner=lane.owner)),
        (context, _gap(context=context)),
        (delegation, _gap(**{f"delegation.{key}": value for key, value in delegation.items()})),
        (lane.approval_destination, _approval_gap(lane)),
        (consumer, _gap(consumer=consumer)),
        (rollback, _gap(**{"rollback.owner": rollback})),
    ]


def _approval_gap(lane: Lane) -> str | None:
    destination = lane.approval_destination
    if destination == "person" and lane.surface in ("print", "sdk", "command"):
        return f"`destination: person`, but nobody can be asked on `surface: {lane.surface}`"
    if lane.approval and destination not in (None, "none"):
        return _gap(**{"approval.owner": lane.approval.owner})
    return _gap(**{"approval.destination": destination})


def _gap(**answers: object) -> str | None:
    missing = [key for key, answer in answers.items() if answer is None]
    return f"the lane does not give `{missing[0]}`" if missing else None
