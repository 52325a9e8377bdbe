"""Reads a lane's YAML into plain data, and remembers the line of every key."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from yaml.reader import ReaderError

from forkprobe.errors import InputError

MAX_BYTES = 1_000_000
MAX_NODES = 20_000
"""Counted with aliases expanded, which is what stops an alias bomb."""
MAX_NESTING = 32

Key = tuple[str | int, ...]
_TAG = "tag:yaml.org,2002:"
_JSON_LITERAL = re.compile(r"true|false|null|-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?")
_PLACEHOLDERS = ("id", "workspace")
_QUOTE_IT = "put quotes around a value that has `{id}` or `{workspace}`"


@dataclass
class Document:
    """A parsed file.

    Scalars stay the text that was typed, so `2.10`, `no` and `010` mean the same quoted or bare; the
    schema says which are numbers. Only a tool's `input`, which has no schema, keeps the types of bare JSON.
    """

    path: Path
    data: Any = None
    lines: dict[Key, int] = field(default_factory=dict)

    def line(self, key: Key) -> int:
        """The line of the nearest enclosing key that the file has."""
        return next((self.lines[key[:n]] for n in range(len(key), 0, -1) if key[:n] in self.lines), 1)

    def describe(self, key: Key, cause: str) -> str:
        """`file:line: key: cause`."""
        line = self.line(key)
        where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key).lstrip(".")
        return f"{self.path}:{line}: {where}: {cause}" if where else f"{self.path}:{line}: {cause}"


def read_document(path: Path) -> Document:
    """Parse a lane file. An error names the line and the mend."""
    root = _compose(path, _read(path))
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path}:1: expected a lane: a mapping with keys such as `version` and `surface`")
    document = Document(path)
    document.data = _Converter(document).convert(root, ())
    return document


def _read(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}:1: a lane file may have at most {MAX_BYTES:,} bytes")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from None


def _compose(path: Path, text: str) -> yaml.Node | None:
    try:
        loader = yaml.SafeLoader(text)
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InputError(
            f"{path}:{line}: YAML does not allow the character U+{error.character:04X}"
        ) from None
    try:
        return loader.get_single_node()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        if spaced := re.search(r"(?m)^ *\xa0|:\xa0", text):
            line = text.count("\n", 0, spaced.start())
            raise InputError(
                f"{path}:{line + 1}: YAML needs a plain space here, not a no-break one"
            ) from None
        cause = _syntax_cause(error, text.split("\n")[line : line + 1])
        raise InputError(f"{path}:{line + 1}: {cause}") from None
    except RecursionError:
        raise InputError(f"{path}:{loader.line + 1}: nested more than {MAX_NESTING} levels deep") from None
    except (ValueError, OverflowError):
        raise InputError(f"{path}:{loader.line + 1}: not valid YAML: an escape names no character") from None


def _syntax_cause(error: yaml.MarkedYAMLError, line: list[str]) -> str:
    if "another document" in str(error.problem):
        return "a second YAML document starts here; give each lane a file of its own"
    if "character '\\t'" in str(error.problem):
        return "YAML does not allow a tab here; use spaces"
    began = f" from line {error.context_mark.line + 1}" if error.context_mark else ""
    cause = ", ".join(filter(None, (error.context and error.context + began, error.problem)))
    has_placeholder = any(f"{{{name}}}" in text for name in _PLACEHOLDERS for text in line)
    return f"not valid YAML: {cause}" + (f"; {_QUOTE_IT}" if has_placeholder else "")


class _Converter:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._nodes = 0
        self._characters = 0
        self._open: list[yaml.Node] = []

    def convert(self, node: yaml.Node, key: Key) -> Any:
        if node in self._open:
            raise self._refusal(node, "this value holds an alias of itself")
        self._open.append(node)
        value = self._value(node, key)
        self._open.pop()
        return value

    def _value(self, node: yaml.Node, key: Key) -> Any:
        self._nodes += 1
        if self._nodes > MAX_NODES:
            raise self._refusal(node, f"more than {MAX_NODES:,} values once aliases are expanded")
        if len(self._open) > MAX_NESTING:
            raise self._refusal(node, f"nested more than {MAX_NESTING} levels deep")
        self._document.lines.setdefault(key, node.start_mark.line + 1)
        if not node.tag.startswith(_TAG) or "python/" in node.tag:
            raise self._refusal(node, f"`{node.tag}` reads as a YAML tag; put the value in quotes")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, key)
        if isinstance(node, yaml.SequenceNode):
            return [self.convert(item, (*key, n)) for n, item in enumerate(node.value)]
        self._characters += len(node.value)
        if self._characters > MAX_BYTES:
            raise self._refusal(node, f"more than {MAX_BYTES:,} characters once aliases are expanded")
        return self._scalar(node, key)

    def _scalar(self, node: yaml.Node, key: Key) -> Any:
        kind = node.tag.removeprefix(_TAG)
        if "input" in key[3:4] and len(key) > 4:
            is_typed = kind != "str" and _JSON_LITERAL.fullmatch(node.value)
            return json.loads(node.value) if is_typed else node.value
        is_text = key[-2:-1] in (("env",), ("job_values",), ("files",), ("args",), ("command",))
        return None if kind == "null" and not is_text else node.value

    def _mapping(self, node: yaml.MappingNode, key: Key) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for name_node, value_node in node.value:
            name = name_node.value
            if not isinstance(name, str):
                raise self._refusal(name_node, "a key must be text; put quotes around a value that has `{`")
            if node.flow_style and name in _PLACEHOLDERS and value_node.value == "" and not value_node.style:
                raise self._refusal(name_node, f"`{{{name}}}` reads as a mapping; {_QUOTE_IT}")
            if name_node.tag == f"{_TAG}merge":
                sources = value_node.value if isinstance(value_node, yaml.SequenceNode) else [value_node]
                if not all(isinstance(source, yaml.MappingNode) for source in sources):
                    raise self._refusal(name_node, "`<<` takes a mapping or a list of mappings")
                for source in sources:
                    merged = self.convert(source, key) | merged
            elif name in own:
                first = self._document.lines[(*key, name)]
                raise self._refusal(name_node, f"repeated key `{name}`, first given on line {first}")
            else:
                self._document.lines[(*key, name)] = name_node.start_mark.line + 1
                own[name] = self.convert(value_node, (*key, name))
        return merged | own

    def _refusal(self, node: yaml.Node, cause: str) -> InputError:
        return InputError(f"{self._document.path}:{node.start_mark.line + 1}: {cause}")
