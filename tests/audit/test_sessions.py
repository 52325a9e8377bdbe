"""A session's transcript, given to the audit in place of a stream."""

import io
import json
import shutil

import pytest
from made_up_frames import calls, gets, hears, says

import recorded_runs as runs
from forkprobe.audit import Audit

SOUND = "sound/tools.bg-fg.358"
BOOKKEEPING = [{"type": "file-history-snapshot"}, {"type": "queue-operation"}]


def audited(path, **options):
    audit = Audit(**options)
    with path.open("rb") as file:
        audit.read(file)
    audit.read_linked_transcripts()
    return audit.outcome()


def save(path, entries, **fields):
    """Write a main conversation's transcript."""
    messages = [entry | {"isSidechain": False, "sessionId": "s-1"} | fields for entry in entries]
    path.write_text("".join(f"{json.dumps(entry)}\n" for entry in BOOKKEEPING + messages))
    return path


@pytest.mark.parametrize("name", runs.TRANSCRIBED)
def test_a_transcript_with_its_subagents_files_is_accepted_only_if_the_run_was_sound(name):
    outcome = audited(runs.session(name))
    assert outcome.accepted == name.startswith("sound")
    assert len(outcome.workers) == len(runs.transcripts(name))
    assert "transcript" not in {reason.kind for reason in outcome.reasons}


def test_a_transcript_without_its_subagents_files_says_where_they_belong(tmp_path):
    path = save(tmp_path / "run.jsonl", runs.parse(runs.session(SOUND)))
    (reason,) = audited(path).reasons
    assert (reason.kind, "keep the folder s-1/subagents beside run.jsonl" in reason.message) == (
        "transcript",
        True,
    )
    shutil.copytree(runs.session(SOUND).with_suffix(""), tmp_path / "s-1")
    assert audited(path).accepted


def test_each_subagents_file_is_needed(tmp_path):
    shutil.copytree(runs.ROOT / SOUND, tmp_path, dirs_exist_ok=True)
    for path in tmp_path.rglob("agent-*.jsonl"):
        moved = path.rename(tmp_path / "aside")
        assert "transcript" in {reason.kind for reason in audited(tmp_path / "session.jsonl").reasons}
        moved.rename(path)


@pytest.mark.parametrize(
    "launch",
    [
        [calls("t", "Agent"), gets("t", "Agent terminated early due to an API error", is_error=True)],
        [calls("t", "Skill"), gets("t", toolUseResult={"status": "forked", "agentId": "a"})],
    ],
)
def test_a_worker_that_left_no_receipt_is_missed_too(tmp_path, launch):
    (reason,) = audited(save(tmp_path / "s-1.jsonl", [*launch, says()])).reasons
    assert reason.kind == "transcript"


def test_a_piped_transcript_needs_to_be_told_where_the_others_are():
    audit = Audit()
    audit.read(io.BytesIO(runs.session(SOUND).read_bytes()))
    audit.read_linked_transcripts()
    assert "or give --transcripts" in audit.outcome().reasons[0].message
    audit.read_transcripts(runs.session(SOUND))
    assert audit.outcome().accepted


def test_a_subagents_transcript_names_the_file_to_give_instead(tmp_path):
    (reason,) = audited(save(tmp_path / "agent-a.jsonl", [hears("Go."), says()], isSidechain=True)).reasons
    assert "give the session's, s-1.jsonl" in reason.message


@pytest.mark.parametrize(
    ("bad", "kind"),
    [
        (says("API Error: 500", isApiErrorMessage=True), "failed"),
        (hears("[Request interrupted by user]"), "stopped"),
        ({"type": "attachment", "attachment": {"type": "max_turns_reached"}}, "partial"),
    ],
)
def test_a_later_turn_does_not_make_up_for_a_bad_one(tmp_path, bad, kind):
    path = save(tmp_path / "s-1.jsonl", [hears("Go."), bad, hears("Again."), says()])
    assert [reason.kind for reason in audited(path).reasons] == [kind]


def test_a_cut_transcript_is_refused(tmp_path):
    path = save(tmp_path / "s-1.jsonl", [hears("Go."), says(), hears("More.")])
    assert "in the middle of a turn" in audited(path).reasons[0].message
    path.write_bytes(path.read_bytes()[:-9])
    assert "line 5 is cut short" in audited(path).reasons[0].message


def test_writes_are_placed_by_the_folder_that_the_transcript_names(tmp_path):
    path = save(
        tmp_path / "s-1.jsonl", [calls("t", "Write", file_path="/ci/out.md"), gets(), says()], cwd="/ci"
    )
    assert [reason.kind for reason in audited(path, workspace=tmp_path).reasons] == ["write"]
    (tmp_path / "out.md").touch()
    assert audited(path, workspace=tmp_path).accepted
