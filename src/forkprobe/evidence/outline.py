"""Reduces a recording to the names in it, with no ids, times or prose, so that two builds' can be compared.

An outline maps a subject, such as `event result`, to the names that it holds. A name that only some of the
subject's instances hold ends in `SOMETIMES`: which instances occur can depend on timing.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from forkprobe.errors import Inconclusive
from forkprobe.evidence import capabilities, content
from forkprobe.evidence.recording import Frame
from forkprobe.evidence.request import Request

Outline = dict[str, list[str]]
Instance = tuple[str, Iterable[str]]
"""A subject, and the names in one request, tool, event or hook input of it."""

SOMETIMES = "?"

_NAME = re.compile(r"[\w.:=/\[\]$@-]{1,100}")
"""What has a space, or is longer, may be prose."""
_SETTINGS = ("model", "max_tokens", "temperature", "stream", "thinking", "output_config", "tool_choice")
"""The request fields whose values are kept."""
_LANES_OWN = ("format", "StructuredOutput")
"""The request field and the tool that hold the lane's own schema."""
_TIMED_EVENTS = re.compile(
    r"progress|status|retry|rate_limit|keep_alive|heartbeat|summary|suggestion|thinking|_changed|_updated"
    r"|^stream_event|^control_|/hook_|/notification"
)
"""The events that a clock or a race causes."""
_TIMED_KEYS = re.compile(r"origin$|ttft|time_to_|first_|queued_|user_message_uuid")
"""The keys that depend on what began a turn, and so on whether a worker's report arrived before it ended."""
_EVENT_SETTINGS = ("is_backgrounded", "task_type", "permissionMode")
"""The keys of an event whose values are kept."""
_NESTED_KEYS = ("message", "usage")
_AWAITED_HOOKS = (
    *("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "SubagentStart", "SubagentStop"),
)
"""Any other hook may be cut short by the run's end."""


def outline(instances: Iterable[Instance]) -> Outline:
    """The names of each subject."""
    subjects: dict[str, set[frozenset[str]]] = defaultdict(set)
    for subject, names in instances:
        subjects[subject].add(frozenset(names))
    return {subject: _marked(held) for subject, held in sorted(subjects.items())}


def _marked(held: set[frozenset[str]]) -> list[str]:
    always, ever = frozenset.intersection(*held), filter(_NAME.fullmatch, frozenset.union(*held))
    return [name if name in always else name + SOMETIMES for name in sorted(ever)]


def of_request(worker: str, request: Request) -> Iterator[Instance]:
    """The fields, headers and tools of a worker's first request."""
    settings = {key: request.body[key] for key in _SETTINGS if key in request.body}
    betas = (
        f"anthropic-beta={beta.strip()}" for beta in request.headers.get("anthropic-beta", "").split(",")
    )
    yield f"request of {worker}", [*request.body, *_values(settings)]
    yield f"headers of {worker}", [*request.headers, *betas]
    with suppress(Inconclusive):  # The probe reports that.
        yield f"tools of {worker}", list(filter(_is_steady, request.tool_names))
    for name, tool in request.tools.items():
        if _is_steady(name) and name not in _LANES_OWN:
            yield f"tool {name}", list(_parameters(content.mapping(tool.get("input_schema"))))


def of_events(events: Iterable[Frame]) -> Iterator[Instance]:
    """The types of the stream's events, and the keys of each."""
    kinds = set()
    for event in events:
        kind = "/".join(str(event[key]) for key in ("type", "subtype") if key in event)
        if _NAME.fullmatch(kind) and not _TIMED_EVENTS.search(kind):
            kinds.add(kind)
            nested = (f"{key}.{inner}" for key in _NESTED_KEYS for inner in content.mapping(event.get(key)))
            keys = (key for key in (*event, *nested) if not _TIMED_KEYS.match(key))
            values = _values({key: event[key] for key in _EVENT_SETTINGS if key in event})
            whose = " of a subagent" if event.get("parent_tool_use_id") else ""
            yield f"event {kind}{whose}", [*keys, *values]
    yield "event types", kinds


def of_hook_inputs(inputs: Iterable[Frame]) -> Iterator[Instance]:
    """The keys of what each kind of hook was given."""
    for given in inputs:
        if (event := given.get("hook_event_name")) in _AWAITED_HOOKS:
            yield f"hook {event}", given.keys() - {"kind"}


def _is_steady(tool: str) -> bool:
    """An MCP server may connect before the first request, or after it."""
    return capabilities.is_of_the_build(tool) and tool not in capabilities.SERVER_TOOLS


def _values(fields: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in fields.items():
        if isinstance(value, Mapping) and key not in _LANES_OWN:
            yield from _values(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}={value}" if isinstance(value, str | int | float) else f"{prefix}{key}"


def _parameters(schema: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in content.mapping(schema.get("properties")).items():
        path, field = prefix + name, content.mapping(value)
        yield f"{path}:{field['type']}" if isinstance(field.get("type"), str) else path
        yield from (f"{path}={choice}" for choice in field.get("enum") or ())
        if name in (schema.get("required") or ()):
            yield f"{path}:required"
        yield from _parameters(content.mapping(field.get("items")) or field, f"{path}.")
