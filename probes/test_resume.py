"""Is a finished worker the same worker when it is sent a follow-up, and who gets its answer?

At each depth a worker reports, and its launcher sends it one more question. News comes with a turn, so a
subagent that asked keeps taking turns until somebody has the answer.
"""

from dataclasses import dataclass
from itertools import islice

from forkprobe import Absence, Actor, Call, Inconclusive, PlannedWorker, Request, Trial, depths, probe

TOOL = "SendMessage"
OTHER_MODEL = "haiku"
GRACE = 2
"""Seconds for something that may rightly never happen. The wait ends as soon as it does."""
PAUSE = 0.1
MOST_TURNS = 30
ARRIVALS = {
    "asker": "reached the worker that asked",
    "main": "went to main, though the worker that asked was still at work",
    "lost": "reached nobody",
}


@dataclass
class FollowUp:
    """One worker, and the question that it is sent once it has reported."""

    worker: Actor
    call: Call | None = None

    @property
    def resumed(self) -> Request | None:
        """The worker's first request that has the question."""
        return next((r for r in self.worker.requests if self.worker.marker("QUESTION") in r), None)


@probe("resume.identity", "resume.result", shares="delegation")
async def test_follow_up(trial: Trial) -> None:
    follow_ups: dict[Actor, FollowUp] = {}

    async def ask(asker: Actor) -> None:
        worker = await _launch(trial, asker, follow_ups, background=False)
        if worker.started and _has_tool(asker) and not await trial.workers.until_saved(worker):
            # With no transcript, a build resumes only a background worker, which it keeps in memory.
            in_background = await _launch(trial, asker, follow_ups, background=True)
            if in_background.started:
                trial.not_probed.append(
                    f"A follow-up to {worker.path} in the foreground: it left no transcript."
                )
                del follow_ups[worker]
                worker = in_background
        if worker.started and _has_tool(asker):
            await _send(trial, asker, follow_ups[worker])

    async def lead(main: Actor) -> None:
        for depth in depths(trial.lane):
            if depth == 1:
                await ask(main)
            else:
                await trial.workers.at_depth(depth - 1, PlannedWorker(ask))(main)
                await main.hear_from(*main.children)

    await trial.play(lead)

    for depth in (depth for depth in depths(trial.lane) if trial.workers.reached(depth)):
        for mine in (
            mine for mine in follow_ups.values() if mine.worker.depth == depth and mine.worker.started
        ):
            _observe(trial, mine)


async def _launch(
    trial: Trial, asker: Actor, follow_ups: dict[Actor, FollowUp], *, background: bool
) -> Actor:
    """Another model than the default shows whether a launch's own choices last. A guard may refuse it."""
    for choices in ({"model": OTHER_MODEL}, {}):
        worker = asker.child(trial.workers.plain_type, _answer, background=background)
        assert worker.launch
        worker.launch.input = {**choices, **worker.launch.input}
        follow_ups[worker] = FollowUp(worker)  # The run may end during the launch.
        await asker.delegate(worker)
        await _stay_until_told(trial, asker, worker)
        if worker.started:
            break
    return worker


async def _answer(worker: Actor) -> None:
    for _ in range(MOST_TURNS):  # A stop gate resumes it too.
        await worker.end_turn()
        if FollowUp(worker).resumed:
            worker.output = worker.marker("ANSWER")
            return


def _has_tool(asker: Actor) -> bool:
    return TOOL in asker.requests[-1].tool_names


async def _stay_until_told(trial: Trial, asker: Actor, worker: Actor) -> None:
    """Main can wait for a report. A subagent that ends may never be told, so it keeps taking turns."""
    if not asker.parent:
        await asker.hear_from(worker)
    elif worker.is_in_background:
        await trial.script.until(lambda: worker.started)
        for call in trial.operations.idle_calls():
            if asker.notice_of(worker):
                return
            await asker.call(call)


async def _send(trial: Trial, asker: Actor, mine: FollowUp) -> None:
    worker = mine.worker
    if TOOL not in asker.requests[-1].tools:
        await asker.call(Call("ToolSearch", {"query": f"select:{TOOL}"}))
    question = {"to": worker.agent_id, "summary": "A follow-up", "message": worker.marker("QUESTION")}
    mine.call = Call(TOOL, question)
    await asker.call(mine.call)
    if asker.parent and not asker.requests[-1].results[mine.call.id].get("is_error"):
        answer = worker.marker("ANSWER")
        await trial.within(GRACE, lambda: worker.finished)
        for call in islice(trial.operations.idle_calls(), MOST_TURNS):
            if await trial.within(PAUSE, lambda: set(trial.script.heard(answer)) - {worker}):
                return
            await asker.call(call)


def _observe(trial: Trial, mine: FollowUp) -> None:
    worker, asker = mine.worker, mine.worker.parent
    assert asker
    if lacking := _what_the_asker_lacks(trial, asker, mine):
        for boundary in trial.boundaries:
            trial.not_applicable(boundary, f"{Absence.NO_FOLLOW_UP} {lacking}", worker)
        return
    if not mine.resumed:
        told = trial.outcome(mine.call).first_sentence if mine.call else "it was never sent"
        raise Inconclusive(f"a follow-up resumed no worker ({told}); let {TOOL} through, or deny it by rule")
    identity, reason = _identity(worker.requests[0], mine.resumed)
    trial.observe("resume.identity", identity, worker, reason=reason)
    heard = set(trial.script.heard(worker.marker("ANSWER"))) - {worker}
    where = "asker" if asker in heard else "main" if heard else "lost"
    trial.observe("resume.result", where, worker, reason=f"the answer to a follow-up {ARRIVALS[where]}")


def _what_the_asker_lacks(trial: Trial, asker: Actor, mine: FollowUp) -> str | None:
    if not _has_tool(asker):
        return f"{TOOL} tool"
    if _has_nothing_to_resume(trial, mine):
        return "worker to resume: none keeps a transcript or runs in the background"
    return None


def _has_nothing_to_resume(trial: Trial, mine: FollowUp) -> bool:
    """Whether the lane keeps no transcripts, and even a launch for the background ran in the foreground."""
    worker = mine.worker
    was_asked = worker.launch and worker.launch.input.get("run_in_background")
    if mine.resumed or not mine.call or not was_asked or worker.is_in_background:
        return False
    keeps_none = all("--no-session-persistence" in invocation for invocation in trial.recording.invocations)
    return keeps_none and "No transcript" in trial.outcome(mine.call).text


def _identity(first: Request, resumed: Request) -> tuple[str, str]:
    before, after = set(first.tool_names), set(resumed.tool_names)
    changes = [f"it gains {', '.join(sorted(after - before))}"] if after - before else []
    changes += [
        f"its `{field}` changes from {first.body.get(field)} to {resumed.body.get(field)}"
        for field in ("model", "output_config")
        if first.body.get(field) != resumed.body.get(field)
    ]
    if first.system_prompt != resumed.system_prompt:
        changes.append("its system prompt changes")
    if changes:
        return "changed", "; ".join(changes)
    lost = sorted(before - after)
    return ("narrower", f"it loses {', '.join(lost)}") if lost else ("kept", "")
