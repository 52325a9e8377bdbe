"""Reads shell source as a list of simple commands, with tree-sitter's Bash grammar."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_ASSIGNMENTS = ("variable_assignment", "variable_assignments")
_COMMANDS = ("command", "declaration_command", "unset_command", "test_command", *_ASSIGNMENTS)
_REDIRECTS = ("file_redirect", "heredoc_redirect")
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_COMPUTED = (
    *_SUBSTITUTIONS,
    "expansion",
    "simple_expansion",
    "arithmetic_expansion",
    "ansi_c_string",
    "array",
)
_CHAINS = ("list", "pipeline", "negated_command", "redirected_statement")
_ESCAPE = re.compile(r"\\(?:\n|(.))")
_ESCAPE_IN_QUOTES = re.compile(r'\\(?:\n|([$`"\\]))')
_RUN_TOGETHER = re.compile(r"(?<!\\)\n|^[][{}]*[ \t]+[][{}\\]")
_SUBSTITUTION = re.compile(r"`|\$\(")


@dataclass(frozen=True)
class Word:
    """One word of a command. `source[start:end]` is the word as it was typed."""

    text: str
    """Without its quotes. Expansions stay as they were typed."""
    literal: bool = True
    """False if the shell computes a part of it, as in `$HOME/x`."""
    start: int = field(default=0, compare=False)
    end: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Redirect:
    """A redirection, such as `2>> log`. The target of a here-document is its text."""

    operator: str
    target: Word
    descriptor: str = ""

    @property
    def names_file(self) -> bool:
        """Whether the target is a path, not a descriptor or the text of the input."""
        duplicates = "&" in self.operator[1:] and re.fullmatch(r"\d*-?", self.target.text)
        return not (duplicates or self.operator.startswith("<<"))


@dataclass(eq=False)
class Command:
    """A simple command. It has no words if it only assigns or redirects."""

    line: int
    words: list[Word] = field(default_factory=list)
    assignments: dict[str, Word] = field(default_factory=dict)
    """The variables that are set before the first word."""
    arrays: list[list[Word]] = field(default_factory=list)
    """The items of each `name=(...)`."""
    redirects: list[Redirect] = field(default_factory=list)
    """Its own, and those of the groups and loops around it."""
    piped_from: Command | None = field(default=None, repr=False)
    piped_to: Command | None = field(default=None, repr=False)

    @property
    def texts(self) -> list[str]:
        """The text of each word."""
        return [word.text for word in self.words]


@dataclass(frozen=True)
class Script:
    """The simple commands of some shell source. Each comes before those within its words."""

    commands: list[Command]
    parsed: bool
    """False if some of the source was not understood, so that commands may be missing or wrong."""

    @property
    def words(self) -> list[Word]:
        """Every word, assigned value and redirected file, in the order of the text."""
        found = {
            word.start: word
            for command in self.commands
            for word in (
                *command.words,
                *command.assignments.values(),
                *(redirect.target for redirect in command.redirects if redirect.names_file),
            )
        }
        return [found[start] for start in sorted(found)]


def parse(source: str) -> Script:
    """Find the commands of `source`, through chains, pipes, substitutions, subshells, loops and functions."""
    return _Reader(source).read(syntax_tree(source))


def syntax_tree(source: str) -> Node:
    """The grammar's tree of `source`. Its byte offsets count the characters of `source`."""
    from tree_sitter import Parser

    return Parser(_bash()).parse(_masked(source)).root_node


def _masked(source: str) -> bytes:
    """What the grammar is given: a byte for each character, and none of the forms that it gets wrong."""
    masked = source.replace("\\\\", "??").replace("<<<", "<  ").replace("\\\n ", " \\\n")
    masked = re.sub(r"(?m)\\[ \t]|^\\\w|[\r\v\f]", lambda match: "?" * len(match[0]), masked)
    return masked.encode("ascii", "replace")


@cache
def _bash() -> Language:
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def _walk(root: Node, leaves: tuple[str, ...] = ()) -> Iterator[Node]:
    """`root` and all below it, in the order of the text. It does not go into nodes of the types `leaves`."""
    stack = [root]
    while stack:
        yield (node := stack.pop())
        if node.type not in leaves:
            stack += reversed(node.children)


