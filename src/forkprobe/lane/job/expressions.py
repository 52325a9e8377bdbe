"""Fills in the `${{ }}` of a workflow, as far as the file and the lane's `job_values` settle them."""

import re
from collections.abc import Mapping

from forkprobe.lane.job.words import EXPRESSION, Template, Word, word_of
from forkprobe.lane.job.workflow import Job, text_at

RUNNER_TEMP = "/home/runner/work/_temp"
_TYPICAL = {
    r"github\.repository": "owner/repository",
    r"github\.repository_owner": "owner",
    r"github\.event\.repository\.name": "repository",
    r"github\.server_url": "https://github.com",
    r"github\.(event\.(\w+\.)?number|run_id|run_number|run_attempt)": "1",
    r"github\.(sha|event\.pull_request\.(head|base)\.sha)": "0" * 40,
    r"runner\.temp": RUNNER_TEMP,
}
"""Contexts that only name something, so that any value of the right form will do."""
_STRING = re.compile(r"'((?:[^']|'')*)'")
_PATH_RULE = re.compile(r"\b(?:Read|Edit|Write|Glob|Grep)\(/*$")


def name_of(expression: str) -> str:
    """An expression or a shell variable as `job_values` knows it: with no braces or extra spaces."""
    inner = expression.strip()[3:-2] if EXPRESSION.fullmatch(expression.strip()) else expression
    return re.sub(r"^\$\{(\w+)\}$", r"$\1", " ".join(inner.split()))


def needed_by(word: Word) -> list[str]:
    """The keys of `job_values` that would make a word literal."""
    names = [name_of(expression) for expression in EXPRESSION.findall(word.text)]
    if word.literal or isinstance(word, Template):
        return names
    rest = EXPRESSION.sub("", word.text)
    variables = re.findall(r"\$[A-Za-z_]\w*|\$\{\w+\}", rest)
    is_plain = (names or variables) and len(variables) == rest.count("$") and "`" not in rest
    return [*names, *map(name_of, variables)] if is_plain else [name_of(word.text)]


class Values:
    """The values of a job's expressions. It remembers which it took on trust."""

    def __init__(self, given: Mapping[str, str], workspace: str = ".") -> None:
        self.workspace = workspace
        """The top of the checkout, from the folder that the step runs in."""
        self._given = {name_of(name): value for name, value in given.items()}
        self.used: set[str] = set()
        """The keys of `job_values` that were needed."""
        self.typical: set[str] = set()

    def given(self, name: str) -> str | None:
        """The lane's value for an expression, a shell variable or a path."""
        if (name := name_of(name)) in self._given:
            self.used.add(name)
        return self._given.get(name)

    def fill(self, text: str, variables: Mapping[str, Word]) -> Word:
        """The text with each expression that is known filled in. The others stay as they are."""

        def filled(match: re.Match[str]) -> str:
            name = name_of(match[0])
            # In a path rule, an absolute path and a relative one mean different things.
            if name == "github.workspace" and not _PATH_RULE.search(text[: match.start()]):
                return self.workspace
            value = self._value(name, variables)
            return match[0] if value is None else value

        return word_of(EXPRESSION.sub(filled, text))

    def _value(self, name: str, variables: Mapping[str, Word]) -> str | None:
        if string := _STRING.fullmatch(name):
            return string[1].replace("''", "'")
        if re.fullmatch(r"true|false|\d+", name):
            return name
        variable = variables.get(name[4:]) if name.startswith("env.") else None
        if variable and (variable.literal or isinstance(variable, Template)):
            return variable.text
        if (value := self.given(name)) is not None:
            return value
        typical = {_typical(choice.strip()) for choice in name.split("||")}
        if len(typical) > 1 or None in typical:
            return None
        self.typical.add(name)
        return typical.pop()


def _typical(name: str) -> str | None:
    return next((value for pattern, value in _TYPICAL.items() if re.fullmatch(pattern, name)), None)


def default_of(name: str, job: Job) -> str | None:
    """An expression's value if no caller gives one: an input's default, or what follows `||`."""
    for choice in (choice.strip() for choice in re.findall(r"(?:'[^']*'|[^|'])+", name)):
        if string := _STRING.fullmatch(choice):
            return string[1].replace("''", "'")
        if not (asked := re.fullmatch(r"(?:github\.event\.)?inputs\.([\w-]+)|vars\.\w+", choice)):
            return None
        for place in (("on", "workflow_dispatch"), ("on", "workflow_call"), ()):
            if default := text_at(job.workflow, *place, "inputs", asked[1] or "", "default"):
                return None if EXPRESSION.search(default) else default
    return None
