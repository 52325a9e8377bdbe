"""Frames and transcript entries for cases that the recordings lack. Worker `a` is launched by call `to-a`."""

from forkprobe.evidence.ledger import Ledger

INIT = {"type": "system", "subtype": "init"}
RESULT = {"type": "result", "subtype": "success"}


def system(subtype, **fields):
    return {"type": "system", "subtype": subtype, **fields}


def started(task="a", **fields):
    return system("task_started", task_id=task, tool_use_id=f"to-{task}", **fields)


def progress(task="a", tool="Read", **fields):
    return system("task_progress", task_id=task, last_tool_name=tool, **fields)


def updated(task="a", **patch):
    return system("task_updated", task_id=task, patch=patch)


def ended(task="a", **fields):
    return system("task_notification", task_id=task, **{"status": "completed", "summary": "Done."} | fields)


def _message(kind, content, by, fields):
    message = {"content": content, "stop_reason": fields.pop("stop_reason", None)}
    return {"type": kind, "message": message, "parent_tool_use_id": by and f"to-{by}", **fields}


def says(text="Done.", by=None, **fields):
    return _message("assistant", text, by, fields)


def hears(text, by=None, **fields):
    return _message("user", text, by, fields)


def calls(call="t", tool="Read", by=None, **given):
    return _message("assistant", [{"type": "tool_use", "id": call, "name": tool, "input": given}], by, {})


def gets(call="t", text="out", by=None, is_error=False, **fields):
    result = {"type": "tool_result", "tool_use_id": call, "content": text, "is_error": is_error}
    return _message("user", [result], by, fields)


def asks(call="t", request="r", **fields):
    asked = {"subtype": "can_use_tool", "tool_use_id": call, "tool_name": "Bash", **fields}
    return {"type": "control_request", "request_id": request, "request": asked}


def answers(behavior, request="r"):
    return {
        "type": "control_response",
        "response": {"request_id": request, "response": {"behavior": behavior}},
    }


def ledger_of(frames=(), transcripts=()):
    ledger = Ledger()
    for frame in frames:
        ledger.feed(frame)
    for transcript in transcripts:
        ledger.feed_transcript(*transcript)
    return ledger


def workers_in(*frames, transcripts=()):
    """By id, the workers of a run that has these frames between its start and its result."""
    return {worker.id: worker for worker in ledger_of([INIT, *frames, RESULT], transcripts).workers()}
