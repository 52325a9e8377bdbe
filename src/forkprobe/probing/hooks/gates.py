"""Tells a SubagentStop hook that only keeps a log from one that may be a gate."""

import re
from pathlib import Path

from forkprobe import shell
from forkprobe.lane.config.settings import Hook, read_text

_LOGGING = {
    "cat",
    "date",
    "echo",
    "jq",
    "logger",
    "mkdir",
    "printf",
    "tee",
    "touch",
    "true",
    ":",
    "cd",
    "set",
}
_PROJECT = re.compile(r"^\$\{?CLAUDE_PROJECT_DIR\}?/")
_OBJECTION = re.compile(r"block|decision|additionalContext|\bcontinue\W*:|[{,]\W*ok\W*:", re.IGNORECASE)
_JQ_MAY_FAIL = re.compile(r"^-[a-zA-Z]*e[a-zA-Z]*$|--exit-status|halt_error|\berror *\(")
_JQ_OPTION_VALUES = {"--arg": 2, "--argjson": 2, "--indent": 1}


def only_logs(hook: Hook, workspace: Path) -> bool:
    """Whether it is plain that the hook is no gate: the build does not wait for it, or it only writes."""
    if hook.is_async:
        return True
    script = shell.parse(source := _source(hook.command, workspace))
    return (
        hook.type == "command"
        and script.parsed
        and not re.search(r"(?<!\$)\(\(", source)  # Arithmetic can fail, and is no simple command.
        and all(map(_only_writes, script.commands))
        and not any(_OBJECTION.search(text) for command in script.commands for text in _texts(command))
    )


def _source(command_line: str, workspace: Path) -> str:
    """The text of the project's shell script, if the command only runs one. Otherwise the command."""
    match [command.texts for command in shell.parse(command_line).commands]:
        case [[name] | ["sh" | "bash", name]] if name.endswith(".sh"):
            path = workspace / _PROJECT.sub("", name)
            if path.is_relative_to(workspace) and path.is_file():
                return read_text(path)
    return command_line


def _only_writes(command: shell.Command) -> bool:
    match command.texts:
        case [] | ["exit", "0"]:
            return True
        case ["cat", *files] if files or any(each.operator == "<" for each in command.redirects):
            return _goes_to_a_file(command)  # The file that it prints may hold a decision.
        case ["jq", *arguments]:
            may_answer = _reads_a_file(arguments) and not _goes_to_a_file(command)
            return not may_answer and not any(map(_JQ_MAY_FAIL.search, arguments))
    return command.texts[0] in _LOGGING


def _reads_a_file(arguments: list[str]) -> bool:
    """Whether `jq` is given more than a filter, or takes that from a file."""
    operands = sum(not word.startswith("-") for word in arguments)
    values = sum(_JQ_OPTION_VALUES.get(word, 0) for word in arguments)
    return operands - values > 1 or any(re.fullmatch(r"-[a-zA-Z]*f|--from-file", word) for word in arguments)


def _goes_to_a_file(command: shell.Command) -> bool:
    """Whether its standard output, or that of its pipeline, is kept from the build."""
    own = (each for each in command.redirects if each.descriptor in ("", "1") and ">" in each.operator)
    return any(own) or bool(command.piped_to and _goes_to_a_file(command.piped_to))


def _texts(command: shell.Command) -> list[str]:
    words = [*command.words, *command.assignments.values(), *(each.target for each in command.redirects)]
    return [word.text for word in words]
