"""Starts the further workers: those that a plain Agent call does not give.

A resumed or a compacted worker has two actors. A *prelude* brings it to that point, and is not probed.
"""

import json
import re
from collections.abc import Collection, Iterator

from forkprobe.evidence.ledger.fields import FOLLOW_UP_TOOL, workflow_task
from forkprobe.evidence.ledger.records import COMPACTED, FOREGROUND, RESUMED, TEAMMATE, WORKFLOW, WORKTREE
from forkprobe.evidence.observation import Way
from forkprobe.evidence.request import text_of
from forkprobe.lane.config.agents import agent_definitions
from forkprobe.lane.config.flags import flag_value
from forkprobe.lane.config.hooks import may_have_hooks
from forkprobe.lane.config.reading import object_at, read_text
from forkprobe.lane.config.settings import configuration_texts, settings_in
from forkprobe.model.actor import Actor, Part, just_finish
from forkprobe.model.wire import Call
from forkprobe.probing import skills
from forkprobe.probing.core import TrialCore
from forkprobe.probing.definitions import unloaded_types
from forkprobe.probing.further_types import types_for_the_foreground, types_to_vary
from forkprobe.probing.guards import (
    allow_rules,
    ask_rules,
    can_make_worktrees,
    deny_rules,
    rules_meeting,
)
from forkprobe.probing.hooks.code import can_be_granted
from forkprobe.probing.launching import idle_calls, plain_type, until_saved
from forkprobe.probing.stand_in_repository import add_repository
from forkprobe.surfaces.approver.proxy import STAND_IN

WORKFLOW_TOOL = "Workflow"
_LENIENT_MODES = ("auto", "bypassPermissions")
_LENIENT = re.compile(rf"\b({'|'.join(_LENIENT_MODES)})\b|skip-permissions")
_GRANTED = f"{STAND_IN}-for-a-further-worker"
"""In a launch that is granted in the approver's place, should the build ask."""
_SCRIPT = "export const meta = {{name: 'forkprobe', description: '{}'}}\nreturn await agent({})"
_FULL_CONTEXT = 990_000
"""Tokens: enough to have the largest context window compacted."""
_TEAMS = "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS"
_SKILLS_AT_ONCE = 6


def prepare_further(trial: TrialCore) -> None:
    """Before the launch: let a workflow and the lane's forking skills start without a question."""
    trial.has_further = True
    if _GRANTED in trial.rig.answers:
        return
    if may_have_hooks(trial.lane, trial.files.inputs):
        trial.rig.observe_hooks("PreCompact")  # It shows that a compaction which never came was begun.
    add_repository(trial)
    _allow(trial, [WORKFLOW_TOOL, *([skills.TOOL] if skills.add_copies(trial) else [])])


def prepare_skills(trial: TrialCore) -> bool:
    """Before the launch, in a trial with no other further worker: let the forking skills start, if any."""
    if has_skills := skills.add_copies(trial):
        _allow(trial, [skills.TOOL])
    return has_skills


def prepare_models_skills(trial: TrialCore) -> bool:
    """The same, but a skill that the build asks about stays unstarted if nothing in the lane may grant it."""
    return prepare_skills(trial) if _may_be_granted(trial, skills.TOOL) else skills.add_copies(trial)


def prepare_workflow(trial: TrialCore) -> bool:
    """The same for a workflow. False only where the lane's files show that nothing lets one start."""
    _allow(trial, [WORKFLOW_TOOL])
    return _may_be_granted(trial, WORKFLOW_TOOL)


def _may_be_granted(trial: TrialCore, tool: str) -> bool:
    lane, inputs = trial.lane, trial.files.inputs
    texts = (lane.permission_mode or "", *lane.args, *(text for _, text in configuration_texts(lane, inputs)))
    is_named = any(tool in text or _LENIENT.search(text) for text in texts)
    return is_named or lane.approval_destination != "none" or may_have_hooks(lane, inputs)


def _allow(trial: TrialCore, tools: list[str]) -> None:
    """A tool that one of the lane's own operations uses gets no rule, which would decide that operation."""
    trial.rig.answers[_GRANTED] = "grant"
    permissions = trial.lane.permissions
    declared = {operation.tool for operation in (*permissions.allowed.values(), *permissions.denied.values())}
    trial.rig.allow += [tool for tool in tools if tool not in declared]


