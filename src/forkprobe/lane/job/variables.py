"""The variables that a step and its commands have, and the words that the shell makes of them."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from forkprobe import shell
from forkprobe.lane.job.commands import assignments_in
from forkprobe.lane.job.expressions import RUNNER_TEMP, Values
from forkprobe.lane.job.statements import Statements
from forkprobe.lane.job.words import Template, Word, masked, restored
from forkprobe.lane.job.workflow import Node, Step, mapping, node_at, text_at
from forkprobe.shell import Command

_EXPANSION = re.compile(
    r"\$(?P<name>[A-Za-z_]\w*)|\$\{(?P<braced>\w+)(?::?-(?P<default>[\w./ ,-]*))?\}"
    r"|\$\((?:cat +|< *)(?P<file>[\w./-]+) *\)"
)
_QUOTED = re.compile(rf"""(?s)'[^']*'|"(?:\\.|[^"\\])*"|\\.|{_EXPANSION.pattern}""")
_IN_QUOTES = re.compile(rf"(?s)\\.|{_EXPANSION.pattern}")
_DECLARERS = ("export", "declare", "local", "readonly", "typeset")


@dataclass(frozen=True)
class Unquoted(Word):
    """A computed word that the shell may split into several."""

    literal: bool = False


def unknown(name: str) -> Word:
    """The value of a variable that only the run decides."""
    return Word(f"${name}", literal=False)


def step_variables(step: Step, values: Values) -> dict[str, Word]:
    """The `env` of the workflow, the job and the step, with what earlier steps add to `$GITHUB_ENV`."""
    found: dict[str, Word] = {}

    def with_env(scope: Node, known: dict[str, Word]) -> dict[str, Word]:
        entries = mapping(node_at(scope, "env")).items()
        return known | {name: values.fill(text_at(value), known) for name, value in entries}

    found = with_env(step.job.node, with_env(step.job.workflow, found))
    for earlier in step.earlier:
        if "GITHUB_ENV" in earlier.get("run"):
            found |= _passed_on(Shell(earlier, values, with_env(earlier.node, found)))
    for name, value in (found := with_env(step.node, found)).items():
        if not value.literal and (given := values.given(f"${name}")) is not None:
            found[name] = Word(given)
    return found


