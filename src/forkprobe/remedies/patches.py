"""Turns a control into a patch of a lane file, and into the lane that the patched file describes."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from forkprobe.errors import InputError
from forkprobe.lane.document import read_document
from forkprobe.lane.gathering import gather
from forkprobe.lane.inputs import Inputs
from forkprobe.lane.load import LaneFile, as_written, validate
from forkprobe.lane.schema import Lane
from forkprobe.lane.secrets import lane_secrets, redact_values
from forkprobe.remedies.controls import Control
from forkprobe.remedies.diffs import unified_diff
from forkprobe.remedies.editing import with_additions


@dataclass(frozen=True)
class Patch:
    """A control as a change to one lane file."""

    lane: Lane
    """The patched lane."""
    changes: dict[str, Any]
    """A JSON merge patch, with secrets blanked."""
    diff: str
    """Empty if none could be made that is exact and shows no secret."""


def make_patch(source: LaneFile, control: Control, is_upgrade: bool, inputs: Inputs | None = None) -> Patch:
    """The patch that adds `control` to a lane.

    Flags and variables go under `upgrade` if the lane changes version, or if only that avoids a secret.
    So they do if it names a job, whose own are changed in the workflow.
    """
    launch: dict[str, Any] = {
        key: value for key, value in (("args", control.args), ("env", control.env)) if value
    }
    for_candidate = {"upgrade": launch} if launch else {}
    places = [for_candidate] if is_upgrade or source.lane.job else [launch, for_candidate]
    secrets = lane_secrets(source.lane, inputs or gather(source))
    patches = [_patch(source, _merged(place, control.keys), secrets) for place in places]
    return next((patch for patch in patches if patch.diff), patches[0])


def _patch(source: LaneFile, additions: dict[str, Any], secrets: set[str]) -> Patch:
    data = source.lane.model_dump(mode="json", exclude_defaults=True)
    merged = _merged(data, additions)
    lane = written = Lane.model_validate(merged)
    for_file = additions
    if source.lane.job_facts:
        for_file = {key: value for key, value in additions.items() if key not in ("args", "output_format")}
        own = as_written(source).model_dump(mode="json", exclude_defaults=True)
        written = Lane.model_validate(_merged(own, for_file))
        if "consumer" in additions:  # The remedy is tried as if the job had the gate that it describes.
            lane = lane.model_copy(
                update={"job_facts": source.lane.job_facts.model_copy(update={"ungated": None})}
            )
    before = source.path.read_bytes().decode()
    after = with_additions(before, for_file)
    diff = unified_diff(source.path, before, after, secrets) if describes(after, written) else None
    return Patch(lane, redact_values(_touched(merged, additions), secrets), diff or "")


def _merged(old: Any, added: Any) -> Any:
    if isinstance(added, Mapping):
        return (old or {}) | {key: _merged((old or {}).get(key), value) for key, value in added.items()}
    return [*(old or []), *added] if isinstance(added, list) else added


def _touched(merged: Any, added: Any) -> Any:
    return {key: _touched(merged[key], added[key]) for key in added} if isinstance(added, Mapping) else merged


def describes(text: str, lane: Lane) -> bool:
    """Whether a file with this text loads as exactly the lane that is probed."""
    with tempfile.TemporaryDirectory(prefix="forkprobe-") as folder:
        path = Path(folder) / "lane.yaml"
        path.write_bytes(text.encode())
        try:
            return validate(read_document(path)).model_dump() == lane.model_dump()
        except InputError:
            return False
