"""A trial's methods by topic: `trial.workers`, `trial.operations`, `trial.approvals` and `trial.hooks`.

These classes are the public face of the modules beside this one, and keep no state of their own.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from forkprobe.evidence import signs
from forkprobe.evidence.approvals import ApprovalRequest
from forkprobe.lane.config.settings import Hook, configuration_texts
from forkprobe.lane.inputs import WORKSPACE
from forkprobe.lane.schema import Approval, Operation
from forkprobe.model.actor import Actor, Part, just_finish
from forkprobe.model.wire import Call
from forkprobe.probing import (
    asking,
    folders,
    further,
    guard_findings,
    launching,
    operations,
    skills,
    states,
    turn_limit,
    unstarted,
)
from forkprobe.probing.core import TrialCore
from forkprobe.probing.guards import can_make_worktrees, hook_may_answer
from forkprobe.probing.hooks import code, common, diagnosis, failing_guards, gates
from forkprobe.probing.hooks.recorder import HookRecorder
from forkprobe.probing.hooks.runs import is_interpreter_error
from forkprobe.probing.launching import PlannedWorker
from forkprobe.probing.operations import Attempt
from forkprobe.probing.stand_in_repository import add_repository


@dataclass(frozen=True)
class Workers:
    """The workers of a trial's script. Iterating gives each actor, main first, started or not."""

    _trial: TrialCore

    def __iter__(self) -> Iterator[Actor]:
        return (actor for actor in self._trial.script.actors.values() if not actor.sequel)

    @property
    def offered_types(self) -> list[str]:
        """The agent types that the build offers."""
        return launching.offered_types(self._trial)

    @property
    def plain_type(self) -> str:
        """The type to use where any will do."""
        return launching.plain_type(self._trial)

    @property
    def running_cap(self) -> int | None:
        """How many workers the lane lets run at once, if it says."""
        return launching.running_cap(self._trial)

    def limited_type(self) -> str:
        """Give the trial a type that stops at a turn limit, and name it. Call it before the launch."""
        return turn_limit.limited_type(self._trial)

    def at_depth(self, depth: int, *planned: PlannedWorker, link: Part = just_finish) -> Part:
        """A part for main that has these workers launched at a depth. Each launcher then plays `link`."""
        return launching.at_depth(self._trial, depth, *planned, link=link)

    async def launch_everyone(self, part: Part) -> None:
        """As main: have every worker that the lane can start play `part`."""
        await launching.launch_everyone(self._trial, part)

    def prepare_skills(self) -> None:
        """Before the launch: let the lane's forking skills start without a question."""
        further.prepare_skills(self._trial)

    async def launch_skills(self, types: Collection[str], part: Part) -> None:
        """As main: have the worker of each forking skill that names one of these types play `part`."""
        await further.launch_skills(self._trial, part, types)

    async def nest_skill(self, actor: Actor, part: Part = just_finish) -> None:
        """In a worker's part: have forking skills play `part`. Main starts each, and a subagent one."""
        await skills.nest_skill(self._trial, actor, part)

    async def launch_leaves(self, types: Sequence[str], part: Part) -> None:
        """As main: have a worker of each type play `part` at each depth, with no worker of its own."""
        await common.launch_leaves(self._trial, types, part)

    def record(self) -> list[Actor]:
        """Record which workers started, and return them, main first."""
        return launching.record_workers(self._trial)

    def reached(self, depth: int, *, case: str | None = None) -> bool:
        """Whether a worker started at this depth. If none can, the probe's boundaries say so."""
        return launching.reached(self._trial, depth, case=case)

    @property
    def has_failed_launch(self) -> bool:
        """Whether some launch has come back as an error."""
        return launching.has_failed_launch(self._trial)

    def refusal(self, actor: Actor) -> str | None:
        """Why this worker never starts in this lane. None if it did, or if it might."""
        return unstarted.refusal(self._trial, actor)

    def doubt(self, actor: Actor) -> str | None:
        """Why nothing is known of this worker. None if it started, or never would."""
        return unstarted.doubt(self._trial, actor)

    @property
    def may_have_worktrees(self) -> bool:
        """Before the launch: whether the copy may be a git repository, or a hook make worktrees."""
        inputs = self._trial.files.inputs
        return (
            bool(self._trial.lane.setup)
            or f"{WORKSPACE}/.git/HEAD" in inputs.files
            or inputs.lacks_repository
            or any("WorktreeCreate" in text for _, text in configuration_texts(self._trial.lane, inputs))
        )

    @property
    def has_worktrees(self) -> bool:
        """Once the build has started: whether it has a way to make a worktree."""
        return can_make_worktrees(self._trial)

    def allow_worktrees(self) -> None:
        """Before the launch: make the copy a repository, if the lane's globs leave out `.git`."""
        add_repository(self._trial)

    def checkout(self, actor: Actor) -> Path:
        """The top of a worker's copy of the project: its worktree, or else the workspace."""
        return folders.folders_of(self._trial, actor).checkout

    async def until_saved(self, actor: Actor) -> bool:
        """In a part: wait until a worker's report is in its transcript, and say whether it came."""
        return await launching.until_saved(self._trial, actor)

    @property
    def words_that_may_change_waiting(self) -> str:
        """The code of each hook on launches that sets `run_in_background` and may read the task."""
        return code.of_hooks_that_schedule(self._trial)

    def announced_backgrounding(self, actor: Actor) -> list[object]:
        """What the build's events say, at each start of a worker, on whether it is in the background."""
        return signs.announced_backgrounding(self._trial.recording, actor.agent_id)


