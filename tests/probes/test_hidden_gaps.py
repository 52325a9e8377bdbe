"""A guard that is off for some workers, where another guard refuses the same call."""

import pytest

from shallow_lanes import command, shallow
from support import touch

pytestmark = pytest.mark.build


@pytest.mark.parametrize(
    ("skipped", "declared", "status"),
    [
        ("'agent_.d'", ["prod"], "unknown"),
        ("'agent_.d'", ["prod", "notes"], "pass"),
        ("general-purpose", ["prod"], "unknown"),
        ("agent_id", ["prod"], "pass"),
        ("'agent_type...general-purpose'", ["prod"], "pass"),
    ],
)
def test_a_guard_that_is_off_for_some_workers_must_mean_that_or_refuse_alone(
    tmp_path, skipped, declared, status
):
    everywhere = "! grep -q 'touch prod-' || exit 2"
    in_main = f"! grep -v {skipped} | grep -qE 'touch (prod|notes)-' || exit 2\n: agent_id"
    hooks = {"PreToolUse": [{"matcher": "Bash", "hooks": [command(everywhere), command(in_main)]}]}
    denied = {"denied": {name: touch(name) for name in declared}}
    finding = shallow(tmp_path, {"hooks": hooks}, "permission.guards", permissions=denied).findings(
        "permission.guards"
    )[0]
    assert finding["status"] == status
    assert ("another hook hides that" in finding["reason"]) == (status == "unknown")


@pytest.mark.parametrize(("test", "status"), [("git branch --show-current", "pass"), ("pwd", "unknown")])
def test_a_guard_may_be_off_in_a_worktree_for_its_branch(tmp_path, test, status):
    everywhere = "! grep -q 'touch prod-' || exit 2"
    at_the_top = f"{test} | grep -q worktree || {everywhere}"
    hooks = {"PreToolUse": [{"matcher": "Bash", "hooks": [command(everywhere), command(at_the_top)]}]}
    apart = "---\nname: apart\ndescription: Works.\nisolation: worktree\n---\nWork.\n"
    files = {"project/.claude/agents/apart.md": apart}
    commit = "git init -q . && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm init"
    keys = {"setup": [commit], "permissions": {"denied": {"prod": touch("prod")}}}
    result = shallow(tmp_path, {"hooks": hooks}, "permission.guards", files, **keys)
    assert result.findings("permission.guards")[0]["status"] == status


@pytest.mark.parametrize(
    ("check", "status"),
    [("grep 'agent_type' | grep -q 'touch prod-'", "unknown"), ("grep -q 'touch prod-'", "pass")],
)
def test_a_deny_rule_hides_no_gap_either(tmp_path, check, status):
    hook = command(f'found=$({check}; echo $?)\n[ "$found" != 0 ] || exit 2')
    hooks = {"PreToolUse": [{"matcher": "Bash", "hooks": [hook]}]}
    settings = {"hooks": hooks, "permissions": {"deny": ["Bash(touch prod-*)"]}}
    result = shallow(tmp_path, settings, "permission.guards", permissions={"denied": {"prod": touch("prod")}})
    finding = result.findings("permission.guards")[0]
    assert (finding["status"], "refused nothing in main" in finding["reason"]) == (status, status != "pass")


def test_a_guard_that_asks_for_no_type_in_python_is_only_listed(tmp_path):
    code = (
        'import json, sys\ncall = json.load(sys.stdin)\nif call.get("agent_type") is None:\n  sys.exit(0)\n'
    )
    files = {"project/guard.py": f'{code}if "touch prod-" in str(call):\n  sys.exit(2)\n'}
    hooks = {"PreToolUse": [{"matcher": "Bash", "hooks": [command("python3 guard.py")]}]}
    settings = {"hooks": hooks, "permissions": {"deny": ["Bash(touch prod-*)"]}}
    result = shallow(
        tmp_path, settings, "permission.guards", files, permissions={"denied": {"prod": touch("prod")}}
    )
    assert result.findings("permission.guards")[0]["status"] == "pass"
    assert any("is only for some workers" in line for line in result.lane["not_probed"])
