"""Which requests are a worker's turn, whatever a lane's schema, tools and text look like."""

import json

import pytest
from evidence_files import text_of

from forkprobe.evidence.request import Request
from forkprobe.model.wire import is_side_request
from support import run, write_lane

VERDICT = {
    "type": "object",
    "description": "The verification result.",
    "properties": {"ok": {"type": "boolean"}, "reason": {"type": "string"}},
    "required": ["ok"],
    "additionalProperties": False,
}
DEMANDING = {
    "type": "object",
    "properties": {
        "ok": {"type": "boolean"},
        "findings": {"type": "array", "minItems": 2, "uniqueItems": True, "items": {"$ref": "#/$defs/one"}},
    },
    "required": ["ok", "findings"],
    "$defs": {
        "one": {
            "type": "object",
            "properties": {
                "ticket": {"type": "string", "pattern": "^[A-Z]+-[0-9]{3}$"},
                "level": {"enum": ["low", "high"]},
                "score": {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
            },
            "required": ["ticket", "level", "score"],
        }
    },
}
SUGGEST = "[SUGGESTION MODE: made up]"


def request(*said, agent=None, **body):
    messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(said)]
    body = {"messages": messages, "tools": [{"name": "Read"}]} | body
    return Request({"x-claude-code-agent-id": agent} if agent else {}, body, json.dumps(body).encode())


def test_only_the_builds_own_question_is_a_suggestion():
    assert is_side_request(request("hello", "done", SUGGEST))
    assert not is_side_request(request(SUGGEST))
    assert not is_side_request(request("hello", "done", f"A hook quotes {SUGGEST}"))


def test_a_prompt_hook_is_no_turn_of_the_worker_that_it_judges():
    assert is_side_request(
        request("judge", agent="a1", tools=[], output_config={"format": {"schema": VERDICT}})
    )
    assert not is_side_request(request("work", agent="a1", tools=[]))


def requests_of(result):
    return [json.loads(line) for line in text_of(result.out, "config.start_up/requests.jsonl").splitlines()]


def last_result(result):
    lines = text_of(result.out, "config.start_up/output.txt").splitlines()
    return [event for event in map(json.loads, lines) if event["type"] == "result"][-1]


@pytest.mark.build
@pytest.mark.parametrize(
    ("version", "schema"), [("2.1.358", VERDICT), ("2.1.181", VERDICT), ("2.1.358", DEMANDING)]
)
def test_a_lanes_schema_is_told_from_its_hooks_and_satisfied(tmp_path, version, schema):
    judges = [{"hooks": [{"type": kind, "prompt": "Judge $ARGUMENTS"} for kind in ("agent", "prompt")]}]
    files = {
        "project/.claude/settings.json": {"hooks": {"UserPromptSubmit": judges, "Stop": judges}},
        "project/CLAUDE.md": f"{SUGGEST} <severity>",
    }
    args = ["--tools", "Read,Grep", "--json-schema", json.dumps(schema)]
    result = run(write_lane(tmp_path, files=files, version=version, args=args), only="config.mode")
    assert result.finding("config.mode")["status"] == "pass"
    assert last_result(result)["subtype"] == "success"
    assert last_result(result)["structured_output"].keys() == set(schema["required"])
    turns = [bool(seen["worker"]) for seen in requests_of(result)]
    assert turns[:3] == [False, False, True]
    assert turns.count(False) == 4


@pytest.mark.build
def test_a_lane_with_no_tools_has_turns(tmp_path):
    lane = write_lane(tmp_path, version="2.1.358", args=["--tools", ""])
    assert run(lane, only="config.mode").finding("config.mode")["status"] == "pass"
