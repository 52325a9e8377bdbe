"""Finds a guard script that one hook runs several times, each with other arguments or variables."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

_ASSIGNMENTS = r"""((?:\w+=(?:"[^"\n]*"|'[^'\n]*'|[^\s;&|]*) +)*)"""
_STARTER = r"(?:(?:(?:ba|z)?sh|python[\d.]*|node|exec) +)?"
_STATEMENT = r"(?:^|[;&|({]|\b(?:if|then|do|else) )[ \t!]*(?:env +)?"
_LOOP = re.compile(r"\bfor +(\w+) +in +([\w. -]+?) *[;\n]")


def unheard_runs(
    script: Path, text: str, command: str, runners: Iterable[str], refusals: set[str]
) -> dict[str, bool]:
    """Each way in which a hook's command and its `runners` start a script, and whether it never refused.

    A refusal counts for the one run that it names best. A word of the script's own text only breaks a tie.
    """
    words = {run: {*re.findall(r"\w+", run)} for run in _runs(script.name, command, runners)}
    constant, heard = {*re.findall(r"\w+", f"{text} {script.name}")}, set[str]()
    for said in ({*re.findall(r"\w+", refusal)} for refusal in refusals):
        named = {run: (len(said & words[run] - constant), len(said & words[run])) for run in words}
        best = [run for run in named if named[run] == max(named.values())]
        heard.update(best if len(best) == 1 else ())
    return {run: run not in heard for run in words}


def _runs(name: str, command: str, runners: Iterable[str]) -> Iterator[str]:
    """In a script, only the start of a statement counts: it may also name the guard in a message."""
    path = rf"""(?:"[^"\n]*"|\$\([^\n)]*\)|[^\s;&|"=])*?(?<![\w.-]){re.escape(name)}(?![\w.-])["']?"""
    run = rf"{_ASSIGNMENTS}{_STARTER}\"?{path}(?: +([^\s;&|<>\]][^\n;&|<>]*))?"
    for code, start in ((command, r"(?<![\w=])"), *((runner, _STATEMENT) for runner in runners)):
        loops = dict(_LOOP.findall(code))
        for before, after in re.findall(start + run, code, re.MULTILINE) if name in code else ():
            if before or after:
                yield from _for_each_turn(f"{before}{name} {after}".strip(), loops)


def _for_each_turn(run: str, loops: dict[str, str]) -> list[str]:
    for variable, values in loops.items():
        if len(around := re.split(rf"\$\{{?{variable}\b\}}?", run)) > 1:
            return [value.join(around) for value in values.split()]
    return [run]
