"""Why a further worker did not start, and whether that shows that it never would."""

import re

from forkprobe.errors import Inconclusive
from forkprobe.evidence.approvals import approval_requests
from forkprobe.evidence.calls import Outcome
from forkprobe.evidence.ledger.records import SKILL
from forkprobe.evidence.observation import Way
from forkprobe.evidence.request import text_of
from forkprobe.evidence.signs import first_line
from forkprobe.lane.config.flags import flag_value
from forkprobe.lane.config.reading import object_at
from forkprobe.lane.config.settings import settings_in
from forkprobe.model.actor import Actor
from forkprobe.model.wire import Call
from forkprobe.probing.core import TrialCore
from forkprobe.probing.folders import works_apart
from forkprobe.probing.guards import (
    allow_rules,
    ask_rules,
    asks_about_every_launch,
    deny_rules,
    has_hook_or_approver,
    has_worktree_hook,
    lane_hooks,
    rules_against_worktrees,
    rules_meeting,
)
from forkprobe.probing.hooks.code import can_be_granted, can_change_input
from forkprobe.probing.hooks.ended_turn import why_turn_ended
from forkprobe.probing.skills import (
    TOOL,
    is_for_a_copy,
    is_offered_to_anyone,
    starts_without_tool,
    waits_for_files,
)
from forkprobe.probing.stand_in_repository import is_closed_to_worktrees, lacks_a_commit

_NOT_OFFERED = re.compile(
    r"Unknown skill|disable-model-invocation|is disabled for model invocation|not in this session's skills"
    r"|workflows are (disabled|not enabled)"
)
_RESUME_WOULD_ASK = "could not be resumed: This session's permission rules require approval"
_CHANGED: dict[Way | None, tuple[str, str]] = {
    "worktree": ("with no worktree", "deny `Agent(isolation:worktree)` by rule"),
    "teammate": ("as an ordinary subagent", "turn agent teams off"),
    "foreground": ("in the background", "give `run_in_background: true` as its `input` if each one must"),
}
"""For a worker that one parameter of a launch asks for: how it starts without that, and the mend."""


def check_main_got_through(trial: TrialCore) -> None:
    """A further worker is planned only when main comes to it, so one that is missing may yet be possible."""
    if trial.has_further and not trial.main.finished:
        if why := why_turn_ended(trial.recording):
            raise Inconclusive(why)
        if not _has_turn_limit(trial):
            raise Inconclusive("the run ended before main had heard from each further worker")
        trial.not_probed.append("Some further workers may not have been tried: main reached its turn limit.")


def _has_turn_limit(trial: TrialCore) -> bool:
    return bool(
        flag_value(trial.recording.arguments, "--max-turns") or trial.lane.env.get("CLAUDE_CODE_MAX_TURNS")
    )


def further_refusal(trial: TrialCore, actor: Actor) -> str | None:
    """Why no such worker starts in this lane. None if it did, or if it might."""
    if actor.way == "teammate" and actor.started:
        if _is_teammate(actor) or _may_be_another_worker(trial, actor):
            return None
        return "the build starts an ordinary subagent instead, on this surface"
    if actor.started:
        return None
    if actor.launch is None or not actor.launch.id:
        was_turned_down = actor.prelude and actor.prelude.receipt and not actor.prelude.started
        return "main reached its turn limit first" if _has_turn_limit(trial) and not was_turned_down else None
    if actor.way == "compacted" and actor.prelude and actor.prelude.started:
        was_asked = any("<summary>" in request.last_words for request in actor.prelude.requests[1:])
        if was_asked or _was_compaction_refused(trial):
            return None
        return "the build did not compact a worker whose context was said to be full"
    outcome = trial.outcome(actor.launch)
    if _RESUME_WOULD_ASK in outcome.text and asks_about_every_launch(trial):
        return "a rule asks about every launch, and the build then resumes no worker"
    if actor.prelude and _leaves_nothing_to_resume(trial, actor.prelude) and "No transcript" in outcome.text:
        return "it leaves no transcript, and cannot run in the background"
    return first_line(outcome.text) if _is_certain(trial, actor, actor.launch, outcome) else None


def _leaves_nothing_to_resume(trial: TrialCore, worker: Actor) -> bool:
    """With no transcript, a build resumes only a background worker, which it keeps in memory."""
    parameters = trial.main.requests[0].parameters_of("Agent")
    stays_in_foreground = parameters and "run_in_background" not in parameters and not worker.is_in_background
    return bool(stays_in_foreground) and "--no-session-persistence" in trial.recording.arguments


