"""Reads a hook's script so that each way in which it ends with status 1 is spelt `exit 1`."""

import re
from pathlib import Path

from forkprobe.lane.config.reading import read_text

_GIVES_THE_STATUS = re.compile(
    r"(?m)(?:[Ee]xit\(|exitCode *= *)(?:await |asyncio\.run\()?(\w+)\(|^(\w+)\(\)\.then\([^\n]*exit"
    r"""|^(\w+)(?: +"?\$@"?)?\s*(?:exit +\$\?\s*)?\Z"""
)
"""Its groups name a function: one whose value goes to `exit`, or that a shell script calls last."""
_DEFINITION = r"(?m)^(?:(?:async +)?(?:def|function) +NAME\b|NAME *\(\)|const +NAME *=).*(?:\n(?![^\s{)]).*)*"
_ONE_AT_TIMES = r"[ (]+(?:[^\n]*(?:\belse|[?:]) +1\b)"
_RETURNS_ONE = re.compile(rf"\breturn(?= +1\b|{_ONE_AT_TIMES})")
_EXITS_AT_TIMES = re.compile(rf"\bexit(?![ (]+1\b)(?={_ONE_AT_TIMES})")


def read_code(path: Path) -> str:
    """A script's text, to be searched for what it may answer. It is not to be run."""
    return with_plain_exits(read_text(path))


def with_plain_exits(code: str) -> str:
    """Rewrite the `return 1` of a function whose value is the exit status, and `exit(0 if ok else 1)`."""
    for name in map("".join, _GIVES_THE_STATUS.findall(code)):
        code = re.sub(_DEFINITION.replace("NAME", name), lambda body: _RETURNS_ONE.sub("exit", body[0]), code)
    return _EXITS_AT_TIMES.sub("exit 1 or exit", code)
