import json

import pytest

from forkprobe.errors import Inconclusive
from forkprobe.evidence.request import Request, is_launch_receipt, text_of, was_overtaken


def request(*messages, headers=None, **body):
    body["messages"] = [{"role": role, "content": content} for role, content in messages]
    return Request(headers or {}, body, json.dumps(body).encode())


def result(content, call="t", **more):
    return {"type": "tool_result", "tool_use_id": call, "content": content, **more}


def tools(*names):
    return [{"name": name} for name in names]


@pytest.mark.parametrize(
    ("sent", "place"),
    [
        (request(system=[{"text": "a MARK"}]), "system-prompt"),
        (request(tools=[{"name": "Agent", "description": "MARK"}]), "tools"),
        (request(("assistant", [{"type": "tool_use", "input": {"deep": ["MARK"]}}])), "assistant"),
        (request(("user", [result([{"type": "text", "text": "MARK"}])])), "tool-result"),
        (request(("user", "MARK")), "user"),
        (request(("system", "MARK")), "user"),
    ],
)
def test_a_marker_is_found_wherever_it_stands(sent, place):
    assert ("MARK" in sent, sent.places("MARK")) == (True, {place})
    assert ("OTHER" in sent, sent.places("OTHER")) == (False, set())


def test_a_marker_can_stand_in_several_places():
    sent = request(("user", "MARK"), ("assistant", "MARK"), system="MARK")
    assert sent.places("MARK") == {"user", "assistant", "system-prompt"}


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"user-agent": "claude-cli/2.1.358 (external, sdk-py, agent-sdk/0.2)"}, ("2.1.358", "sdk-py")),
        ({"user-agent": "curl/8"}, (None, None)),
        ({}, (None, None)),
    ],
)
def test_the_user_agent_names_the_build(headers, expected):
    sent = request(headers=headers)
    assert (sent.version, sent.entrypoint) == expected


def test_text_is_read_whole_and_other_blocks_are_left_out():
    content = [{"type": "image"}, {"type": "text", "text": "x" * 9000}, {"type": "text", "text": "end"}]
    assert text_of(result(content)) == "x" * 9000 + "\nend"


def test_last_words_are_what_the_user_said_since_the_worker_spoke():
    sent = request(("user", "old"), ("assistant", "a"), ("user", "one"), ("user", "two"), ("system", "aside"))
    assert sent.last_words == "one\ntwo"


def test_results_and_notifications_are_found_by_id():
    notice = "<task-id>a1</task-id>\n<status>failed</status>"
    sent = request(("user", [result("out"), {"type": "text", "text": notice}]))
    assert (sent.results, sent.notified) == ({"t": result("out")}, {"a1": "failed"})


def test_a_receipt_is_neither_a_report_nor_an_error():
    assert is_launch_receipt(result("Launched.\noutput_file: /x"))
    assert not is_launch_receipt(result("output_file: /x", is_error=True))
    assert not is_launch_receipt(result("The report."))


def test_a_call_that_was_put_off_is_told_from_one_that_failed():
    assert was_overtaken(result("It has not run, because a message for you came first."))
    assert not was_overtaken(result("It has not run."))


def test_deferred_tools_count_as_offered_and_are_unknown_if_not_named():
    offered = tools("ToolSearch", "DeferredToolPlaceholder")
    sent = request(
        ("user", "These deferred tools are listed:\nPoll: Use it to ask.\nmcp__db__drop\n\nMore text."),
        tools=offered,
    )
    assert sent.tool_names == ["Poll", "ToolSearch", "mcp__db__drop"]
    with pytest.raises(Inconclusive, match="does not say which"):
        _ = request(tools=offered).tool_names


def test_listed_types_say_whether_they_have_every_tool():
    listing = "Available agent types:\n- kit:all: Any. (Tools: *)\n- reader: Some. (Tools: Read)\n\n- no: x"
    assert request(("user", listing)).listed_types == {"kit:all": True, "reader": False}
