"""Reads the `claude` command of a `run:` step."""

import re

from forkprobe.errors import InputError
from forkprobe.lane.job.commands import is_transparent, piped_text, program_index, standard_input
from forkprobe.lane.job.launch import Launch
from forkprobe.lane.job.pins import pinned_build
from forkprobe.lane.job.variables import Shell, placed_assignments
from forkprobe.lane.job.words import Word, restored
from forkprobe.shell import Command

_AS_A_WHOLE = "use `surface: command`, which runs the step's script whole"


def launches_in(script: Shell) -> list[Command]:
    """The commands of a script that start a session."""
    return [command for command in script.commands if program_index(command) is not None]


def read_run_step(launch: Launch, script: Shell) -> None:
    """Fill in `launch` from the step's one `claude` command."""
    commands = launches_in(script)
    if len(commands) != 1:
        cause = "starts Claude Code more than once" if commands else "keeps its `claude` command in a string"
        raise InputError(f"{script.step} {cause}; give each command a step of its own, or {_AS_A_WHOLE}")
    command, at = commands[0], program_index(commands[0]) or 0
    if not script.statements.is_understood:
        launch.gaps.append(f"the step's script is not plain Bash that could be read; {_AS_A_WHOLE}")
    if not is_transparent(command.texts[:at]) or {"sudo", "-i", "-u"} & {*command.texts[:at]}:
        launch.gaps.append(
            f"`{command.texts[0]}` starts `claude`, and may change what it gets; {_AS_A_WHOLE}"
        )
    for earlier in script.statements.before(command):
        if earlier.texts[:1] in (["source"], ["."], ["eval"]):
            launch.leave_out(f"The variables that the step's `{earlier.texts[0]}` may set.", *earlier.texts)
    launch.version = pinned_build(restored(command.words[at]).text) or launch.version
    own = command.assignments | placed_assignments(command.words[:at])
    launch.add_variables(script.variables(command) | {name: script.value(command, own[name]) for name in own})
    launch.output_format = "text"
    launch.add_flags(script.words(command, command.words[at + 1 :]), takes_prompt=True)
    if piped := _input(script, command):
        if launch.prompt or launch.is_prompt_whole:
            launch.leave_out("What the step gives `claude` on standard input, beside its prompt.", piped.text)
        else:
            launch.add_prompt(piped)


def read_whole_step(launch: Launch, script: Shell, env: dict[str, Word]) -> None:
    """Fill in `launch` for `surface: command`, whose trials run the step's script."""
    source = restored(Word(script.statements.source))
    launch.surface, launch.command = "command", [*script.statements.shell, "-c", source.text]
    launch.add_variables(env)
    if not source.literal:
        launch.need("the step's script", source)


def _input(script: Shell, command: Command) -> Word | None:
    """What the command reads on standard input."""
    producer = command.piped_from
    files = [redirect.target for redirect in command.redirects if redirect.operator == "<"]
    files += producer.words[1:] if producer and producer.texts[:1] == ["cat"] else []
    if len(files) == 1 and (text := script.file_text(script.value(command, files[0]))):
        return text
    if producer and re.fullmatch(r"echo|printf %s(\\n)?", " ".join(producer.texts[:-1])):
        return script.value(producer, producer.words[-1])
    piped = standard_input(command) or piped_text(producer)
    return piped and restored(piped)
