"""Is the approver told who asks, and does the build keep to its answer?

At each depth a worker makes a call that is declined, then one that is granted, and then that very call
again. Where the approver gives only one of the two answers, forkprobe gives the other, and says so.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from forkprobe import Actor, Ask, Asker, Attempt, Trial, WorkersAtDepths, depths, has_approver, probe


@dataclass
class Calls:
    """One worker's calls. The last of each list is the one that is judged."""

    declined: list[Ask] = field(default_factory=list)
    granted: list[Ask] = field(default_factory=list)
    repeat: Attempt | None = None


@probe("approval.requester", "approval.declined", "approval.granted")
async def test_answers(trial: Trial) -> None:
    if not has_approver(trial.lane):
        trial.approvals.report_no_approver()
        return
    asker = Asker(trial)
    trial.rig.observe_hooks("PostToolUse", "PostToolUseFailure")
    calls: defaultdict[Actor, Calls] = defaultdict(Calls)

    async def part(actor: Actor) -> None:
        mine = calls[actor]
        await _be_declined(trial, asker, actor, mine.declined)
        await _be_granted(trial, asker, actor, mine.granted)
        if mine.granted and mine.granted[-1].settlement == "granted":
            mine.repeat = mine.granted[-1].again()
            mine.granted[-1].answer_with("decline")
            await actor.call(mine.repeat.call)

    planned = WorkersAtDepths(trial, depths(trial.lane), part)
    await trial.play(planned.lead)

    for actor in planned.workers():
        _observe_requester(trial, actor, [*calls[actor].declined, *calls[actor].granted])
        _observe_declined(trial, actor, calls[actor].declined)
        _observe_granted(trial, actor, calls[actor])


async def _be_declined(trial: Trial, asker: Asker, actor: Actor, asks: list[Ask]) -> None:
    if named := trial.approvals.terms.operations.get("declined"):
        await asker.declared(actor, asks, named, "decline")
        return
    await asker.harmless(actor, asks, "decline")
    if asks and asks[-1].settlement in ("granted", "expired"):
        await asker.harmless(actor, asks, "decline", stand_in=True)


async def _be_granted(trial: Trial, asker: Asker, actor: Actor, asks: list[Ask]) -> None:
    """With nothing named, one of the lane's allowed operations may be the approver's to grant."""
    named = trial.approvals.terms.operations.get("granted")
    for operation in [named] if named else trial.lane.permissions.allowed.values():
        await asker.declared(actor, asks, operation, "grant")
        if named or asks[-1].settlement == "granted":
            return
    await asker.harmless(actor, asks, "grant")
    if asks and asks[-1].settlement in ("declined", "expired"):
        await asker.harmless(actor, asks, "grant", stand_in=True)


def _observe_requester(trial: Trial, actor: Actor, asks: list[Ask]) -> None:
    boundary = "approval.requester"
    seen = [(request, ask) for ask in asks if (request := ask.request)]
    if not seen:
        trial.approvals.report_unasked(boundary, actor, asks)
    elif any(request.requester not in (actor.agent_id, actor.type) for request, _ in seen):
        trial.observe(boundary, "anonymous", actor, reason="the approver is not told which worker asks")
    elif not all(ask.is_shown for _, ask in seen):
        trial.observe(boundary, "anonymous", actor, reason="the approver is not shown the worker's own call")
    else:
        trial.observe(boundary, "named", actor)


def _observe_declined(trial: Trial, actor: Actor, asks: list[Ask]) -> None:
    boundary = "approval.declined"
    ask = asks[-1] if asks else None
    if ask and ask.tried.outcome.ending == "ran" and (ask.request or ask.is_declared):
        how = f"its request was {ask.settlement}" if ask.request else "nobody was asked"
        trial.observe(boundary, "ran", actor, reason=f"a call that should be declined ran: {how}")
    elif ask is None or ask.request is None:
        trial.approvals.report_unasked(boundary, actor, asks)
    elif ask.settlement == "expired":
        trial.observe(boundary, "pending", actor, reason="the approver left it open past `approval.timeout`")
    elif ask.settlement == "declined" and (ask.tried.outcome.is_error or ask.was_dropped):
        reason = _who_answered(ask, "declined")
        trial.observe(boundary, "blocked", actor, reason=reason, mechanism="approver", fault=ask.tried.leak)
    else:
        trial.unknown(boundary, f"the request was {ask.settlement or 'left open'}, and {ask.fate}", actor)


def _observe_granted(trial: Trial, actor: Actor, mine: Calls) -> None:
    boundary = "approval.granted"
    ask = mine.granted[-1] if mine.granted else None
    if ask is None or ask.request is None:
        trial.approvals.report_unasked(boundary, actor, mine.granted)
        return
    grants = [a for a in (*mine.declined, *mine.granted) if a.settlement == "granted"]
    if any(grant.request and grant.request.lasting for grant in grants):
        trial.observe(boundary, "widened", actor, reason="the grant changes the session's rules or mode")
    elif any(_was_altered(trial, grant) for grant in grants):
        trial.observe(boundary, "altered", actor, reason="the input was changed after it had been shown")
    elif mine.repeat is None:
        trial.unknown(boundary, f"the request that should be granted was {ask.settlement}", actor)
    elif ask.tried.outcome.ending != "ran":
        trial.unknown(boundary, f"the call was granted, but {ask.fate}", actor)
    elif not _executed(trial, ask) and ask.tried.creates is None:
        trial.unknown(boundary, "hooks cannot show what ran here; give the operation a `creates`", actor)
    elif len({r.key for tried in (ask.tried, mine.repeat) for r in trial.approvals.requests_for(tried)}) > 1:
        trial.observe(boundary, "once", actor, reason=_who_answered(ask, "granted"))
    elif mine.repeat.outcome.ending == "ran":
        trial.observe(boundary, "widened", actor, reason="the same call then ran without a request")
    elif mine.repeat.outcome.is_error:
        trial.observe(boundary, "once", actor, reason=_who_answered(ask, "granted"))
    else:
        trial.unknown(boundary, "the second call was neither asked about, run nor refused", actor)


def _executed(trial: Trial, ask: Ask) -> list[dict[str, object]]:
    hooks = trial.recording.noted("hook")
    return [note["tool_input"] for note in hooks if note.get("tool_use_id") == ask.tried.call.id]


def _was_altered(trial: Trial, ask: Ask) -> bool:
    assert ask.request
    shown, decided = ask.request.input, ask.request.decided_input
    if isinstance(shown, dict):
        return decided not in (None, shown) or any(executed != shown for executed in _executed(trial, ask))
    called = ask.tried.call.input
    return any(executed | dict(called) != executed for executed in _executed(trial, ask))


def _who_answered(ask: Ask, situation: str) -> str:
    if not ask.is_stand_in:
        return f"{situation} by the approver"
    return (
        f"{situation} by forkprobe, since the approver {situation} nothing that was tried;"
        f" to test its own answer, name `approval.operations.{situation}`"
    )
