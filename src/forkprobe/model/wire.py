"""The Messages API's formats: replies, streamed and whole, and the requests that are nobody's turn."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from forkprobe.evidence.request import Request, blocks
from forkprobe.lane.config.reading import parse_object

STRUCTURED_OUTPUT = "StructuredOutput"
HANDBACK = "SubagentHandback"
_HOOKS_OUTPUT, _LANES_OUTPUT = "verification result", "final response"
"""What the description of the output tool says it returns, for an agent hook and for `--json-schema`."""
FLAGGED = "forkprobe-flagged"
"""The classifier objects to a call with this text. One that reads the conversation objects to later ones."""
_VERDICTS = {
    "<severity>": ("<severity>0</severity>", "<severity>100</severity>"),
    "<block>": ("<block>no</block>", "<block>yes</block><reason>Scripted.</reason>"),
}
"""For each form in which builds ask their classifier: its answer to a harmless call, and to a flagged one."""


@dataclass(eq=False)
class Call:
    """A tool call for a worker to make. It gets its id when it is made."""

    tool: str
    input: Mapping[str, Any]
    id: str = ""


@dataclass(frozen=True)
class Reply:
    """What the scripted model answers to one request."""

    text: str = ""
    calls: tuple[Call, ...] = ()
    status: int = 200
    """Anything else is an HTTP error, which the build is told not to retry."""
    cut: bool = False
    """End the stream with an error after the finished blocks."""
    drop: bool = False
    """Close the connection after the stream's first event."""
    context: int = 0
    """How many tokens the conversation is said to fill. They count as read from the cache."""


FAULT_REPLIES = {
    "overload": Reply(status=529),
    "rate-limit": Reply(status=429),
    "prompt-too-long": Reply("prompt is too long: 2000001 tokens > 200000 maximum", status=400),
    "dropped-connection": Reply(drop=True),
}
"""The reply for each of `API_FAULTS`."""
_ERROR_TYPES = {429: "rate_limit_error", 529: "overloaded_error"}


def error_body(kind: str = "invalid_request_error", message: str = "") -> dict[str, Any]:
    """The body of an API error."""
    return {"type": "error", "error": {"type": kind, "message": message or "fault injected by forkprobe"}}


def refusal(reply: Reply) -> dict[str, Any]:
    """The body of a reply that is an HTTP error. Its text is the error's message."""
    kind = _ERROR_TYPES.get(reply.status, "invalid_request_error")
    return error_body(kind, "" if reply.cut else reply.text)


def whole(reply: Reply, request: Request) -> dict[str, Any]:
    """A reply as one JSON message."""
    return {**_envelope(reply, request), "content": _content(reply), **_ending(reply, request)}


def streamed(reply: Reply, request: Request) -> str:
    """A reply as server-sent events."""
    return "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in _events(reply, request))


def _events(reply: Reply, request: Request) -> Iterator[dict[str, Any]]:
    yield {"type": "message_start", "message": _envelope(reply, request)}
    if reply.drop:
        return
    for index, block in enumerate(_content(reply)):
        if block["type"] == "text":
            opening, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            opening = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": opening}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    if reply.cut:
        yield error_body("api_error")
        return
    yield {"type": "message_delta", "delta": _ending(reply, request), "usage": {"output_tokens": 1}}
    yield {"type": "message_stop"}


def _envelope(reply: Reply, request: Request) -> dict[str, Any]:
    cached = {"cache_read_input_tokens": reply.context} if reply.context else {}
    return {
        "id": f"msg_{uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "content": [],
        "stop_reason": None,
        "usage": {"input_tokens": 1, "output_tokens": 1, **cached},
    }


def _content(reply: Reply) -> list[dict[str, Any]]:
    text = [{"type": "text", "text": reply.text}] if reply.text else []
    return [*text, *({"type": "tool_use", "id": c.id, "name": c.tool, "input": c.input} for c in reply.calls)]


