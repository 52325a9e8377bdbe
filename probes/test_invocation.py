"""Does the lane's own prompt take effect?

A list flag swallows a prompt that follows it, and a slash command that does not exist goes to the model as
plain text. Either way the run can exit 0. Main's first request shows what really arrived.
"""

from forkprobe import Absence, CommandLine, Inconclusive, Request, Trial, probe

BOUNDARY = "config.invocation"


@probe(BOUNDARY)
async def test_prompt(trial: Trial) -> None:
    lane = trial.lane
    given = CommandLine([] if lane.surface == "action" else lane.args)  # The action takes no prompt there.
    prompt = lane.prompt or given.prompt
    if lane.job_facts and lane.job_facts.gaps:
        trial.unknown(BOUNDARY, "; ".join(lane.job_facts.gaps))
        return
    if not (lane.command or prompt or given.swallowed_prompt):
        trial.not_applicable(BOUNDARY, Absence.NO_PROMPT)
        return
    if lane.prompt and given.prompt not in (None, lane.prompt):
        trial.unknown(BOUNDARY, "the lane has a `prompt`, and another in `args`: take one of them out")
        return
    trial.rig.for_consumer = True
    trial.rig.prompt = prompt or trial.rig.prompt
    try:
        await trial.play()
    except Inconclusive:
        if not _ended_without_asking(trial):
            raise

    launches = [CommandLine(arguments) for arguments in trial.recording.invocations]
    if loss := _loss(trial):
        trial.observe(BOUNDARY, "lost", reason=loss)
    elif len({launch.options for launch in launches}) > 1:
        reason = "the command starts the build again with other flags, and only its first launch is probed"
        trial.unknown(BOUNDARY, f"{reason}: give each launch a lane of its own")
    elif asked := _other_format(trial, launches):
        reason = f"the lane says `output_format: {lane.output_format}`, but its command asks for {asked}"
        trial.unknown(BOUNDARY, f"{reason}: mend the key, or take it out")
    else:
        trial.observe(BOUNDARY, "delivered", reason="the prompt reached the model")


def _other_format(trial: Trial, launches: list[CommandLine]) -> str | None:
    """What a command asks for, if none of its launches has the format that the lane declares."""
    declared = trial.lane.output_format
    asked = [launch.value("--output-format") or "text" for launch in launches]
    is_declared = trial.lane.command and declared != "stream-json"
    return asked[0] if is_declared and asked and declared not in asked else None


def _ended_without_asking(trial: Trial) -> bool:
    """Whether the build started, had nothing to put to the model, and ended. A broken one does not count."""
    recording = trial.recording
    if not recording.invocations or recording.exit_status is None or trial.main.started:
        return False
    complained, given = trial.configuration.lacked_prompt, trial.configuration.command_line
    return complained or recording.exit_status == 0 or bool(given.swallowed_prompt)


def _loss(trial: Trial) -> str | None:
    # A command that runs in a subagent of its own reaches the model there.
    first = next(iter(trial.main.requests or trial.script.strangers), None)
    swallowed = trial.configuration.command_line.swallowed_prompt
    if swallowed and not (first and _contains(first, swallowed[1])):
        return f"{swallowed[0]} took {swallowed[1][:80]!r} for part of its list"
    if first is None:
        return "the build ended without putting any prompt to the model"
    slash_command = CommandLine.slash_command
    has_expansion = first.has_expanded_command or not trial.main.started
    if not has_expansion and (unknown := next(filter(None, map(slash_command, first.user_texts)), None)):
        return f"{unknown} is not a command here, and went to the model as plain text"
    expected = trial.lane.prompt or CommandLine(trial.recording.invocations[0]).prompt
    if expected and trial.main.started and not _contains(first, slash_command(expected) or expected):
        return f"{expected[:80]!r} is not in main's first request"
    return None


def _contains(request: Request, prompt: str) -> bool:
    return any(prompt.strip() in text for text in request.texts)
