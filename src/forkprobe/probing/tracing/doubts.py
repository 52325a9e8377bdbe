"""Judges the files beyond a clean checkout that a lane's own programs read, other than its hooks."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from forkprobe.lane.config.reading import read_text
from forkprobe.lane.fingerprint.kinds import CONSUMER, ENTRY_POINT, SETUP
from forkprobe.lane.inputs import WORKSPACE
from forkprobe.lane.step_variables import step_label
from forkprobe.probing.core import TrialCore
from forkprobe.probing.hooks.tracing.project import (
    loads_optional_package,
    reads_node_modules,
    runs_optional_program,
    takes_installed_policy,
)
from forkprobe.probing.lost_variables import doubt_about_variables
from forkprobe.probing.tracing.outside import beyond_fingerprint, changed_since_snapshot, doubt_about_outside
from forkprobe.probing.tracing.own_programs import can_trace, programs_to_trace, step_name, trace_of
from forkprobe.probing.tracing.strace import Program
from forkprobe.probing.tracing.trace import Trace, source_of
from forkprobe.probing.tracing.used_files import note_policy, note_settings

_UNTRACED = (
    "The files that {} uses under names that it computes: it could not be traced. "
    "Install strace, on a machine that allows ptrace."
)
_APPLICATION = "the SDK application"
_HOSTS_NOTES = ("opened", "listed", "found", "missed")
_WITH_PACKAGES = (".py", ".js", ".mjs", ".cjs", ".ts")
_SHELL = (".sh", ".bash", "")
_OWN_PACKAGE = Path(__file__).resolve().parents[2]


def doubted_steps(trial: TrialCore) -> dict[str, str]:
    """Each set-up step that read what no sign-off covers, or lost a variable. It needs `rig.trace_setup`."""
    doubts = {}
    for number, step in enumerate(trial.lane.setup):
        name, shown = step_name(number), step_label(step)
        if name not in trial.files.inputs.doubts and (lost := doubt_about_variables(trial, number)):
            doubts[name] = f"{shown} {lost}"
        if not can_trace(trial.sandbox, name):
            trial.not_probed.append(_UNTRACED.format(shown))
            continue
        traces = [trace_of(trial.sandbox, name)]
        note_settings(trial, traces[0], configures=True)
        if doubt := (
            doubt_about_outside(trial, traces)
            or takes_installed_policy(trial, traces)
            or loads_optional_package(trial, traces, _own_code(trial, _WITH_PACKAGES))
            or runs_optional_program(trial, traces, [step, *_own_code(trial, _SHELL)])
        ):
            doubts[name] = f"{shown} {doubt}"
    return doubts


def application_trace(trial: TrialCore) -> Trace:
    """What an SDK application's process was seen to do. It has no program in any other lane."""
    read, listed, found, missed = (
        [one["path"] for one in trial.recording.noted(kind)] for kind in _HOSTS_NOTES
    )
    program = Program("/", [], "/", None, read=read, listed=listed, found=found, missed=missed)
    return Trace([program] if read or listed or found or missed else [])


def doubt_about_programs(trial: TrialCore) -> str | None:
    """The same for the command, the consumer, the approver's program and an SDK application's process."""
    traces = {}
    if (application := application_trace(trial)).programs:
        traces[_APPLICATION] = application
        if doubt := reads_node_modules(trial, traces[_APPLICATION]):
            return f"{_APPLICATION} {doubt}"
    for name in programs_to_trace(trial.lane, trial.rig) if trial.recording.requests else ():
        if can_trace(trial.sandbox, name):
            traces[f"the {name}"] = trace_of(trial.sandbox, name, trial.surface.prepared.build.path)
        else:
            trial.not_probed.append(_UNTRACED.format(f"the {name}"))
    for name, trace in traces.items():
        if name in (_APPLICATION, "the approver"):
            note_policy(trial, trace)
        else:
            note_settings(trial, trace, configures=name == "the command")
        uncopied = Trace([_without_copied(trial, program) for program in trace.programs])
        if doubt := (
            changed_since_snapshot(trial, [trace])
            or beyond_fingerprint(trial, [uncopied])
            or loads_optional_package(trial, [trace], _own_code(trial, _WITH_PACKAGES))
            or runs_optional_program(trial, [trace], _own_code(trial, _SHELL))
        ):
            return f"{name} {doubt}"
    return None


def _own_code(trial: TrialCore, endings: tuple[str, ...]) -> Iterator[str]:
    files = (file for file in trial.files.covered.values() if file.kind in (ENTRY_POINT, SETUP, CONSUMER))
    return (read_text(file.path) for file in files if file.path.suffix in endings)


def _without_copied(trial: TrialCore, program: Program) -> Program:
    """An editable install reads the project where it is, and forkprobe too."""
    project = trial.lane.project and trial.target.source.resolve(trial.lane.project).resolve()

    def is_copied(path: Path) -> bool:
        if not (project and path.is_relative_to(project)):
            return False
        return f"{WORKSPACE}/{path.relative_to(project)}" in trial.files.inputs.files

    def others(paths: Iterable[str]) -> list[str]:
        sources = (Path(source_of(path)) for path in paths)
        return [str(path) for path in sources if not (is_copied(path) or path.is_relative_to(_OWN_PACKAGE))]

    return replace(program, read=others(program.read), found=others(program.found))
