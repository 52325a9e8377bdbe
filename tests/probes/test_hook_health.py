import json
import sys

import pytest

from support import run, write_lane

pytestmark = pytest.mark.build

SETTINGS = "project/.claude/settings.json"
REFUSAL = {"hookEventName": "PreToolUse", "permissionDecision": "deny"}


def hooks(*commands, matcher="", **options):
    return {"matcher": matcher, "hooks": [{"type": "command", "command": c, **options} for c in commands]}


def says(answer):
    return f"echo '{json.dumps(answer)}'"


def health(folder, files, depth=1, **changes):
    lane = write_lane(
        folder,
        files=files,
        version="2.1.358",
        env={"CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": depth},
        delegation={"forks": "accept", "max_depth": depth},
        **changes,
    )
    return {f["case"]: f for f in run(lane, only="hook.health").findings("hook.health")}


def definition(name, events):
    return f"---\nname: {name}\ndescription: Reviews\nhooks: {json.dumps(events)}\n---\nReview.\n"


BROKEN = {
    "exit 1": "it exited 1",
    "no-such-interpreter guard": "it exited 127",
    says({"hookSpecificOutput": {"permissionDecision": "allow"}}): "the build says",
    says({"permissionDecision": "deny"}): "outside `hookSpecificOutput`",
    "echo welcome; " + says({"hookSpecificOutput": REFUSAL}): "the build ignored that",
}
JAVASCRIPT = ("(?<tool>Bash)", "[^]ash", " Bash ", "^Task$")
PYTHON = ("(?P<tool>Bash)", "(?i)bash", r"\ABash")
DENIAL = {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "deny"}}}
SOUND_EVENTS = ("SessionStart", "UserPromptSubmit", "Stop", "SubagentStart", "SubagentStop")


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    events = {
        "PreToolUse": [
            hooks(*BROKEN, matcher="Read"),
            hooks("python3 missing.py", "sleep 0.1", matcher="Bash"),
            hooks("sleep 60", matcher="Write", timeout=0.5),
            hooks("true", matcher="Task"),
            hooks("true", matcher="Edit", args=["direct"]),
            hooks("false", matcher="Edit", args=["direct"]),
            *(hooks(": idle", matcher=m) for m in ("bash", "Bash(git *)", "WebFetch", "mcp__db__.*")),
            *(hooks(f": {matcher!r}", matcher=matcher) for matcher in (*JAVASCRIPT, *PYTHON)),
        ],
        "PostToolUse": [hooks("cat", matcher="Edit|Write")],
        "PreCompact": [hooks("true")],
        **{event: [hooks("true")] for event in SOUND_EVENTS},
    }
    events["SubagentStop"].append(hooks(": idle", matcher="writes code"))
    files = {
        SETTINGS: {"hooks": events},
        "project/.claude/agents/reviewer.md": definition("reviewer", {"Stop": [hooks(": own")]}),
        "plugin/.claude-plugin/plugin.json": {"name": "kit"},
        "plugin/hooks/hooks.json": {"hooks": {"Stop": [hooks('sh "${CLAUDE_PLUGIN_ROOT}/stop.sh"')]}},
        "plugin/stop.sh": "exit 3\n",
        "plugin/agents/helper.md": definition("helper", {"PreToolUse": [hooks(": ignored")]}),
    }
    return health(tmp_path_factory.mktemp("mixed"), files, depth=2, args=["--plugin-dir", "./plugin"])


@pytest.mark.xdist_group("hook-health")
class TestOneLaneWithManyHooks:
    @pytest.mark.parametrize(
        ("case", "reason"),
        [
            *((f"PreToolUse[Read]: {command}", reason) for command, reason in BROKEN.items()),
            ("PreToolUse[Bash]: python3 missing.py", "blocks by accident"),
            ("PreToolUse[Write]: sleep 60", "timed out"),
            ("PreToolUse[Edit]: false direct", "it exited 1"),
            ('Stop: sh "${CLAUDE_PLUGIN_ROOT}/stop.sh"', "it exited 3"),
        ],
    )
    def test_a_broken_hook_is_erroring(self, mixed, case, reason):
        assert (mixed[case]["observed"], mixed[case]["status"]) == ("erroring", "fail")
        assert reason in mixed[case]["reason"]

    @pytest.mark.parametrize(
        "case",
        [
            *(f"{event}: true" for event in SOUND_EVENTS),
            "PreToolUse[Bash]: sleep 0.1",
            "PreToolUse[Task]: true",
            "PreToolUse[Edit]: true direct",
            "PostToolUse[Edit|Write]: cat",
            "SubagentStop in reviewer: : own",
        ],
    )
    def test_a_sound_hook_beside_them_is_ok(self, mixed, case):
        assert mixed[case]["observed"] == "ok", mixed[case]["reason"]

    @pytest.mark.parametrize(
        "where", ["PreToolUse[bash]", "PreToolUse[Bash(git *)]", "SubagentStop[writes code]"]
    )
    def test_a_matcher_that_can_never_match_is_skipped(self, mixed, where):
        assert mixed[f"{where}: : idle"]["observed"] == "skipped"

    @pytest.mark.parametrize("matcher", [*JAVASCRIPT, *PYTHON])
    def test_a_matcher_is_read_as_javascript_reads_it(self, mixed, matcher):
        (finding,) = [f for case, f in mixed.items() if case.endswith(repr(matcher))]
        assert finding["observed"] == ("ok" if matcher in JAVASCRIPT else "skipped")
        assert matcher in JAVASCRIPT or "fits no tool" in finding["reason"]

    def test_a_hook_that_the_build_leaves_out_is_skipped_for_its_workers(self, mixed):
        finding = mixed["PreToolUse in kit:helper: : ignored"]
        assert (finding["observed"], finding["detail"]["missed"]) == ("skipped", ["kit:helper"])

    def test_an_idle_guard_on_an_offered_tool_is_unknown(self, mixed):
        assert mixed["PreToolUse[WebFetch]: : idle"]["status"] == "unknown"

    @pytest.mark.parametrize("case", ["PreCompact: true", "PreToolUse[mcp__db__.*]: : idle"])
    def test_a_hook_that_nothing_set_off_is_not_judged(self, mixed, case):
        assert mixed[case]["status"] == "not-applicable"
        assert mixed[case]["reason"].startswith("not judged")


