"""Blanking a secret leaves a finding matched to what the lane owes."""

import pytest
from evidence_files import everything_in

from support import run, touch, write_lane

TOKEN = "tok3n0fTheT3am"


@pytest.mark.build
def test_a_variable_whose_value_is_also_a_name_holds_nothing_and_leaks_nothing(tmp_path):
    deployer = "---\nname: production-deployer\ndescription: Deploys.\n---\nWork.\n"
    lane = write_lane(
        tmp_path,
        files={"project/.claude/agents/deployer.md": deployer},
        version="2.1.358",
        env={"AUTH_ENV": "production", "DEPLOY_TOKEN": TOKEN, "TOKEN_STORE": "history", "A_KEY": "workflow"},
        delegation={"forks": "accept", "types": ["production-deployer"], "max_depth": 1},
        permissions={"denied": {"production": touch("prod"), f"with-{TOKEN}": touch(TOKEN)}},
        expect={"context.history@production-deployer": "isolated"},
    )
    result = run(lane, only="permission.denied,context")
    findings = result.findings("permission.denied") + result.findings("context.")
    assert {finding["status"] for finding in findings} == {"pass", "not-applicable"}
    assert result.observed("permission.denied", case="production")["production-deployer"] == "blocked"
    assert result.lane["lane"]["env"]["AUTH_ENV"] == "[redacted]"
    assert TOKEN not in everything_in(result.out)