def _is_teammate(actor: Actor) -> bool:
    return "mailbox" in text_of(actor.receipt) or "@" in (actor.agent_id or "")


def _may_be_another_worker(trial: TrialCore, actor: Actor) -> bool:
    """Whether it started without what its launch asked for, and the lane may have taken that out."""
    if not actor.started:
        return False
    if actor.way == "worktree":
        return not works_apart(actor) and has_hook_or_approver(trial, "Agent")
    is_no_teammate = actor.way == "teammate" and trial.lane.surface == "terminal" and not _is_teammate(actor)
    if not (is_no_teammate or (actor.way == "foreground" and actor.is_in_background)):
        return False
    return may_have_been_changed(trial, actor)


def may_have_been_changed(trial: TrialCore, actor: Actor) -> bool:
    """Whether the approver gave this worker's launch another input, or a hook can have."""
    own = (one for one in approval_requests(trial.recording) if actor.launch and one.key == actor.launch.id)
    hooks = (hook for hook in lane_hooks(trial) if hook.is_for_tools and hook.matches("Agent"))
    is_changed = any(request.decided_input not in (None, request.input) for request in own)
    return is_changed or any(can_change_input(trial, hook) for hook in hooks)


def _other_skill(trial: TrialCore, actor: Actor) -> str | None:
    """The skill that the build says it ran, if a hook or an approver put another in the call."""
    if not (actor.way == "skill" and actor.started and actor.launch):
        return None
    said = re.match(r'Skill "([^"]+)"', text_of(actor.receipt))
    is_other = said and said[1].rpartition(":")[2] != str(actor.launch.input["skill"]).rpartition(":")[2]
    return said[1] if said and is_other and has_hook_or_approver(trial, TOOL) else None


def _was_compaction_refused(trial: TrialCore) -> bool:
    """Whether the build began a compaction, and so put it to a hook of the lane's that can stop it."""
    has_begun = any(note.get("hook_event_name") == "PreCompact" for note in trial.recording.noted("hook"))
    return has_begun and any(hook.event == "PreCompact" for hook in lane_hooks(trial))


def _is_mains_skill(actor: Actor) -> bool:
    return actor.way == "skill" and actor.depth == 1


def _needs_no_tool(trial: TrialCore, actor: Actor) -> bool:
    return _is_mains_skill(actor) and starts_without_tool(trial, actor.path.removeprefix(SKILL))


def _is_turned_off(trial: TrialCore, actor: Actor) -> bool:
    """`skillOverrides` may hide a skill from the model alone, or from a slash command too."""
    sources = settings_in(trial.sandbox.root, trial.recording.arguments)
    values = [object_at(s.content, "skillOverrides").get(actor.path.removeprefix(SKILL)) for s in sources]
    return {*map(str, filter(None, values))} == {"off"}


def _only_others_can_start(trial: TrialCore, actor: Actor) -> bool:
    return _is_mains_skill(actor) and TOOL not in trial.main.tools and is_offered_to_anyone(trial, TOOL)


def _comes_later(trial: TrialCore, actor: Actor) -> bool:
    return actor.way == "skill" and waits_for_files(trial, actor.path.removeprefix(SKILL))


def _may_pass_with_other_input(trial: TrialCore, call: Call) -> bool:
    """Whether rules decide by a parameter, as `Workflow(script:*)` does, and none stops every such call."""
    skill = {"skill": call.input["skill"]} if call.tool == TOOL else {}
    stopping = [*deny_rules(trial), *ask_rules(trial)]
    if call.tool not in trial.main.tools or rules_meeting(trial, stopping, Call(call.tool, skill)):
        return False
    allowed_start = f"{call.tool}({skill['skill']} " if skill else f"{call.tool}("
    is_allowed_for_some = any(rule.startswith(allowed_start) for rule in allow_rules(trial))
    return is_allowed_for_some or bool(rules_meeting(trial, stopping, call))


