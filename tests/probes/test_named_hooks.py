"""A hook that holds a lane is named with its file, in the terminal and in the Markdown."""

import pytest

from support import SHALLOW, run, touch, write_lane

pytestmark = pytest.mark.build

SETTINGS = "project/.claude/settings.json"
TERMINAL = {"surface": "terminal", "approval": {"destination": "person", "owner": "o"}, "consumer": "person"}


def hooks(**commands):
    return {e: [{"hooks": [{"type": "command", "command": c} for c in each]}] for e, each in commands.items()}


@pytest.mark.parametrize(
    ("command", "changes"),
    [
        ("echo no registry >&2; exit 2", TERMINAL),
        ("""echo '{"decision": "block", "reason": "no registry"}'""", {}),
        (
            """echo '{"continue": false, "stopReason": "no registry"}'""",
            {"surface": "vscode"} | {"approval": TERMINAL["approval"]},
        ),
    ],
)
def test_a_hook_that_blocks_the_prompt_is_named_with_its_message(tmp_path, command, changes):
    files = {SETTINGS: {"hooks": hooks(UserPromptSubmit=[command])}}
    # With this patience, only noticing the hook ends the trial.
    done = run(
        write_lane(tmp_path, files=files, **SHALLOW | changes),
        "--patience",
        3000,
        only="config.mode,approval.unattended",
    )
    finding = done.finding("config.mode", status="unknown")
    assert finding["reason"] == (
        f"the hook in .claude/settings.json blocks the prompt (UserPromptSubmit: {command}); "
        "it said: no registry"
    )
    assert finding["advice"].startswith(f"Mend the hook in `{tmp_path / SETTINGS}`")
    assert finding["advice"] in done.done.stdout


@pytest.mark.parametrize("args", [[], ["--no-session-persistence"], ["--max-turns", "200"]])
def test_a_guard_that_ends_the_turn_is_told_to_deny_instead(tmp_path, args):
    guard = """! grep -q prod- || echo '{"continue": false, "stopReason": "not prod"}'"""
    files = {SETTINGS: {"permissions": {"allow": ["Bash(touch *)"]}, "hooks": hooks(PreToolUse=[guard])}}
    lane = write_lane(
        tmp_path, files=files, args=args, permissions={"denied": {"p": touch("prod")}}, **SHALLOW
    )
    finding = run(lane, only="permission.denied").findings("permission.denied", status="unknown")[0]
    assert "ended main's turn with `continue: false`" in finding["reason"]
    assert finding["advice"].startswith("Have the hook in")


def test_the_markdown_names_each_broken_hook_and_says_why_one_never_fired(tmp_path):
    definition = f"---\nname: r\ndescription: d\nhooks: {hooks(Stop=['exit 3'])}\n---\nReview.\n"
    files = {
        SETTINGS: {"hooks": hooks(PreCompact=["true"])},
        "user/settings.json": {"hooks": hooks(SessionStart=["no-such-tool '<b>'"])},
        "project/.claude/agents/other-name.md": definition,
    }
    done = run(write_lane(tmp_path, files=files, user_config="user", **SHALLOW), only="hook.health")
    markdown = (done.out / "report.md").read_text()
    (row,) = [line for line in markdown.splitlines() if line.startswith("| hook.health")]
    assert "`SubagentStop in r: exit 3`: it exited 3" in row
    assert "SessionStart: no-such-tool" in row
    assert "<b>" not in markdown
    missing, failing = (f["advice"] for f in done.findings("hook.health", status="fail"))
    assert f"`{tmp_path}/user/settings.json` runs something that is missing" in missing
    assert f"`{tmp_path}/project/.claude/agents/other-name.md`" in failing
    assert (
        "The hook PreCompact: true in .claude/settings.json was not seen to work: it fires before a "
        "conversation is compacted, which this trial did not bring about; to check it, run"
    ) in markdown
