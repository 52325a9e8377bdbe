"""Judges the files outside the sandbox that a lane's set-up steps and its SDK application read."""

from pathlib import Path

from forkprobe.lane.inputs import WORKSPACE
from forkprobe.probing.core import TrialCore
from forkprobe.probing.tracing.outside import changed_since_snapshot, doubt_about_outside
from forkprobe.probing.tracing.setup_steps import trace_of
from forkprobe.probing.tracing.strace import Program
from forkprobe.probing.tracing.trace import Trace


def doubted_steps(trial: TrialCore) -> dict[str, str]:
    """Each set-up step that read what a sign-off would not cover, and why. It needs `rig.trace_setup`."""
    doubts = {}
    for number, step in enumerate(trial.lane.setup):
        name = f"the set-up step `{' '.join(step.split()):.60}`"
        if not (trace := trace_of(trial.sandbox, number)):
            trial.not_probed.append(
                f"The files that {name} uses under names that it computes: it could not be traced. "
                "Install strace, on a machine that allows ptrace."
            )
        elif doubt := doubt_about_outside(trial, [trace]):
            doubts[f"setup[{number}]"] = f"{name} {doubt}"
    return doubts


def doubt_about_application(trial: TrialCore) -> str | None:
    """The same for an SDK application's own process, with its hooks and its approver."""
    if not (read := [note["path"] for note in trial.recording.noted("opened")]):
        return None
    whole = _reading(read)
    uncopied = _reading([path for path in whole.used if not _is_original_of_a_copy(trial, Path(path))])
    doubt = changed_since_snapshot(trial, [whole]) or doubt_about_outside(trial, [uncopied])
    return doubt and f"the SDK application {doubt}"


def _reading(paths: list[str]) -> Trace:
    return Trace([Program("/", [], "/", None, read=paths)])


def _is_original_of_a_copy(trial: TrialCore, path: Path) -> bool:
    """An editable install reads the project where it is."""
    project = trial.lane.project and trial.target.source.resolve(trial.lane.project).resolve()
    if not (project and path.is_relative_to(project)):
        return False
    return f"{WORKSPACE}/{path.relative_to(project)}" in trial.files.inputs.files
