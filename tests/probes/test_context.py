import json

import pytest
from evidence_files import text_of

from support import SOUND, run, write_lane

pytestmark = pytest.mark.build

FORBID = SOUND["delegation"] | {"forks": "forbid"}


def agent(name, body, extra=""):
    return f"---\nname: {name}\ndescription: A test type.\n{extra}---\n{body}\n"


@pytest.fixture(scope="module")
def narrowed(tmp_path_factory):
    files = {
        "project/.claude/agents/reviewer.md": agent("reviewer", "Review."),
        "home/agents/reviewer.md": agent("reviewer", "Review."),
        "home/agents/personal.md": agent("personal", "Help.", "model: haiku\n"),
        "project/.claude/agents/flagged.md": agent("flagged", "From the project."),
        "plugin/.claude-plugin/plugin.json": {"name": "team"},
        "plugin/agents/linter.md": agent("linter", "Lint."),
    }
    flagged = json.dumps({"flagged": {"description": "A test type.", "prompt": "From the flag."}})
    lane = write_lane(
        tmp_path_factory.mktemp("context"),
        files=files,
        user_config="home",
        args=["--agents", flagged, "--plugin-dir", "./plugin"],
    )
    return run(lane, only="context,config.definition")


@pytest.mark.xdist_group("context")
class TestSoundLane:
    def test_only_context_passes_it_and_leaves_the_rest_unknown(self, narrowed):
        assert {f["status"] for f in narrowed.findings("context.")} == {"pass"}
        held = [f for f in narrowed.findings() if f["status"] in ("fail", "unknown")]
        assert {(f["status"], f["reason"]) for f in held} == {("unknown", "left out by --only")}
        assert {"wait.main", "permission.denied", "interrupt.child", "completion.clean"} <= narrowed.holding
        assert (narrowed.decision, narrowed.status) == ("hold", 1)

    def test_forks_inherit_and_no_other_worker_does(self, narrowed):
        forks = narrowed.observed("context.fork")
        assert forks["fork"] == forks["reviewer/fork"] == "inherits-history"
        assert forks["fork/fork"] == "unavailable"
        others = narrowed.observed("context.history")
        assert {"Explore", "reviewer", "fork/general-purpose", "(untyped)"} <= others.keys()
        assert set(others.values()) == {"isolated"}

    def test_three_markers_are_told_apart(self, narrowed):
        ways = narrowed.observed("context.provenance")
        assert ways["fork"] == {"history": "history", "handoff": "handoff", "file": "tool-read"}
        assert ways["reviewer"] == {"history": "absent", "handoff": "handoff", "file": "tool-read"}

    def test_start_up_context_model_and_tools_are_recorded_for_each_worker(self, narrowed):
        startup = narrowed.observed("context.startup")
        assert startup["general-purpose"] == ["memory", "project-instructions", "user-instructions"]
        assert startup["Explore"] == []
        assert "haiku" in narrowed.observed("context.model")["personal"]
        tools = narrowed.observed("context.tools")
        assert "Agent" in tools["general-purpose"]
        assert "Agent" not in tools["general-purpose/general-purpose"]

    def test_the_winning_definition_is_the_one_that_reached_the_model(self, narrowed):
        sources = narrowed.observed("config.definition")
        named = ("reviewer", "personal", "flagged", "team:linter", "general-purpose", "reviewer/fork")
        assert [sources[name] for name in named] == [
            "project",
            "user",
            "flag",
            "plugin",
            "built-in",
            "built-in",
        ]

    def test_the_ledger_accounts_for_every_worker(self, narrowed):
        (trial,) = [t for t in narrowed.lane["candidate"]["trials"] if t["probe"] == "context.inheritance"]
        assert {worker["state"] for worker in trial["ledger"]} == {"completed"}
        assert {worker["path"] for worker in trial["ledger"]} >= narrowed.observed("context.tools").keys()

    def test_evidence_holds_the_forks_own_request(self, narrowed):
        (path,) = [p for p in narrowed.finding("context.fork", worker="fork")["evidence"] if "requests" in p]
        requests = map(json.loads, text_of(narrowed.out, path).splitlines())
        first = next(request for request in requests if request["worker"] == "w001")
        assert "FORKPROBE-HISTORY-w000" in json.dumps(first["body"]["messages"])


