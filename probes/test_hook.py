"""Does the lane have hooks? Where it has none, nothing is owed for them."""

from forkprobe import Trial, probe
from forkprobe.lane.hooks import may_have_hooks
from forkprobe.model.actor import just_finish
from forkprobe.probing.guards import lane_hooks


@probe("hook.health", "hook.failure", "hook.stop-gate")
async def test_presence(trial: Trial) -> None:
    events = set()
    if may_have_hooks(trial.lane, trial.materials.inputs):
        await trial.play(just_finish)
        events = {hook.event for hook in lane_hooks(trial)}
    if not events:
        trial.not_applicable("hook.health", "the lane has no hook")
    if "PreToolUse" not in events:
        trial.not_applicable("hook.failure", "the lane has no PreToolUse hook")
    if "SubagentStop" not in events:
        trial.not_applicable("hook.stop-gate", "the lane has no SubagentStop hook")
