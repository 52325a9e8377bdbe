"""Recognises the shell commands that start a Claude Code session."""

import re

from forkprobe.lane.job.options import PRINT_FLAGS
from forkprobe.lane.job.words import restored
from forkprobe.shell import Command, Word

_PROGRAM = re.compile(r"(?:\S*/)?claude|@anthropic-ai/claude-code(?:@\S+)?")
_PROGRAM_VARIABLE = re.compile(
    r"(?i)\$[{( ]*[\w.-]*claude(?:_?(?:code|bin|cmd|command|cli|path|exe))*(?::?-.*)?[ )}]*"
)
_QUOTED_LAUNCH = re.compile(r"(?:^(?:\w+=)?|[;&|] *)claude (?:.* )?(?:-p|--print)\b")
_EVALUATORS = frozenset({"eval", "sh", "bash", "zsh", "su", "tmux"})
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_WRAPPERS = frozenset(
    {"exec", "env", "command", "time", "timeout", "gtimeout", "nohup", "nice", "stdbuf", "sudo", "cross-env"}
    | {"npx", "bunx", "pnpm", "yarn", "dlx"}
)
"""Programs that run the rest of their command line as it stands."""
_NOT_RUNNERS = frozenset({"echo", "printf", "grep", "pgrep", "pkill", "which", "type", "alias", "mkdir"})
NOT_SESSIONS = frozenset(
    {"-v", "--version", "-h", "--help", "agents", "auth", "config", "doctor", "install", "login", "logout"}
    | {"mcp", "migrate-installer", "plugin", "plugins", "setup-token", "update", "upgrade"}
)
"""First arguments with which `claude` starts no session."""


def assignments_in(words: list[Word]) -> dict[str, Word]:
    """The variables that words such as `NAME=value` set."""
    matches = ((_ASSIGNMENT.fullmatch(word.text), word) for word in words)
    return {match[1]: Word(match[2], word.literal) for match, word in matches if match}


def quotes_a_launch(command: Command) -> bool:
    """Whether a `claude -p` command is handed to another shell, or kept in a variable."""
    evaluated = bool(_EVALUATORS.intersection(command.texts))
    texts = [text for text in command.texts if evaluated or _ASSIGNMENT.match(text)]
    texts += [value.text for value in command.assignments.values()]
    # A substitution's commands are read on their own.
    return any(_QUOTED_LAUNCH.search(text.partition("$(")[0]) for text in texts)


def is_stored_launch(items: list[Word]) -> bool:
    """Whether an array holds `claude` and a flag for it."""
    command = Command(0, items)
    at = program_index(command)
    return at is not None and any(text.startswith("-") for text in command.texts[at:])


def starts_a_stored_launch(items: list[Word], commands: list[Command]) -> bool:
    """Whether an array holds `claude` alone, in a script that adds `-p` to an array."""
    if len(items) != 1 or not _is_program(items[0].text):
        return False
    return any(word.text in PRINT_FLAGS for command in commands for array in command.arrays for word in array)


def _is_program(text: str) -> bool:
    return not _ASSIGNMENT.match(text) and bool(_PROGRAM.fullmatch(text) or _PROGRAM_VARIABLE.fullmatch(text))


def program_index(command: Command) -> int | None:
    """Which word is `claude`, if the command starts a session."""
    texts = command.texts
    for at, text in enumerate(texts):
        if not _is_program(text):
            continue
        before, after = texts[:at], texts[at + 1 :]
        if after[:1] == ["="]:  # An assignment in PowerShell.
            return None
        if _NOT_RUNNERS.intersection(before) or NOT_SESSIONS.intersection(after[:1]):
            return None
        has_input = after or command.piped_from or standard_input(command)
        if PRINT_FLAGS.intersection(after) or (has_input and is_transparent(before) and "-v" not in before):
            return at
    return None


def is_transparent(prefix: list[str]) -> bool:
    """Whether the words before `claude` only set variables, limit it or fetch it."""
    rest = [text for text in prefix if not _ASSIGNMENT.fullmatch(text)]
    return not rest or (rest[0] in _WRAPPERS and all(t in _WRAPPERS or t[:1] in "-$0123456789" for t in rest))


def standard_input(command: Command) -> Word | None:
    """A here-document or here-string. For a file, a word that is not literal."""
    for redirect in reversed(command.redirects):
        if redirect.operator.startswith("<<"):
            return restored(redirect.target)
        if redirect.operator == "<" and redirect.descriptor in ("", "0"):
            return None if redirect.target.text == "/dev/null" else Word(redirect.target.text, literal=False)
    return None


def piped_text(producer: Command | None) -> Word | None:
    """What a command writes into a pipe. The word is literal only if that is plain to see."""
    if producer is None:
        return None
    match producer.texts:
        case ["cat"] if stdin := standard_input(producer):
            return stdin
        case ["echo", *texts] if texts and not texts[0].startswith("-"):
            return Word(" ".join(texts), all(word.literal for word in producer.words))
        case ["printf", "%s" | "%s\\n", _]:
            return producer.words[-1]
    return Word("", literal=False)
