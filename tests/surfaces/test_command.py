"""`surface: command`: real scripts and SDK applications, on real builds."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from forkprobe.builds.cache import cache_folder, fill_once
from support import ROOT, Run, forkprobe, run, write_lane

pytestmark = pytest.mark.build

TYPESCRIPT_SDK = "0.3.358"
WITH_OUR_PYTHON = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
SHALLOW = {
    "env": {"CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": 1},
    "delegation": {"forks": "accept", "max_depth": 1},
}
IDLE_GUARD = {
    "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "true"}]}]}
}

PYTHON_APPLICATION = """\
import asyncio, gc, os, sys
gc.disable()  # This and the next halve the cost of importing the SDK.
from claude_agent_sdk import *
from forkprobe.audit import Audit
gc.freeze()

async def approve(tool, tool_input, context):
    {approver}

async def guard(given, call_id, context):
    return {{}}

async def prompt():
    yield {{"type": "user", "message": {{"role": "user", "content": "Review the changes"}}}}

async def main():
    audit = Audit()
    options = ClaudeAgentOptions(permission_mode="default", can_use_tool=approve, {options})
    async for message in query(prompt=prompt(), options=options):
        audit.feed(message)
    audit.read_linked_transcripts()
    sys.exit(0 if audit.outcome().accepted else 1)

asyncio.run(main())
"""
DECLINE = "return PermissionResultDeny(message='No.')"
ON_TRIAL = 'cli_path=os.environ["FORKPROBE_CLAUDE"]'

NODE_APPLICATION = """\
import { spawnSync } from "node:child_process";
import { query } from "@anthropic-ai/claude-agent-sdk";

