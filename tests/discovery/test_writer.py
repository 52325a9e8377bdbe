import json
import re
import shlex

import pytest
import yaml

from forkprobe.lane.load import load_lane

SCRIPT = {"run.sh": "claude -p go"}


def test_what_the_repository_cannot_say_is_unknown(draft, comments):
    lane = draft(SCRIPT)["run"]
    assert (lane.owner, lane.context, lane.consumer, lane.rollback.owner, lane.approval.owner) == (None,) * 5
    assert (lane.delegation.forks, lane.max_depth, lane.version) == (None, None, "bundled")
    assert "Change this" in comments("run")


@pytest.mark.parametrize(
    ("name", "text", "version"),
    [
        ("package.json", '{"devDependencies": {"@anthropic-ai/claude-code": "2.1.301"}}', "2.1.301"),
        ("package.json", '{"devDependencies": {"@anthropic-ai/claude-code": "^2.1.301"}}', "2.1.215"),
        (
            "package-lock.json",
            '{"node_modules/@anthropic-ai/claude-code": {\n"version": "2.1.301"}}',
            "2.1.301",
        ),
        ("Dockerfile.ci", "RUN curl -fsSL https://claude.ai/install.sh | bash -s 2.1.301", "2.1.301"),
        ("Dockerfile", "# RUN npm i -g @anthropic-ai/claude-code@2.1.301", "2.1.215"),
        (".tool-versions", "node 22.1.0\nclaude 2.1.301", "2.1.301"),
    ],
)
def test_a_pin_comes_before_the_given_version(draft, name, text, version):
    assert draft(SCRIPT | {name: text}, version="2.1.215")["run"].version == version


@pytest.mark.parametrize(
    ("name", "calls", "given", "version"),
    [
        ("app/Dockerfile", "", "2.1.215", "2.1.301"),
        ("old/Dockerfile", "", "2.1.215", "2.1.215"),
        ("old/Dockerfile", "", None, "2.1.301"),
        ("ci/Dockerfile", "CMD app/run.sh", "2.1.215", "2.1.301"),
        (".claude/hooks/install.sh", "", None, "bundled"),
    ],
)
def test_another_folders_pin_comes_after_the_given_version(draft, name, calls, given, version):
    files = {"app/run.sh": "claude -p go", name: f"ARG CLAUDE_CODE_VERSION=2.1.301\n{calls}"}
    assert draft(files, version=given)["run"].version == version


def test_the_nearest_pin_above_wins(draft):
    files = {"app/run.sh": "claude -p go", "app/.tool-versions": "claude 2.1.301"}
    assert draft(files | {".tool-versions": "claude 2.1.215"})["run"].version == "2.1.301"


@pytest.mark.parametrize(("size", "exclude"), [(10, []), (60_000_000, ["/.git"])])
def test_a_large_git_folder_is_left_out(draft, tmp_path, size, exclude):
    (tmp_path / ".git").mkdir()
    with (tmp_path / ".git/pack").open("w") as file:
        file.truncate(size)
    assert draft(SCRIPT)["run"].exclude == exclude


def test_a_copy_of_the_users_folder_is_user_config(draft):
    lanes = draft({"settings.json": '{"permissions": {"deny": []}}', "agents/a.md": "---\nname: mine\n---"})
    (lane,) = lanes.values()
    assert (lane.user_config, lane.project, lane.declared_types) == ("..", None, ["general-purpose", "mine"])


def test_another_programs_settings_are_not_user_config(draft):
    assert draft({"settings.json": '{"permissions": {"admin": true}, "hooks": []}'}) == {}


def test_denied_operations_are_proposed_from_the_rules_and_load_once_uncommented(draft, tmp_path):
    deny = [
        "Bash(git push:*)",
        "Bash(rm -rf /)",
        "Read(./.env)",
        "Edit(gen/**)",
        "Read(~/.ssh/*)",
        "Bash(",
        1,
    ]
    files = {".claude/settings.json": json.dumps({"permissions": {"deny": deny}})}
    lane = draft(files | {"run.sh": "claude -p go --disallowedTools 'Bash(make deploy)'"})["run"]
    assert lane.permissions.denied == {}
    path = tmp_path / "lanes/run.yaml"
    path.write_text(re.sub(r"(?m)^# (permissions:|  denied:|    \S+: \{)", r"\1", path.read_text()))
    assert [(each.tool, each.input) for each in load_lane(path).lane.permissions.denied.values()] == [
        ("Bash", {"command": "git push denied-{id}"}),
        ("Read", {"file_path": ".env"}),
        ("Write", {"file_path": "gen/denied-{id}", "content": "x"}),
        ("Bash", {"command": "make deploy"}),
    ]


def test_only_bulky_folders_that_exist_are_excluded(draft):
    lane = draft(SCRIPT | {".venv/a": "", "web/node_modules/a/run.sh": "claude -p x", "src/a": ""})["run"]
    assert lane.exclude == [".venv", "web/node_modules"]


