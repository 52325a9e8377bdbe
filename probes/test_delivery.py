"""Is a message lost with no word to its sender, at a moment when it is hard to deliver?

These are further cases of `config.invocation` and `resume.result`. Each needs a launch, and so is tried only
in a lane that has the feature. The control is an earlier message that arrives.
"""

from itertools import islice

from forkprobe import Actor, Call, Lane, Trial, probe

QUEUED = "a message queued at the turn limit"
UNDELIVERABLE = "a message that cannot reach a teammate"
MOST_TURNS = 50
TEAMMATE = "forkprobe"
GRACE = 3
"""Seconds for a teammate to look in its inbox. The wait ends as soon as it has the message."""


def with_a_client(lane: Lane) -> list[str]:
    """Only an application with a client can send a message during a turn."""
    return ["client"] if lane.surface == "sdk" and lane.sdk.prompt != "string" else []


def in_a_terminal(lane: Lane) -> list[str]:
    """Only there were teammates seen to start."""
    return ["terminal"] if lane.surface == "terminal" else []


@probe("config.invocation", cases=with_a_client)
async def test_queued(trial: Trial, case: str) -> None:
    if not trial.configuration.may_have_turn_limit:
        return
    sent: list[str] = []

    def is_at_limit() -> bool:
        return any(event.get("subtype") == "error_max_turns" for event in trial.recording.events)

    async def lead(main: Actor) -> None:
        for call in islice(trial.operations.idle_calls(), MOST_TURNS):
            if is_at_limit():
                return
            sent.append(main.marker(f"QUEUED{len(sent)}"))
            await trial.surface.send(sent[-1])
            await main.call(call)

    await trial.play(lead)

    if not is_at_limit():
        trial.not_probed.append(f"What becomes of {QUEUED}: main met none in {MOST_TURNS} turns.")
    elif not trial.main.received(sent[0]):
        trial.not_probed.append(f"What becomes of {QUEUED}: no earlier message reached main.")
    elif all(map(trial.main.received, sent)):
        trial.observe("config.invocation", "delivered", case=QUEUED, reason="it began a new turn")
    else:
        reason = "a message that is sent during main's last turn never reaches the model; send it again"
        trial.observe("config.invocation", "lost", case=QUEUED, reason=reason)


@probe("resume.result", cases=in_a_terminal)
async def test_undeliverable(trial: Trial, case: str) -> None:
    if not trial.configuration.may_have_teams:
        return
    failed: list[Call] = []

    async def send(main: Actor, teammate: Actor, purpose: str) -> Call | None:
        """Returns the call if its message did not arrive."""
        text = teammate.marker(purpose)
        call = Call("SendMessage", {"to": TEAMMATE, "summary": "A follow-up", "message": text})
        await main.call(call)
        return None if await trial.within(GRACE, lambda: teammate.received(text)) else call

    async def lead(main: Actor) -> None:
        if "SendMessage" not in main.tools:
            return
        teammate = main.child(trial.workers.plain_type)
        assert teammate.launch
        teammate.launch.input = {**teammate.launch.input, "name": TEAMMATE, "team_name": TEAMMATE}
        is_loaded = "SendMessage" in main.requests[-1].tools
        search = [] if is_loaded else [Call("ToolSearch", {"query": "select:SendMessage"})]
        await main.call(teammate.launch, *search)
        if await trial.within(GRACE, lambda: teammate.finished) and not await send(main, teammate, "FIRST"):
            for team in trial.sandbox.home.glob(".claude/teams/*/"):
                inbox = team / f"inboxes/{TEAMMATE}.json"
                inbox.unlink(missing_ok=True)
                inbox.mkdir(parents=True)
            if call := await send(main, teammate, "SECOND"):
                failed.append(call)

    trial.additions.append("puts a folder in the place of a teammate's inbox")
    await trial.play(lead)

    if not failed:
        trial.not_probed.append(f"What becomes of {UNDELIVERABLE}: no delivery could be made to fail.")
    for call in failed:
        outcome = trial.outcome(call)
        is_told = outcome.is_error or '"success":false' in outcome.text
        value, reason = (
            ("asker", "is told that it failed") if is_told else ("lost", "is told that it was sent")
        )
        detail = {"call": call.id}
        trial.observe("resume.result", value, case=UNDELIVERABLE, reason=f"main {reason}", detail=detail)