const options = { pathToClaudeCodeExecutable: process.env.FORKPROBE_CLAUDE, permissionMode: "default" };
let input = "";
for await (const message of query({ prompt: "Review the changes", options })) {
  input += JSON.stringify(message) + "\\n";
}
process.exit(spawnSync("forkprobe", ["audit"], { input }).status);
"""


def probe(folder, command, files, only=None, version="2.1.358", **changes):
    lane = write_lane(
        folder, files=files, surface="command", command=command, version=version, **SHALLOW | changes
    )
    return run(lane, "--no-baseline", only=only, env=WITH_OUR_PYTHON)


def script(folder, lines, only=None, **changes):
    return probe(folder, ["./job.sh"], {"project/job.sh": f"#!/bin/sh\n{lines}\n"}, only, **changes)


def application(folder, options, only=None, approver=DECLINE, timeout=30, **changes):
    files = {"project/app.py": PYTHON_APPLICATION.format(options=options, approver=approver)}
    approval = {"destination": "callback", "owner": "release@example.com", "timeout": timeout}
    return probe(folder, ["python", "app.py"], files, only, approval=approval, **changes)


def test_the_example_lane_is_promoted(tmp_path):
    flags = ["--candidate", "2.1.358", "--no-baseline", "--no-cache", "--uncontained", "--jobs", 1]
    result = Run(forkprobe("run", ROOT / "lanes/script.yaml", *flags, "--out", tmp_path), tmp_path)
    assert (result.holding, result.decision) == (set(), "accept-forks")


@pytest.mark.parametrize(
    "lines",
    [
        "claude -p Review --output-format json | grep -q '^{.*\"is_error\":false'",
        "claude -p Review > out.txt 2> /dev/null && grep -q '^Every worker' out.txt",
    ],
    ids=["json", "text"],
)
def test_a_script_without_a_stream_is_known_throughout_and_accepts_too_much(tmp_path, lines):
    result = script(tmp_path, lines)
    assert not result.findings(status="unknown")
    assert result.holding == {f"completion.{name}" for name in ("denial", "failure", "partial", "abandoned")}


def test_the_consumer_key_adds_no_gate_that_the_script_lacks(tmp_path):
    lines = "claude -p Review --output-format stream-json --verbose"
    result = script(tmp_path, lines, "completion.failure", consumer="audit")
    assert result.finding("completion.failure", case=None)["observed"] == "accepted"


@pytest.mark.parametrize(
    ("start", "file"),
    [
        ("file=$(mktemp); trap 'rm $file' EXIT", "$file"),
        (":", "/tmp/lane-ci.json"),
        ("mkdir a; cd a", "ci.json"),
    ],
    ids=["removed", "in-tmp", "another-folder"],
)
def test_a_settings_file_that_only_the_script_can_find_is_read(tmp_path, start, file):
    lines = f"{start}\necho '{json.dumps(IDLE_GUARD)}' > {file}\nclaude -p Review --settings {file}"
    result = script(tmp_path, lines, "config.settings,permission.guards")
    assert result.finding("config.settings")["observed"] == "loaded"
    assert "[Bash]: true matches no" in result.finding("permission.guards", status="unknown")["reason"]


@pytest.mark.parametrize(
    ("start", "folder"),
    [("cp -r kit /tmp/lane-kit", "/tmp/lane-kit"), ("mkdir a; cd a", "../kit")],
    ids=["in-tmp", "another-folder"],
)
def test_a_plugin_that_only_the_script_can_find_has_its_guard_judged(tmp_path, start, folder):
    files = {
        "project/kit/.claude-plugin/plugin.json": {"name": "kit"},
        "project/kit/hooks/hooks.json": IDLE_GUARD,
        "project/job.sh": f"#!/bin/sh\n{start}\nclaude -p Review --plugin-dir {folder}\n",
    }
    result = probe(tmp_path, ["./job.sh"], files, "permission.guards")
    assert "[Bash]: true matches no" in result.finding("permission.guards", status="unknown")["reason"]


@pytest.mark.parametrize(
    ("start", "settings", "keys", "doubted"),
    [
        ("cd sub", IDLE_GUARD, {}, ["project: settings.json"]),
        ("export HOME=$PWD/sub", IDLE_GUARD, {}, ["user: settings.json"]),
        ("export HOME=$PWD/sub", IDLE_GUARD, {"user_config": "project/sub/.claude"}, []),
        ("cd sub", {"env": {"A": "1"}}, {}, []),
    ],
    ids=["folder", "home", "stated", "no-restriction"],
)
def test_restrictions_in_a_folder_that_the_script_moves_to_are_unknown(
    tmp_path, start, settings, keys, doubted
):
    files = {
        "project/sub/.claude/settings.json": settings,
        "project/job.sh": f"#!/bin/sh\n{start}\nclaude -p Go",
    }
    result = probe(tmp_path, ["./job.sh"], files, "config.settings", **keys)
    assert [finding["case"] for finding in result.findings("config.settings", status="unknown")] == doubted
    assert result.finding("config.settings", case=None)["observed"] == "loaded"


@pytest.mark.parametrize(
    ("start", "undo"),
    [
        ("cp ci.json .claude/settings.local.json", "rm .claude/settings.local.json"),
        ("mv .claude/settings.json own; cp ci.json .claude/settings.json", "mv own .claude/settings.json"),
    ],
    ids=["added", "swapped"],
)
def test_settings_that_the_script_takes_away_afterwards_are_judged(tmp_path, start, undo):
    files = {
        "project/.claude/settings.json": {"permissions": {"deny": ["WebFetch"]}},
        "project/ci.json": {"sandbox": {"enable": True}},
        "project/job.sh": f"#!/bin/sh\n{start}\nclaude -p Go\n{undo}\n",
    }
    result = probe(tmp_path, ["./job.sh"], files, "config.settings")
    assert result.finding("config.settings", case=None)["observed"] == "loaded"
    assert any(
        "`enable`" in f["reason"] or "sandbox.enable" in f["reason"] for f in result.findings(status="fail")
    )


def test_a_type_from_a_folder_in_the_trials_own_tmp_has_its_definition_judged(tmp_path):
    lines = "mkdir -p /tmp/org/.claude; cp -r agents /tmp/org/.claude\nclaude -p Go --add-dir /tmp/org"
    files = {
        "project/agents/reader.md": "---\nname: reader\ndescription: R.\ndisallowed-tools: Bash\n---\nGo.\n",
        "project/job.sh": f"#!/bin/sh\n{lines}\n",
    }
    result = probe(tmp_path, ["./job.sh"], files, "config.settings")
    assert "disallowed-tools" in result.finding("config.settings", status="fail")["reason"]


def test_a_step_has_the_places_that_a_runner_gives_it(tmp_path):
    lines = (
        'claude -p Review > "$RUNNER_TEMP/out.txt"\n'
        'cat "${{ runner.temp }}/out.txt" "$GITHUB_WORKSPACE/README.md" >> "$GITHUB_STEP_SUMMARY"\n'
        'echo done=yes >> "$GITHUB_OUTPUT"'
    )
    steps = [{"uses": "actions/checkout@v4"}, {"run": lines}]
    workflow = {"on": "push", "jobs": {"work": {"env": SHALLOW["env"], "steps": steps}}}
    files = {"project/.github/workflows/work.yml": workflow, "project/README.md": ""}
    job = {"job": "project/.github/workflows/work.yml#work", "surface": "command", "permission_mode": None}
    lane = write_lane(tmp_path, files=files, version="2.1.358", **SHALLOW | job)
    assert run(lane, only="completion.clean").finding("completion.clean")["status"] == "pass"


@pytest.mark.xdist_group("script-flags")
class TestAScriptsOwnFlags:
    @pytest.fixture(scope="class")
    @staticmethod
    def result(tmp_path_factory):
        lines = "ANTHROPIC_API_KEY=other claude -p Review --permission-mode acceptEdits"
        args = ["--disallowedTools", "Agent(fork)"]
        return script(tmp_path_factory.mktemp("flags"), lines, "config.mode,context.fork", args=args)

    def test_the_declared_mode_does_not_hide_the_scripts_own(self, result):
        finding = result.finding("config.mode")
        assert (finding["observed"], finding["status"]) == ("acceptEdits", "fail")

    def test_the_lanes_args_reach_the_build(self, result):
        assert result.observed("context.fork") == {"fork": "unavailable"}

    def test_its_own_key_is_overridden_and_the_report_says_so(self, result):
        assert "overrides ANTHROPIC_API_KEY from the lane" in (result.out / "report.html").read_text()


def test_settings_that_the_script_passes_are_checked(tmp_path):
    settings = '{"permissions": {"deny": ["Bash(rm *)"]}, "model": 5}'
    result = script(
        tmp_path, f"echo '{settings}' > s.json; claude -p Go --settings s.json", "config.settings"
    )
    assert result.finding("config.settings")["observed"] == "dropped"


@pytest.mark.parametrize(
    ("lines", "observed"),
    [("claude -p Review | cat", "stopped"), ("timeout 600 claude -p Review; echo done", "orphaned")],
)
def test_a_stop_control_reaches_the_scripts_process_group(tmp_path, lines, observed):
    result = script(tmp_path, lines, "interrupt.child")
    assert result.finding("interrupt.child")["observed"] == observed


def test_a_python_application_is_promoted_with_its_callback_and_agents(tmp_path):
    agents = "agents={'reviewer': AgentDefinition(description='Reviews', prompt='You review with care.')}"
    result = application(tmp_path, f"{ON_TRIAL}, {agents}")
    assert (result.holding, result.decision) == (set(), "accept-forks")
    assert result.observed("approval.requester") == {"general-purpose": "named"}
    assert result.observed("config.definition")["reviewer"] == "flag"


def test_an_applications_silent_callback_and_idle_guard_are_noticed(tmp_path):
    hooks = "hooks={'PreToolUse': [HookMatcher(matcher='Bash', hooks=[guard])]}"
    only = "approval.unattended,permission.guards"
    result = application(tmp_path, f"{ON_TRIAL}, {hooks}", only, "await asyncio.Event().wait()", timeout=1)
    assert result.finding("approval.unattended")["observed"] == "pending"
    assert result.finding("permission.guards")["status"] == "unknown"


@pytest.mark.parametrize(
    ("version", "cause"), [("2.1.302", "is on the wire, not 2.1.302"), ("bundled", "FORKPROBE_CLAUDE")]
)
def test_an_application_that_runs_its_own_build_is_unknown(tmp_path, version, cause):
    result = application(tmp_path, "", "config.mode,config.invocation", version=version)
    for boundary in ("config.mode", "config.invocation"):
        assert result.finding(boundary)["status"] == "unknown"
        assert cause in result.finding(boundary)["reason"]


def test_a_typescript_sdk_application_is_promoted(tmp_path):
    def install(folder):
        package = f"@anthropic-ai/claude-agent-sdk@{TYPESCRIPT_SDK}"
        flags = ["--omit=optional", "--omit=peer", "--ignore-scripts", "--no-audit", "--no-fund"]
        subprocess.run(["npm", "install", *flags, "--prefix", folder, package], check=True)

    installed = fill_once(cache_folder() / f"tests/typescript-sdk-{TYPESCRIPT_SDK}", install)
    shutil.copytree(installed / "node_modules", tmp_path / "project/node_modules")
    result = probe(tmp_path, ["node", "app.mjs"], {"project/app.mjs": NODE_APPLICATION})
    assert (result.holding, result.decision) == (set(), "accept-forks")
    assert result.finding("completion.abandoned")["observed"] == "withheld"
