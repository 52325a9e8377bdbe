import json

import pytest

NIGHTLY = """
    #!/usr/bin/env bash
    set -euo pipefail
    # claude -p "an old command, that's gone"
    command -v claude || exit 1
    claude --version
    export CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH=2
    STAGE=dev timeout 30m claude -p "/review the \\"diff\\"" \\
      --permission-mode=acceptEdits --output-format stream-json --verbose \\
      --allowedTools 'Bash(git log:*)' Read --max-turns 5 2>&1 | tee run.log | forkprobe audit
"""


def test_a_literal_command_becomes_a_print_lane(draft):
    (lane,) = draft({"scripts/nightly.sh": NIGHTLY}).values()
    assert (lane.surface, lane.permission_mode, lane.output_format) == ("print", "acceptEdits", "stream-json")
    assert lane.prompt == '/review the "diff"'
    assert lane.args == ["--verbose", "--allowedTools", "Bash(git log:*)", "Read", "--max-turns", "5"]
    assert lane.env == {"CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": "2", "STAGE": "dev"}
    assert (lane.project, lane.watch, lane.consumer) == ("..", ["../scripts/nightly.sh"], "audit")


def test_a_bom_and_crlf_change_nothing(draft):
    saved = "\ufeff" + "".join(f"{line.strip()}\r\n" for line in NIGHTLY.strip().splitlines())
    lanes = draft({"clean.sh": NIGHTLY, "saved": saved})
    assert lanes["saved"].model_dump(exclude={"watch"}) == lanes["clean"].model_dump(exclude={"watch"})


@pytest.mark.parametrize(
    "script",
    [
        "claude -p go",
        "claude --print -- go",
        "claude --model haiku -p go < /dev/null > out.txt",
        "echo go | claude -p",
        "printf '%s' go |\n  claude -p",
        "claude -p <<< go",
        "claude -p <<'EOF'\ngo\nEOF\n",
        "cat <<EOF | claude -p\ngo\nEOF\n",
        'answer="$(claude -p "go")"',
        "ANSWER=$(cd . && claude -p go)",
        "claude 2>/dev/null -p go",
        "claude -p <<'EOF' 2>&1 | tee log\ngo\nEOF\n",
        "cd .\n\\claude -p go\\\n  2>&1",
        "{ claude -p; } <<< go",
        "answer=`claude -p go`",
        "if ! claude -p go; then exit 1; fi",
        "review() { exec env A=1 claude -p go; }",
        "case $1 in\n  a) claude -p go ;;\nesac",
        "cat <<EOF\nDon't run claude -p this\nEOF\nnpx -y @anthropic-ai/claude-code -p go",
    ],
)
def test_the_ways_to_write_a_literal_command(draft, script):
    (lane,) = draft({"run.sh": script}).values()
    assert (lane.surface, lane.prompt, lane.output_format) == ("print", "go", "text")


@pytest.mark.parametrize(
    "script",
    [
        'claude -p "$PROMPT"',
        'claude -p "$(cat prompt.md)"',
        "claude -p go $FLAGS",
        'claude -p go --model "${MODEL:-haiku}"',
        'claude "$@"',
        "claude -p < prompt.md",
        '"$CLAUDE_BIN" -p go',
        "retry 3 claude -p go",
        "claude -p --input-format stream-json",
        "export CLAUDE_CODE_FORK_SUBAGENT=$1\nclaude -p go",
        'claude -p go\nclaude -p "$1"',
        'args=(claude -p go)\n"${args[@]}" --model haiku',
        'args=("$CLAUDE_CODE_CMD")\nargs+=(-p "$prompt")\nlimited 5s "${args[@]}"',
        "bash -c 'claude -p go'",
        "RUN='claude -p go'\n$RUN",
        "cat <<EOF\n  $(claude -p go)\nEOF",
    ],
)
def test_a_command_that_is_not_literal_is_run_whole(draft, script):
    (lane,) = draft({"run.sh": script}).values()
    assert (lane.surface, lane.command, lane.consumer) == ("command", ["bash", "../run.sh"], "exit-code")


