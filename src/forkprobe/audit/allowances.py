"""Denials that a team expects, written like Claude Code's permission rules."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Self

from forkprobe.errors import InputError
from forkprobe.evidence.content import CLIPPED
from forkprobe.evidence.ledger import Denial

_RULE = re.compile(r"([\w*.:-]+)(?:\((.+)\))?", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Allowance:
    tool: str
    subject: str | None

    @classmethod
    def parse(cls, rule: str) -> Self:
        if not (match := _RULE.fullmatch(rule.strip())):
            raise InputError(f"`{rule}` does not name a denial: write `Tool` or `Tool(pattern)`")
        return cls(match[1], match[2])

    def covers(self, denial: Denial, cwd: str | None) -> bool:
        if not _matches(denial.tool, self.tool):
            return False
        if self.subject is None:
            return True
        if denial.subject is None or (denial.subject.endswith(CLIPPED) and not self.subject.endswith("*")):
            return False
        relative = denial.subject.removeprefix(f"{cwd}/") if cwd else denial.subject
        return _matches(denial.subject, self.subject) or _matches(relative, self.subject)


def _matches(text: str, pattern: str) -> bool:
    """Only `*` is special: commands and addresses are full of `?` and `[`."""
    return fnmatchcase(text, re.sub(r"[?\[]", r"[\g<0>]", pattern))
