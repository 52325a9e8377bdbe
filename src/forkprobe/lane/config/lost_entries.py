"""Finds what a bad merge leaves, and the build drops without a word: a repeated key or a misplaced hook."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import yaml

from forkprobe.lane.config.agents import front_matter_entries
from forkprobe.lane.config.misspellings import RESTRICTING, RESTRICTING_A_SKILL, Fault
from forkprobe.lane.config.reading import object_at, objects_in

REMARK = re.compile(r"(?i)$|[\W_]|comment|note|description|disabled")
"""The start of a key under which a team keeps text for people."""


def repeated_keys(text: str) -> Iterator[Fault]:
    """The keys that one object of some JSON has twice, so that a value is lost."""
    repeated: dict[str, None] = {}

    def note(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        kept = dict(pairs)
        for key, value in pairs:
            if value != kept[key] and value not in ("", [], {}, None) and not _is_remark(key, value):
                repeated[key] = None
        return kept

    with suppress(ValueError, RecursionError):
        json.loads(text, object_pairs_hook=note)
    for key in repeated:
        yield key, f"`{key}` stands twice in one object, and only the last counts; make the two one"


def _is_remark(key: str, value: object) -> bool:
    """A remark is text, or a list of lines. A list under `disabled...` is one of servers or tools."""
    has_lines = isinstance(value, list) and all(isinstance(line, str) for line in value)
    return bool(REMARK.match(key)) and (
        isinstance(value, str) or (has_lines and "disabled" not in key.lower())
    )


def repeated_in_front_matter(text: str) -> Iterator[Fault]:
    """The restricting keys that a definition or a skill has twice, at the top or within `hooks`."""
    entries = [
        (k, v.strip()) for k, v in front_matter_entries(text) if k in (*RESTRICTING, *RESTRICTING_A_SKILL)
    ]
    repeated = [key for key, value in entries if value != dict(entries)[key]]
    with suppress(yaml.YAMLError, RecursionError):
        repeated += _repeated_below(yaml.compose(dict(front_matter_entries(text)).get("hooks", "")))
    for key in dict.fromkeys(repeated):
        yield key, f"`{key}` stands twice in the front matter, and only one counts; make the two one"


def _repeated_below(node: yaml.Node | None) -> list[str]:
    if isinstance(node, yaml.SequenceNode):
        return [key for item in node.value for key in _repeated_below(item)]
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    keys = [str(key.value) for key, _ in pairs]
    below = [key for _, value in pairs for key in _repeated_below(value)]
    return [*(key for key in keys if keys.count(key) > 1), *below]


def misplaced_hooks(content: Mapping[str, Any]) -> Iterator[Fault]:
    """The commands and conditions that stand in a matcher's group, and not in its list of `hooks`."""
    groups = (group for listed in object_at(content, "hooks").values() for group in objects_in(listed))
    for group in groups:
        taken = objects_in(group.get("hooks"))
        running = {str(entry.get("command")) for entry in taken}
        for command in (command for command in _commands_in(group) if taken and command not in running):
            mend = "make it an entry of that group's `hooks` list"
            yield command, f"the build does not run `{command:.80}` from where it stands; {mend}"
        for key in (key for key in ("if", "onFailure") if group.get(key)):
            if not all(key in entry for entry in taken):
                mend = "move it into each entry of that group's `hooks` list"
                yield f"{key}: {group[key]}", f"the build ignores `{key}` beside `matcher`; {mend}"


def _commands_in(value: object) -> Iterator[str]:
    for item in value if isinstance(value, list) else ():
        yield from _commands_in(item)
    for key, item in value.items() if isinstance(value, dict) else ():
        if key == "command" and isinstance(item, str):
            yield item
        elif key != "input" and not REMARK.match(str(key)):  # An MCP tool's `input` may have a command.
            yield from _commands_in(item)