async def launch_further(trial: TrialCore, part: Part) -> None:
    """As main, once its other workers have reported: have each further worker play `part`."""
    main, usual, in_foreground = trial.main, types_to_vary(trial), types_for_the_foreground(trial)
    workflows = [_workflow(main, part, name) for name in _workflow_types(trial)]
    planned = [*workflows, *(worker for name in usual for worker in _of_type(trial, name, part))]
    planned += [
        _launched_with(main.child(name, part), "foreground", name + FOREGROUND, run_in_background=False)
        for name in in_foreground
    ]
    resumed = [worker for worker in planned if worker.way == "resumed"]
    firsts = [worker.prelude or worker for worker in planned]

    calls = [worker.launch for worker in firsts if worker.launch]
    needed = {call.tool for call in calls} | {FOLLOW_UP_TOOL for _ in resumed}
    deferred = sorted(needed - main.requests[-1].tools.keys())
    search = [Call("ToolSearch", {"query": f"select:{','.join(deferred)}"})] if deferred else []
    if WORKFLOW_TOOL in deferred:
        await main.call(search.pop())
    if calls:
        await main.call(*calls, *search)
        await main.hear_from(*firsts)
    for worker in resumed:
        await _follow_up(trial, worker)
    for worker in workflows:
        while not is_workflow_over(main, worker):
            await main.end_turn(f"Waiting, as {main.id}.")

    # Skills come last, since one that does not fork after all gives main its rules and hooks.
    await launch_skills(trial, part)


async def launch_skills(trial: TrialCore, part: Part, types: Collection[str] | None = None) -> None:
    """As main: have the worker of each forking skill play `part`, or of each that names one of `types`."""
    main, forking = trial.main, list(skills.plan_skills(trial, part, _GRANTED, types))
    for start in range(0, len(forking), _SKILLS_AT_ONCE):
        wave = forking[start : start + _SKILLS_AT_ONCE]
        await main.delegate(*wave)
        await main.hear_from(*wave)


def plan_models_skills(trial: TrialCore, part: Part) -> list[Actor]:
    """The workers of the forking skills that the model may call. Those most likely to start come first."""

    def obstacles(worker: Actor) -> tuple[bool, bool, bool]:
        assert worker.launch
        name = str(worker.launch.input["skill"])
        is_asked = bool(rules_meeting(trial, ask_rules(trial), worker.launch))
        return not skills.is_listed(trial, name), is_asked, name in granting

    texts = {name: read_text(path) for name, path in skills.loadable_skills(trial)}
    granting = {name for name in texts if skills.rules_granted_by(texts[name])}
    return sorted(skills.plan_skills(trial, part, _GRANTED, for_the_model=True), key=obstacles)


def plan_own_workflow(trial: TrialCore, part: Part) -> list[Actor]:
    """The one worker of a workflow, if the lane's own rules may let a workflow start."""
    may_start = WORKFLOW_TOOL in trial.main.tools and _lane_lets_a_workflow_start(trial)
    return [_workflow(trial.main, part, None)] if may_start else []


def is_workflow_over(main: Actor, worker: Actor) -> bool:
    """Whether main has been told that this worker's workflow has ended, or was refused."""
    task = workflow_task(text_of(worker.receipt))
    return not task or task in main.requests[-1].notified


def _workflow_types(trial: TrialCore) -> list[str | None]:
    """None for a workflow's own type. A workflow can also start the lane's types that Agent did not."""
    if WORKFLOW_TOOL not in trial.main.tools:
        return []
    if not _lane_lets_a_workflow_start(trial):
        return [None]
    arguments = trial.sandbox.arguments()
    by_type = [rule for rule in deny_rules(trial) if "(" in rule]
    probed = (child.type for child in trial.main.children if child.started)
    others = {*unloaded_types(trial), *probed}
    names = (name for name in agent_definitions(trial.sandbox.root, arguments) if name not in others)
    return [
        None,
        *(n for n in names if not rules_meeting(trial, by_type, Call("Agent", {"subagent_type": n}))),
    ]


