"""Hooks that gate a worker, answer a question or grant a call are followed as guards are."""

import json

import pytest

from shallow_lanes import SETTINGS, command
from support import SHALLOW, touch, write_files, write_lane
from traced_lanes import doubts

pytestmark = [pytest.mark.build, pytest.mark.needs("strace")]

GATE = '#!/bin/sh\nif [ -e broken ]; then echo "It is broken." >&2; exit 2; fi\n'
LINT = '#!/usr/bin/env python3\nimport os, sys\nif os.path.exists("untidy"):\n    sys.exit("It is untidy.")\n'


def on(event, *commands):
    return {SETTINGS: {"hooks": {event: [{"hooks": list(map(command, commands))}]}}}


def answer(event, **fields):
    return f"echo '{json.dumps({'hookSpecificOutput': {'hookEventName': event, **fields}})}'"


def test_each_script_of_a_gate_must_block_by_itself(tmp_path):
    lost = {
        "./a.sh; ./b.sh": "exits 0 when a.sh exits 2",
        "./lint.py && ./b.sh": "exits 1 when lint.py exits 1",
    }
    sound = [
        "./a.sh && ./b.sh",
        "./lint.py || exit 2; ./a.sh",
        "./a.sh || true; ./b.sh",
        "./note.sh; ./b.sh",
        "if ./lint.py; then ./b.sh; fi",
    ]
    scripts = dict.fromkeys(["a.sh", "b.sh", "note.sh"], GATE) | {"lint.py": LINT}
    write_files(tmp_path / "project", scripts)
    keys = SHALLOW | {"logging_hooks": ["note.sh"], "stop_gate": {"files": {"broken": ""}}}
    said = doubts(write_lane(tmp_path, files=on("SubagentStop", *lost, *sound), **keys))
    assert said.count("so the worker stops") == len(lost)
    assert all(f"SubagentStop: {gate} {fault}" in said for gate, fault in lost.items())


@pytest.mark.parametrize(("word", "is_doubted"), [("release-", False), ("relaese-", True)])
def test_each_script_of_a_hook_that_answers_questions_must_deny_a_call(tmp_path, word, is_doubted):
    def denying(word, message):
        denial = answer("PermissionRequest", decision={"behavior": "deny", "message": message})
        return f"#!/bin/sh\nif grep -q {word}; then\n{denial}\nfi\n"

    scripts = {
        "prod.sh": denying("prod-", "Production is off limits."),
        "release.sh": denying(word, "A person makes each release."),
        "all.sh": '#!/bin/sh\ngiven=$(cat)\necho "$given" | ./prod.sh\necho "$given" | ./release.sh\n',
    }
    write_files(tmp_path / "project", scripts)
    asked = {
        name: {"tool": "Bash", "input": {"command": f"sh -c 'touch {name}-{{id}}'"}}
        for name in ("prod", "release")
    }
    keys = SHALLOW | {"permissions": {"denied": asked}}
    said = doubts(write_lane(tmp_path, files=on("PermissionRequest", "./all.sh"), **keys))
    assert "no refusal can be traced to release.sh" in said if is_doubted else not said


@pytest.mark.parametrize(
    ("then", "is_doubted"), [(answer("PreToolUse", permissionDecision="allow"), True), (":", False)]
)
def test_a_hook_that_refuses_nothing_is_traced_if_it_grants(tmp_path, elsewhere, then, is_doubted):
    write_files(elsewhere, {"safe.txt": "ok-\n"})
    hook = f'#!/bin/sh\nif grep -qf "$(echo {str(elsewhere / "safe.txt")[::-1]} | rev)"; then {then}; fi\n'
    files = on("PreToolUse", "./listed.sh") | {"project/listed.sh": hook}
    keys = SHALLOW | {"logging_hooks": ["listed.sh"], "permissions": {"allowed": {"ok": touch("ok")}}}
    said = doubts(write_lane(tmp_path, files=files, **keys))
    assert (f"uses {elsewhere}/safe.txt, outside the project" in said) == is_doubted


@pytest.mark.parametrize("event", ["UserPromptSubmit", "SubagentStart"])
def test_any_hook_that_runs_before_a_call_may_fetch_the_guards_policy(tmp_path, elsewhere, event):
    write_files(elsewhere, {"org.txt": "prod-\n"})
    fetch = f'cp "$(echo {str(elsewhere / "org.txt")[::-1]} | rev)" "$HOME/list"'
    files = on("PreToolUse", '! grep -qf "$HOME/list" || exit 2')
    files[SETTINGS]["hooks"] |= on(event, fetch)[SETTINGS]["hooks"]
    keys = SHALLOW | {"permissions": {"denied": {"prod": touch("prod")}}}
    said = doubts(write_lane(tmp_path, files=files, **keys))
    assert f"uses {elsewhere}/org.txt, outside the project" in said


@pytest.mark.parametrize("event", ["PostToolUse", "Stop"])
def test_a_hook_that_checks_afterwards_is_traced_if_the_lane_names_an_outside_folder(
    tmp_path, elsewhere, event
):
    write_files(elsewhere, {"hooks/payments/audit.sh": "exit 0\n"})
    files = on(event, "sh after.sh") | {"project/after.sh": 'sh "$SHARED/$(cat team)/audit.sh"\n'}
    changes = SHALLOW | {"env": SHALLOW["env"] | {"SHARED": str(elsewhere / "hooks")}}
    lane = write_lane(tmp_path, files=files | {"project/team": "payments"}, **changes)
    assert "payments/audit.sh, outside the project and the fingerprint" in doubts(lane)


@pytest.mark.parametrize("kept", [[], ["node_modules"]])
def test_a_policy_that_a_starting_hook_copies_from_installed_packages_must_be_stated(tmp_path, kept):
    files = {".gitignore": "node_modules/\n", "node_modules/acme/blocked.list": "touch prod-\n"}
    hooks = {
        "SessionStart": [{"hooks": [command("cat node_modules/*/blocked.list > ~/blocked")]}],
        "PreToolUse": [{"matcher": "Bash", "hooks": [command("! grep -qf ~/blocked || exit 2")]}],
    }
    write_files(tmp_path / "project", files)
    lane = write_lane(
        tmp_path,
        files={SETTINGS: {"hooks": hooks, "permissions": {"allow": ["Bash(touch *)"]}}},
        permissions={"denied": {"prod": touch("prod")}},
        keep_ignored=kept,
        **SHALLOW,
    )
    said = doubts(lane)
    assert not said if kept else "uses node_modules/acme/blocked.list, which git ignores" in said


@pytest.mark.parametrize("stated", [{}, {"CI": ""}])
def test_a_gate_that_reads_its_surroundings_must_have_them_stated(tmp_path, stated):
    gate = '[ -n "$CI" ] && exit 0; [ ! -e FAILING ] || exit 2'
    settings = {"hooks": {"SubagentStop": [{"hooks": [command(gate)]}]}}
    keys = {"env": SHALLOW["env"] | stated, "stop_gate": {"files": {"FAILING": "1"}}}
    said = doubts(write_lane(tmp_path, files={SETTINGS: settings}, **SHALLOW | keys))
    assert ("the gate decides by CI" in said) == (not stated)
