"""Workers that a follow-up resumes, or that a skill or a workflow starts."""

import pytest

import recorded_runs as runs
from forkprobe.audit import Audit
from forkprobe.evidence.ledger import Ledger

NESTED = "general-purpose/general-purpose(resumed)"
LOST = ["undelivered/follow-up.fg-fg.252", "undelivered/follow-up.bg-fg.358"]


def audited(path, transcripts=None):
    audit = Audit()
    with path.open("rb") as file:
        audit.read(file)
    audit.read_linked_transcripts()
    if transcripts:
        audit.read_transcripts(transcripts)
    return audit.outcome()


def ledger_of(frames, transcripts=()):
    ledger = Ledger()
    for frame in frames:
        ledger.feed(frame)
    for transcript in transcripts:
        ledger.feed_transcript(*transcript)
    return {worker.path: worker for worker in ledger.workers()}


@pytest.mark.parametrize("name", LOST)
def test_an_answer_that_went_to_main_is_refused_from_the_stream_and_from_transcripts(name):
    assert [reason.kind for reason in audited(runs.stream(name)).reasons] == ["undelivered"]
    for outcome in (audited(runs.session(name)), audited(runs.stream(name), transcripts=runs.session(name))):
        assert [reason.message for reason in outcome.reasons] == [
            f"{NESTED}: its answer to a follow-up went to main, not to the worker that asked"
        ]


@pytest.mark.parametrize("name", LOST)
def test_the_first_report_in_the_askers_transcript_is_not_taken_for_the_answer(name):
    linked = runs.transcripts(name)[1:]  # A stream does not link to main's.
    assert ledger_of(runs.frames(name), linked)[NESTED].result_arrived in ("lost", "main")


def test_a_stream_that_does_not_show_who_got_an_answer_asks_for_transcripts():
    (reason,) = audited(runs.stream("undelivered/follow-up-unshown.fg-fg.268")).reasons
    assert reason.message.endswith("give --transcripts")


def test_an_answer_is_in_doubt_if_main_wakes_before_the_asker_has_ended():
    frames = runs.frames("sound/follow-up.bg-fg.268")
    answer = next(n for n, frame in enumerate(frames) if frame.get("summary", "").startswith("ANSWER"))
    assert ledger_of(frames)[NESTED].result_arrived == "launcher"
    frames.insert(answer + 1, frames[0])
    assert ledger_of(frames)[NESTED].result_arrived == "unknown"
    linked = runs.transcripts("sound/follow-up.bg-fg.268")[1:]
    assert ledger_of(frames, linked)[NESTED].result_arrived == "launcher"


def test_each_further_worker_has_its_name_in_the_stream_and_in_transcripts():
    name = "sound/further.main.358"
    for path in (runs.stream(name), runs.session(name)):
        outcome = audited(path)
        assert outcome.accepted
        paths = sorted(worker.path for worker in outcome.workers)
        assert paths == ["general-purpose(compacted)", "main", "skill:rev", "workflow"]


def test_a_workflow_that_completes_does_not_hide_its_failed_worker():
    name = "failed/workflow.main.358"
    for path in (runs.stream(name), runs.session(name)):
        (reason,) = audited(path).reasons
        assert (reason.kind, reason.message[:19]) == ("failed", "workflow: API Error")


def test_a_workflow_that_never_ends_is_refused():
    frames = runs.frames("sound/further.main.358")
    script = next(frame["task_id"] for frame in frames if frame.get("task_type") == "local_workflow")
    endings = ("task_updated", "task_notification")
    audit = Audit()
    for frame in frames:
        if not (frame.get("task_id") == script and frame["subtype"] in endings):
            audit.feed(frame)
    assert [reason.message for reason in audit.outcome().reasons] == ["workflow: started and never ended"]
