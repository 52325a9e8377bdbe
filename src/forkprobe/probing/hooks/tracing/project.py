"""Judges the project's files that a hook was seen to use or look for. Each reason follows the hook's name."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from forkprobe.lane.checkout_doubts import doubt_differences
from forkprobe.lane.fingerprint.kinds import CONSUMER, ENTRY_POINT, SETUP
from forkprobe.lane.globs import matcher
from forkprobe.lane.ignored import Checkout
from forkprobe.lane.inputs import STAND_IN, WORKSPACE, Inputs
from forkprobe.lane.optional_files import optional_packages, optional_programs
from forkprobe.lane.selection import is_within, listed
from forkprobe.lane.tree import INSTALLED
from forkprobe.probing.core import TrialCore
from forkprobe.probing.hooks.tracing.replay import Replay
from forkprobe.probing.hooks.tracing.scripts import script_runs
from forkprobe.probing.tracing.outside import VERSION_FILES
from forkprobe.probing.tracing.trace import Trace, interprets, is_interpreter

_COPIERS = ("cat", "cp", "install", "rsync", "jq", "yq", "sed", "awk", "sort")
_PACKAGE_FOLDERS = ("node_modules", "site-packages")
_NO_POLICY = {".git", "__pycache__"}


def dropped_by_globs(trial: TrialCore, replays: Sequence[Replay]) -> str | None:
    """Why the guard may answer otherwise with the whole project. None if it missed nothing."""
    lane, copied = trial.lane, _copied(trial.files.inputs)
    if not (lane.project and (lane.include or lane.exclude)):
        return None
    project = trial.target.source.resolve(lane.project)
    programs = [program for replay in replays for program in replay.programs if program.name != "git"]
    sought = {name for program in programs for name in _in_workspace(trial, program.missed)}
    for program in programs:
        for folder in _in_workspace(trial, program.browsed):
            names = [path.name for path in (project / folder).glob("*")]
            sought |= {f"{folder}/{name}" for name in names if not any(n.endswith(".py") for n in names)}
    dropped = {
        name
        for name in sought
        if os.path.exists(project / name) and {*INSTALLED, *VERSION_FILES}.isdisjoint(name.split("/"))  # noqa: PTH110
        if not any(is_within(other, name) for other in copied)
    }
    ignored = Checkout(project).lacks(dropped) if lane.is_headless else {}
    if not (names := sorted(dropped - ignored.keys())):
        return None
    return (
        f"looks for {listed(names)}, which `include` or `exclude` leaves out; "
        "list that in `watch`, or change the glob"
    )


def unlike_clean_checkout(trial: TrialCore, replays: Sequence[Replay]) -> str | None:
    """Why a clean checkout lacks a file that the guard used, or has it in another state."""
    read = [(one, {*_in_workspace(trial, (*own_reads(one), *tested_for(trial, one)))}) for one in replays]
    unasked = {name for replay, names in read for name in names if not replay.names(name)}
    return _why_unlike(trial, replays, {name for _, names in read for name in names}, unasked)


def reads_ignored_in_place(trial: TrialCore, replays: Sequence[Replay]) -> str | None:
    """The same for a folder outside the project that is not copied, such as a plugin's."""
    doubts = trial.files.inputs.doubts_if_read
    used = (path for one in replays for path in (*own_reads(one), *tested_for(trial, one)))
    doubted = sorted(doubts.keys() & map(os.path.realpath, used)) if doubts else []
    return f"uses {doubted[0]}: {doubts[doubted[0]]}" if doubted else None


def needs_installed_packages(trial: TrialCore, replays: Sequence[Replay]) -> str | None:
    """The same, for only the installed packages that a hook's own code tests for or starts."""
    sought = (path for replay in replays for path in tested_for(trial, replay))
    ran = (program.path for replay in replays for program in replay.programs)
    names = _in_workspace(trial, (*sought, *ran))
    return _why_unlike(trial, replays, {name for name in names if {*INSTALLED} & {*name.split("/")}})


def takes_installed_policy(trial: TrialCore, replays: Sequence[Trace]) -> str | None:
    """The same, for only the data in installed packages that a hook or a step copies or prints."""
    read = (
        path for replay in replays for one in replay.programs if one.name in _COPIERS for path in one.read
    )
    names = (name for name in _in_workspace(trial, read) if {*INSTALLED} & {*name.split("/")})
    return _why_unlike(trial, replays, {name for name in names if not name.endswith("/package.json")})


def reads_node_modules(trial: TrialCore, trace: Trace) -> str | None:
    """The same, for only the data that a Python application takes from Node's packages."""
    names = {name for name in _in_workspace(trial, trace.used) if "node_modules" in name.split("/")}
    return _why_unlike(trial, [trace], names) if names else None


