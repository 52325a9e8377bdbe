"""The lane's own answers. One that is missing holds the lane: nothing may be assumed in its place."""

from forkprobe import Lane, Trial, probe

QUESTIONS = ("owner", "context", "delegation", "approval", "consumer", "rollback")


@probe(*(f"inventory.{question}" for question in QUESTIONS))
async def test_answers(trial: Trial) -> None:
    lane = trial.lane
    if lane.job_facts:
        trial.not_probed += lane.job_facts.not_probed
    elif lane.consumer and lane.is_headless:
        trial.not_probed.append(
            "That production has the lane's `consumer`: "
            "the lane names no `job`, so the gate rests on the owner's word."
        )
    for question, (answer, gap) in zip(QUESTIONS, _answers(lane), strict=True):
        if gap:
            trial.unknown(f"inventory.{question}", gap)
        else:
            trial.observe(f"inventory.{question}", answer)


def _answers(lane: Lane) -> list[tuple[object, str | None]]:
    context = lane.context if lane.context and "unknown" not in map(str.lower, lane.context) else None
    delegation = lane.delegation.model_dump() if lane.delegation else {"forks": None}
    has_unknown_type = any(name.strip().lower() == "unknown" for name in lane.declared_types)
    answered = delegation | ({"types": None} if has_unknown_type else {})
    consumer = lane.consumer if isinstance(lane.consumer, str | None) else lane.consumer.command
    rollback = lane.rollback and lane.rollback.owner
    return [
        (lane.owner, _gap(owner=lane.owner)),
        (context, _gap(context=context)),
        (delegation, _gap(**{f"delegation.{key}": value for key, value in answered.items()})),
        (lane.approval_destination, _approval_gap(lane)),
        (consumer, _gap(consumer=consumer) or (lane.job_facts.ungated if lane.job_facts else None)),
        (rollback, _gap(**{"rollback.owner": rollback})),
    ]


def _approval_gap(lane: Lane) -> str | None:
    destination = lane.approval_destination
    if destination == "person" and lane.is_headless:
        return f"`destination: person`, but nobody can be asked on `surface: {lane.surface}`"
    if lane.approval and destination not in (None, "none"):
        return _gap(**{"approval.owner": lane.approval.owner})
    return _gap(**{"approval.destination": destination})


def _gap(**answers: object) -> str | None:
    missing = [key for key, answer in answers.items() if answer is None]
    return f"the lane does not give `{missing[0]}`" if missing else None
