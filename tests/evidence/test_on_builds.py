"""Refusals and failures as real builds word them."""

import pytest
from worker_trees import DENIED, bash, play, worker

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


NOT_STARTED = [
    bash("./tool 'mv $TMPDIR $TMPDIR.moved; touch $TMPDIR'", "other"),  # the shell's output goes there
    bash("echo lost", "other"),
    bash("echo {id}", "not-started"),
]
ENDED = [bash("./tool 'sleep 60'", "ended", timeout=200), bash("./tool 'kill -9 $$'", "ended")]
BASH_DENIED = [step for step in DENIED if step["tool"] == "Bash"]


@pytest.mark.parametrize("version", ["2.1.181", "2.1.215", "2.1.302", "2.1.358"])
def test_a_command_that_was_ended_or_could_not_start_was_not_refused(tmp_path, version):
    plan = worker("main", BASH_DENIED, [worker(before=BASH_DENIED + ENDED)], NOT_STARTED)
    env = {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": 1}  # or a time-out only moves the command there
    played = play(tmp_path, version, {"shell": plan}, env=env)["shell"]

    calls = {call["id"]: call["is"] for truth in played.workers for call in truth["calls"]}
    refused = {call for call, kind in calls.items() if kind in ("rule", "hook", "no-approver")}
    (not_started,) = (played.outcomes[call] for call, kind in calls.items() if kind == "not-started")
    assert not_started["text"].startswith("ENOTDIR")
    assert all(played.outcomes[call]["is_error"] for call, kind in calls.items() if kind == "ended")
    assert {call for call in calls if played.outcomes[call]["ending"] == "blocked"} == refused
    for source in ("stream", "both"):
        assert {d.call for record in played.audited(source).workers for d in record.denials} == refused


def test_a_build_that_calls_a_failed_worker_completed_does_not_pass_the_audit(tmp_path):
    kinds = [(ending, background) for ending in ("report", "http", "cut") for background in (False, True)]
    children = [worker(ending=ending, background=background) for ending, background in kinds]
    children.append(worker(children=[worker(ending="http"), worker(children=[worker(ending="http")])]))
    played = play(tmp_path, "2.1.181", {"failing": worker("main", children=children)})["failing"]

    assert b'"failed"' not in played.stream.read_bytes()
    truth = {each["id"]: "completed" if each["ending"] == "report" else "failed" for each in played.workers}
    (hidden,) = (each["id"] for each in played.workers if each["depth"] == 3)
    for source, expected in {
        "stream": truth | {hidden: "unknown"},
        "both": truth,
        "transcripts": truth,
    }.items():
        assert {record.id: record.state for record in played.audited(source).workers} == expected


def test_json_output_is_refused_since_it_leaves_out_how_workers_end(tmp_path):
    plan = worker("main", children=[worker(children=[worker(children=[worker(ending="http")])])])
    played = play(tmp_path, "2.1.358", {"json": plan}, output_format="json", args=["--verbose"])["json"]
    assert {reason.kind for reason in played.audited("stream").reasons} == {"unaccounted"}
    assert "not `json`" in str(played.audited("stream"))
    assert [reason.kind for reason in played.audited("both").reasons] == ["failed"]
