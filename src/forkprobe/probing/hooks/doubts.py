"""Says why a guard's refusals in a trial do not show that it works in production.

Its code tells of what it may do, and its traces of what it did. Either is enough for a doubt.
"""

import re
from collections.abc import Sequence

from forkprobe.boundaries.row import joined
from forkprobe.lane.config.settings import Hook
from forkprobe.lane.selection import listed
from forkprobe.probing.core import TrialCore
from forkprobe.probing.guards import lane_hooks
from forkprobe.probing.hooks.chained_guards import unheard_scripts
from forkprobe.probing.hooks.code import code_of, is_stop_gate, named_as_loggers, scripts_of
from forkprobe.probing.hooks.common import CHECKING_EVENTS, STARTING_EVENTS, is_guard
from forkprobe.probing.hooks.runs import HookRun
from forkprobe.probing.hooks.tracing.chosen import never_chosen
from forkprobe.probing.hooks.tracing.deciding import who_decided
from forkprobe.probing.hooks.tracing.empty_input import left_without_input
from forkprobe.probing.hooks.tracing.missing import missing_scripts
from forkprobe.probing.hooks.tracing.project import (
    dropped_by_globs,
    loads_optional_package,
    needs_installed_packages,
    reads_ignored_in_place,
    takes_installed_policy,
    unlike_clean_checkout,
)
from forkprobe.probing.hooks.tracing.replay import Replay, worth_repeating
from forkprobe.probing.hooks.tracing.scripts import loaded_code
from forkprobe.probing.hooks.tracing.unrepeated import left_undecided
from forkprobe.probing.hooks.unstated import unstated_input
from forkprobe.probing.tracing.outside import doubt_about_outside

_DATA_FILE = re.compile(r"""[\w-]+\.(?:txt|json|ya?ml|li?st|conf)(?=["'\s])""")
_OF_A_GUARDS_FILES = (dropped_by_globs, unlike_clean_checkout, reads_ignored_in_place)
_OF_PROJECT_FILES = {
    "SubagentStop": (needs_installed_packages,),
    **dict.fromkeys(STARTING_EVENTS, (takes_installed_policy,)),
    **dict.fromkeys(CHECKING_EVENTS, ()),
}
"""A stop gate may read the whole project, as a linter does."""


def doubt_about_surroundings(trial: TrialCore, guard: Hook, replays: Sequence[Replay | None]) -> str | None:
    """A variable, git setting, branch or package that the guard decides by, and the lane does not state."""
    return unstated_input(
        trial, guard, {line for replay in replays if replay for line in replay.git_commands}
    )


def doubt_about_a_gate(trial: TrialCore, hook: Hook, replays: Sequence[Replay | None]) -> str | None:
    """The same for a stop gate. None for any other hook."""
    return doubt_about_surroundings(trial, hook, replays) if is_stop_gate(trial, hook) else None


def doubt_about_parts(
    trial: TrialCore, guard: Hook, runs: Sequence[HookRun], replays: Sequence[Replay | None]
) -> str | None:
    """A script of the guard's that refused nothing, or a file of its that is not as in production."""
    traced = [replay for replay in replays if replay]
    decided, undecided = who_decided(trial, traced)
    if doubt := unheard_scripts(trial, guard, runs, loaded_code(trial, traced), decided):
        return doubt
    if doubt := _idle_callbacks(trial, guard, runs) or doubt_about_files(trial, guard, replays):
        return doubt
    if unchosen := never_chosen(trial, guard, traced):
        return (
            f"{guard.name} chooses among scripts, and no call led to {listed(unchosen)}; have it run each, "
            "and declare a call that each refuses under `permissions.denied`"
        )
    if missing := missing_scripts(trial, guard, traced):
        return f"{guard.name} goes on without {listed(missing)}, which it cannot start; correct that name"
    tried = zip(worth_repeating(trial, guard, runs), replays, strict=False)
    unrepeated = [run for run, replay in tried if run.refuses and not (replay and replay.is_alike)]
    undecided = left_undecided(trial, undecided, unrepeated, traced)
    if undecided and any(replay.run.refuses for replay in traced):
        return (
            f"{guard.name} runs {joined(undecided)}, which decided no refusal; declare a call that each "
            "alone refuses under `permissions.denied`, or list one that never refuses in `logging_hooks`"
        )
    if command := left_without_input(traced):
        return (
            f"{guard.name} runs `{command:.80}` on input that an earlier program has read to its end; "
            "have it keep the input in a variable"
        )
    if unrepeated and traced:
        trial.not_probed.append(
            f"Whether each refusal of {guard.name} holds as on a runner, and which script decides it: "
            f"{len(unrepeated)} could not be made again once the build had ended."
        )
    return None


def _idle_callbacks(trial: TrialCore, guard: Hook, runs: Sequence[HookRun]) -> str | None:
    """The guards that an SDK hook calls, and that had no part in any of its refusals."""
    own = [run for run in runs if run.inner_guards and run.is_of(guard)]
    called = {name for run in own for name in run.inner_guards}
    heard = {name for run in own if run.refuses for name, refused in run.inner_guards.items() if refused}
    if idle := sorted(called - heard - named_as_loggers(called, trial.lane.logging_hooks)):
        return (
            f"{guard.name} calls {joined(idle)}, which decided no refusal; declare a call that each "
            "refuses under `permissions.denied`, or list one that never refuses in `logging_hooks`"
        )
    return None


def doubt_about_files(trial: TrialCore, hook: Hook, replays: Sequence[Replay | None]) -> str | None:
    """A file that a hook used, and that is not as in production."""
    if not (traced := [replay for replay in replays if replay]):
        if replays:
            trial.not_probed.append(
                f"The files and scripts that {hook.name} uses under names that it computes: it could not be "
                "traced. That needs strace, a machine that allows ptrace, and a run in a folder that still "
                "exists once the build has ended."
            )
        elif "args" in hook.options:
            trial.not_probed.append(f"The files that {hook.name} uses under names that it computes.")
        return None
    judges = (doubt_about_outside, *_OF_PROJECT_FILES.get(hook.event, _OF_A_GUARDS_FILES))
    doubt = next(filter(None, (judge(trial, traced) for judge in judges)), None)
    if not doubt and hook.event in STARTING_EVENTS and _shares_a_file_with_a_guard(trial, hook):
        doubt = loads_optional_package(trial, traced, scripts_of(trial, hook).values())
    return doubt and f"{hook.name} {doubt}"


def _shares_a_file_with_a_guard(trial: TrialCore, hook: Hook) -> bool:
    def data_files(one: Hook) -> set[str]:
        return {*_DATA_FILE.findall("\n".join(code_of(trial, one)))}

    return any(data_files(hook) & data_files(other) for other in lane_hooks(trial) if is_guard(trial, other))
