"""Finds the commands in shell source that start a Claude Code session."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from forkprobe.discovery.entry import EntryPoint
from forkprobe.discovery.flags import PRINT_FLAGS, apply_flags, apply_prompt
from forkprobe.discovery.repository import pinned_build
from forkprobe.discovery.words import Command, Word, split_commands
from forkprobe.lane.secrets import is_secret_name

_PROGRAM = re.compile(r"(?:\S*/)?claude|@anthropic-ai/claude-code(?:@\S+)?")
_PROGRAM_VARIABLE = re.compile(r"(?i)\$\{?\w*claude(?:_?(?:code|bin|cmd|command|cli|path|exe))*(?::?-.*)?\}?")
_QUOTED_LAUNCH = re.compile(r"(?:^(?:\w+=)?|[;&|] *)claude (?:.* )?(?:-p|--print)\b")
_EVALUATORS = frozenset({"eval", "sh", "bash", "zsh", "su", "tmux"})
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_KEYWORDS = frozenset({"if", "then", "elif", "else", "while", "until", "do", "!", "{"})
_WRAPPERS = frozenset(
    {"exec", "env", "command", "time", "timeout", "gtimeout", "nohup", "nice", "stdbuf", "sudo", "cross-env"}
    | {"npx", "bunx", "pnpm", "yarn", "dlx"}
)
"""Programs that run the rest of their command line as it stands."""
_NOT_RUNNERS = frozenset({"echo", "printf", "grep", "pgrep", "pkill", "which", "type", "alias", "mkdir"})
_NOT_SESSIONS = frozenset(
    {"-v", "--version", "-h", "--help", "agents", "auth", "config", "doctor", "install", "login", "logout"}
    | {"mcp", "migrate-installer", "plugin", "plugins", "setup-token", "update", "upgrade"}
)


@dataclass(frozen=True)
class Launch:
    entry: EntryPoint
    """All that could be read."""
    flags_known: bool
    """Whether its flags and Claude Code's variables are all literal."""
    literal: bool
    """Whether its prompt is too."""


def find_launches(source: str, base: EntryPoint, env: dict[str, Word] | None = None) -> Iterator[Launch]:
    """Each launch in `source`, as a copy of `base`, whose `line` is that of the source's first line."""
    exported, assigned = dict(env or {}), dict[str, Word]()
    notes = list(base.notes)
    for command in split_commands(source):
        words = [word for word in command.words if word.text not in _KEYWORDS] or command.words
        line = base.line and base.line + command.line - 1
        if _quotes_a_launch(command):
            note = "The `claude` command is inside a string. Add its flags to `args`."
            yield Launch(replace(base, line=line, notes=[*notes, note]), flags_known=False, literal=False)
        elif (at := _program_index(command)) is not None:
            entry = replace(base, line=line, args=[], env={}, notes=list(dict.fromkeys(notes)))
            yield _read(entry, command, at, exported | _assignments(command.words[:at]))
        elif words[0].text == "export":
            names = [word.text for word in words if word.text in assigned]
            _update(exported, {name: assigned[name] for name in names} | _assignments(words))
        elif words[0].text == "unset":
            exported = {name: value for name, value in exported.items() if name not in command.texts}
        elif words[0].text in ("cd", "pushd"):
            notes.append("The script changes folder. `project` must be the one that `claude` starts in.")
        elif words[0].text in ("source", "."):
            notes.append("The script sources another file. Add the variables that it sets to `env`.")
        elif all(_ASSIGNMENT.fullmatch(word.text) for word in words):
            _update(assigned, changed := _assignments(words))
            _update(exported, {name: value for name, value in changed.items() if name in exported})


def apply_environment(entry: EntryPoint, env: dict[str, Word]) -> None:
    entry.env |= {name: value.text for name, value in env.items() if value.literal}
    if computed := [f"`{name}`" for name, value in env.items() if not value.literal]:
        entry.notes.append(f"Left out of `env`, as set only at run time: {', '.join(computed)}.")


def _update(variables: dict[str, Word], new: dict[str, Word]) -> None:
    """A variable that is given two values may have either."""
    for name, value in new.items():
        variables[name] = value if variables.get(name, value) == value else Word(value.text, literal=False)


def _assignments(words: list[Word]) -> dict[str, Word]:
    matches = ((_ASSIGNMENT.fullmatch(word.text), word) for word in words)
    return {match[1]: Word(match[2], word.literal) for match, word in matches if match}


def _quotes_a_launch(command: Command) -> bool:
    """Whether a `claude -p` command is handed to another shell, or kept in a variable."""
    evaluated = bool(_EVALUATORS.intersection(command.texts))
    texts = (text for text in command.texts if evaluated or _ASSIGNMENT.match(text))
    return any(_QUOTED_LAUNCH.search(text) for text in texts)


def _program_index(command: Command) -> int | None:
    texts = command.texts
    for at, text in enumerate(texts):
        if _ASSIGNMENT.match(text) or not (_PROGRAM.fullmatch(text) or _PROGRAM_VARIABLE.fullmatch(text)):
            continue
        before, after = texts[:at], texts[at + 1 :]
        if _NOT_RUNNERS.intersection(before) or _NOT_SESSIONS.intersection(after[:1]):
            return None
        if command.is_array:
            return at if any(word.startswith("-") for word in after) else None
        has_input = after or command.piped_from or command.stdin
        if PRINT_FLAGS.intersection(after) or (has_input and _is_transparent(before) and "-v" not in before):
            return at
    return None


def _is_transparent(prefix: list[str]) -> bool:
    """Whether the words before `claude` only set variables, limit it or fetch it."""
    rest = [text for text in prefix if text not in _KEYWORDS and not _ASSIGNMENT.fullmatch(text)]
    return not rest or (rest[0] in _WRAPPERS and all(t in _WRAPPERS or t[:1] in "-$0123456789" for t in rest))


def _read(entry: EntryPoint, command: Command, at: int, env: dict[str, Word]) -> Launch:
    program, *words = command.words[at:]
    stdin = command.stdin or _piped_text(command.piped_from)
    if PRINT_FLAGS.intersection(command.texts[at:]) or stdin or command.piped_to:
        entry.output_format, entry.approver = "text", "none"
    else:
        entry.surface, entry.approver = "terminal", "person"
    entry.version = pinned_build(program.text) or entry.version
    flags_known = apply_flags(entry, words) and program.literal and _is_transparent(command.texts[:at])
    flags_known &= not command.is_array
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


def _piped_text(producer: Command | None) -> Word | None:
    if producer is None:
        return None
    match producer.texts:
        case ["cat"] if producer.stdin:
            return producer.stdin
        case ["echo", *texts] if texts and not texts[0].startswith("-"):
            return Word(" ".join(texts), all(word.literal for word in producer.words))
        case ["printf", "%s" | "%s\\n", _]:
            return producer.words[-1]
    return Word("", literal=False)


def _is_audited(command: Command) -> bool:
    reader = command.piped_to
    while reader and reader.texts[:1] == ["tee"]:
        reader = reader.piped_to
    return reader is not None and reader.texts[-2:] == ["forkprobe", "audit"]
