"""The Messages API's formats: replies, streamed and whole, and the requests that are nobody's turn."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from typing import Any
from uuid import uuid4

from forkprobe.evidence.request import Request

STRUCTURED_OUTPUT = "StructuredOutput"
HANDBACK = "SubagentHandback"


@dataclass(eq=False)
class Call:
    """A tool call for a worker to make. It gets its id when it is made."""

    tool: str
    input: Mapping[str, Any]
    id: str = ""


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: tuple[Call, ...] = ()
    status: int = 200
    """Anything else is an HTTP error, which the build is told not to retry."""
    cut: bool = False
    """End the stream with an error after the finished blocks."""


def error_body(kind: str = "invalid_request_error") -> dict[str, Any]:
    return {"type": "error", "error": {"type": kind, "message": "fault injected by forkprobe"}}


def whole(reply: Reply, request: Request) -> dict[str, Any]:
    return {**_envelope(request), "content": _content(reply), **_ending(reply, request)}


def streamed(reply: Reply, request: Request) -> str:
    return "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in _events(reply, request))


def _events(reply: Reply, request: Request) -> Iterator[dict[str, Any]]:
    yield {"type": "message_start", "message": _envelope(request)}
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


def _envelope(request: Request) -> dict[str, Any]:
    return {
        "id": f"msg_{uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "content": [],
        "stop_reason": None,
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }


def _content(reply: Reply) -> list[dict[str, Any]]:
    text = [{"type": "text", "text": reply.text}] if reply.text else []
    return [*text, *({"type": "tool_use", "id": c.id, "name": c.tool, "input": c.input} for c in reply.calls)]


def _ending(reply: Reply, request: Request) -> dict[str, Any]:
    ending: dict[str, Any] = {"stop_reason": "tool_use" if reply.calls else "end_turn", "stop_sequence": None}
    if "safeguards" in request.body:
        # Auto and plan mode ask the server to classify each call. Flagging none shows the most that the
        # build itself permits.
        verdicts = {call.id: {"type": "evaluated", "outcome": "not_flagged"} for call in reply.calls}
        status = {"type": "available", "tool_uses": verdicts}
        ending["safeguard_results"] = [{"type": "dangerous_tool_use", "status": status}]
    return ending


def is_side_request(request: Request) -> bool:
    """Titles, classifier calls, prompt and agent hooks, and suggestions.

    A progress summary carries its child's id, so only the script can tell it from a turn.
    """
    if request.agent_id:
        return False
    is_agent_hook = (
        STRUCTURED_OUTPUT in request.tools
        and "Agent" not in request.tools
        and "ok" in _output_schema(request).get("properties", {})
    )
    return not request.tools or is_agent_hook or "[SUGGESTION MODE" in request.last_words


def side_reply(request: Request) -> Reply:
    """The answer that lets the build carry on: hooks approve, and the classifier sees no harm."""
    if call := _structured_output(request):
        return Reply(calls=(call,))
    if schema := (request.body.get("output_config") or {}).get("format", {}).get("schema"):
        return Reply(json.dumps(_instance(schema)))
    return Reply("<severity>0</severity>" if "<severity>" in request else "ok")


def closing_call(request: Request, report: str) -> Call | None:
    """The call that a worker must end with where text will not do, as for a subagent in auto mode."""
    if HANDBACK in request.tools and request.agent_id:
        return Call(HANDBACK, {"message": report}, f"toolu_forkprobe_handback_{uuid4().hex[:8]}")
    return _structured_output(request)


def _structured_output(request: Request) -> Call | None:
    """The call with which a conversation that must end in JSON ends, unless it has been made."""
    prefix = "toolu_forkprobe_structured_"
    if STRUCTURED_OUTPUT not in request.tools or prefix in request:
        return None
    return Call(STRUCTURED_OUTPUT, _instance(_output_schema(request)), prefix + uuid4().hex[:8])


def _output_schema(request: Request) -> dict[str, Any]:
    return dict(request.tools[STRUCTURED_OUTPUT].get("input_schema", {}))


def _instance(schema: Mapping[str, Any], root: Mapping[str, Any] | None = None) -> Any:
    """A small value of the schema's type. It will not match a `pattern`."""
    root = root or schema
    if str(schema.get("$ref")).startswith("#/"):
        return _instance(reduce(getitem, schema["$ref"].split("/")[1:], root), root)
    if "const" in schema or schema.get("enum"):
        return schema["const"] if "const" in schema else schema["enum"][0]
    if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return _instance(options[0], root)
    kind = schema.get("type", "object")
    match kind[0] if isinstance(kind, list) else kind:
        case "object":
            return {
                key: _instance(schema.get("properties", {}).get(key, {}), root)
                for key in schema.get("required", [])
            }
        case "array":
            return [_instance(schema.get("items", {}), root)] * schema.get("minItems", 0)
        case "integer" | "number":
            return schema.get("minimum", 0)
        case other:
            return {"boolean": True, "null": None}.get(other, "x" * schema.get("minLength", 1))
