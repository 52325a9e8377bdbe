import pytest

from leftovers import processes_in
from support import run, write_lane

pytestmark = pytest.mark.build


def test_sigkill_orphans_a_shell_command_and_the_harness_ends_it(tmp_path):
    (tmp_path / "tmp").mkdir()
    waiver = {
        "boundary": "interrupt.nested",
        "observed": "orphaned",
        "case": "SIGKILL",
        "reason": "torn down",
    }
    lane = write_lane(
        tmp_path,
        version="2.1.358",
        stop=["SIGKILL", "SIGTERM"],
        waivers=[waiver | {"owner": "release@example.com", "expires": "2999-01-01"}],
    )
    result = run(lane, only="interrupt", env={"TMPDIR": str(tmp_path / "tmp")})
    killed = result.finding("interrupt.child", case="SIGKILL")
    assert (killed["status"], killed["observed"]) == ("fail", "orphaned")
    assert killed["detail"] == {
        "the worker in a model call": "stopped",
        "the worker in a shell command": "orphaned",
    }
    assert result.finding("interrupt.nested", case="SIGKILL")["status"] == "waived"
    assert {f["observed"] for f in result.findings("interrupt.", case="SIGTERM")} == {"stopped"}
    assert processes_in(tmp_path / "tmp") == []


def test_stop_task_leaves_a_background_nested_worker_running(tmp_path):
    lane = write_lane(tmp_path, version="2.1.358", surface="sdk", stop=["stop_task", "interrupt"])
    result = run(lane, only="interrupt")
    nested = result.finding("interrupt.nested", case="stop_task")
    assert (nested["status"], nested["observed"]) == ("fail", "running")
    assert {name.split()[1] for name, state in nested["detail"].items() if state == "running"} == {
        "background"
    }
    assert result.finding("interrupt.child", case="stop_task")["observed"] == "stopped"
    assert {f["observed"] for f in result.findings("interrupt.", case="interrupt")} == {"stopped"}


@pytest.mark.needs("bubblewrap")
@pytest.mark.needs("socat")
@pytest.mark.parametrize(
    "guard", ["true", """grep -q '"command":"ls"' || exit 2"""], ids=["own", "allowlist"]
)
def test_a_command_in_the_bash_sandbox_ends_even_with_a_killed_build(tmp_path, guard):
    """Outside that sandbox it would be orphaned, so this also shows that the command paused inside."""
    hooks = {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": guard}]}]}
    settings = {"sandbox": {"enabled": True}, "hooks": hooks}
    lane = write_lane(
        tmp_path, version="2.1.358", files={"project/.claude/settings.json": settings}, stop=["SIGKILL"]
    )
    finding = run(lane, only="interrupt.child").finding("interrupt.child")
    assert (finding["status"], finding["detail"]["the worker in a shell command"]) == ("pass", "stopped")


def test_nested_workers_are_put_in_place_with_two_calls_at_once(tmp_path):
    lane = write_lane(tmp_path, version="2.1.358", env={"CLAUDE_CODE_MAX_TOOL_USE_CONCURRENCY": 2})
    findings = run(lane, only="interrupt.nested").findings("interrupt.nested")
    assert {(finding["observed"], len(finding["detail"])) for finding in findings} == {("stopped", 4)}