class _Reader:
    def __init__(self, source: str) -> None:
        self._source = source
        self._commands: dict[Node, Command] = {}
        self._parsed = True

    def read(self, root: Node) -> Script:
        """Collect the commands of a tree, then give them their redirections and pipes."""
        nodes = list(_walk(root))
        inner: set[Node] = set()
        for node in nodes:
            if node.type in _COMMANDS:
                if node not in inner:
                    self._commands[node] = self._command(node)
                inner.update(node.children)
            elif node.type == "redirected_statement" and not node.child_by_field_name("body"):
                self._commands[node] = Command(node.start_point[0] + 1)
        for node in nodes:
            if node.type in _REDIRECTS:
                self._redirect(node)
            elif node.type in ("|", "|&"):
                self._pipe(node)
            elif self._is_misread(node):
                self._parsed = False
        return Script(list(self._commands.values()), self._parsed and not root.has_error)

    def _typed(self, node: Node) -> str:
        return self._source[node.start_byte : node.end_byte]

    def _command(self, node: Node) -> Command:
        command = Command(node.start_point[0] + 1)
        parts = [node] if node.type == "variable_assignment" else node.children
        if node.type == "test_command":
            tokens = (*_COMPUTED, "string", "concatenation")
            parts = [part for part in _walk(node, tokens) if part.type in tokens or not part.children]
        for part in parts:
            if (value := part.child_by_field_name("value")) and value.type == "array":
                command.arrays.append(self._words(value.named_children, lines=True))
        for word in self._words(part for part in parts if part.type not in _REDIRECTS):
            name = re.match(r"([A-Za-z_]\w*(?:\[.*?\])?\+?)=", self._source[word.start : word.end])
            if name and not command.words:
                value_text = word.text.partition("=")[2]
                command.assignments[name[1]] = replace(word, text=value_text, start=word.start + name.end())
            else:
                command.words.append(word)
        return command

    def _words(self, nodes: Iterable[Node], lines: bool = False) -> list[Word]:
        """The grammar splits some words, as at an escaped line end. They are joined again."""
        words: list[Word] = []
        for node in nodes:
            if node.type == "comment" or node.is_missing:
                continue
            word = self._word(node)
            gap = self._source[words[-1].end : word.start] if words else " "
            if re.fullmatch(r"(?:\\\n)*", gap):
                last = words.pop()
                word = Word(last.text + word.text, last.literal and word.literal, last.start, word.end)
            elif "\n" in _ESCAPE.sub("", gap) and not lines:
                self._parsed = False
            words.append(word)
        return words

    def _word(self, node: Node) -> Word:
        pieces, at, quoted = [], node.start_byte, False
        for part in _walk(node, _COMPUTED):
            typed = self._typed(part)
            if part.type == '"' and typed:
                # A closing quote's node takes in the blanks before it.
                pieces.append(_unescaped(self._source[at : part.end_byte - 1], quoted))
                at, quoted = part.end_byte, not quoted
            elif part.type in (*_COMPUTED, "raw_string"):
                pieces.append(_unescaped(self._source[at : part.start_byte], quoted))
                pieces.append(Word(typed[1:-1]) if part.type == "raw_string" else Word(typed, literal=False))
                at = part.end_byte
        pieces.append(_unescaped(self._source[at : node.end_byte], quoted))
        text = "".join(piece.text for piece in pieces)
        return Word(text, all(piece.literal for piece in pieces), node.start_byte, node.end_byte)

    def _redirect(self, node: Node) -> None:
        sign = next((part for part in node.children if not part.is_named), node)
        operator = "<<<" if self._source.startswith("<<<", sign.start_byte) else sign.type
        descriptor = node.child_by_field_name("descriptor")
        if node.type == "heredoc_redirect":
            words = [self._here_document(node), *self._words(node.children_by_field_name("argument"))]
        else:
            parts = [part for part in node.named_children if part != descriptor]
            # After `<<END 2>&1`, the grammar takes a pipe for an error, and the next command for targets.
            end = next((at for at, part in enumerate(parts) if part.is_error), len(parts))
            words = self._words(parts[:end])
            if following := self._words(parts[end + 1 :]):
                self._commands[parts[end]] = Command(node.start_point[0] + 1, following)
        target = words.pop(0) if words and not operator.endswith("&-") else Word("")
        commands = self._redirected(node)
        for command in commands:
            command.redirects.append(
                Redirect(operator, target, self._typed(descriptor) if descriptor else "")
            )
        if commands:
            # The grammar takes the arguments that follow a redirection for more targets.
            commands[-1].words += words
        else:
            self._commands[node] = Command(
                node.start_point[0] + 1, words, redirects=[Redirect(operator, target)]
            )

    def _here_document(self, node: Node) -> Word:
        parts = {part.type: part for part in node.children}
        if not {"heredoc_start", "heredoc_body", "heredoc_end"} <= parts.keys():
            return Word("", literal=False)
        body, delimiter = parts["heredoc_body"], self._typed(parts["heredoc_start"])
        # The body's node leaves out the indent of its first line.
        start, end = self._source.rfind("\n", 0, body.start_byte) + 1, parts["heredoc_end"].start_byte
        text, bare = self._source[start:end], re.sub(r"""['"\\]""", "", delimiter)
        if "<<-" in parts:
            text = re.sub(r"(?m)^\t+", "", text)
        self._parsed &= text[-1:] in ("", "\n") and self._source[end:].partition("\n")[0] == bare
        if bare == delimiter:
            for part in body.named_children:
                start, rest = part.end_byte, self._source[start : part.start_byte]
                self._parsed &= not _has_substitution(rest)
            self._parsed &= not _has_substitution(self._source[start:end])
        literal = bare != delimiter or not re.search(r"[$`\\]", text)
        return Word(text.rstrip("\n"), literal, body.start_byte, end)

    def _redirected(self, node: Node) -> list[Command]:
        """The commands that a redirection applies to."""
        owner = node.parent
        while owner and owner.type in _REDIRECTS:
            owner = owner.parent
        if owner is None or owner.type in ("ERROR", *_SUBSTITUTIONS):
            return []
        return self._at_edge(owner, -1)

    def _at_edge(self, node: Node, edge: int) -> list[Command]:
        """The first (0) or last (-1) command of a chain, or all the commands of a group that stands there."""
        while node.type in _CHAINS and node not in self._commands and node.named_children:
            node = node.child_by_field_name("body") or node.named_children[edge]
        if node in self._commands:
            return [self._commands[node]]
        return [self._commands[part] for part in _walk(node, _SUBSTITUTIONS) if part in self._commands]

    def _pipe(self, bar: Node) -> None:
        pipeline, before, after = bar.parent, bar.prev_named_sibling, bar.next_named_sibling
        while after and after.type == "comment":
            after = after.next_named_sibling
        if pipeline and pipeline.type == "pipeline" and after:
            # In `cat <<END | next`, the grammar puts the pipe inside the redirection.
            writers = self._at_edge(before, -1) if before else self._redirected(pipeline)
            if writers and (readers := self._at_edge(after, 0)):
                writers[-1].piped_to, readers[0].piped_from = readers[0], writers[-1]

    def _is_misread(self, node: Node) -> bool:
        """Whether the grammar took for plain text something that the shell would run."""
        if node.type == "comment":
            before = self._source[max(node.start_byte - 2, 0) : node.start_byte]
            return not re.fullmatch(r"|[^\\]?[ \t\n;&|(]", before)
        if node.type == "command_substitution":
            return self._typed(node).endswith("`") and "`" in self._typed(node).strip()[1:-1]
        if node.type == "raw_string" and not (node.parent and node.parent.type == "expansion"):
            return False
        if node.type in ("word", "regex", "extglob_pattern", "string_content", "raw_string"):
            typed = self._typed(node)
            return _has_substitution(typed) or (node.type == "word" and bool(_RUN_TOGETHER.search(typed)))
        return node.type == "``"


def _has_substitution(text: str) -> bool:
    return bool(_SUBSTITUTION.search(_ESCAPE.sub("", text)))


def _unescaped(typed: str, quoted: bool) -> Word:
    """Text in which the grammar found no expansion. It misses some, so a `$` that may start one counts."""
    may_expand = re.search(r"\$[\w{[$@*#?!-]" if quoted else r"\$", _ESCAPE.sub("", typed))
    return Word((_ESCAPE_IN_QUOTES if quoted else _ESCAPE).sub(r"\1", typed), not may_expand)
