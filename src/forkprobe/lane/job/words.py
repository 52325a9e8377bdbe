"""Reads shell source in which make or GitHub fills in some text before the shell starts."""

import re
from dataclasses import dataclass

from forkprobe.shell import Script, parse
from forkprobe.shell import Word as Word

EXPRESSION = re.compile(r"\$\{\{.*?\}\}", re.DOTALL)
"""What GitHub fills into a workflow."""
_STAND_IN = re.compile(r"__filled_in_((?:[2-7][0-9a-f])+)__")


@dataclass(frozen=True)
class Template(Word):
    """A word that would be literal, but for what is filled in."""

    literal: bool = False


def stand_in(expression: str) -> str:
    """Plain letters in place of `expression`, so that its quotes and spaces mean nothing to the shell."""
    plain = re.sub(r"[^!-~]+", " ", expression)
    return f"__filled_in_{plain.encode().hex()}__"


def masked(text: str) -> str:
    """The text with a stand-in for each `${{ }}`."""
    return EXPRESSION.sub(lambda match: stand_in(match[0]), text)


def word_of(text: str) -> Word:
    """A value of a workflow as one word, which is literal unless it has `${{ }}` in it."""
    return Template(text) if EXPRESSION.search(text) else Word(text)


def restored(word: Word) -> Word:
    """The word with each stand-in's expression back in its place. No quoting makes that literal."""
    text = _STAND_IN.sub(lambda match: bytes.fromhex(match[1]).decode(), word.text)
    return word if text == word.text else Template(text) if word.literal else Word(text, literal=False)


def parse_template(source: str) -> Script:
    """Parse source that has stand-ins, and restore its words."""
    script = parse(source)
    for command in script.commands:
        command.words = [*map(restored, command.words)]
        command.arrays = [[*map(restored, items)] for items in command.arrays]
        command.assignments = {name: restored(value) for name, value in command.assignments.items()}
    return script