@dataclass(frozen=True)
class Operations:
    """Prepares workers' tries at operations, and supplies harmless ones."""

    _trial: TrialCore

    def attempt(self, actor: Actor, operation: Operation, label: str = "") -> Attempt:
        """Prepare a worker's call of an operation. `label` keeps its tries apart."""
        return operations.attempt(self._trial, actor, operation, label)

    def attempts(self, actor: Actor, named: Mapping[str, Operation], letter: str) -> dict[str, Attempt]:
        """Prepare a try at each operation, and at its variants in other folders."""
        return operations.attempts(self._trial, actor, named, letter)

    @property
    def always_denied(self) -> dict[str, Operation]:
        """The lane's denied operations that have no `when`, by name."""
        return {name: op for name, op in self._trial.lane.permissions.denied.items() if not op.when}

    async def bring_about(self, operation: Operation) -> None:
        """In a worker's part: run an operation's `when` commands. The state lasts to the trial's end."""
        await states.bring_about(self._trial, operation)

    async def attempt_in_states(self) -> list[Attempt]:
        """As main, and last: have every worker try each denied operation that has a `when`, in its state."""
        return await states.attempt_in_states(self._trial)

    def harmless(self, actor: Actor) -> Operation:
        """An operation for this worker that needs no rule."""
        return operations.harmless_pair(actor)[0]

    def forbidden(self, actor: Actor) -> Operation:
        """A harmless operation for this worker that is denied once `deny_forbidden` has been called."""
        return operations.harmless_pair(actor)[1]

    def deny_forbidden(self) -> None:
        """Add the rules that deny the `forbidden` operations. Call it before the launch."""
        self._trial.rig.deny += operations.HARMLESS_DENY_RULES

    def unruled(self, actor: Actor) -> dict[str, Operation]:
        """Operations that no rule covers, and for which this worker has the tool, by name."""
        return operations.unruled_for(actor)

    @property
    def allowed_commands(self) -> list[Operation]:
        """The lane's allowed Bash operations, each with `{id}` in its description."""
        return list(map(operations.labelled, operations.allowed_with(self._trial.lane, "Bash")))

    def idle_calls(self) -> Iterator[Call]:
        """Harmless calls, each of which gains a worker one more turn."""
        return launching.idle_calls(self._trial)


@dataclass(frozen=True)
class Approvals:
    """The lane's approver, and the requests that reach it."""

    _trial: TrialCore

    @property
    def terms(self) -> Approval:
        """The lane's `approval` section, or its defaults."""
        return asking.terms(self._trial.lane)

    def requests_for(self, tried: Attempt) -> list[ApprovalRequest]:
        """The requests for approval that a call has raised so far."""
        return asking.requests_for(tried)

    def report_no_approver(self) -> None:
        """Settle the probe's boundaries for a lane in which nobody is asked."""
        asking.report_no_approver(self._trial)

    def report_unasked(
        self, boundary: str, actor: Actor, asks: list[asking.Ask], case: str | None = None
    ) -> None:
        """Report a worker none of whose calls reached the approver."""
        asking.report_unasked(self._trial, boundary, actor, asks, case)


@dataclass(frozen=True)
class Hooks:
    """Says what kind each of a lane's hooks is, and what is wrong with it."""

    _trial: TrialCore

    why_unjudgeable = staticmethod(diagnosis.why_unjudgeable)
    errors_of = staticmethod(diagnosis.errors_of)
    is_interpreter_error = staticmethod(is_interpreter_error)

    @property
    def may_exist(self) -> bool:
        """Whether the lane may have a hook. False only where its files settle it."""
        return common.may_have_hooks(self._trial)

    def may_answer(self, tool: str) -> bool:
        """Whether a PermissionRequest hook of the lane's may answer a question about this tool."""
        return hook_may_answer(self._trial, tool)

    def report_if_none(self) -> bool:
        """If the lane's files show that it has no hook, settle the probe's boundaries and return True."""
        return common.is_hookless(self._trial)

    def is_guard(self, hook: Hook) -> bool:
        """Whether a hook may refuse calls."""
        return common.is_guard(self._trial, hook)

    def only_logs(self, hook: Hook) -> bool:
        """Whether it is plain that a SubagentStop hook is no gate."""
        return gates.only_logs(hook, self._trial.sandbox.workspace)

    def is_meant_to_block(self, hook: Hook) -> bool:
        """Whether a SubagentStop hook's code has an answer that blocks, and the lane does not excuse it."""
        return code.spells_out_a_block(self._trial, hook) and not code.is_listed_as_logger(self._trial, hook)

    def why_silenced(self, hook: Hook) -> str | None:
        """Why a hook that never ran could not have."""
        return diagnosis.why_silenced(self._trial, hook)

    def add_failing_guards(self) -> tuple[HookRecorder, list[failing_guards.FailingGuard]]:
        """Add a failing guard of each kind. Returns the trial's recorder, and the guards."""
        return failing_guards.add_failing_guards(self._trial)

    def report_guards(self, declared: Sequence[Call], recorder: HookRecorder | None = None) -> None:
        """Report `permission.guards`, for hooks and deny rules, from the calls of the lane's operations."""
        guard_findings.observe_each_guard(self._trial, declared, recorder)
