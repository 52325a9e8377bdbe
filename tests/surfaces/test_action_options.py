"""`claude_args` is read as the action reads it, and what that loses is reported."""

import json
import shlex

import pytest

from forkprobe.lane.schema import Lane
from forkprobe.surfaces.action.options import ClaudeArgs, mode_arguments
from forkprobe.surfaces.action.unprobed import unprobed_parts

ONE, TWO = (json.dumps({"mcpServers": {name: {"command": name}}}) for name in ("one", "two"))


def options(text, model=None):
    return ClaudeArgs.read(shlex.split(text)).sdk_options(model)


def lane(**keys):
    return Lane.model_validate({"version": "2.1.358", "surface": "action", "prompt": "Review."} | keys)


def test_with_no_flags_every_source_and_the_usual_system_prompt_apply():
    assert options("") == {
        "settingSources": ["user", "project", "local"],
        "systemPrompt": {"type": "preset", "preset": "claude_code"},
        "extraArgs": {},
    }


@pytest.mark.parametrize(
    ("text", "option", "value"),
    [
        ("--allowedTools A,B C --allowed-tools 'B, D(x y)'", "allowedTools", ["A", "B", "C", "D(x y)"]),
        ("--disallowed-tools A --disallowed-tools B", "disallowedTools", ["A", "B"]),
        ("--add-dir a b --add-dir c", "additionalDirectories", ["a", "b", "c"]),
        ("--max-turns 3 --max-turns 12", "maxTurns", 12),
        ("--max-turns many", "maxTurns", None),
        ("--model opus", "model", "opus"),
        ("--setting-sources user", "settingSources", ["user"]),
        ("--setting-sources ''", "settingSources", ["user", "project", "local"]),
        (
            "--model a --verbose --agent b --effort=low",
            "extraArgs",
            {"verbose": None, "agent": "b", "effort=low": None},
        ),
        ("-p hello --tools Read Grep", "extraArgs", {"tools": "Read"}),
        ("--mcp-config a.json b.json", "extraArgs", {"mcp-config": "b.json"}),
    ],
)
def test_flags_become_options(text, option, value):
    assert options(text).get(option) == value


def test_the_steps_model_beats_the_flag():
    assert options("--model opus", "haiku")["model"] == "haiku"


def test_servers_given_as_json_are_merged_and_displace_a_file():
    read = ClaudeArgs.read(["--mcp-config", ONE, "a.json", "--mcp-config", TWO])
    assert list(json.loads(read.sdk_options()["extraArgs"]["mcp-config"])["mcpServers"]) == ["one", "two"]
    assert read.replaced == [("--mcp-config", "a.json")]


def test_tag_mode_is_for_a_lane_with_neither_a_prompt_nor_a_job():
    assert mode_arguments(lane(prompt=None))[:2] == ["--permission-mode", "acceptEdits"]
    assert mode_arguments(lane()) == mode_arguments(lane(prompt=None, job="ci.yml#review")) == []


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"args": "-p"}, "'-p'"),
        ({"args": "--tools Read Grep"}, "'Grep'"),
        ({"args": "--setting-sources ''"}, "''"),
        ({"args": "--plugin-dir a", "upgrade": {"args": "--plugin-dir b"}}, "`--plugin-dir a`"),
        ({"args": "--mcp-config servers.json"}, "`--mcp-config` file"),
        ({"prompt": None}, "tag mode"),
        ({"trusted": True}, "`trusted`"),
    ],
)
def test_each_loss_is_listed(keys, named):
    (added,) = set(unprobed_parts(lane(**keys))) - set(unprobed_parts(lane()))
    assert named in added


def test_flags_that_arrive_are_not_listed():
    args = ["--allowedTools", "A", "B", "--allowedTools", "C", "--mcp-config", ONE, TWO, "--verbose"]
    assert list(unprobed_parts(lane(args=args))) == list(unprobed_parts(lane()))
