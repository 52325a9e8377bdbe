"""Turns a test that has ended into the results of its probes, whatever became of them."""

import errno
import tempfile
import traceback
from collections.abc import Sequence
from pathlib import Path

import pytest

from forkprobe.boundaries import CUSTOM_PREFIX
from forkprobe.engine.outlining import with_outlines
from forkprobe.engine.packing import deflate_recording, pack_observations, pack_recording
from forkprobe.engine.shared_launches import ProbeRun
from forkprobe.errors import Inconclusive
from forkprobe.evidence.observation import TrialResult
from forkprobe.output.store import TrialPayload
from forkprobe.probing.target import Target
from forkprobe.probing.trial import Trial

_FULL_DISK = (errno.ENOSPC, errno.EDQUOT)
_SHORTAGES = (*_FULL_DISK, errno.EMFILE, errno.ENOMEM)


def make_payload(
    target: Target, probes: Sequence[ProbeRun], launch: Trial | None, repeat: int, only: tuple[str, ...]
) -> TrialPayload:
    """The results and evidence of one test's probes, to be sent. It empties the launch's `output`."""
    if launch and any(probe.trial and probe.trial.session is not launch.session for probe in probes):
        whole = [
            (result, files | (pack_recording(probe.trial) if probe.trial else {}))
            for probe in probes
            for result, files in make_payload(target, [probe], None, repeat, only)["results"]
        ]
        return TrialPayload(results=whole, recording={})
    deflated = deflate_recording(launch) if launch else {}
    if launch:
        launch.recording.output.clear()  # It is now in `deflated`, and a large lane's has 25 MB.
    packed = [_pack(target, probe, repeat, only) for probe in probes]
    results = with_outlines([result for result, _ in packed], [probe.trial for probe in probes])
    return TrialPayload(
        results=[(result.model_dump_json(), own) for result, (_, own) in zip(results, packed, strict=True)],
        recording={},
        deflated=deflated,
    )


def _pack(
    target: Target, probe: ProbeRun, repeat: int, only: tuple[str, ...]
) -> tuple[TrialResult, dict[str, bytes]]:
    problem = _problem(probe.error)
    if probe.trial:
        _note_silence(probe.trial)
        return pack_observations(probe.trial, probe.name, repeat, problem, only)
    unplayed = TrialResult(
        lane=target.source.name,
        role=target.role,
        probe=probe.name,
        repeat=repeat,
        boundaries=list(probe.boundaries),
        problem=problem,
    )
    return unplayed, {}


def _note_silence(trial: Trial) -> None:
    """No table says that a custom boundary is owed: its probe's declaration does."""
    reported = {seen.boundary for seen in trial.observations}
    for boundary in trial.boundaries:
        if boundary.startswith(CUSTOM_PREFIX) and boundary not in reported:
            trial.unknown(boundary, "its probe reported nothing")


def _problem(error: BaseException | None) -> str | None:
    if error is None or isinstance(error, Inconclusive):
        return None if error is None else str(error)
    if isinstance(error, pytest.skip.Exception):
        return f"the probe was skipped: {error}"
    if isinstance(error, OSError) and error.errno in _SHORTAGES:
        place = f" in {tempfile.gettempdir()}" if error.errno in _FULL_DISK else ""
        return f"this machine could not run the trial: {error.strerror}{place}"
    frames = [(Path(f.filename).name, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
    places = [f" ({name}, line {line})" for name, line in frames if name.startswith("test_")]
    return f"the probe crashed: {type(error).__name__}: {error}{''.join(places[-1:])}"