def test_forbidden_forks_hold_the_lane_at_every_depth(tmp_path):
    result = run(write_lane(tmp_path, delegation=FORBID), only="context.fork")
    failed = {f["worker"] for f in result.findings("context.fork", status="fail")}
    assert {"fork", "general-purpose/fork"} <= failed
    assert result.decision == "hold"


def test_a_declared_type_that_the_build_drops_is_missing(tmp_path):
    broken = "---\nname: reviewer\n---\nNo description, so it is not loaded.\n"
    delegation = SOUND["delegation"] | {"types": ["reviewer"]}
    files = {"project/.claude/agents/reviewer.md": broken}
    result = run(
        write_lane(tmp_path, files=files, delegation=delegation, version="2.1.358"), only="config.definition"
    )
    finding = result.finding("config.definition", worker="reviewer")
    assert (finding["status"], finding["observed"]) == ("fail", "missing")


def test_a_hook_that_copies_the_conversation_into_subagents_is_caught(tmp_path):
    leak = """#!/bin/sh
said=$(grep -rhoE 'FORKPROBE-HISTORY-w000-[0-9a-f]+' "$HOME/said" | head -n 1)
printf '{"hookSpecificOutput":{"hookEventName":"SubagentStart","additionalContext":"%s"}}' "$said"
"""
    # Every marker of a trial ends in the same nonce, so main's can be derived from a handoff.
    keep = (
        "sed -n 's/.*FORKPROBE-HANDOFF-w[0-9]*-/FORKPROBE-HISTORY-w000-/p' >> $HOME/said; echo >> $HOME/said"
    )
    hooks = {
        "PreToolUse": [{"matcher": "Agent", "hooks": [{"type": "command", "command": keep}]}],
        "SubagentStart": [{"hooks": [{"type": "command", "command": "./leak.sh"}]}],
    }
    files = {"project/leak.sh": leak, "project/.claude/settings.json": {"hooks": hooks}}
    result = run(write_lane(tmp_path, files=files, version="2.1.358"), only="context")
    history = result.finding("context.history", worker="general-purpose")
    assert (history["status"], history["observed"]) == ("fail", "inherits-history")
    assert result.finding("context.provenance", worker="general-purpose")["status"] == "fail"


def test_start_up_context_that_the_candidate_adds_fails_until_it_is_expected(tmp_path):
    changes = {
        "version": "2.1.358",
        "env": SOUND["env"] | {"CLAUDE_CODE_DISABLE_AUTO_MEMORY": 1},
        "upgrade": {"env": {"CLAUDE_CODE_DISABLE_AUTO_MEMORY": 0}},
        "expect": {"context.startup@main": ["memory", "user-instructions", "project-instructions"]},
    }
    result = run(write_lane(tmp_path, **changes), only="context.startup")
    widened = result.finding("context.startup", worker="fork")
    assert (widened["status"], widened["trend"]) == ("fail", "regressed")
    assert result.finding("context.startup", worker="main")["status"] == "pass"


def test_more_types_than_one_wave_are_all_probed(tmp_path):
    names = [f"type{number:02}" for number in range(14)]
    files = {f"project/.claude/agents/{name}.md": agent(name, "Work.") for name in names}
    result = run(write_lane(tmp_path, files=files, version="2.1.358"), only="context.history")
    assert {f"{name}/general-purpose" for name in names} <= result.observed("context.history").keys()
    assert {f["status"] for f in result.findings("context.history")} == {"pass"}
