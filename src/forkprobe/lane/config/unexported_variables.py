"""Finds the variables that a script or a Makefile sets for the build or a guard, and never passes on."""

import re
from collections.abc import Collection, Iterator

from forkprobe.lane.config.misplaced_variables import deciding
from forkprobe.lane.config.misspellings import Fault

_VALUE = r"""(["']?)([\w.,:/-]*)\2"""
_ASSIGNED = re.compile(rf"(?m)^[ \t]*(\w+)={_VALUE}[ \t]*(?:#.*)?\r?$")
_FOR_ANOTHER_COMMAND = re.compile(rf"(?<![\w-])(\w+)={_VALUE} +[^\n|;&]+(?:\||&&)")
_FOR_A_UTILITY = re.compile(rf"(?<![\w-])(\w+)={_VALUE} +(?:cat|cd|echo|printf|git|gh|jq|head|tail) ")
"""Another program may read the same variable as a guard does."""
_LIMITS = re.compile(r"CLAUDE_CODE_.*(DISABLE_|SKIP_|SCRUB|MAX_|RESTRICT|FORK_).*|DISABLE_(AUTO_)?COMPACT")
"""A script has variables of its own with the build's prefixes."""
_EXPORTS_ANY = re.compile(
    r"""(?m)\bset +-\w*a|allexport|\b(export|env) +"?[$`]|dotenv|--env-file|GITHUB_ENV"""
    r"|^export\s*$|EXPORT_ALL"
)
_SPELLINGS = (
    r"""^[ \t]*(?:(?:readonly|local|declare(?: -r)?) +)?(\w+)="?(?:\$\{\1:?-)?([\w.-]+)\}?"?(?=\s*$)""",
    r"""^[ \t]*: +"?\$\{(\w+):?=([\w.-]+)\}"?""",
    r"^([A-Z_]+) *[:?]?= +([\w.-]+)(?=\s*$)",
)
"""Other ways to give a variable a value: with a keyword, as a default, and in make."""
_MESSAGE = re.compile(r"(?m)^\s*@?(echo|printf|log\w*|info) [^\n>|;&]*(>&2)?\s*$")
_ON_A_RECIPE_LINE = re.compile(r"(?m)(?<!\\\n)^\t@?export +(\w+=\S+)(?=\s*$)")


def of_a_makefile(text: str) -> str:
    """The text less each `export` that ends with its recipe line, which has a shell of its own."""
    return text if ".ONESHELL" in text else _ON_A_RECIPE_LINE.sub(r"\1", text)


def in_scripts(code: str, of_guards: Collection[str], given: Collection[str]) -> Iterator[Fault]:
    """Those that the build was not `given`, and that this code sets for another command or for nothing."""

    def lost(found: list[tuple[str, str, str]]) -> list[str]:
        entries = {name: value for name, _, value in found if name not in given}
        return [name for name in deciding(entries, of_guards) if name in of_guards or _LIMITS.fullmatch(name)]

    for spelling in _SPELLINGS:
        code = re.sub(spelling, r"\1=\2", code, flags=re.MULTILINE)
    for name in () if _EXPORTS_ANY.search(code) else lost(_ASSIGNED.findall(code)):
        if not re.search(rf"(?m)^(?![ \t]*(#|{name}=)).*\b{name}\b", _MESSAGE.sub("", code)):
            yield name, f"`{name}` is set and never exported to `claude`, so neither it nor a hook gets that"
    for line in re.sub(r"\\\r?\n|(?<=\|)\s*\n", " ", code).splitlines():
        before, *launch = re.split(r"\bclaude ", line, maxsplit=1)
        if launch and not re.match(r"\s*#|.*\bexport ", before):
            found = [one for one in _FOR_ANOTHER_COMMAND.findall(before) if one[0] not in of_guards]
            for name in lost([*found, *_FOR_A_UTILITY.findall(before)]):
                yield (
                    name,
                    f"`{name}` is set for an earlier command of its line; put it right before `claude`",
                )