class Shell:
    """A `run:` step's script, with what GitHub fills in."""

    def __init__(self, step: Step, values: Values, env: dict[str, Word], folder: Path | None = None) -> None:
        self.step = step
        self.statements = Statements(masked(values.fill(step.get("run"), env).text), step.run_option("shell"))
        self.commands = self.statements.script.commands
        self._values = values
        self._env = env
        self._folder = folder

    def variables(self, command: Command) -> dict[str, Word]:
        """The variables that are exported when this command starts."""
        known, exported = self._state(command)
        return {name: value for name, value in known.items() if name in exported}

    def words(self, command: Command, words: list[Word]) -> list[Word]:
        """Some of a command's words, as the shell expands them."""
        known = self._state(command)[0]
        return [made for word in words for made in self._expand(word, known, splits=True)]

    def value(self, command: Command, word: Word) -> Word:
        """A word of a command that the shell does not split, such as the value of an assignment."""
        return self._single(word, self._state(command)[0])

    def file_text(self, name: Word) -> Word | None:
        """The text of a file of the checkout, unless the job's scripts name it again, and so may write it."""
        path = self._folder / name.text if self._folder and name.literal else None
        scripts = (step.get("run") for step in (*self.step.earlier, self.step))
        if path is None or name.text.startswith("/") or sum(s.count(path.name) for s in scripts) > 1:
            return None
        return Word(path.read_text("utf-8-sig", "replace").rstrip("\n")) if path.is_file() else None

    def _state(self, command: Command) -> tuple[dict[str, Word], set[str]]:
        known, exported, exports_all = dict(self._env), set(self._env), False
        for earlier in self.statements.before(command):
            program, *rest = earlier.texts or [""]
            is_sure = self.statements.always_runs(earlier)
            exports_all |= program == "set" and bool(re.search(r"-[a-z]*a\b|allexport", " ".join(rest)))
            for typed, word in _assigned(earlier):
                name = re.split(r"[+\[]", typed)[0]
                is_known = is_sure and name == typed and not earlier.arrays
                known[name] = self._single(word, known) if is_known else unknown(name)
                exported |= {name} if exports_all else set()
            if program == "export" or (program in _DECLARERS and "-x" in rest):
                exported |= {text.partition("=")[0] for text in rest}
            elif program in ("unset", "read"):
                for name in rest:
                    known[name] = unknown(name)
                    exported -= {name} if is_sure and program == "unset" else set()
        for name in re.findall(r"\bfor +(\w+) +in\b", self.statements.source):
            known[name] = unknown(name)
        return known, exported

    def _single(self, word: Word, known: dict[str, Word]) -> Word:
        made = self._expand(word, known, splits=False)
        return made[0] if len(made) == 1 else Word(restored(word).text, literal=False)

    def _expand(self, word: Word, known: dict[str, Word], splits: bool) -> list[Word]:
        typed = self.statements.source[word.start : word.end]
        is_split = splits and bool(re.search(r"""\[@]|\$\{?@|^[^"']*$""", typed))
        if not word.literal and typed:
            if (
                not _EXPANSION.fullmatch(word.text)
                and (given := self._values.given(restored(word).text)) is not None
            ):
                return [Word(text) for text in (given.split() if is_split else [given])]
            if not re.search(r"\$\(|`", _EXPANSION.sub("", typed)):
                source = _QUOTED.sub(lambda match: self._replaced(match, known, splits), typed)
                if (script := shell.parse(f": {source}")).parsed:
                    return [_marked(made, is_split) for made in script.commands[0].words[1:]]
        return [_marked(word, is_split)]

    def _replaced(self, match: re.Match[str], known: dict[str, Word], splits: bool) -> str:
        def in_quotes(inner: re.Match[str]) -> str:
            text = self._lookup(inner, known)
            return inner[0] if text is None else f'"{shlex.quote(text)}"'

        if match[0].startswith('"'):
            return _IN_QUOTES.sub(in_quotes, match[0])
        if (text := self._lookup(match, known)) is None:
            return match[0]
        return (
            re.sub(r"\S+", lambda part: shlex.quote(part[0]), text).replace("\n", " ")
            if splits
            else shlex.quote(text)
        )

    def _lookup(self, match: re.Match[str], known: dict[str, Word]) -> str | None:
        if not match[0].startswith("$"):
            return None
        if match["file"]:
            text = self.file_text(Word(match["file"]))
            return text.text if text else self._values.given(match[0])
        name = match["name"] or match["braced"]
        runner = {"RUNNER_TEMP": Word(RUNNER_TEMP), "GITHUB_WORKSPACE": Word(self._values.workspace)}
        value = (runner | known).get(name)
        if value and (value.literal or isinstance(value, Template)):
            return masked(value.text) or match["default"] or ""
        given = self._values.given(f"${name}")
        return given if given is not None or value else match["default"]


def _marked(word: Word, is_split: bool) -> Word:
    word = restored(word)
    return Unquoted(word.text) if is_split and not word.literal else word


def _assigned(command: Command) -> Iterator[tuple[str, Word]]:
    """The shell's own variables that a command sets. Each word's place is that of the value."""
    if not command.words:
        yield from command.assignments.items()
    elif command.texts[0] in _DECLARERS:
        yield from placed_assignments(command.words).items()


def placed_assignments(words: list[Word]) -> dict[str, Word]:
    """The variables that words such as `NAME=value` set, each with the place of its value in the source."""
    return {
        name: replace(value, start=word.start + len(name) + 1, end=word.end)
        for word in words
        for name, value in assignments_in([word]).items()
    }


def _passed_on(script: Shell) -> dict[str, Word]:
    """What a step adds to `$GITHUB_ENV`. Only a plain `echo NAME=value` that always runs gives a value."""
    found = {}
    for command in script.commands:
        writers = (command, command.piped_to or command)
        targets = [word.text for c in writers for word in (*c.words, *(r.target for r in c.redirects))]
        if not any("GITHUB_ENV" in target for target in targets):
            continue
        is_sure = script.statements.always_runs(command) and not script.step.get("if")
        inputs = [redirect.target for redirect in command.redirects if redirect.operator.startswith("<<")]
        for word in (*script.words(command, command.words[1:]), *inputs):
            for name in re.findall(r"(?m)^([A-Za-z_]\w*)(?:=|<<)", word.text):
                is_plain = is_sure and command.texts[0] == "echo" and len(command.words) == 2
                is_known = is_plain and word.literal and word.text.startswith(f"{name}=")
                found[name] = Word(word.text.partition("=")[2]) if is_known else unknown(name)
    return found
