"""A key or flag takes effect, or is an error that names its line."""

import pytest

from forkprobe.errors import InputError
from forkprobe.lane.gathering import gather
from forkprobe.lane.load import load_lane, read_lane
from support import touch, write_files, write_lane

COMMAND = {"surface": "command", "command": ["true"]}
NO_APPROVER = {"destination": "none", "operations": {"declined": touch("x")}}


@pytest.mark.parametrize(
    ("changes", "key", "said"),
    [
        ({"sdk": {"read": "first-result"}}, "sdk.read", "set `surface: sdk`"),
        (COMMAND | {"sdk": {"prompt": "string"}}, "sdk.prompt", "set `surface: sdk`"),
        ({"surface": "sdk", "output_format": "json"}, "output_format", "no effect on `surface: sdk`"),
        ({"surface": "terminal", "output_format": "text"}, "output_format", "take it out"),
        ({"surface": "desktop", "keep_ignored": ["*"]}, "keep_ignored", "take it out"),
        ({"project": None, "exclude": ["x"]}, "exclude", "without `project`"),
        ({"approval": NO_APPROVER}, "approval.operations.declined", "no approver"),
        (
            {"permissions": {"denied": {"db": {"tool": "Bash", "input": {}, "secret": "${PASSWORD}"}}}},
            "permissions.denied.db.secret",
            "the variable's value",
        ),
        ({"expect": {"depth.limit@main": 2}}, "expect.depth.limit@main", "write `depth.limit`"),
        (
            {"output_format": "stream-json", "args": ["--output-format=json"]},
            "output_format",
            "asks for json",
        ),
        ({"args": ["--output-format", "jsno", "--output-format", "json"]}, "args[0]", "did you mean `json`"),
        ({"args": ["--input-format", "--verbose"]}, "args[0]", "needs a value"),
        ({"args": ["--permission-mode"]}, "args[0]", "needs a value"),
        ({"args": ["--verbose", "--", "Review"]}, "args[1]", "use `prompt`"),
        ({"upgrade": {"args": ["--resume=abc"]}}, "upgrade.args[0]", "finds no session"),
        ({"surface": "sdk", "args": ["--input-format=text"]}, "args[0]", "decides `--input-format`"),
        ({"surface": "vscode", "upgrade": {"args": "--output-format json"}}, "upgrade.args[0]", "decides"),
        ({"surface": "desktop", "args": ["--permission-prompt-tool", "mcp__a__b"]}, "args[0]", "decides"),
        ({"surface": "terminal", "args": ["-p"]}, "args[0]", "set `surface: print`"),
    ],
)
def test_what_can_have_no_effect_is_refused_for_a_run_but_still_read(tmp_path, changes, key, said):
    lane = write_lane(tmp_path, **changes)
    with pytest.raises(InputError) as refusal:
        load_lane(lane)
    place, named, cause = str(refusal.value).split(": ", 2)
    assert (named, said in cause, "\n" in cause) == (key, True, False), cause
    assert int(place.rpartition(":")[2]) > 1
    assert read_lane(lane).name == "lane"


@pytest.mark.parametrize(
    "changes",
    [
        {"args": ["-p", "--verbose", "--input-format=stream-json", "--permission-prompt-tool", "mcp__a__b"]},
        {"surface": "sdk", "output_format": "stream-json", "args": ["--output-format", "stream-json"]},
        {"approval": NO_APPROVER | {"operations": {"deferred": touch("x"), "unanswered": touch("y")}}},
        {"expect": {"context.fork@fork": "isolated", "custom.mine@main": 1}},
        {"args": ["--append-system-prompt", "--resume is not allowed"]},
    ],
)
def test_what_has_an_effect_is_accepted(tmp_path, changes):
    assert gather(load_lane(write_lane(tmp_path, **changes))).not_probed == []


@pytest.mark.parametrize(
    ("changes", "baseline", "candidate"),
    [
        ({"args": ["--output-format", "json"]}, "json", "json"),
        ({"args": "--output-format=json --output-format text"}, "text", "text"),
        ({"args": ["--output-format=json"], "output_format": "json"}, "json", "json"),
        (
            {"upgrade": {"args": ["--output-format=stream-json"]}, "output_format": "text"},
            "text",
            "stream-json",
        ),
    ],
)
def test_the_format_in_args_is_the_lanes_format(tmp_path, changes, baseline, candidate):
    lane = load_lane(write_lane(tmp_path, **changes)).lane
    assert (lane.output_format, lane.upgraded().output_format) == (baseline, candidate)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        (COMMAND | {"consumer": {"command": ["true"]}}, "`consumer.command`"),
        ({"args": ["-c"]}, "`--continue`"),
        ({"version": "2.1.358", "sdk": {"version": "0.2.100"}}, "`sdk.version`"),
        ({"upgrade": {"env": {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": ""}}}, "NONESSENTIAL"),
        ({"surface": "vscode", "env": {"CLAUDE_CODE_ENTRYPOINT": "cli"}}, "claude-vscode"),
    ],
)
def test_what_a_trial_cannot_follow_is_reported(tmp_path, changes, named):
    (sentence,) = gather(load_lane(write_lane(tmp_path, **changes))).not_probed
    assert named in sentence


def test_a_way_to_fail_a_gate_needs_a_gate(tmp_path):
    lane = write_lane(tmp_path, stop_gate={"env": {"BROKEN": 1}})
    with pytest.raises(InputError, match=r"lane.yaml:\d+: stop_gate: .*SubagentStop"):
        gather(load_lane(lane))
    write_files(tmp_path, {"project/.claude/settings.json": {"hooks": {"SubagentStop": []}}})
    assert list(gather(load_lane(lane)).files) == ["workspace/.claude/settings.json"]
