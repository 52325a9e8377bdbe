"""What a hook reads from the runner, or from the clone's git settings, is listed as not probed."""

import pytest

from forkprobe.lane.gathering import gather
from forkprobe.lane.load import load_lane
from support import write_lane

HOOK = {"type": "command", "command": 'sh "$CLAUDE_PROJECT_DIR/guard.sh"'}


@pytest.mark.parametrize(
    ("code", "env", "expected"),
    [
        ('[ "$GITHUB_EVENT_NAME" = schedule ]', {}, ["GITHUB_EVENT_NAME"]),
        ('[ "$GITHUB_EVENT_NAME" = schedule ]', {"GITHUB_EVENT_NAME": "schedule"}, []),
        ("git config guard.strict", {}, ["git settings in guard"]),
    ],
)
def test_a_hooks_surroundings_are_listed(tmp_path, code, env, expected):
    files = {
        "project/.claude/settings.json": {"hooks": {"PreToolUse": [{"hooks": [HOOK]}]}},
        "project/guard.sh": code,
        "project/.git/config": "[guard]\n\tstrict = true\n" if "git " in code else "",
    }
    said = " ".join(gather(load_lane(write_lane(tmp_path, files=files, env=env))).not_probed)
    assert [word for word in ("GITHUB_EVENT_NAME", "git settings in guard") if word in said] == expected
