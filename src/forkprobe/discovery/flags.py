"""Sorts the words of a `claude` command line into a lane's keys."""

from collections.abc import Sequence
from typing import get_args

from forkprobe.discovery.entry import EntryPoint
from forkprobe.lane.config.flags import TOOL_LISTS
from forkprobe.lane.job.options import PATH_FLAGS, PRINT_FLAGS, SESSION_FLAGS, options_in
from forkprobe.lane.job.words import EXPRESSION, Template, Word
from forkprobe.lane.schema import OutputFormat, PermissionMode


def apply_flags(entry: EntryPoint, words: Sequence[Word]) -> bool:
    """Fill in `entry`, and say whether every flag could be read. What could not is noted, never guessed."""
    readable = True
    for flag, values in options_in(words):
        if flag is None and not entry.prompt and (values[0].literal or not _may_be_flags(values[0])):
            apply_prompt(entry, values[0])
        elif flag in SESSION_FLAGS:
            entry.notes.append(f"`{flag}` is left out: each trial starts a new session.")
        elif flag and flag != "--input-format" and all(value.literal for value in values):
            _apply(entry, flag, [value.text for value in values])
        else:
            readable = False
            what = f"`{flag}`" if flag else "An argument"
            entry.notes.append(f"{what} is left out, as it depends on the run. Add what production passes.")
    if "--dangerously-skip-permissions" in (word.text for word in words):
        entry.permission_mode = "bypassPermissions"
    return readable


def apply_prompt(entry: EntryPoint, prompt: Word) -> None:
    """Keep a prompt that is literal, or that has text of its own around what GitHub fills in."""
    if prompt.literal:
        entry.prompt = prompt.text if prompt.text.strip() else None
    elif isinstance(prompt, Template) and EXPRESSION.sub("", prompt.text).strip():
        entry.prompt = prompt.text
        entry.notes.append("GitHub fills in each `${{ }}` of `prompt`. Put typical values in their place.")
    else:
        entry.notes.append("The prompt depends on the run. Give a typical one as `prompt`.")


def _may_be_flags(word: Word) -> bool:
    """Whether a computed word is one like `$FLAGS`, with nothing to show that it is the prompt."""
    return " " not in EXPRESSION.sub("", word.text) and "prompt" not in word.text.lower()


def _apply(entry: EntryPoint, flag: str, values: list[str]) -> None:
    value = values[-1] if values else ""
    if flag == "--permission-mode" and value in get_args(PermissionMode):
        entry.permission_mode = value
    elif flag == "--output-format" and value in get_args(OutputFormat):
        entry.output_format = value
    elif flag in ("--permission-mode", "--output-format") or (
        flag == "--permission-prompt-tool" and not value
    ):
        entry.notes.append(f"`{flag}` is left out, as its value is missing or not known.")
        return
    elif flag not in (*PRINT_FLAGS, "--dangerously-skip-permissions"):
        entry.args += [flag, *values]
    if flag in PATH_FLAGS and any(path.startswith(("/", "~")) for path in values):
        entry.notes.append(
            f"`{flag}` names a path outside the repository. Point it at a copy of what is there."
        )
    if flag == "--permission-prompt-tool":
        entry.approver = "prompt-tool"
    if flag in TOOL_LISTS and len(values) > 1 and " " in value and not {"(", ","} & set(value):
        entry.notes.append(
            f"`{flag}` takes the text after it as a tool's name. If that is the prompt, production loses it."
        )
