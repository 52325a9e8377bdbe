"""A project's file that decides a guard's answers must be in the fingerprint, however its name is made."""

import pytest

from support import touch
from traced_lanes import BY_LIST, by_list, doubts, lane_with

pytestmark = [pytest.mark.build, pytest.mark.needs("strace")]

REFUSE = 'echo "That is off limits." >&2; exit 2'


def hidden(name):
    return f'"$(echo {name[::-1]} | rev)"'


def test_a_list_of_blocked_calls(tmp_path):
    files = {"policy/blocked": "prod-\n"}
    assert "decides by policy/blocked, which the fingerprint lacks" in doubts(
        by_list(tmp_path, "policy/blocked", files)
    )
    assert not doubts(by_list(tmp_path, "policy/blocked", files, watch=["project/policy/blocked"]))


def test_a_list_of_allowed_calls(tmp_path):
    guard = BY_LIST.format("ko/ycilop").replace("if grep", "if ! grep")
    operations = {"allowed": {"ok": touch("ok")}, "denied": {"prod": touch("prod")}}
    lane = lane_with(
        tmp_path, "./guard.sh", {"guard.sh": guard, "policy/ok": "touch ok-\n"}, permissions=operations
    )
    assert "decides by policy/ok" in doubts(lane)


def test_each_list_of_a_folder(tmp_path):
    guard = f'#!/bin/sh\nif grep -q "touch $(cat {hidden("lists")}/*)-"; then {REFUSE}; fi\n'
    assert "decides by lists/live" in doubts(
        lane_with(tmp_path, "./guard.sh", {"guard.sh": guard, "lists/live": "prod"})
    )


def test_code_that_the_guard_loads(tmp_path):
    guard = f'#!/bin/sh\n. {hidden("./lib/words.sh")}\nif grep -q "${{WORD:-none-}}"; then {REFUSE}; fi\n'
    lane = lane_with(tmp_path, "./guard.sh", {"guard.sh": guard, "lib/words.sh": "WORD=prod-\n"})
    assert "decides by lib/words.sh" in doubts(lane)


def test_a_file_that_is_read_only_for_the_message_may_change(tmp_path):
    guard = f"#!/bin/sh\nif grep -q prod-; then cat {hidden('docs/contact')} >&2; {REFUSE}; fi\n"
    assert not doubts(lane_with(tmp_path, "./guard.sh", {"guard.sh": guard, "docs/contact": "Ask first.\n"}))


def test_so_may_what_a_guard_checks_before_it_lets_a_call_through(tmp_path):
    checks = f"grep -q main {hidden('app.py')} && grep -q 1 {hidden('count')}"
    guard = f"#!/bin/sh\nif {checks} && ! grep -q prod-; then exit 0; fi\n{REFUSE}\n"
    files = {"guard.sh": guard, "app.py": "main()\n", "count": "1\n"}
    assert not doubts(lane_with(tmp_path, "./guard.sh", files))


@pytest.mark.parametrize(("marker", "is_doubted"), [("FROZEN", True), ("pnpm-lock.yaml", False)])
def test_a_marker_must_be_covered_unless_it_tells_the_projects_tools(tmp_path, marker, is_doubted):
    guard = f"#!/bin/sh\nif [ -e {hidden(marker)} ] && grep -q prod-; then {REFUSE}; fi\n"
    said = doubts(lane_with(tmp_path, "./guard.sh", {"guard.sh": guard, marker: "1\n"}))
    assert f"decides by {marker}" in said if is_doubted else not said
