"""Finds the commands in shell source that start a Claude Code session."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from forkprobe.discovery.entry import EntryPoint
from forkprobe.discovery.flags import apply_flags, apply_prompt
from forkprobe.lane.job.commands import (
    assignments_in,
    is_stored_launch,
    is_transparent,
    piped_text,
    program_index,
    quotes_a_launch,
    standard_input,
    starts_a_stored_launch,
)
from forkprobe.lane.job.options import PRINT_FLAGS
from forkprobe.lane.job.pins import pinned_build
from forkprobe.lane.job.words import Word, parse_template
from forkprobe.lane.secrets import is_secret_name
from forkprobe.shell import Command

_PRINT_LINE = re.compile(r"(?m)^(?:[^#\n\"']*[\s;&|(])?claude (?:.* )?(?:-p|--print)\b")
_PRINT_ONLY = PRINT_FLAGS | {"--output-format", "--permission-prompt-tool"}


@dataclass(frozen=True)
class Launch:
    """A command that starts a session."""

    entry: EntryPoint
    """All that could be read."""
    flags_known: bool
    """Whether its flags and Claude Code's variables are all literal."""
    literal: bool
    """Whether its prompt is too."""


def find_launches(source: str, base: EntryPoint, env: dict[str, Word] | None = None) -> Iterator[Launch]:
    """Each launch in `source`, as a copy of `base`, whose `line` is that of the source's first line."""
    script = parse_template(source)
    launches = list(_launches(script.commands, base, dict(env or {})))
    if not launches and not script.parsed and (match := _PRINT_LINE.search(source)):
        line = base.line and base.line + source.count("\n", 0, match.start())
        launches = [_unread(replace(base, line=line), "The `claude` command could not be parsed.")]
    elif not script.parsed:
        for launch in launches:
            launch.entry.notes.append("A part of the script could not be parsed. Compare this lane with it.")
    yield from launches


def _launches(commands: list[Command], base: EntryPoint, exported: dict[str, Word]) -> Iterator[Launch]:
    assigned: dict[str, Word] = {}
    notes = list(base.notes)
    for command in commands:
        line = base.line and base.line + command.line - 1
        entry = replace(base, line=line, args=[], env={}, notes=list(dict.fromkeys(notes)))
        program = next(iter(command.texts), None)
        if stored := next(filter(is_stored_launch, command.arrays), None):
            launch = _read(entry, Command(0, stored), program_index(Command(0, stored)) or 0, exported)
            yield replace(launch, flags_known=False, literal=False)
        elif any(starts_a_stored_launch(array, commands) for array in command.arrays):
            yield _unread(entry, "The `claude` command is built up in an array.")
        elif quotes_a_launch(command):
            yield _unread(entry, "The `claude` command is inside a string.")
        elif (at := program_index(command)) is not None:
            yield _read(
                entry, command, at, exported | command.assignments | assignments_in(command.words[:at])
            )
        elif program == "export":
            named = {name: assigned[name] for name in command.texts if name in assigned}
            _update(exported, named | assignments_in(command.words))
        elif program == "unset":
            exported = {name: value for name, value in exported.items() if name not in command.texts}
        elif program in ("cd", "pushd"):
            notes.append("The script changes folder. `project` must be the one that `claude` starts in.")
        elif program in ("source", "."):
            notes.append("The script sources another file. Add the variables that it sets to `env`.")
        elif program is None:
            _update(assigned, command.assignments)
            _update(
                exported, {name: value for name, value in command.assignments.items() if name in exported}
            )


def _unread(entry: EntryPoint, why: str) -> Launch:
    notes = [*entry.notes, f"{why} Add its flags to `args`."]
    return Launch(replace(entry, notes=notes), flags_known=False, literal=False)


def apply_environment(entry: EntryPoint, env: dict[str, Word]) -> None:
    """Copy the literal variables to `entry`, and note the others."""
    entry.env |= {name: value.text for name, value in env.items() if value.literal}
    if computed := [f"`{name}`" for name, value in env.items() if not value.literal]:
        entry.notes.append(f"Left out of `env`, as set only at run time: {', '.join(computed)}.")


def _update(variables: dict[str, Word], new: dict[str, Word]) -> None:
    """A variable that is given two values may have either."""
    for name, value in new.items():
        variables[name] = value if variables.get(name, value) == value else Word(value.text, literal=False)


def _read(entry: EntryPoint, command: Command, at: int, env: dict[str, Word]) -> Launch:
    program, *words = command.words[at:]
    stdin = standard_input(command) or piped_text(command.piped_from)
    flags = {word.text.partition("=")[0] for word in words}
    if flags & _PRINT_ONLY or stdin or command.piped_to:
        entry.output_format, entry.approver = "text", "none"
    else:
        entry.surface, entry.approver = "terminal", "person"
    entry.version = pinned_build(program.text) or entry.version
    flags_known = apply_flags(entry, words) and program.literal and is_transparent(command.texts[:at])
    has_prompt = entry.prompt is not None
    if stdin and not has_prompt:
        apply_prompt(entry, stdin)
    apply_environment(entry, env)
    flags_known &= all(value.literal for name, value in env.items() if _steers_claude(name))
    if _is_audited(command):
        entry.consumer = "audit"
    prompt_known = all(word.literal for word in words) and (has_prompt or not stdin or stdin.literal)
    return Launch(entry, flags_known, flags_known and prompt_known)


def _steers_claude(name: str) -> bool:
    return name.startswith("CLAUDE_") and not is_secret_name(name)


def _is_audited(command: Command) -> bool:
    reader = command.piped_to
    while reader and reader.texts[:1] == ["tee"]:
        reader = reader.piped_to
    return reader is not None and reader.texts[-2:] == ["forkprobe", "audit"]
