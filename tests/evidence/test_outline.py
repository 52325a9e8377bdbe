"""The names that an outline takes from a recording, and the tools that a build offers."""

from forkprobe.evidence import outline
from forkprobe.evidence.capabilities import Capabilities
from forkprobe.evidence.request import Request

SCHEMA = {
    "required": ["mode"],
    "properties": {
        "mode": {"type": "string", "enum": ["plan"]},
        "any": {},
        "list": {"type": "array", "items": {"properties": {"item": {"type": "number"}}}},
        "object": {"properties": {"inner": {}}},
    },
}


def request(*tools, headers=None, **fields):
    return Request(
        headers or {}, {"tools": [{"name": n, "input_schema": s} for n, s in tools], **fields}, b""
    )


def test_a_request_gives_its_fields_betas_and_parameters():
    settings = {
        "thinking": {"type": "adaptive"},
        "output_config": {"format": {"own": 1}},
        "temperature": None,
    }
    given = request(("Agent", SCHEMA), headers={"anthropic-beta": "one,two, three"}, **settings)
    assert outline.outline(outline.of_request("main", given)) == {
        "request of main": [
            *("output_config", "output_config.format", "temperature"),
            *("thinking", "thinking.type=adaptive", "tools"),
        ],
        "headers of main": ["anthropic-beta", *(f"anthropic-beta={n}" for n in ("one", "three", "two"))],
        "tools of main": ["Agent"],
        "tool Agent": [
            *("any", "list.item:number", "list:array", "mode:required", "mode:string", "mode=plan"),
            *("object", "object.inner"),
        ],
    }


def test_a_request_that_does_not_say_which_tools_it_defers_still_has_an_outline():
    given = request(("DeferredToolPlaceholder", {}), ("ToolSearch", {}))
    found = outline.outline(outline.of_request("main", given))
    assert ("tools of main" in found, found["headers of main"]) == (False, ["anthropic-beta="])


def test_a_subagents_events_are_a_subject_of_their_own():
    events = [{"type": "user", "message": {"role": "user"}}, {"type": "user", "parent_tool_use_id": "a"}]
    assert outline.outline(outline.of_events(events)) == {
        "event types": ["user"],
        "event user": ["message", "message.role", "type"],
        "event user of a subagent": ["parent_tool_use_id", "type"],
    }


def test_a_key_that_only_some_hook_inputs_have_is_marked():
    note = {"kind": "hook", "hook_event_name": "PreToolUse"}
    found = outline.outline(outline.of_hook_inputs([note, note | {"agent_id": "a"}, note]))
    assert found == {"hook PreToolUse": ["agent_id?", "hook_event_name"]}


def test_capabilities_are_the_builds_tools_and_the_parameters_of_those_that_delegate():
    offered = Capabilities.offered_in(
        [request(("Agent", SCHEMA), ("mcp__a__b", {})), request(("Bash", SCHEMA), ("Swarm", {}))]
    )
    assert offered.names == [
        "Agent",
        "Agent.any",
        "Agent.list",
        "Agent.mode",
        "Agent.object",
        "Bash",
        "Swarm",
    ]
    assert offered.unclassified == ["Agent.any", "Agent.list", "Agent.object", "Swarm"]
