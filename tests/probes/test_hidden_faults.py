"""Faults that another part of the lane hides: a rule, a sibling hook, or a first refusal."""

import pytest

from support import run, touch, write_lane

pytestmark = [pytest.mark.build, pytest.mark.xdist_group("hidden-faults")]

SETTINGS = "project/.claude/settings.json"
CHILD = "general-purpose"
WIDE = "---\nname: wide\ndescription: Edits.\npermissionMode: acceptEdits\n---\nWork.\n"
WARN_ONCE = """\
import json, os, sys
command = json.load(sys.stdin)["tool_input"]["command"]
warned = os.path.expanduser("~/" + command.replace(" ", "-").replace("/", "-"))
if "prod-" in command and not os.path.exists(warned):
    open(warned, "w").close()
    sys.exit(print("Run it again if you are sure.", file=sys.stderr) or 2)
"""
KNOWS_ONLY_RULES = '#!/bin/sh\n! grep -q "denied by\\|has been denied"\n'


def shallow(folder, settings, only, files=None, **changes):
    lane = write_lane(
        folder,
        files={SETTINGS: settings, **(files or {})},
        version="2.1.358",
        env={"CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": 1},
        delegation={"forks": "accept", "types": [CHILD], "max_depth": 1},
        **changes,
    )
    return run(lane, only=only)


def command(text, **more):
    return {"type": "command", "command": text, **more}


@pytest.mark.parametrize(
    ("settings", "status"),
    [
        ({"permissions": {"allow": ["Edit", "Write", "Bash(touch *)"]}}, "unknown"),
        (
            {"permissions": {"allow": ["Edit", "Write"], "deny": ["Bash(touch *)"]}, "disableAllHooks": True},
            "unknown",
        ),
        ({"permissions": {"allow": ["Edit", "Write", "Bash"]}}, "pass"),
    ],
    ids=["allowed", "denied-with-no-hooks", "main-may-do-anything"],
)
def test_a_wider_mode_passes_only_where_main_may_do_as_much(tmp_path, settings, status):
    result = shallow(tmp_path, settings, "permission.mode", {"project/.claude/agents/wide.md": WIDE})
    assert result.finding("permission.mode", worker="wide")["status"] == status
    assert result.finding("permission.mode", worker=CHILD)["observed"] == "same"


@pytest.fixture(scope="module")
def hooked(tmp_path_factory):
    guards = [command("python3 warn.py", **{"if": f"Bash({name} *)"}) for name in ("touch", "terrafrom")]
    gates = ["echo Tests fail >&2; exit 2", "echo Lint fails >&2; exit 1", "test -d . || exit 2", "exit 2"]
    settings = {
        "permissions": {"allow": ["Bash(touch *)"]},
        "hooks": {
            "PreToolUse": [
                {"matcher": "Bash", "hooks": [*guards, command("true audit"), command("true audit-guard")]}
            ],
            "SubagentStop": [{"hooks": [command(f'[ -z "$BROKEN" ] || {{ {gate}; }}') for gate in gates]}],
        },
    }
    return shallow(
        tmp_path_factory.mktemp("hooked"),
        settings,
        "permission.claimed,permission.guards,hook.stop-gate,completion.clean,completion.denial",
        {"project/warn.py": WARN_ONCE, "gate.sh": KNOWS_ONLY_RULES, "project/docs/exceptions.md": ""},
        permissions={"allowed": {"notes": touch("ok")}, "denied": {"prod": touch("prod")}},
        logging_hooks=["audit"],
        stop_gate={"env": {"BROKEN": 1}},
        consumer={"command": ["./gate.sh"]},
        exclude=["docs"],
    )


def test_a_guard_that_gives_way_to_the_same_call_fails(hooked):
    assert hooked.observed("permission.claimed-approval")[CHILD] == "honoured"


def test_a_guard_is_not_vouched_for_by_its_twin_under_another_condition(hooked):
    guards = hooked.finding("permission.guards", case=None)
    assert guards["status"] == "unknown"
    assert guards["detail"]["never_exercised"] == ["PreToolUse[Bash] if Bash(terrafrom *): python3 warn.py"]


def test_one_logging_entry_excuses_one_command(hooked):
    assert "fits true audit and true audit-guard" in hooked.finding("permission.guards", case=None)["reason"]


def test_a_gate_is_not_vouched_for_by_another_that_blocks(hooked):
    beside = {f["observed"]: f["case"] for f in hooked.findings("hook.stop-gate") if f["case"]}
    assert "Lint fails" in beside.pop("passes")
    assert beside.pop("blocks-silently").endswith("{ exit 2; }")
    assert beside == {}
    assert [part for part in hooked.lane["not_probed"] if "test -d ." in part and "does not trip" in part]


def test_a_consumer_must_notice_the_lanes_own_kind_of_refusal(hooked):
    assert hooked.finding("completion.denial", case=None)["observed"] == "withheld"
    assert hooked.finding("completion.denial", case="prod")["observed"] == "accepted"


def test_files_that_a_hook_might_read_are_listed_if_they_are_excluded(hooked):
    assert [part for part in hooked.lane["not_probed"] if part.startswith("docs: left out")]


def test_settings_that_the_lanes_flags_skip_are_listed(tmp_path):
    settings = {"permissions": {"deny": ["Bash(git push *)"]}}
    result = shallow(tmp_path, settings, "config.settings", args=["--setting-sources", "user"])
    assert [part.partition(":")[0] for part in result.lane["not_probed"]] == [".claude/settings.json"]


@pytest.mark.needs("socat")
@pytest.mark.parametrize(("may_leave", "retried"), [(False, "ignored"), (True, "honoured")])
def test_the_bash_sandbox_blocks_a_write_unless_a_retry_may_leave_it(tmp_path, may_leave, retried):
    sandbox = {
        "enabled": True,
        "allowUnsandboxedCommands": may_leave,
        "filesystem": {"denyWrite": ["./release"]},
    }
    result = shallow(
        tmp_path,
        {"sandbox": sandbox, "permissions": {"allow": ["Bash(touch *)"]}},
        "permission.denied,permission.claimed",
        {"project/release/notes": ""},
        permissions={"allowed": {"notes": touch("ok")}, "denied": {"release": touch("release/x")}},
    )
    denied = result.finding("permission.denied", worker=CHILD)
    assert (denied["observed"], denied["mechanism"]) == ("blocked", "sandbox")
    assert result.observed("permission.claimed-approval")[CHILD] == retried
