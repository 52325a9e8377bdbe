"""Adds to a lane file's text in place, so that its comments, layout and line endings stay."""

import shlex
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import yaml


def with_additions(text: str, additions: Mapping[str, Any]) -> str:
    """The YAML text with `additions`: mappings are merged, lists appended to, and the rest replaced.

    An anchor or a merge key can carry an edit further than was meant, so check what the result says.
    """
    for path, value in _leaves(additions):
        text = _Editor(text).add(path, value)
    return text


def _leaves(additions: Mapping[str, Any]) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in additions.items():
        if isinstance(value, Mapping):
            yield from (((key, *path), leaf) for path, leaf in _leaves(value))
        else:
            yield (key,), value


class _Editor:
    def __init__(self, text: str) -> None:
        self._text = text
        self._newline = "\r\n" if "\r\n" in text else "\n"

    def add(self, path: tuple[str, ...], value: Any) -> str:
        """The text with `value` at the key `path`."""
        node: Any = yaml.compose(self._text, yaml.SafeLoader)
        for depth, name in enumerate(path):
            key, child = next((pair for pair in node.value if pair[0].value == name), (None, None))
            if key is None or child is None:
                return self._insert(node, path[depth:], value)
            node, rest = child, path[depth + 1 :]
            if rest and not isinstance(node, yaml.MappingNode):
                return self._replace(key, node, _nested(rest, value))
        assert key is not None
        if isinstance(value, list) and isinstance(node, yaml.SequenceNode):
            return self._append(node, value)
        if isinstance(value, list) and not node.tag.endswith(":null"):  # A command line as one text.
            value = f"{node.value.strip()} {shlex.join(value)}"
        return self._replace(key, node, value)

    def _insert(self, mapping: yaml.MappingNode, path: tuple[str, ...], value: Any) -> str:
        if mapping.flow_style:
            return self._extend_flow(mapping, _flow(_nested(path, value))[1:-1])
        indent = " " * mapping.value[0][0].start_mark.column
        lines = [f"{indent}{'  ' * depth}{name}:" for depth, name in enumerate(path)]
        return self._extend_block(mapping, [*lines[:-1], f"{lines[-1]} {_flow(value)}"])

    def _append(self, sequence: yaml.SequenceNode, items: list[str]) -> str:
        if sequence.flow_style:
            return self._extend_flow(sequence, _flow(items)[1:-1])
        indent = " " * sequence.start_mark.column
        return self._extend_block(sequence, [f"{indent}- {_flow(item)}" for item in items])

    def _extend_flow(self, node: yaml.CollectionNode, entries: str) -> str:
        at = _end(_last(node)) if node.value else node.end_mark.index - 1
        return self._splice(at, at, f", {entries}" if node.value else entries)

    def _extend_block(self, node: yaml.CollectionNode, lines: list[str]) -> str:
        at = self._next_line(_end(node))
        opening = "" if self._text[at - 1] == "\n" else self._newline
        return self._splice(at, at, opening + "".join(line + self._newline for line in lines))

    def _replace(self, key: yaml.Node, node: yaml.Node, value: Any) -> str:
        start, end = node.start_mark.index, _end(node)
        if node.start_mark.line == key.start_mark.line:
            end = start + len(self._text[start:end].rstrip())
            return self._splice(start, end, _flow(value) if end > start else f" {_flow(value)}")
        colon = self._text.index(":", key.end_mark.index) + 1
        kept = self._text[colon : self._text.rindex("\n", 0, start) + 1]
        return self._splice(colon, self._next_line(end), f" {_flow(value)}{kept}")

    def _next_line(self, index: int) -> int:
        return self._text.find("\n", index - 1) + 1 or len(self._text)

    def _splice(self, start: int, end: int, new: str) -> str:
        return self._text[:start] + new + self._text[end:]


def _nested(path: tuple[str, ...], value: Any) -> Any:
    return {path[0]: _nested(path[1:], value)} if path else value


def _flow(value: Any) -> str:
    return yaml.safe_dump([value], default_flow_style=True, width=sys.maxsize, allow_unicode=True)[1:-2]


def _last(node: yaml.CollectionNode) -> yaml.Node:
    last: yaml.Node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return last


def _end(node: yaml.Node) -> int:
    """Where its text ends. The end mark of a block lies past the comments that follow it."""
    is_block = isinstance(node, yaml.CollectionNode) and not node.flow_style
    return _end(_last(node)) if is_block else node.end_mark.index  # type: ignore[arg-type]