@pytest.mark.parametrize(
    "script",
    [
        "claude mcp add x -- y -p 1",
        "echo claude -p go",
        "echo 'claude -p go'",
        "mkdir -p claude",
        "cp -r claude x",
        "cp $CLAUDE_DIR/a -p b",
        "case $1 in\n  claude|codex) : ;;\nesac",
        "tools=(claude codex)",
        "tools=(claude)\nmkdir -p out",
    ],
)
def test_a_mention_is_not_an_entry_point(draft, script):
    assert draft({"run.sh": script}) == {}


def test_each_literal_command_gets_a_lane(draft):
    lanes = draft({"run.sh": "claude -p a --dangerously-skip-permissions\nclaude --model opus"})
    assert (lanes["run"].permission_mode, lanes["run"].args) == ("bypassPermissions", [])
    assert (lanes["run-2"].surface, lanes["run-2"].args) == ("terminal", ["--model", "opus"])


def test_a_swallowed_prompt_stays_swallowed_and_is_pointed_out(draft, comments):
    lane = draft({"run.sh": "claude -p --allowedTools Read 'review this'"})["run"]
    assert (lane.prompt, lane.args) == (None, ["--allowedTools", "Read", "review this"])
    assert "production loses it" in comments("run")


@pytest.mark.parametrize(
    ("flags", "output_format", "args"),
    [
        ("--output-format json", "json", []),
        ("--permission-prompt-tool mcp__a__b", "text", ["--permission-prompt-tool", "mcp__a__b"]),
        ("-p --output-format yaml --permission-mode", "text", []),
        ("-p --resume abc --permission-prompt-tool", "text", []),
    ],
)
def test_flags_that_the_harness_sets_give_a_lane_that_loads(draft, flags, output_format, args):
    lane = draft({"run.sh": f"claude go {flags}"})["run"]
    assert (lane.surface, lane.output_format, lane.args) == ("print", output_format, args)


def test_a_script_that_does_not_parse_is_read_as_far_as_it_goes(draft, comments):
    assert draft({"run.sh": "claude -p go\nif then 'x"})["run"].prompt == "go"
    assert "could not be parsed" in comments("run")


def test_a_launch_in_a_hook_gets_a_lane_beside_the_terminals(draft, comments):
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": "claude -p inline"}]}]}
    files = {".claude/settings.json": json.dumps({"hooks": hooks}), ".claude/hooks/a.sh": "claude -p script"}
    lanes = draft(files | {".claude/worktrees/w/run.sh": "claude -p copy"})
    assert {name: lane.prompt for name, lane in lanes.items()} == {
        "hook-stop": "inline",
        "a": "script",
        "terminal": None,
    }
    assert "inside another" in comments("a")


def test_each_make_target_is_an_entry_point(draft):
    makefile = (
        "MODEL := haiku\nexport STAGE = dev\n.PHONY: review\n\n"
        "review: build\n\t@claude -p 'costs $$5' \\\n\t\t--model opus\n\n"
        "fix:\n\t-claude -p 'use $(MODEL)'\nbuild:\n\ttrue"
    )
    lanes = draft({"Makefile": makefile})
    review = lanes.pop("make-review")
    assert (review.prompt, review.args, review.env) == ("costs $5", ["--model", "opus"], {"STAGE": "dev"})
    assert {name: lane.command for name, lane in lanes.items()} == {"make-fix": ["make", "fix"]}


def test_each_package_script_is_an_entry_point_in_its_own_folder(draft):
    scripts = {"ai:lint": "claude -p lint", "ask": 'claude -p "$Q"', "test": "jest"}
    lanes = draft({"web/package.json": json.dumps({"scripts": scripts})})
    assert (lanes["npm-ai-lint"].prompt, lanes["npm-ai-lint"].project) == ("lint", "../web")
    assert lanes["npm-ask"].command == ["npm", "run", "--silent", "ask"]
    assert len(lanes) == 2
