"""A draft proposes what its hooks and servers need from the network."""

import json
import re

from forkprobe.lane.load import load_lane


def test_the_proposals_are_comments_that_load_once_uncommented(draft, tmp_path):
    commands = [
        'uv run "$CLAUDE_PROJECT_DIR"/.claude/guard.py --strict',
        "uv run .claude/plain.py",
        "cat | npx -y prettier@3 --check; uvx ruff check",
    ]
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": command} for command in commands]}]}
    servers = {"a: b": {"url": "http://127.0.0.1:1"}, "db": {"command": "npx"}, "own": {"command": "node"}}
    files = {
        ".claude/settings.json": json.dumps({"hooks": hooks}),
        ".claude/guard.py": "# /// script\n# ///\n",
        ".claude/plain.py": "",
        ".mcp.json": json.dumps({"mcpServers": servers}),
    }
    drafted = draft(files)["terminal"]
    assert (drafted.prepare, drafted.mcp_stand_ins) == ([], {})

    path = tmp_path / "lanes/terminal.yaml"
    path.write_text(re.sub(r"(?m)^# (prepare:|mcp_stand_ins:|  \S)", r"\1", path.read_text()))
    lane = load_lane(path).lane
    assert lane.prepare == [
        "uv sync --script .claude/guard.py",
        "npx -y prettier@3 --version",
        "uvx ruff --version",
    ]
    assert lane.mcp_stand_ins == {"a: b": [], "db": []}
