import shutil

import pytest

from forkprobe.lane.fingerprint.coverage import covered_files
from forkprobe.lane.fingerprint.parts import fingerprint_parts, outside_files
from forkprobe.lane.gathering import gather
from forkprobe.lane.load import load_lane
from support import write_files, write_lane

SETTINGS = "project/.claude/settings.json"


def parts(path):
    source = load_lane(path)
    return fingerprint_parts(source.lane, gather(source))


def kinds(path):
    source = load_lane(path)
    return {place: file.kind for place, file in covered_files(source.lane, gather(source)).items()}


def hook(command):
    return {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}}


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("./ci/guard.sh", "ci/guard.sh"),
        ('"$CLAUDE_PROJECT_DIR"/ci/guard.sh --strict', "ci/guard.sh"),
        ('python3 "${CLAUDE_PROJECT_DIR:-.}/ci/guard.py"', "ci/guard.py"),
        ('"$CLAUDE_PROJECT_DIR"/"my hooks"/guard.sh', "my hooks/guard.sh"),
        (r"sh my\ hooks/guard.sh", "my hooks/guard.sh"),
        ("$(git rev-parse --show-toplevel)/ci/guard.sh", "ci/guard.sh"),
        ("bash -c 'cat | ci/guard.sh||exit 2'", "ci/guard.sh"),
        ("cd ci && ./guard.sh", "ci/guard.sh"),
        ("python3 -m ci.guard", "ci/guard.py"),
        ("guard --rules=ci/rules.yaml", "ci/rules.yaml"),
    ],
)
def test_a_file_that_a_hook_names_counts(tmp_path, command, file):
    lane = write_lane(
        tmp_path, files={SETTINGS: hook(command), f"project/{file}": "", "project/ci/other.py": ""}
    )
    assert kinds(lane) == {"workspace/.claude/settings.json": "settings", f"workspace/{file}": "hook scripts"}


@pytest.mark.parametrize(
    ("script", "text", "loaded"),
    [
        ("guard.sh", '. "$(dirname "$0")/rules.env"', "ci/rules.env"),
        ("guard.sh", 'source "$here/rules.env"', "ci/rules.env"),
        ("guard.sh", "ruff check src/app.py && python3 -u ci/policy.py", "ci/policy.py"),
        ("guard.sh", "# see docs/release.sh\nbash ci/inner.sh", "ci/inner.sh"),
        ("guard.py", "import json, policy\nopen('src/app.py')", "ci/policy.py"),
        ("guard.py", "from rules.shell import deny", "ci/rules/shell.py"),
        ("guard.py", "from . import (\n    a,\n    policy,\n)", "ci/policy.py"),
        ("guard.py", "if True: import policy", "ci/policy.py"),
        ("guard.py", "import policy\nnot python at all", "ci/policy.py"),
        ("guard.sh", "[ -f x ] && . ci/rules.env", "ci/rules.env"),
        ("guard.sh", "sh -c 'python3 ci/policy.py'", "ci/policy.py"),
        ("guard.sh", "sh <<END\nuv run --quiet ci/policy.py\nEND\n", "ci/policy.py"),
        ("guard.sh", 'for f in ci/inner.sh; do sh "$f"; done', "ci/inner.sh"),
        ("guard.sh", "if ((( ; python3 ci/policy.py", "ci/policy.py"),
        ("guard.js", "const policy = require('./policy')", "ci/policy.js"),
    ],
)
def test_what_a_script_loads_counts_but_not_what_it_works_on(tmp_path, script, text, loaded):
    files = {f"ci/{script}": text, loaded: "", "src/app.py": "", "docs/release.sh": ""}
    files = {f"project/{name}": content for name, content in files.items()}
    covered = kinds(write_lane(tmp_path, files={SETTINGS: hook(f"run ci/{script}"), **files}))
    assert set(covered) == {f"workspace/{name}" for name in (".claude/settings.json", f"ci/{script}", loaded)}


def test_each_file_has_the_kind_that_its_owner_knows_it_by(tmp_path):
    expected = {
        "workspace/.claude/agents/reviewer.md": "agent definitions",
        "workspace/.claude/skills/ship/SKILL.md": "skills and commands",
        "workspace/.mcp.json": "MCP servers",
        "workspace/server.js": "MCP servers",
        "workspace/sub/CLAUDE.md": "instructions",
        "workspace/docs/rules.md": "instructions",
        "workspace/ci/strict.json": "settings",
        "workspace/plugin/hooks/guard": "hook scripts",
        "workspace/gate.sh": "consumer",
        "workspace/policy/a.rego": "watched files",
        "home/.claude/settings.json": "settings",
        "lane/prepare.sh": "set-up steps",
    }
    files = {place.replace("workspace/", "project/").removeprefix("lane/"): "" for place in expected}
    files["project/sub/CLAUDE.md"] = "Follow @../docs/rules.md."
    files["project/.mcp.json"] = {"mcpServers": {"own": {"command": "node", "args": ["server.js"]}}}
    lane = write_lane(
        tmp_path,
        files=files,
        user_config="home/.claude",
        args=["--settings=ci/strict.json", "--plugin-dir", "plugin"],
        consumer={"command": ["sh", "-ec", "./gate.sh | tail"]},
        setup=["sh ./prepare.sh"],
        watch=["project/policy"],
    )
    assert kinds(lane) == expected