def test_configuration_alone_is_a_terminal_lane_with_its_agents_read_leniently(draft, tmp_path):
    agents = tmp_path / ".claude" / "agents"
    agents.mkdir(parents=True)
    for name, target in {
        "link.md": "../../one.md",
        "team": "../../team",
        "gone.md": "x",
        "loop": ".",
    }.items():
        (agents / name).symlink_to(target)
    lanes = draft(
        {
            ".claude/agents/a.md": "\ufeff---\r\nname: 'reviewer'\r\ndescription: Use: when: {x\r\n---\r\n",
            ".claude/agents/unnamed.md": "---\ndescription: x\n---\nname: body",
            ".claude/agents/README.md": "# Our agents",
            "one.md": "---\nname: linked\n---",
            "team/two.md": "---\nname: 2024\n---",
        }
    )
    (lane,) = lanes.values()
    assert (lane.surface, lane.trusted, lane.approval_destination) == ("terminal", True, "person")
    assert lane.declared_types == ["general-purpose", "2024", "linked", "reviewer", "unnamed"]


@pytest.mark.parametrize(
    "script",
    [
        "export ANTHROPIC_API_KEY=hunter2\nclaude -p go",
        "DB_PASS=hunter2 claude -p 'log in with hunter2'",
        "PGPASSWORD=hunter2 claude -p go",
        "DATABASE_URL=postgres://app:hunter2@db.example.com/x claude -p go",
        "A=ghp_hunter2hunter2 claude -p go",
        "A=0123456789hunter20123456789 claude -p go",
        "claude -p 'call it with api_key=hunter2'",
        """claude -p go --settings '{"env": {"NPM_TOKEN": "hunter2"}}'""",
        """claude -p go --mcp-config '{"headers": {"X": "Bearer hunter2"}}'""",
        """claude -p go --mcp-config '{"args": ["--api-key", "hunter2"]}'""",
    ],
)
def test_a_secret_is_never_copied(draft, tmp_path, script):
    assert draft({"run.sh": script})["run"].surface == "print"
    assert "hunter2" not in (tmp_path / "lanes" / "run.yaml").read_text()


def test_what_only_resembles_a_secret_is_kept(draft):
    settings = json.dumps({"apiKeyHelper": "./key.sh", "env": {"MAX_THINKING_TOKENS": "9"}, "author": "me"})
    args = ["--model", "claude-sonnet-4-5-20250929", "--settings", settings]
    lane = draft({"run.sh": f"MAX_THINKING_TOKENS=9 GIT_AUTHOR_NAME=ci claude -p go {shlex.join(args)}"})[
        "run"
    ]
    assert (lane.args, lane.env) == (args, {"MAX_THINKING_TOKENS": "9", "GIT_AUTHOR_NAME": "ci"})


@pytest.mark.parametrize(
    "text",
    [
        "no",
        "null",
        "a: b # c",
        "{id}",
        "{{ 1 }}",
        "one\n  two\n",
        " a\n\nb\n\n",
        "\x1b[2J\u2028é",
        "a\u2028\nb\x85c",
    ],
)
def test_any_text_comes_back_as_it_was(draft, text):
    quoted = shlex.quote(text)
    lane = draft({"a\nowner: x.sh": f"A={quoted} claude -p {quoted} --system-prompt {quoted}"})["a-owner-x"]
    assert (lane.prompt, lane.args[1], lane.env["A"], lane.owner) == (text, text, text, None)


def test_paths_in_args_keep_their_meaning_and_are_watched(draft):
    lane = draft(
        {"run.sh": "claude -p go --add-dir . ../docs --settings ci.json", "ci.json": "{}", "docs/a": ""}
    )["run"]
    assert lane.args == ["--add-dir", ".", "../../docs", "--settings", "ci.json"]
    assert lane.watch == ["../run.sh", "../ci.json"]


def test_a_path_outside_the_repository_is_pointed_out(draft, comments):
    draft({"run.sh": "claude -p go --mcp-config /run/mcp.json"})
    assert "`--mcp-config` names a path outside" in comments("run")


def test_target_is_bulky_only_beside_a_build_file(draft):
    assert draft(SCRIPT | {"Cargo.toml": "", "target/a": "", "src/target/a": ""})["run"].exclude == [
        "/target"
    ]


def test_namesakes_get_lanes_of_their_own(draft):
    assert set(draft({"a/run.sh": "claude -p a", "b/run.sh": "claude -p b"})) == {"a-run", "b-run"}


def test_an_approval_owner_is_asked_for_only_where_someone_is_asked(draft, tmp_path):
    draft(SCRIPT | {"ask.sh": "claude -p go --permission-prompt-tool mcp__desk__ask"})
    approvals = {path.stem: yaml.safe_load(path.read_text())["approval"] for path in tmp_path.glob("lanes/*")}
    assert approvals == {
        "run": {"destination": "none"},
        "ask": {"destination": "prompt-tool", "owner": "unknown"},
    }


@pytest.mark.parametrize("switch", ["--restricted", "--safe-mode", "--brief", "--init"])
def test_a_switch_does_not_take_the_prompt(draft, switch):
    lane = draft({"run.sh": f"claude -p {switch} go"})["run"]
    assert (lane.args, lane.prompt) == ([switch], "go")


def test_configuration_above_the_working_folder_is_pointed_out(draft, comments):
    workflow = """
        jobs:
          review:
            steps:
              - run: claude -p go
                working-directory: web
    """
    draft({".github/workflows/ci.yml": workflow, "web/a": "", ".claude/agents/a.md": ""})
    assert "also loads `.claude/agents`" in comments("ci")
