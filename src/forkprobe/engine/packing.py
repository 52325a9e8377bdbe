"""Turns a finished trial into a result and its evidence files, with secrets blanked."""

import json
import re
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from forkprobe.boundaries import is_selected
from forkprobe.evidence.observation import TrialResult
from forkprobe.evidence.recording import Recording
from forkprobe.evidence.request import Request
from forkprobe.lane.secrets import redact, redact_case, redact_name, redact_values
from forkprobe.output.store import OBSERVATIONS
from forkprobe.probing.trial import Trial

_SHARED_FIELDS = ("system", "tools")
_WITH_TEXT = ("problem", "observations", "roster", "additions", "not_probed", "ledger", "timeline")
_OWN_WORDS = ("boundary", "state", "absence", "kind", "way")
"""The fields whose values are forkprobe's own, and never a secret."""


def pack(
    trial: Trial, probe: str, repeat: int, problem: str | None, only: tuple[str, ...]
) -> tuple[TrialResult, dict[str, bytes]]:
    """A trial's result, and all its evidence files."""
    result, own = pack_observations(trial, probe, repeat, problem, only)
    return result, own | pack_recording(trial)


def pack_recording(trial: Trial) -> dict[str, bytes]:
    """The evidence files of a trial's session, by name."""
    return {name: zlib.decompress(data) for name, data in deflate_recording(trial).items()}


def deflate_recording(trial: Trial) -> dict[str, bytes]:
    """The same files, compressed line by line as they are made: a large lane's have 100 MB."""
    secrets, files = _secrets(trial), {}
    for name, lines in _files(trial.recording).items():
        pieces = ["".join(lines)] if any("\n" in secret for secret in secrets) else lines
        packer = zlib.compressobj(level=1)
        blanked = (redact(piece, secrets).encode(errors="replace") for piece in pieces if piece)
        if packed := list(map(packer.compress, blanked)):
            files[name] = b"".join([*packed, packer.flush()])
    return files


def pack_observations(
    trial: Trial, probe: str, repeat: int, problem: str | None, only: tuple[str, ...]
) -> tuple[TrialResult, dict[str, bytes]]:
    """A trial's result, and the file of its observations unless it found nothing to try."""
    script, surface = getattr(trial, "script", None), getattr(trial, "surface", None)
    result = TrialResult(
        lane=trial.target.source.name,
        role=trial.target.role,
        probe=probe,
        repeat=repeat,
        boundaries=[boundary for boundary in trial.boundaries if is_selected(boundary, only)],
        problem=problem,
        fidelity=surface.fidelity if surface else "real",
        observations=[seen for seen in trial.observations if is_selected(seen.boundary, only)],
        roster=trial.worker_starts,
        additions=trial.additions,
        not_probed=trial.not_probed,
        used_files=dict(sorted(trial.used_files.items())),
        ledger=trial.ledger if script else [],
        timeline=script.timeline if script else [],
    )
    blanked = _blanked_result(result, trial)
    files = {OBSERVATIONS: json.dumps(blanked["observations"], indent=1).encode()}
    return TrialResult.model_validate(blanked), files if script or problem or result.observations else {}


def _blanked_result(result: TrialResult, trial: Trial) -> dict[str, Any]:
    """The result as JSON values. What identifies a finding is blanked just as it is in the stored lane."""
    secrets = _secrets(trial)
    # The sandbox's path differs in every run, and is gone by the time that anyone reads the report.
    clear = json.loads(result.model_dump_json().replace(str(trial.sandbox.root), "<sandbox>"))
    blanked = clear | {key: redact_values(clear[key], secrets) for key in _WITH_TEXT}
    for key in ("observations", "roster", "timeline"):
        for before, after in zip(clear[key], blanked[key], strict=True):
            after.update({field: before[field] for field in _OWN_WORDS if field in before})
            after["worker"] = before["worker"] and redact_name(before["worker"], secrets)
            if before.get("case"):
                after["case"] = redact_case(before["case"], before["boundary"], trial.lane, secrets)
    return dict(blanked)


def _secrets(trial: Trial) -> set[str]:
    return trial.files.secrets | trial.recording.secrets


def _files(recording: Recording) -> dict[str, Iterable[str]]:
    """The lines of each file."""
    transcripts = (
        {"agent_id": t.agent_id, "meta": t.meta, "entries": t.entries} for t in recording.transcripts
    )
    launch = {"exit_status": recording.exit_status, "invocations": recording.invocations}
    return {
        "requests.jsonl": _lines(_requests(recording.requests)),
        "output.txt": _decoded(recording.output),
        "stderr.txt": _decoded(recording.stderr),
        "transcripts.jsonl": _lines(transcripts),
        "notes.jsonl": _lines(
            [{"kind": "launch", **launch}, *recording.notes] if recording.invocations else []
        ),
        **{name: _cut(text) for name, text in recording.attachments.items()},
    }


def _cut(text: str) -> Iterator[str]:
    return (line[0] for line in re.finditer(r".*\n|.+", text))


def _decoded(data: bytearray) -> Iterator[str]:
    return (line[0].decode(errors="replace") for line in re.finditer(rb".*\n|.+", data))


def _lines(values: Iterable[object]) -> Iterator[str]:
    return (json.dumps(value) + "\n" for value in values)


def _requests(requests: list[Request]) -> Iterator[dict[str, Any]]:
    """Whole requests, but that a system prompt or tool list seen before refers back to that request."""
    earlier: list[tuple[int, object]] = []
    for number, request in enumerate(requests):
        body = dict(request.body)
        for name in (name for name in _SHARED_FIELDS if body.get(name)):
            first = next((at for at, value in earlier if value == body[name]), None)
            if first is None:
                earlier.append((number, body[name]))
            else:
                body[name] = {"same_as_request": first}
        headers = {k: v for k, v in request.headers.items() if k == "user-agent" or k.startswith("x-claude")}
        yield {"request": number, "worker": request.actor, "headers": headers, "body": body}