def loads_optional_package(trial: TrialCore, traces: Sequence[Trace], code: Iterable[str]) -> str | None:
    """The same, for only the installed packages that this code would go on without."""
    optional = {name for text in code for name in optional_packages(text)}
    tops = [f"/{folder}/{name}{end}" for name in optional for folder in _PACKAGE_FOLDERS for end in "/."]
    names = _in_workspace(trial, (path for trace in traces for path in trace.used) if tops else ())
    used = {name for name in names if any(top in f"/{name}" for top in tops)}
    return _why_unlike(trial, traces, used) if used else None


def runs_optional_program(trial: TrialCore, traces: Sequence[Trace], code: Iterable[str]) -> str | None:
    """The same, for only the installed programs that this shell code would go on without."""
    optional = {name for text in code for name in optional_programs(text)}
    programs = (one for trace in traces for one in trace.programs if not is_interpreter(one))
    ran = _in_workspace(trial, (one.path for one in programs if one.name in optional))
    used = {name for name in ran if {*INSTALLED} & {*name.split("/")}}
    return _why_unlike(trial, traces, used) if used else None


def _why_unlike(
    trial: TrialCore, replays: Sequence[Trace], used: set[str], unasked: Collection[str] = ()
) -> str | None:
    """A file that a call names may be only that call's target, unless it was also used `unasked`."""
    lane, source, inputs = trial.lane, trial.target.source, trial.files.inputs
    if not (lane.project and lane.is_headless):
        return None
    is_kept, covered = matcher(lane.keep_ignored), trial.files.covered
    copied, in_place = _copied(inputs), _run_in_place(source.resolve(lane.project), replays)
    used, copied = used | in_place, copied | in_place
    used = {name for name in used if not is_kept(name) and _NO_POLICY.isdisjoint(name.split("/"))}
    made = tuple(f"{name}/" for name in trial.files.prepared)
    used = {name for name in used if not f"{name}/".startswith(made)}
    names = {name for name in used if name in copied or any(is_within(other, name) for other in copied)}
    checkout = Checkout(source.resolve(lane.project))
    needed = [place for place, file in covered.items() if file.kind in (ENTRY_POINT, SETUP, CONSUMER)]
    asked_for = tuple(f"{place}/" for place in (*needed, *inputs.named.values()) if place != WORKSPACE)
    ignored = {
        name: outermost
        for name, outermost in sorted(checkout.lacks(names).items())
        if not f"{WORKSPACE}/{name}/".startswith(asked_for)
        if inputs.files.get(f"{WORKSPACE}/{name}", Path()).name != STAND_IN.name
        if not any(is_within(place, f"{WORKSPACE}/{name}") for place in asked_for)
        if name in unasked or not any(replay.names(name) for replay in replays)
    }
    if ignored:
        return (
            f"uses {listed([*ignored])}, which git ignores and a clean checkout lacks; list "
            f"`{min(ignored.values())}` in `keep_ignored` if production has it, or else in `exclude`"
        )
    again = replace(inputs, doubts={})
    doubt_differences(source, again, checkout, covered, names, checkout.hidden_changes().edited)
    new = (f"uses {name}: {doubt}" for name, doubt in again.doubts.items() if name not in inputs.doubts)
    return next(new, None)


def _run_in_place(project: Path, replays: Sequence[Trace]) -> set[str]:
    """The project's programs that PATH leads to, as in an activated `.venv`. Any Python would do as well."""
    paths = (Path(one.path) for replay in replays for one in replay.programs if not is_interpreter(one))
    return {
        str(path.relative_to(project.resolve())) for path in paths if path.is_relative_to(project.resolve())
    }


def tested_for(trial: TrialCore, replay: Replay) -> Iterator[str]:
    """What the team's own code looked for, other than among all that a folder has."""
    own = [run.programs for run in script_runs(trial, replay) if not run.is_installed]
    for program in (replay.programs[0], *(one for programs in own for one in programs if interprets(one))):
        yield from program.tested


def own_reads(replay: Replay) -> set[str]:
    """Git reads any file of a work tree, to say what has changed."""
    return replace(replay, programs=[program for program in replay.programs if program.name != "git"]).used


def _copied(inputs: Inputs) -> set[str]:
    return {place.removeprefix(f"{WORKSPACE}/") for place in inputs.files if is_within(place, WORKSPACE)}


def _in_workspace(trial: TrialCore, paths: Iterable[str]) -> Iterator[str]:
    start = f"{trial.sandbox.workspace}/"
    return (path.removeprefix(start) for path in paths if path.startswith(start))
