"""Whether a command of a `run:` step always runs, and whether its failure fails the step."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from forkprobe import shell
from forkprobe.shell import Command

if TYPE_CHECKING:
    from tree_sitter import Node

_PLAIN = frozenset(
    {"program", "command", "command_name", "declaration_command", "unset_command", "pipeline", "list"}
    | {"variable_assignment", "variable_assignments", "redirected_statement", "heredoc_redirect"}
)
_REPEATING = ("do_group", "while_statement", "function_definition")
_FAILS = re.compile(
    r"(?s)(?:\{(?!.*\bexit\b.*\bexit\b)(?:.*[;\n])?\s*)?(?:exit [1-9]\d?|false)[;\s]*\}?|exit(?: \$\?)?"
)
_SHELLS = {"": "bash -e", "bash": "bash -eo pipefail", "sh": "sh -e"}
"""How GitHub starts each named shell. With no `shell` key there is no pipefail."""


def shell_words(named: str) -> list[str]:
    """The program and options that a step's `shell` stands for."""
    return [word for word in _SHELLS.get(named.strip(), named).split() if word != "{0}"]


class Statements:
    """The structure of one step's script."""

    def __init__(self, source: str, named_shell: str = "") -> None:
        self.source = source
        self.script = shell.parse(source)
        self.shell = shell_words(named_shell)
        self._root = shell.syntax_tree(source)

    @property
    def is_understood(self) -> bool:
        """Whether it is for Bash or sh, and was parsed whole."""
        return self.script.parsed and self.shell[0].rpartition("/")[2] in ("bash", "sh")

    def before(self, command: Command) -> list[Command]:
        """The commands that stand before this one."""
        return self.script.commands[: self.script.commands.index(command)]

    def always_runs(self, command: Command) -> bool:
        """Whether it is outside every condition, loop, function and subshell."""
        return not command.piped_from and all(
            parent.type in _PLAIN and (parent.type != "list" or node == parent.children[0])
            for node, parent in self._enclosing(command)
        )

    def may_repeat(self, command: Command) -> bool:
        """Whether it is in a loop or a function."""
        return any(parent.type in _REPEATING for _, parent in self._enclosing(command))

    def why_ignored(self, command: Command, *, must_run: bool) -> str | None:
        """How the step could pass though this command fails or, with `must_run`, is never reached."""
        if not self.is_understood:
            return (
                "the step's script is not plain Bash that could be read; give the command a step of its own"
            )
        options = self._options(command)
        if command.piped_to and "pipefail" not in options:
            return "its status is lost in a pipe; give the step `shell: bash`, which sets pipefail"
        needs_last = "errexit" not in options
        for node, parent in self._enclosing(command):
            if cause := self._lost_in(node, parent, must_run):
                return cause
            if parent.type == "list" and parent.children[1].type == "&&":
                # Within `a && b`, errexit ignores a failure of `a`, and `b` is then skipped.
                needs_last |= must_run or node == parent.children[0]
            elif _handler(node, parent):
                needs_last = False
            if needs_last and _is_body(node, parent):
                return "the script goes on after it fails; end the command with `|| exit 1`"
            if parent.type == "program" and needs_last and _next_statement(node):
                return "the script goes on after it fails; end the command with `|| exit 1`"
        for earlier in self.before(command):
            if earlier.texts[:1] == ["trap"] and re.search(r"\bexit\b", " ".join(earlier.texts)):
                return "a `trap` sets the step's status; take the `exit` out of the `trap`"
            leaves = earlier.texts[:1] == ["exit"] and not re.fullmatch(r"[1-9]\d?", earlier.texts[-1])
            if must_run and (leaves or (earlier.texts[:1] == ["exec"] and earlier.texts[1:])):
                return f"an earlier `{earlier.texts[0]}` can end the script; give the gate a step of its own"
        return None

    def _lost_in(self, node: Node, parent: Node, must_run: bool) -> str | None:
        if node.next_sibling and node.next_sibling.type == "&":
            return "it runs in the background; take out the `&` after the command"
        if (handler := _handler(node, parent)) and not _FAILS.fullmatch(self._typed(handler)):
            return f"what follows `||` hides its status; take `|| {self._typed(handler):.40}` out"
        if parent.type == "list" and parent.children[1].type == "||" and node != parent.children[0]:
            return "it runs only if the command before `||` fails; give the command a line of its own"
        is_assigned = parent.type in ("command_substitution", "string") and node == parent.named_children[-1]
        is_argument = parent.type in ("command", "declaration_command") and node.type != "command_name"
        is_branch = not must_run and _is_body(node, parent)
        if is_argument or not (parent.type in _PLAIN or is_assigned or is_branch):
            return "it is inside a condition, loop, function or command; give the command a line of its own"
        return None

    def _options(self, command: Command) -> set[str]:
        """Which of errexit and pipefail are surely on when the command runs."""
        options: set[str] = set()
        sets = [earlier for earlier in self.before(command) if earlier.texts[:1] == ["set"]]
        for words, is_sure in [(self.shell, True), *((c.texts, self.always_runs(c)) for c in sets)]:
            for word, after in zip(words, [*words[1:], ""], strict=True):
                if re.fullmatch(r"[-+][a-zA-Z]+", word):
                    named = {"errexit"} if "e" in word else set()
                    named |= {after} if "o" in word else set()
                    options = options - named if word[0] == "+" else options | named if is_sure else options
        return options

    def _enclosing(self, command: Command) -> Iterator[tuple[Node, Node]]:
        """The command's node and each around it, with its parent."""
        node = self._root.descendant_for_byte_range(_start(command), _start(command))
        while node and node.parent and node.type not in _PLAIN - {"command_name"}:
            node = node.parent
        while node and node.parent:
            yield node, node.parent
            node = node.parent

    def _typed(self, node: Node) -> str:
        return self.source[node.start_byte : node.end_byte].strip()


def _start(command: Command) -> int:
    words = (*command.words, *(redirect.target for redirect in command.redirects))
    # An assigned value starts after its `=`, and may be another command.
    starts = [value.start - 1 for value in command.assignments.values()] if not command.words else []
    return next(iter([*starts, *(word.start for word in words)]), 0)


def _handler(node: Node, parent: Node) -> Node | None:
    """What follows `||`, if that runs when `node` fails."""
    if parent.type == "list":
        is_handled = parent.children[1].type == "||" and node == parent.children[0]
        return parent.named_children[-1] if is_handled else None
    # After `<<END`, the grammar puts the rest of the line inside the redirection.
    for redirect in (part for part in parent.children if part.type == "heredoc_redirect" and part != node):
        if right := redirect.child_by_field_name("right"):
            return right
        for pipe in (part for part in redirect.children if part.type == "pipeline"):
            if (rest := pipe.named_children[-1]).type == "list":
                return rest.named_children[-1]
    return None


def _is_body(node: Node, parent: Node) -> bool:
    """Whether `node` is in the body of a branch or a loop, where a failure still ends the script."""
    if parent.type in ("if_statement", "elif_clause"):
        return any(part.type == "then" and part.start_byte < node.start_byte for part in parent.children)
    return node.type == "do_group" or parent.type in (
        "do_group",
        "else_clause",
        "case_item",
        "case_statement",
    )


def _next_statement(node: Node) -> Node | None:
    after = node.next_named_sibling
    while after and after.type == "comment":
        after = after.next_named_sibling
    return after
