"""Reads a lane's YAML into plain data, and remembers the line of every key."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from forkprobe.errors import InputError

MAX_BYTES = 1_000_000
MAX_NODES = 20_000
"""Counted with aliases expanded, which is what stops an alias bomb."""
MAX_NESTING = 32

Key = tuple[str | int, ...]
_TAG = "tag:yaml.org,2002:"


@dataclass
class Document:
    """A parsed file.

    Scalars stay the text that was typed, so `2.10`, `no` and `010` mean the same quoted or bare; the
    schema says which are numbers. Only a tool's `input`, which has no schema, keeps YAML's own types.
    """

    path: Path
    data: Any = None
    lines: dict[Key, int] = field(default_factory=dict)

    def describe(self, key: Key, cause: str) -> str:
        """`file:line: key: cause`, at the nearest enclosing key that the file has."""
        line = next((self.lines[key[:n]] for n in range(len(key), 0, -1) if key[:n] in self.lines), 1)
        where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key).lstrip(".")
        return f"{self.path}:{line}: {where}: {cause}" if where else f"{self.path}:{line}: {cause}"


def read_document(path: Path) -> Document:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}:1: a lane file may have at most {MAX_BYTES:,} bytes")
        root = yaml.compose(path.read_text(encoding="utf-8-sig"), yaml.SafeLoader)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = ", ".join(filter(None, (error.context, error.problem)))
        raise InputError(f"{path}:{line}: not valid YAML: {cause}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}:1: not valid YAML: {str(error).splitlines()[0]}") from None
    except RecursionError:
        raise InputError(f"{path}:1: nested more than {MAX_NESTING} levels deep") from None
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path}:1: expected a lane: a mapping with keys such as `version` and `surface`")
    document = Document(path)
    document.data = _Converter(document).convert(root, (), 0)
    return document


class _Converter:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._nodes = 0

    def convert(self, node: yaml.Node, key: Key, nesting: int) -> Any:
        self._nodes += 1
        if self._nodes > MAX_NODES:
            raise self._refusal(node, f"more than {MAX_NODES:,} values once aliases are expanded")
        if nesting > MAX_NESTING:
            raise self._refusal(node, f"nested more than {MAX_NESTING} levels deep")
        self._document.lines.setdefault(key, node.start_mark.line + 1)
        if not node.tag.startswith(_TAG) or "python/" in node.tag:
            raise self._refusal(node, f"`{node.tag}` reads as a YAML tag; put the value in quotes")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, key, nesting + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self.convert(item, (*key, n), nesting + 1) for n, item in enumerate(node.value)]
        return self._scalar(node, key)

    def _scalar(self, node: yaml.Node, key: Key) -> Any:
        kind = node.tag.removeprefix(_TAG)
        if "input" in key[3:4] and kind in ("int", "float", "bool", "null"):
            return yaml.safe_load(node.value)
        is_text = "env" in key[-2:-1] or "files" in key[-2:-1] or "args" in key[-2:-1]
        return None if kind == "null" and not is_text else node.value

    def _mapping(self, node: yaml.MappingNode, key: Key, nesting: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for name_node, value_node in node.value:
            name = name_node.value
            if not isinstance(name, str):
                raise self._refusal(name_node, "a key must be text; put quotes around a value that has `{`")
            if name_node.tag == f"{_TAG}merge":
                sources = value_node.value if isinstance(value_node, yaml.SequenceNode) else [value_node]
                if not all(isinstance(source, yaml.MappingNode) for source in sources):
                    raise self._refusal(name_node, "`<<` takes a mapping or a list of mappings")
                for source in sources:
                    merged = self.convert(source, key, nesting) | merged
            elif name in own:
                first = self._document.lines[(*key, name)]
                raise self._refusal(name_node, f"repeated key `{name}`, first given on line {first}")
            else:
                self._document.lines[(*key, name)] = name_node.start_mark.line + 1
                own[name] = self.convert(value_node, (*key, name), nesting)
        return merged | own

    def _refusal(self, node: yaml.Node, cause: str) -> InputError:
        return InputError(f"{self._document.path}:{node.start_mark.line + 1}: {cause}")
