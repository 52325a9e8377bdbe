"""`config.invocation`, on real builds."""

import pytest

from forkprobe.probing.prompts import swallowed_prompt
from support import run, write_lane

REVIEW = {"project/.claude/commands/review-day.md": "Review the day's changes. $ARGUMENTS\n"}


def invocation(folder, only="config.invocation", version="2.1.358", **changes):
    result = run(write_lane(folder, version=version, **changes), "--no-baseline", only=only)
    return result.finding("config.invocation")


def script(line):
    files = REVIEW | {"project/job.sh": f"#!/bin/sh\n{line}\n"}
    return {"surface": "command", "command": ["./job.sh"], "files": files}


@pytest.mark.parametrize(
    "changes",
    [
        {"prompt": "Review the changes", "args": ["--allowedTools", "Read", "Bash(git diff *)"]},
        {"prompt": "/review-day since Monday", "files": REVIEW},
        {"prompt": "/review-day", "files": REVIEW, "surface": "sdk"},
        {"prompt": "/etc/hosts has a typo"},
        {"args": ["Review the changes", "--allowedTools", "Read"]},
        script('claude -p "Review the changes" --allowedTools "Read Edit"'),
        script("echo a diff | claude -p /review-day"),
        script("echo Review the changes | claude -p --allowedTools Read"),
        script('claude -p --allowedTools Read -- "Review the changes"'),
        script("claude --version && claude -p One && claude -p Two --output-format json")
        | {"output_format": "json"},
    ],
)
@pytest.mark.build
def test_a_prompt_that_arrives_is_delivered(tmp_path, changes):
    finding = invocation(tmp_path, **changes)
    assert (finding["observed"], finding["status"]) == ("delivered", "pass")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"args": ["--allowedTools", "Read", "Review the changes"]}, "--allowedTools took"),
        ({"prompt": "/review-week", "files": REVIEW}, "/review-week is not a command"),
        ({"prompt": "/review-week", "surface": "sdk"}, "/review-week is not a command"),
        ({"prompt": "/review-week", "version": "2.1.215"}, ""),
        (script("claude -p /review-week"), "/review-week is not a command"),
        (script('claude -p "$UNSET"'), "without putting any prompt"),
        (
            script('echo a diff | claude -p --allowedTools Read "Review the changes"')
            | {"version": "2.1.302"},
            "--allowedTools took",
        ),
        (
            script("echo a diff | claude -p --allowedTools Read Summarise")
            | {"prompt": "Summarise", "version": "2.1.302"},
            "not in main's first request",
        ),
    ],
)
@pytest.mark.build
def test_a_prompt_that_has_no_effect_is_lost(tmp_path, changes, cause):
    finding = invocation(tmp_path, **changes)
    assert (finding["observed"], finding["status"]) == ("lost", "fail")
    assert cause in finding["reason"]


@pytest.mark.build
def test_a_loss_is_named_although_no_other_trial_gets_a_request(tmp_path):
    finding = invocation(tmp_path, "config", **script('claude -p --allowedTools Read "Review the changes"'))
    assert finding["observed"] == "lost"


@pytest.mark.build
def test_a_lane_with_no_prompt_costs_no_launch(tmp_path):
    finding = invocation(tmp_path, setup=["exit 1"])
    assert finding["status"] == "not-applicable"


@pytest.mark.build
def test_a_later_launch_with_other_flags_is_not_vouched_for(tmp_path):
    finding = invocation(tmp_path, **script("claude -p Plan; claude -p Do --permission-mode acceptEdits"))
    assert finding["status"] == "unknown"
    assert "other flags" in finding["reason"]


@pytest.mark.build
@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"prompt": "Review", "args": ["Deploy"]}, "another in `args`"),
        (script("claude -p Review") | {"output_format": "json"}, "its command asks for text"),
    ],
)
def test_a_key_that_the_launch_contradicts_is_unknown(tmp_path, changes, said):
    finding = invocation(tmp_path, **changes)
    assert (finding["status"], said in finding["reason"]) == ("unknown", True)


@pytest.mark.build
def test_a_command_that_never_starts_the_build_is_unknown(tmp_path):
    assert invocation(tmp_path, **script("true"))["status"] == "unknown"


@pytest.mark.parametrize(
    "rules",
    [
        "Read Edit",
        "Read, Bash(git log *), mcp__git-hub__list",
        "Bash(echo (a b)) Read",
        "default",
        "",
        "mcp__*",
    ],
)
def test_a_list_of_rules_is_not_taken_for_a_prompt(rules):
    assert swallowed_prompt(["-p", "--allowedTools", rules]) is None


@pytest.mark.parametrize("prompt", ["/review", "Fix it (twice) today (please)", "Review this:\n- tests"])
def test_a_prompt_in_a_list_is_found(prompt):
    assert swallowed_prompt(["-p", "--disallowedTools", "Bash", prompt]) == ("--disallowedTools", prompt)