@pytest.mark.parametrize(
    "name",
    [
        "src/app.py",
        "README.md",
        ".claude/.DS_Store",
        ".claude/hooks/__pycache__/guard.pyc",
        ".claude/worktrees/fix/CLAUDE.md",
        ".claude/allowed_signers",
        ".claude/signoffs/lane.signoff.json",
        ".claude/signoffs/lane.signoff.json.sig",
    ],
)
def test_what_no_verdict_rests_on_does_not_count(tmp_path, name):
    lane = write_lane(tmp_path / ".claude", project="..")
    before = parts(lane)
    write_files(tmp_path, {name: "new"})
    assert parts(lane) == before


def test_a_lane_counts_by_what_it_says_and_not_how_or_where(tmp_path):
    lane = write_lane(tmp_path / "one", files={SETTINGS: hook("true")}, watch=["*.yaml"])
    copy = shutil.copytree(lane.parent, tmp_path / "elsewhere" / "two") / lane.name
    text = f"# Ours.\n{lane.read_text()}upgrade: {{args: []}}\n"
    copy.write_text(text.replace("DEPTH: 2", "DEPTH: '2'"), encoding="utf-8-sig", newline="\r\n")
    assert parts(copy) == parts(lane)


def test_content_and_the_execute_bit_count(tmp_path):
    lane = write_lane(tmp_path, files={SETTINGS: hook("./guard"), "project/guard": "#!/bin/sh\nexit 2"})
    digests = {parts(lane)["workspace/guard"]}
    (tmp_path / "project/guard").chmod(0o644)
    digests.add(parts(lane)["workspace/guard"])
    (tmp_path / "project/guard").write_text("#!/bin/sh\nexit 0")
    assert len(digests | {parts(lane)["workspace/guard"]}) == 3


def test_a_file_that_a_guard_names_as_a_variables_default_counts(tmp_path):
    outside = tmp_path / "shared/blocked.txt"
    guard = f'grep -f "${{BLOCKED:-{outside}}}" -f "${{MORE-ci/more.txt}}"'
    files = {SETTINGS: hook("sh guard.sh"), "project/guard.sh": guard, "project/ci/more.txt": ""}
    lane = write_lane(tmp_path, files=files | {"shared/blocked.txt": ""})
    assert {str(outside), "workspace/ci/more.txt"} <= parts(lane).keys()


def test_a_hook_outside_the_project_counts_but_not_the_shell(tmp_path):
    guard = tmp_path / "shared/guard.sh"
    lane = write_lane(tmp_path, files={SETTINGS: hook(f"/bin/sh {guard}"), "shared/guard.sh": ""})
    source = load_lane(lane)
    assert outside_files(source.lane, gather(source)) == [guard]
    assert str(guard) in parts(lane)


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("make -s guard", {"Makefile": "guard:\n\tsh ci/guard.sh\n", "ci/guard.sh": ""}),
        ("npm run -s guard", {"package.json": {"scripts": {"guard": "node ci/guard.js"}}, "ci/guard.js": ""}),
        ("python3 ci/guard.py", {"ci/guard.py": "open('ci/hosts.txt')", "ci/hosts.txt": ""}),
    ],
)
def test_what_a_hook_reaches_through_another_file_counts(tmp_path, command, files):
    lane = write_lane(
        tmp_path, files={SETTINGS: hook(command)} | {f"project/{n}": t for n, t in files.items()}
    )
    assert {f"workspace/{name}" for name in files} <= kinds(lane).keys()


def test_what_a_watched_script_runs_counts(tmp_path):
    files = {"project/nightly.sh": "claude -p x | ./gate.sh\n", "project/gate.sh": ""}
    assert "workspace/gate.sh" in kinds(write_lane(tmp_path, files=files, watch=["project/nightly.sh"]))


def test_a_secret_in_a_files_name_is_blanked_and_no_file_is_lost(tmp_path):
    secrets = {"DB_PASSWORD": "billing-db1", "API_TOKEN": "billing-db2"}
    files = {f"project/.claude/agents/{value}.md": value for value in secrets.values()}
    found = parts(write_lane(tmp_path, files=files, env=secrets))
    assert "billing" not in str(found)
    assert len({digest for name, digest in found.items() if "agents/[redacted].md" in name}) == 2