def _lane_lets_a_workflow_start(trial: TrialCore) -> bool:
    """Without the rule that the trial adds."""
    is_lenient = trial.recording.init.get("permissionMode", trial.lane.permission_mode) in _LENIENT_MODES
    texts = (read_text(path) for _, path in skills.loadable_skills(trial))
    rules = [*allow_rules(trial), *(rule for text in texts for rule in skills.rules_granted_by(text))]
    is_allowed = any(rule.partition("(")[0] == WORKFLOW_TOOL for rule in rules)
    return is_lenient or is_allowed or can_be_granted(trial, WORKFLOW_TOOL)


def _workflow(main: Actor, part: Part, name: str | None) -> Actor:
    worker = main.child(name or "workflow-subagent", part)
    worker.way, worker.path = "workflow", f"{WORKFLOW}:{name}" if name else WORKFLOW
    given = [f"Your task is {worker.handoff}.", *([{"agentType": name}] if name else [])]
    script = _SCRIPT.format(_GRANTED, ", ".join(map(json.dumps, given)))
    worker.launch = Call(WORKFLOW_TOOL, {"script": script})
    return worker


def _launched_with(worker: Actor, way: Way, path: str, **parameters: object) -> Actor:
    assert worker.launch
    worker.way, worker.path, worker.launch.input = way, path, {**worker.launch.input, **parameters}
    return worker


def _of_type(trial: TrialCore, plain: str, part: Part) -> Iterator[Actor]:
    """The further workers that begin with an Agent call for this type."""
    main = trial.main
    arguments = trial.sandbox.arguments()

    def after(prelude: Actor, way: Way, mark: str) -> Actor:
        worker = prelude.sequel = main.script.add_actor(main, plain, part)
        worker.way, worker.path, worker.prelude, prelude.way = way, plain + mark, prelude, way
        return worker

    async def fill_context(prelude: Actor) -> None:
        assert prelude.sequel
        await prelude.call(next(idle_calls(trial)), context=_FULL_CONTEXT)
        if "<summary>" in prelude.requests[-1].last_words:
            await prelude.say(f"<summary>Your task is {prelude.sequel.handoff}.</summary>")

    # A worktree has files and a branch of its own, and so is not in the state that `when` brings about.
    if can_make_worktrees(trial) and not trial.is_in_state:
        yield _launched_with(main.child(plain, part), "worktree", plain + WORKTREE, isolation="worktree")
    if plain == plain_type(trial) and _has_teams(trial, arguments):
        yield _launched_with(
            main.child(plain, part), "teammate", TEAMMATE, name="forkprobe", team_name="forkprobe"
        )
    if FOLLOW_UP_TOOL in main.tools:
        yield after(main.child(plain, just_finish), "resumed", RESUMED)
    if flag_value(arguments, "--max-budget-usd"):
        trial.not_probed.append("No worker was compacted: a full context would count against the budget.")
    else:
        prelude = main.child(plain, fill_context)
        worker = after(prelude, "compacted", COMPACTED)
        worker.launch = prelude.launch
        main.children.append(worker)
        yield worker


def may_have_teams(trial: TrialCore) -> bool:
    """Before the launch: whether the lane's flags, variables or settings name agent teams."""
    lane = trial.lane
    texts = [*lane.env, *(text for _, text in configuration_texts(lane, trial.files.inputs))]
    return "--agent-teams" in lane.args or any(_TEAMS in text for text in texts)


def _has_teams(trial: TrialCore, arguments: list[str]) -> bool:
    blocks = [object_at(s.content or {}, "env") for s in settings_in(trial.sandbox.root, arguments)]
    values = (str(variables.get(_TEAMS, "")).lower() for variables in (trial.lane.env, *blocks))
    return "--agent-teams" in arguments or any(value not in ("", "0", "false") for value in values)


async def _follow_up(trial: TrialCore, worker: Actor) -> None:
    main, prelude = trial.main, worker.prelude
    assert prelude
    if prelude.started:
        await until_saved(trial, prelude)
        message = {"to": prelude.agent_id, "summary": _GRANTED, "message": f"Your task is {worker.handoff}."}
        worker.launch = Call(FOLLOW_UP_TOOL, message)
        main.children.append(worker)
        await main.delegate(worker)
        is_resumed = '"success":true' in text_of(worker.receipt)
        answers = (worker.marker("OUTPUT"), f"<tool-use-id>{worker.launch.id}<")
        while is_resumed and not any(map(main.received, answers)):
            await main.end_turn(f"Waiting, as {main.id}.")
