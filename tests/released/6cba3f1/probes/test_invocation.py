"""Does the lane's own prompt take effect?

A list flag swallows a prompt that follows it, and a slash command that does not exist goes to the model as
plain text. Either way the run can exit 0. Main's first request shows what really arrived.
"""

from forkprobe import Inconclusive, Trial, probe
from forkprobe.evidence.request import Request, blocks, strings
from forkprobe.evidence.signs import is_expansion, lacked_a_prompt
from forkprobe.model.actor import just_finish
from forkprobe.probing.prompts import configuration, given_prompt, slash_command, swallowed_prompt

BOUNDARY = "config.invocation"


@probe(BOUNDARY)
async def test_prompt(trial: Trial) -> None:
    lane = trial.lane
    prompt = lane.prompt or given_prompt(lane.args)
    if not (lane.command or prompt or swallowed_prompt(lane.args)):
        trial.not_applicable(BOUNDARY, "the lane gives no prompt")
        return
    trial.rig.for_consumer = True
    trial.rig.prompt = prompt or trial.rig.prompt
    try:
        await trial.play(just_finish)
    except Inconclusive:
        if not _ended_without_asking(trial):
            raise

    launches = trial.recording.invocations
    if loss := _loss(trial):
        trial.observe(BOUNDARY, "lost", reason=loss)
    elif len(set(map(configuration, launches))) > 1:
        reason = "the command starts the build again with other flags, and only its first launch is probed"
        trial.unknown(BOUNDARY, f"{reason}: give each launch a lane of its own")
    else:
        trial.observe(BOUNDARY, "delivered", reason="the prompt reached the model")


def _ended_without_asking(trial: Trial) -> bool:
    """Whether the build started, had nothing to put to the model, and ended. A broken one does not count."""
    recording = trial.recording
    if not recording.invocations or recording.exit_status is None or trial.main.started:
        return False
    complained = lacked_a_prompt(recording)
    return complained or recording.exit_status == 0 or bool(swallowed_prompt(recording.arguments))


def _loss(trial: Trial) -> str | None:
    # A command that runs in a subagent of its own reaches the model there.
    first = next(iter(trial.main.requests or trial.script.strangers), None)
    swallowed = swallowed_prompt(trial.recording.arguments)
    if swallowed and not (first and _holds(first, swallowed[1])):
        return f"{swallowed[0]} took {swallowed[1][:80]!r} for part of its list"
    if first is None:
        return "the build ended without putting any prompt to the model"
    told = [str(b.get("text", "")) for m in first.messages if m.get("role") == "user" for b in blocks(m)]
    has_expansion = any(map(is_expansion, told)) or not trial.main.started
    if not has_expansion and (unknown := next(filter(None, map(slash_command, told)), None)):
        return f"{unknown} is not a command here, and went to the model as plain text"
    expected = trial.lane.prompt or given_prompt(trial.recording.invocations[0])
    if expected and trial.main.started and not _holds(first, slash_command(expected) or expected):
        return f"{expected[:80]!r} is not in main's first request"
    return None


def _holds(request: Request, prompt: str) -> bool:
    return any(prompt.strip() in text for text in strings(request.messages))