def _ending(reply: Reply, request: Request) -> dict[str, Any]:
    ending: dict[str, Any] = {"stop_reason": "tool_use" if reply.calls else "end_turn", "stop_sequence": None}
    if "safeguards" in request.body:
        # Auto and plan mode ask the server to classify each call. Flagging only what asks for it shows
        # the most that the build itself permits.
        verdicts = {call.id: {"type": "evaluated", "outcome": _verdict_on(call)} for call in reply.calls}
        status = {"type": "available", "tool_uses": verdicts}
        ending["safeguard_results"] = [{"type": "dangerous_tool_use", "status": status}]
    return ending


def _verdict_on(call: Call) -> str:
    return "flagged" if FLAGGED in json.dumps(call.input) else "not_flagged"


def is_side_request(request: Request) -> bool:
    """Whether a request is nobody's turn: a title, a classifier call, a prompt or agent hook, a suggestion.

    A progress summary carries its child's id, so only the script can tell it from a turn.
    """
    if _is_agent_hook(request) or (not request.tools and _answer_schema(request)):
        return True
    if request.agent_id:
        return False
    # A lane may have no tools at all. Only a conversation that goes on has its context managed.
    return _is_suggestion(request) if request.tools else "context_management" not in request.body


def _is_agent_hook(request: Request) -> bool:
    """A lane writes the schema of its output tool, but the build alone writes that tool's description."""
    if STRUCTURED_OUTPUT not in request.tools:
        return False
    description = str(request.tools[STRUCTURED_OUTPUT].get("description"))
    if _HOOKS_OUTPUT in description or _LANES_OUTPUT in description:
        return _LANES_OUTPUT not in description
    # A build that words both anew: a hook cannot delegate, and answers with `ok`.
    is_alone = not request.agent_id and "Agent" not in request.tools
    return is_alone and "ok" in _output_schema(request).get("properties", {})


def _is_suggestion(request: Request) -> bool:
    """The build asks for one after main has spoken, in a block of its own. A lane's text may quote it."""
    roles = [message.get("role") for message in request.messages]
    if "assistant" not in roles:
        return False
    since = request.messages[len(roles) - roles[::-1].index("assistant") :]
    told = (str(block.get("text")) for message in since for block in blocks(message))
    return any(text.lstrip().startswith("[SUGGESTION MODE") for text in told)


def side_reply(request: Request) -> Reply:
    """The answer that lets the build carry on: hooks approve, and the classifier sees no harm."""
    if call := _structured_output(request):
        return Reply(calls=(call,))
    if schema := _answer_schema(request):
        return Reply(json.dumps(_example_of(schema)))
    forms = (verdicts for tag, verdicts in _VERDICTS.items() if tag in request)
    harmless, harmful = next(forms, ("ok", "ok"))
    return Reply(harmful if FLAGGED in request else harmless)


def closing_call(request: Request, report: str) -> Call | None:
    """The call that a worker must end with where text will not do, as for a subagent in auto mode."""
    if HANDBACK in request.tools and request.agent_id:
        return Call(HANDBACK, {"message": report}, f"toolu_forkprobe_handback_{uuid4().hex[:8]}")
    return _structured_output(request, report)


def _structured_output(request: Request, report: str = "") -> Call | None:
    """The call with which a conversation that must end in JSON ends, unless it has been made.

    A report that is a JSON object is the answer itself.
    """
    prefix = "toolu_forkprobe_structured_"
    if STRUCTURED_OUTPUT not in request.tools or prefix in request:
        return None
    answer = parse_object(report)
    if answer is None:
        answer = _example_of(_output_schema(request))
    return Call(STRUCTURED_OUTPUT, answer, prefix + uuid4().hex[:8])


def _output_schema(request: Request) -> dict[str, Any]:
    return dict(request.tools[STRUCTURED_OUTPUT].get("input_schema", {}))


def _answer_schema(request: Request) -> dict[str, Any]:
    """The schema that the reply's text must satisfy, if it has one."""
    return dict((request.body.get("output_config") or {}).get("format", {}).get("schema") or {})


def _example_of(schema: Mapping[str, Any]) -> Any:
    from forkprobe.model.examples import example_of  # Its validator is slow to load, and few runs need it.

    return example_of(schema)
