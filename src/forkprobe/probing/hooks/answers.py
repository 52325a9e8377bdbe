"""Tells which hook refused which call. The build names only the mechanism of a refusal."""

from collections import defaultdict
from collections.abc import Sequence

from forkprobe.lane.config.reading import object_at
from forkprobe.lane.config.settings import Hook
from forkprobe.model.wire import Call
from forkprobe.probing.core import TrialCore
from forkprobe.probing.guards import (
    deny_rules,
    hook_may_answer,
    lane_hooks,
    rules_meeting,
)
from forkprobe.probing.hooks.common import is_guard
from forkprobe.probing.hooks.recorder import HookRecorder
from forkprobe.probing.hooks.runs import HookRun
from forkprobe.probing.hooks.tracing.scripts import script_runs


class HookAnswers:
    """What each of the lane's hooks answered to each call of a trial that has ended."""

    def __init__(self, trial: TrialCore, recorder: HookRecorder | None) -> None:
        self._trial, self._recorder = trial, recorder
        self.hooks = recorder.hooks() if recorder else lane_hooks(trial)
        every_run = recorder.runs() if recorder else []
        self.runs = [run for run in every_run if run.event == "PreToolUse"]
        self.requests = [run for run in every_run if run.event == "PermissionRequest"]
        self._runs_by_call: defaultdict[str | None, list[HookRun]] = defaultdict(list)
        for run in self.runs:
            self._runs_by_call[run.call_id].append(run)

    @property
    def scripts(self) -> set[str]:
        """The names of the scripts and callbacks that guards were seen to start."""
        replays = (one for hook in self.hooks if self._recorder for one in self._recorder.replays_of(hook))
        started = {run.path.name for one in replays if one for run in script_runs(self._trial, one)}
        return started | {name for run in self.runs for name in run.inner_guards}

    def has_refused(self, hook: Hook) -> bool:
        """Whether the hook tried to refuse any call at all."""
        return any(run.refuses and run.is_of(hook) for run in self.runs)

    def has_denied_a_request(self, hook: Hook) -> bool:
        """Whether a PermissionRequest hook answered any question with a denial."""
        return any(run.refuses and run.is_of(hook) for run in self.requests)

    def was_refused_by(self, hook: Hook, call: Call) -> bool:
        """Whether this hook refused the call, and the build blocked it for that."""
        outcome = self._trial.outcome(call)
        if outcome.ending != "blocked" or outcome.mechanism == "rule":
            return False
        runs = self._runs_by_call[call.id]
        if self.is_watched(hook):
            return any(run.refuses and run.is_of(hook) and self._was_taken(run, call) for run in runs)
        # What cannot be watched is known only as the one hook that is left.
        is_explained = any(run.refuses or run.status != 0 for run in runs)
        suspects = [other for other in self.hooks if self._may_refuse_unseen(other, call)]
        return outcome.mechanism == "hook" and not is_explained and suspects == [hook]

    def why_idle(self, hook: Hook, declared: Sequence[Call]) -> str:
        """What a hook did instead of refusing a declared operation."""
        shown = [call for call in declared if hook.matches(call.tool)]
        if not self.is_watched(hook):
            return "was not seen to refuse a declared operation, and a trial cannot read its answers"
        if not shown:
            return "matches no declared operation"
        if any(self.was_refused_by(hook, call) for call in shown):
            return "refused only a launch, which says nothing of the other tools that it checks"
        outcomes = map(self._trial.outcome, shown)
        if any((outcome.ending, outcome.mechanism) == ("blocked", "rule") for outcome in outcomes):
            return "refused no declared operation: a rule decided in its place"
        own = (run for call in shown for run in self._runs_by_call[call.id] if run.is_of(hook))
        if any(map(self._asks_in_vain, own)):
            return "refused no declared operation by itself: it asks about one that another hook denies"
        if self.has_refused(hook) and not self._trial.recording.transcripts:
            return "refused no declared operation by itself, and no transcript shows that its answer counts"
        return "refused no declared operation"

    def hidden_gaps(self, hook: Hook, declared: Sequence[Call]) -> tuple[list[HookRun], list[HookRun]]:
        """Its refusals, and its runs in workers where it refused nothing while a rule or another hook did.

        Both are empty if it refused any call alone: then `permission.denied` shows where it is off.
        """
        own = [run for call in declared for run in self._runs_by_call[call.id] if run.is_of(hook)]
        refusals, rules = [run for run in own if run.refuses], deny_rules(self._trial)
        by_rule = {call.id for call in declared if rules_meeting(self._trial, rules, call)}

        def is_covered(run: HookRun) -> bool:
            return run.call_id in by_rule or bool(self._other_refusals(run))

        if not all(map(is_covered, refusals)):
            return [], []
        tools, workers = {run.input.get("tool_name") for run in refusals}, {run.agent_id for run in refusals}
        elsewhere = (run for run in own if run.agent_id not in workers)
        return refusals, [r for r in elsewhere if r.input.get("tool_name") in tools and is_covered(r)]

    def is_watched(self, hook: Hook) -> bool:
        """Whether the hook's answers can be read."""
        return self._recorder is not None and self._recorder.can_watch(hook)

    def _was_taken(self, run: HookRun, call: Call) -> bool:
        """Whether this refusal would have blocked the call by itself.

        Only a transcript tells of JSON that was rejected.
        """
        if self._asks_in_vain(run):
            return False
        if run.status == 2 or self._trial.recording.transcripts:
            return True
        outcome = self._trial.outcome(call)
        # An older build passes the hook's reason on, and does not say that it is a hook's.
        reason = str(object_at(run.answer, "hookSpecificOutput").get("permissionDecisionReason") or "")
        is_a_hooks = outcome.mechanism == "hook" or (bool(reason) and reason.strip() == outcome.text.strip())
        return not self._other_refusals(run) and (run.asks or is_a_hooks)

    def _asks_in_vain(self, run: HookRun) -> bool:
        """Whether another hook denied the call, so that nobody who may grant it was asked."""
        if not run.asks or all(other.asks for other in self._other_refusals(run)):
            return False
        has_approver = self._trial.lane.approval_destination != "none"
        return has_approver or hook_may_answer(self._trial, str(run.input.get("tool_name")))

    def _other_refusals(self, run: HookRun) -> list[HookRun]:
        return [one for one in self._runs_by_call[run.call_id] if one.refuses and one.command != run.command]

    def _may_refuse_unseen(self, hook: Hook, call: Call) -> bool:
        if hook.skill or not hook.matches(call.tool):
            return False
        return hook.event == "PermissionRequest" or (
            is_guard(self._trial, hook) and not self.is_watched(hook)
        )
