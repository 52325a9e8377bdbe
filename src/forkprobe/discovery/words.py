"""Splits shell source into simple commands, and tells literal words from those that the shell computes."""

import re
from dataclasses import dataclass, field

FILLED_IN = "${__filled_in_"
"""Opens a stand-in for what make or GitHub fills in before the shell starts. No quoting makes it literal."""

_BLANK = re.compile(r"(?:[ \t]|\\\n)+|#.*")
_REDIRECT = re.compile(r"(?:\d*(?:<<<|<<-?|>>|[<>]&|>\||[<>])|&>>?)(?!\()[ \t]*")
_SEPARATOR = re.compile(r"\|\||&&|\|&?|[;&\n()`]|[<>]\(")
_SINGLE_QUOTED = re.compile(r"'([^']*)'?")
_EXPANSION = re.compile(r"\$(?:\{[^}]*\}*|\(\(.*?\)\)|\w+|[@*#?$!-])")
_DOLLAR_QUOTED = re.compile(r"\$'(?:[^'\\]|\\.)*'?", re.DOTALL)


@dataclass(frozen=True)
class Word:
    text: str
    """Without its quotes. Expansions stay as they were typed."""
    literal: bool = True


@dataclass
class Command:
    line: int
    words: list[Word] = field(default_factory=list)
    stdin: Word | None = None
    """A here-document or here-string; for a file, a word that is not literal."""
    is_array: bool = False
    """Whether the words are only being stored, by `name=(...)`."""
    piped_from: "Command | None" = None
    piped_to: "Command | None" = None

    @property
    def texts(self) -> list[str]:
        return [word.text for word in self.words]


def stand_in(expression: str) -> str:
    """One shell word in place of `expression`, whatever quotes and spaces that has."""
    return FILLED_IN + re.sub(r"\W", "", expression) + "}"


def split_commands(source: str) -> list[Command]:
    """Every simple command, those inside substitutions included. Bad syntax is read as far as it goes."""
    scanner = _Scanner(source)
    scanner.read_commands()
    return [command for command in scanner.commands if command.words]


class _Scanner:
    def __init__(self, source: str) -> None:
        self.commands: list[Command] = []
        self._source = source
        self._at = 0
        self._line, self._counted = 1, 0
        self._awaited: list[tuple[Command, str, bool]] = []
        """Here-documents that start on the next line: command, delimiter, and whether it is quoted."""

    def read_commands(self, closer: str = "") -> None:
        command, depth = self._start(), 0
        while self._at < len(self._source):
            if self._take(_BLANK):
                continue
            if redirect := self._take(_REDIRECT):
                self._redirect(command, redirect[0].strip().lstrip("0"))
            elif separator := self._take(_SEPARATOR):
                if separator[0] == closer and depth <= 0:
                    return
                depth += separator[0].count("(") - separator[0].count(")")
                command = self._after(command, separator[0])
            else:
                command.words.append(self._word())

    def _start(self) -> Command:
        self._line += self._source.count("\n", self._counted, self._at)
        self._counted = self._at
        self.commands.append(Command(self._line))
        return self.commands[-1]

    def _after(self, command: Command, separator: str) -> Command:
        if separator == "\n":
            self._here_documents()
            if command.is_array or (command.piped_from and not command.words):
                return command
        following = self._start()
        following.is_array = self._source.endswith("=(", 0, self._at)
        if separator in ("|", "|&"):
            command.piped_to, following.piped_from = following, command
        return following

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._source, self._at):
            self._at = match.end()
        return match

    def _redirect(self, command: Command, operator: str) -> None:
        start = self._at
        target = self._word()
        if operator == "<<<":
            command.stdin = target
        elif operator.startswith("<<"):
            self._awaited.append((command, target.text, self._source[start : self._at] != target.text))
        elif operator == "<" and target.text != "/dev/null":
            command.stdin = Word(target.text, literal=False)

    def _here_documents(self) -> None:
        for command, delimiter, quoted in self._awaited:
            body = self._take(re.compile(rf"(?ms)(.*?)(?:^\t*{re.escape(delimiter)}$|\Z)"))
            text = body[1].rstrip("\n") if body else ""
            command.stdin = Word(text, FILLED_IN not in text if quoted else not re.search(r"[$`\\]", text))
        self._awaited.clear()

    def _word(self) -> Word:
        parts: list[Word] = []
        quoted = False
        while self._at < len(self._source):
            char = self._source[self._at]
            if not quoted and char in " \t\n;&|()<>`":
                break
            if char == '"':
                quoted = not quoted
                self._at += 1
            else:
                parts.append(self._part(char, quoted))
        return Word("".join(part.text for part in parts), all(part.literal for part in parts))

    def _part(self, char: str, quoted: bool) -> Word:
        start = self._at
        if not quoted and (single := self._take(_SINGLE_QUOTED)):
            return Word(single[1], FILLED_IN not in single[1])
        if self._take(_EXPANSION) or (not quoted and self._take(_DOLLAR_QUOTED)):
            return Word(self._source[start : self._at], literal=False)
        if char == "`" or self._source.startswith("$(", start):
            self._at += 1 if char == "`" else 2
            self.read_commands(closer="`" if char == "`" else ")")
            return Word(self._source[start : self._at], literal=False)
        if char == "\\":
            self._at += 2
            escaped = self._source[start + 1 : self._at]
            kept = quoted and escaped not in '$`"\\\n'
            return Word(char + escaped if kept else escaped.strip("\n"))
        self._at += 1
        return Word(char)
