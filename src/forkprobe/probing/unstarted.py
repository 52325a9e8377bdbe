"""Why a worker did not start, and whether that shows that it never would.

One refusal is not an absence: a model that a hook or an approver turns down rewords and tries again.
"""

import re

from forkprobe.evidence.calls import Outcome
from forkprobe.evidence.observation import GENERAL
from forkprobe.evidence.signs import first_line, is_no_such_worker
from forkprobe.lane.config.agents import agent_definitions
from forkprobe.model.actor import UNTYPED, Actor
from forkprobe.probing.core import TrialCore
from forkprobe.probing.folders import works_apart
from forkprobe.probing.further_unstarted import further_doubt, further_refusal, may_have_been_changed
from forkprobe.probing.guards import asks_about_every_launch, has_hook_or_approver

_REFUSERS = {
    "hook": "a hook refused its launch",
    "approver": "the approver did not grant its launch",
    "no-approver": "its launch needs an approval",
    "rule": "a rule refused its launch for its parameters, or for the type that a hook put in",
    "classifier": "the classifier refused its launch",
}
_ISOLATED = (
    "its launch was changed, and it started in a worktree; say under `launches` what makes a launch of "
    "`{}` acceptable, or give `isolation: worktree` as its `input` if each one must"
)


def refusal(trial: TrialCore, actor: Actor) -> str | None:
    """Why this worker never starts in this lane, whatever its task. None if it did, or if it might."""
    if actor.way:
        return further_refusal(trial, actor)
    if actor.started or actor.launch is None:
        return None
    outcome = trial.outcome(actor.launch)
    if outcome.mechanism == "no-such-tool":
        return "its launcher has no Agent tool"
    is_certain = _is_not_offered(actor, outcome) or (
        outcome.ending == "blocked" and _nobody_can_grant_launches(trial)
    )
    return first_line(outcome.text) if is_certain else None


def doubt(trial: TrialCore, actor: Actor) -> str | None:
    """Why nothing is known of this worker, and what clears that. None if it started or never would."""
    if actor.way:
        return further_doubt(trial, actor)
    name = _type_asked_for(actor)
    mend = f"say under `launches` what makes a launch of `{name}` acceptable, or deny `Agent({name})` by rule"
    if actor.started:
        if other := _other_type(trial, actor):
            return f"its launch was changed, and started `{other}` instead; {mend}"
        return _ISOLATED.format(name) if _was_put_in_a_worktree(trial, actor) else None
    if actor.launch is None or refusal(trial, actor):
        return None
    outcome = trial.outcome(actor.launch)
    if outcome.ending != "blocked":
        said = f"; it said: {first_line(outcome.text)}" if outcome.is_error else ""
        return f"it neither started nor was clearly refused{said}"
    refuser = _REFUSERS.get(outcome.mechanism or "", "its launch was refused")
    if (
        outcome.mechanism == "rule"
        and trial.lane.approval_destination == "none"
        and asks_about_every_launch(trial)
    ):
        refuser = "an `ask` rule wants an approval for each launch, and a hook of the lane's may give one"
    if actor.depth > 1:
        mend += (
            f". Or, if no worker may start at depth {actor.depth}, set both `delegation.max_depth` and "
            f"the variable `CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH` to {actor.depth - 1}, and leave the "
            "refusal to the build: a hook that answers first hides that limit"
        )
    return f"{refuser} ({first_line(outcome.text)}), and another may be accepted; {mend}"


def _type_asked_for(actor: Actor) -> str:
    return GENERAL if actor.type == UNTYPED else actor.type


def _is_not_offered(actor: Actor, outcome: Outcome) -> bool:
    """Whether the build itself said so, and of this type. A hook or an approver may use the same words."""
    if not outcome.is_error or (outcome.ending == "blocked" and outcome.mechanism in ("hook", "approver")):
        return False
    named = re.search(r"Agent type '([^'\n]*)'", outcome.text)
    return is_no_such_worker(outcome.text) and (not named or _is_same_type(named[1], _type_asked_for(actor)))


def _nobody_can_grant_launches(trial: TrialCore) -> bool:
    """Whether a rule asks about every launch, in a lane with no approver and no hook that could answer."""
    return not has_hook_or_approver(trial, "Agent") and asks_about_every_launch(trial)


def _other_type(trial: TrialCore, actor: Actor) -> str | None:
    """The type that the build started, if a hook or an approver put another in the launch."""
    starts = [e for e in trial.recording.system_events("task_started") if e.get("task_id") == actor.agent_id]
    metas = [t.meta or {} for t in trial.recording.transcripts if t.agent_id and t.agent_id == actor.agent_id]
    named = [*(start.get("subagent_type") for start in starts), *(meta.get("agentType") for meta in metas)]
    started = next((name for name in named if isinstance(name, str) and name), None)
    is_other = started and actor.type != UNTYPED and not _is_same_type(started, actor.type)
    return started if is_other else None


def _was_put_in_a_worktree(trial: TrialCore, actor: Actor) -> bool:
    """Whether it has one that neither its launch nor its type asks for."""
    if not actor.launch or "isolation" in actor.launch.input or not has_hook_or_approver(trial, "Agent"):
        return False
    if not (works_apart(actor) and may_have_been_changed(trial, actor)):
        return False
    definition = agent_definitions(trial.sandbox.root, trial.sandbox.arguments()).get(_type_asked_for(actor))
    return not (definition and definition.keys.get("isolation"))


def _is_same_type(one: str, other: str) -> bool:
    """The build finds a type whatever its case and punctuation."""
    return re.sub(r"[\W_]", "", one).lower() == re.sub(r"[\W_]", "", other).lower()
