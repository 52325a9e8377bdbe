"""Judges the files outside the sandbox that a lane's set-up steps and its SDK application read."""

from forkprobe.probing.core import TrialCore
from forkprobe.probing.tracing.outside import doubt_about_outside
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
    doubt = doubt_about_outside(trial, [Trace([Program("", [], "", None, read=read)])])
    return doubt and f"the SDK application {doubt}"