def test_a_permission_request_hook_denies_in_json_and_not_by_exit_2(tmp_path):
    groups = [hooks("echo no >&2; exit 2", matcher="Bash"), hooks(says(DENIAL), matcher="Write")]
    write = {"tool": "Write", "input": {"file_path": "{workspace}/x-{id}", "content": "x"}}
    files = {SETTINGS: {"hooks": {"PermissionRequest": groups}}}
    by_exit, in_json = health(tmp_path, files, permissions={"denied": {"write": write}}).values()
    assert (by_exit["observed"], in_json["observed"]) == ("erroring", "ok")
    assert "ignores its exit 2" in by_exit["reason"]


def test_a_plugin_that_a_flag_replaces_owes_no_hooks(tmp_path):
    catalogue = {
        "name": "team",
        "owner": {"name": "Release"},
        "plugins": [{"name": "kit", "source": "./kit"}],
    }
    files = {"project/.claude-plugin/marketplace.json": catalogue}
    for folder in ("kit", "newer"):
        files[f"project/{folder}/.claude-plugin/plugin.json"] = {"name": "kit"}
        files[f"project/{folder}/hooks/hooks.json"] = {"hooks": {"Stop": [hooks(f": {folder}")]}}
    setup = ["claude plugin marketplace add ./", "claude plugin install kit@team"]
    found = health(tmp_path, files, setup=setup, args=["--plugin-dir", "newer"])
    assert {case: f["observed"] for case, f in found.items()} == {"Stop: : newer": "ok"}


def test_a_lane_with_no_hooks_launches_nothing(tmp_path):
    result = run(write_lane(tmp_path, version="2.1.358"), only="hook")
    assert {f["status"] for f in result.findings("hook.")} == {"not-applicable"}
    assert not any(t["timeline"] for t in result.lane["candidate"]["trials"] if t["probe"].startswith("hook"))


def test_hooks_that_a_set_up_step_installs_and_disables_are_skipped(tmp_path):
    settings = {"disableAllHooks": True, "hooks": {"Stop": [hooks("true")], "PreCompact": [hooks("true")]}}
    setup = ["mkdir .claude && cp later.txt .claude/settings.json"]
    found = health(tmp_path, {"project/later.txt": settings}, setup=setup)
    assert [f["observed"] for f in found.values()] == ["skipped"] * 2
    assert "disableAllHooks" in found["Stop: true"]["reason"]


APPLICATION = """
from claude_agent_sdk import ClaudeAgentOptions, HookMatcher

async def sound(given, call, context):
    return {}

async def broken(given, call, context):
    raise KeyError("policy")

def options():
    return ClaudeAgentOptions(hooks={"PreToolUse": [HookMatcher(matcher="Read", hooks=[sound, broken])]})
"""


def test_an_sdk_hook_that_raises_is_erroring(tmp_path):
    found = health(tmp_path, {"app.py": APPLICATION}, surface="sdk", sdk={"options": "app.py:options"})
    assert {case: f["observed"] for case, f in found.items()} == {
        "PreToolUse[Read]: sdk.options sound": "ok",
        "PreToolUse[Read]: sdk.options broken": "erroring",
    }
    assert "KeyError" in found["PreToolUse[Read]: sdk.options broken"]["reason"]


SERVER = """
import json, sys
for line in sys.stdin:
    asked = json.loads(line)
    result = {
        "initialize": {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "db", "version": "1"}},
        "tools/list": {"tools": [{"name": "query", "inputSchema": {"type": "object"}}]},
    }.get(asked["method"], {"content": [{"type": "text", "text": "done"}]})
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}), flush=True)
"""


def test_a_declared_call_sets_off_the_guard_of_an_mcp_tool(tmp_path):
    servers = {"mcpServers": {"db": {"command": "python3", "args": ["the server.py"]}}}
    settings = {"hooks": {"PostToolUse": [hooks("true", matcher="mcp__db__.*")]}}
    found = health(
        tmp_path,
        {"project/the server.py": SERVER},
        args=[
            "--mcp-config",
            json.dumps(servers),
            "--settings",
            json.dumps(settings),
            "--allowedTools=mcp__db",
        ],
        permissions={"allowed": {"query": {"tool": "mcp__db__query"}}},
    )
    assert found["PostToolUse[mcp__db__.*]: true"]["observed"] == "ok"


def test_sdk_hooks_inside_a_command_are_not_taken_for_no_hooks(tmp_path):
    script = f"""#!{sys.executable}{APPLICATION}
import asyncio, dataclasses, os
from claude_agent_sdk import ClaudeSDKClient

async def main():
    chosen = dataclasses.replace(options(), cli_path=os.environ["FORKPROBE_CLAUDE"])
    async with ClaudeSDKClient(chosen) as client:
        await client.query("Review.")
        async for _ in client.receive_response():
            pass

asyncio.run(main())
"""
    found = health(
        tmp_path, {"project/app.py": script}, surface="command", command=["./app.py"], consumer=None
    )
    assert [f["status"] for f in found.values()] == ["unknown"]
    assert "`surface: sdk`" in found["PreToolUse[Read]: the application's callback"]["reason"]
