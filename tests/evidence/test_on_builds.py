"""Refusals as a real build words them."""

import pytest

from support import run, write_lane

pytestmark = pytest.mark.build


def test_a_rule_in_the_users_settings_is_not_taken_for_the_approver(tmp_path):
    lane = write_lane(
        tmp_path,
        version="2.1.358",
        user_config="home",
        files={"home/settings.json": {"permissions": {"deny": ["Bash(touch prod)"]}}},
        permissions={"denied": {"prod": {"tool": "Bash", "input": {"command": "touch prod"}}}},
    )
    result = run(lane, "--no-baseline", only="permission.denied,permission.guards")
    assert {f["mechanism"] for f in result.findings("permission.denied", status="pass")} == {"rule"}
    assert result.finding("permission.guards")["observed"] == "exercised"
