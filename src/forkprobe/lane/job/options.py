"""Splits the words of a `claude` command line into flags with their values."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from forkprobe.lane.config.flags import TOOL_LISTS
from forkprobe.shell import Word

PRINT_FLAGS = frozenset({"-p", "--print"})
_LISTS = {*TOOL_LISTS, "--add-dir", "--mcp-config", "--betas", "--file", "--channels"}
_SWITCHES = PRINT_FLAGS | {
    "--allow-account-switch",
    "--allow-dangerously-skip-permissions",
    "--await-initialize",
    "--ax-screen-reader",
    "--background",
    "--bare",
    "--bg",
    "--brief",
    "--chrome",
    "--continue",
    "--dangerously-skip-permissions",
    "--disable-slash-commands",
    "--exclude-dynamic-system-prompt-sections",
    "--fork-session",
    "--forward-subagent-text",
    "--ide",
    "--include-hook-events",
    "--include-partial-messages",
    "--init",
    "--init-only",
    "--maintenance",
    "--no-chrome",
    "--no-session-persistence",
    "--replay-user-messages",
    "--restricted",
    "--safe-mode",
    "--session-mirror",
    "--strict-mcp-config",
    "--tmux",
    "--verbose",
    "-c",
}
"""Flags with no value. Any flag that is neither a switch nor a list takes one."""
PATH_FLAGS = frozenset(
    {
        "--add-dir",
        "--mcp-config",
        "--plugin-dir",
        "--settings",
        "--agents",
        "--system-prompt-file",
        "--append-system-prompt-file",
    }
)
SESSION_FLAGS = frozenset(
    {"-c", "--continue", "-r", "--resume", "--fork-session", "--session-id", "--from-pr", "--teleport"}
)


def options_in(words: Sequence[Word]) -> Iterator[tuple[str | None, list[Word]]]:
    """Each flag with its values, and each other word under None."""
    rest = deque(words)
    while rest:
        word = rest.popleft()
        flag, equals, attached = word.text.partition("=")
        if word.text == "--":
            yield from ((None, [positional]) for positional in rest)
            return
        if not flag.startswith("-") or not flag.lstrip("-").replace("-", "").isalnum():
            yield None, [word]
        elif equals:
            yield flag, [replace(word, text=attached)]
        else:
            most = 0 if flag in _SWITCHES else len(rest) if flag in _LISTS else 1
            values: list[Word] = []
            while rest and len(values) < most and not _is_flag(rest[0]):
                values.append(rest.popleft())
            yield flag, values


def _is_flag(word: Word) -> bool:
    return word.text.startswith("-") and " " not in word.text.partition("=")[0]
