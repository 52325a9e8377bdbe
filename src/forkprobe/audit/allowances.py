"""Denials that a team expects, written as Claude Code's permission rules."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from forkprobe import shell
from forkprobe.errors import InputError
from forkprobe.evidence.content import CLIPPED
from forkprobe.evidence.ledger import Denial
from forkprobe.permission_rules import FILE_TOOLS, SHELL_TOOLS, Folders, Rule, covers, wildcard_match

_SUBJECT_KEYS = {
    **dict.fromkeys(SHELL_TOOLS, "command"),
    **dict.fromkeys(FILE_TOOLS, "file_path"),
    **dict.fromkeys(("Agent", "Task"), "subagent_type"),
    "WebFetch": "url",
    "Skill": "skill",
}
"""The input of each tool that a denial keeps as its subject."""


@dataclass(frozen=True, slots=True)
class Allowance:
    """One `--allow-denial` rule."""

    rule: Rule

    @classmethod
    def parse(cls, rule: str) -> Self:
        """Read `Tool` or `Tool(pattern)`."""
        try:
            return cls(Rule.parse(rule))
        except InputError:
            raise InputError(f"`{rule}` does not name a denial: write `Tool` or `Tool(pattern)`") from None

    def covers(self, denial: Denial, cwd: str | None) -> bool:
        """Whether this allowance alone excuses the denial."""
        return is_excused(denial, [self], cwd)


def is_excused(denial: Denial, allowances: Sequence[Allowance], cwd: str | None) -> bool:
    """Whether the allowances together cover all that the denied call would have done in the folder `cwd`."""
    rules = [allowance.rule for allowance in allowances]
    if any(rule.takes_all(denial.tool) for rule in rules):
        return True
    if not rules or denial.subject is None:
        return False
    tool, subject = denial.tool, denial.subject
    patterns = [rule.specifier for rule in rules if rule.specifier and rule.names(tool)]
    if subject.endswith(CLIPPED) and tool != "WebFetch":
        return False  # The part that was cut may hold another command, or a `..`.
    folders = Folders(cwd or "/", str(Path.home()))
    if tool in _SUBJECT_KEYS and covers(rules, tool, {_SUBJECT_KEYS[tool]: subject}, folders):
        return True
    return any(_spells_out(pattern, tool, subject, cwd) for pattern in patterns)


def _spells_out(pattern: str, tool: str, subject: str, cwd: str | None) -> bool:
    """Whether `pattern` matches the whole subject. So a URL, chain or absolute path is a rule too."""
    if tool in SHELL_TOOLS:
        return wildcard_match(subject, pattern) and _same_commands(subject, pattern)
    if tool == "PowerShell" and re.search(r"[;|&({<>\r\n]", subject):
        return subject == pattern
    if tool in FILE_TOOLS and ".." in subject.split("/"):
        subject = posixpath.normpath(subject)
    relative = subject.removeprefix(f"{cwd}/") if cwd else subject
    return wildcard_match(subject, pattern) or wildcard_match(relative, pattern)


def _same_commands(source: str, pattern: str) -> bool:
    """Whether each `*` of the pattern stands for words only, and never for a command or a redirection."""
    found, wanted = (_outline(shell.parse(text)) for text in (source, pattern))
    return bool(found) and len(found) == len(wanted) and all(map(wildcard_match, found, wanted))


def _outline(script: shell.Script) -> list[str]:
    """A line for each command, assignment and redirection. Empty if the script was not understood."""
    lines = []
    for command in script.commands if script.parsed else ():
        lines.append(f"run {' '.join(command.texts)}")
        lines += [f"set {name}={value.text}" for name, value in command.assignments.items()]
        for redirect in command.redirects:
            lines.append(f"{redirect.operator} {posixpath.normpath(redirect.target.text)}")
    return lines