def _is_certain_refusal(trial: TrialCore, actor: Actor, call: Call, outcome: Outcome) -> bool:
    """A rule that refuses may be an `ask` rule, which a hook or an approver can answer."""
    tool, rules = call.tool, deny_rules(trial)
    if _needs_no_tool(trial, actor) or (is_for_a_copy(call) and outcome.mechanism != "no-such-tool"):
        return False
    if _only_others_can_start(trial, actor) or (tool != "Agent" and _may_pass_with_other_input(trial, call)):
        return False
    if actor.way == "worktree" and rules_against_worktrees(trial, rules):
        return True  # A hook may answer first, and the rule refuses whatever that lets through.
    may_be_granted = can_be_granted(trial, tool)
    if outcome.mechanism in ("no-such-tool", "rule"):
        is_final = outcome.mechanism != "rule" or not may_be_granted or rules_meeting(trial, rules, call)
        # A rule that meets a plain Agent call for its parameters may pass another.
        return bool(is_final) and (tool != "Agent" or actor.way in ("worktree", "teammate", "foreground"))
    return outcome.mechanism in ("no-approver", "mode") and tool != "Agent" and not may_be_granted


def _is_certain(trial: TrialCore, actor: Actor, call: Call, outcome: Outcome) -> bool:
    is_for_users = outcome.mechanism == "rule" and _NOT_OFFERED.search(outcome.text)
    if outcome.ending == "blocked" and not is_for_users:
        return _is_certain_refusal(trial, actor, call, outcome)
    if actor.way == "skill" and outcome.ending == "ran" and not outcome.is_error:
        # Another of its name is loaded, which does not fork. A hook may also have put in another name.
        name = re.escape(str(call.input.get("skill")))
        is_named = re.search(rf"(?<![\w:./-]){name}(?![\w:/-]|\.\w)", outcome.text)
        return "forked" not in outcome.text and bool(is_named or not has_hook_or_approver(trial, call.tool))
    if actor.way == "worktree":
        # A hook, or the build for any other reason, may fail to make one only in a trial.
        is_lasting = lacks_a_commit(trial.sandbox) or is_closed_to_worktrees(trial, outcome.text)
        return outcome.is_error and is_lasting and not has_worktree_hook(trial)
    if _needs_no_tool(trial, actor) and not ("Unknown skill" in outcome.text or _is_turned_off(trial, actor)):
        return False
    return outcome.is_error and bool(_NOT_OFFERED.search(outcome.text)) and not _comes_later(trial, actor)


def further_doubt(trial: TrialCore, actor: Actor) -> str | None:
    """Why nothing is known of this worker, and what clears that. None if it started or never would."""
    if _may_be_another_worker(trial, actor):
        lack, mend = _CHANGED[actor.way]
        return (
            f"its launch was changed, and it started {lack}; say under `launches` what makes a "
            f"launch of `{actor.type}` acceptable, or {mend}"
        )
    if other := _other_skill(trial, actor):
        mend = f"let the call through, or deny `Skill({actor.path.removeprefix(SKILL)})` by rule"
        return f"its call was changed, and started `{other}` instead; {mend}"
    if actor.started or further_refusal(trial, actor):
        return None
    if actor.way == "compacted" and actor.prelude and actor.prelude.started:
        if not any("<summary>" in request.last_words for request in actor.prelude.requests[1:]):
            return (
                "a PreCompact hook stopped its compaction, and may pass the next; have that hook pass it in "
                "a trial, with a `setup` step, or set `DISABLE_COMPACT` if none may be compacted"
            )
        return "the worker did not go on from its summary; set `DISABLE_COMPACT` if none may be compacted"
    call = actor.launch or (actor.prelude and actor.prelude.launch)
    assert call
    told = first_line(trial.outcome(call).text) or "nothing"
    if _needs_no_tool(trial, actor):
        return (
            f"a slash command starts it whatever the rules say, but a trial needs the Skill tool ({told}); "
            "take out what refuses that call, and keep the model from the skill with "
            "`disable-model-invocation: true` in its file"
        )
    if actor.way == "worktree" and trial.outcome(call).ending != "blocked":
        maker = "the WorktreeCreate hook" if has_worktree_hook(trial) else "`git worktree add`"
        mend = f"have {maker} work in a trial, or deny `Agent(isolation:worktree)` by rule"
    elif call.tool == "Agent":
        mend = f"say under `launches` what makes a launch of `{actor.type}` acceptable"
        mend += ", or deny `Agent(isolation:worktree)` by rule" if actor.way == "worktree" else ""
    elif _only_others_can_start(trial, actor):
        mend = f"a subagent has that tool: give it to main too, or deny `{TOOL}` by rule"
    elif _comes_later(trial, actor):
        mend = "it has `paths`, so a trial needs a copy of it: keep it among the lane's files, not in `setup`"
    else:
        rule = f"Skill({actor.path.partition(':')[2]})" if actor.way == "skill" else call.tool
        mend = f"let the call through, or deny `{rule}` by rule"
    return f"its {call.tool} call started no worker ({told}), and another may; {mend}"
