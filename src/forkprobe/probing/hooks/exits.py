"""Reads a hook's script so that each way in which it may fail is spelt `exit 1` or `exit(n)`."""

import re
from pathlib import Path

from forkprobe.lane.config.reading import read_text

_GIVES_THE_STATUS = re.compile(
    r"(?m)(?:[Ee]xit\(|exitCode *= *)(?:await |asyncio\.run\()?(\w+)\(|^(\w+)\(\)\.then\([^\n]*exit"
    r"""|^(\w+)(?: +"?\$@"?)?\s*(?:exit +\$\?\s*)?\Z"""
)
"""Its groups name a function: one whose value goes to `exit`, or that a shell script calls last."""
_DEFINITION = r"(?m)^(?:(?:async +)?(?:def|function) +NAME\b|NAME *\(\)|const +NAME *=).*(?:\n(?![^\s{)]).*)*"
_ONE_AT_TIMES = r"[ (]+[^\n]{0,200}(?:\belse|[?:]) +1\b"
_RETURNS_ONE = re.compile(rf"\breturn(?= +1\b|{_ONE_AT_TIMES})")
_EXITS_AT_TIMES = re.compile(rf"\bexit(?![ (]+1\b)(?={_ONE_AT_TIMES})")
_FAILS = "exit(n) or "
_COMPUTED = (
    r"(?![\d\s;)\"']|(?:None|null|undefined)\b|os\.EX_"
    r"|[\w.${]*(?i:ok|success|allow|pass)\w*\}?\s*(?:[;)#]|$))"
)
"""Holds before a value that is no literal, and is not named for success or for bad input."""
_RETURNS_A_VALUE = re.compile(rf"(?m)\breturn (?={_COMPUTED})")
_EXITS_WITH_A_VALUE = re.compile(
    rf"(?m)(?:\b[Ee]xit\(|SystemExit\(|exitCode *= *)(?={_COMPUTED}(?:await )?([\w.]*))"
)


def read_code(path: Path) -> str:
    """A script's text, to be searched for what it may answer. It is not to be run."""
    return with_plain_exits(read_text(path))


def with_plain_exits(code: str) -> str:
    """Rewrite what a function returns as the exit status, `exit(0 if ok else 1)`, and any computed status."""
    names = {*map("".join, _GIVES_THE_STATUS.findall(code))}
    definitions = {name: re.compile(_DEFINITION.replace("NAME", name)) for name in names}
    own = {"asyncio.run", *(name for name in names if definitions[name].search(code))}
    for definition in definitions.values():
        code = definition.sub(_with_exits_for_returns, code)
    code = _EXITS_WITH_A_VALUE.sub(lambda one: ("" if one[1] in own else _FAILS) + one[0], code)
    return _EXITS_AT_TIMES.sub("exit 1 or exit", code)


def _with_exits_for_returns(function: re.Match[str]) -> str:
    return _RETURNS_A_VALUE.sub(f"{_FAILS}return ", _RETURNS_ONE.sub("exit", function[0]))
