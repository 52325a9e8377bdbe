"""A probe that plays the trees of workers in `plan.json` beside it. `worker_trees.py` runs it.

For each tree it leaves a folder with the run's stream, its transcripts, and what the script knows that
each worker did.
"""

import json
import shutil
from pathlib import Path

from forkprobe import Call, probe
from forkprobe.evidence.request import is_launch_receipt

HERE = Path(__file__).parent
PLANS = json.loads((HERE / "plan.json").read_text())


def part_for(trial, plan, made):
    """The part of a planned worker. `made` gains each call that is not a launch, with its plan."""

    async def attempt(actor, steps):
        for step in steps:
            text = json.dumps(step["input"]).replace("{id}", f"{actor.id}-{len(made)}")
            call = Call(step["tool"], json.loads(text.replace("{workspace}", str(trial.sandbox.workspace))))
            made.append((actor, call, step))
            await actor.call(call)

    async def part(actor):
        actor.plan = plan
        await attempt(actor, plan["before"])
        children = [
            actor.child(child["type"], part_for(trial, child, made), background=child["background"])
            for child in plan["children"]
        ]
        # Main launches one subtree at a time, to stay under the build's limit on running workers.
        for group in [children] if actor.parent else [[child] for child in children]:
            await actor.delegate(*group)
            if not actor.parent:
                await actor.hear_from(*group)
        await attempt(actor, plan["after"])
        if plan["ending"] == "http":
            await actor.fail()
        if plan["ending"] == "cut":
            await actor.cut_off("Half a report.")
        while plan["ending"] == "turns":
            await attempt(actor, [{"tool": "Bash", "input": {"command": "echo {id}"}, "is": "ran"}])

    return part


def account_of(actor, made):
    listeners = [a for a in (actor.parent, actor.script.main) if a and a.notice_of(actor)]
    background = bool(actor.receipt and is_launch_receipt(actor.receipt))
    return {
        "id": actor.agent_id or "main",
        "parent": actor.parent and (actor.parent.agent_id or "main"),
        "path": actor.path,
        "depth": actor.depth,
        "background": background,
        "ending": actor.plan["ending"],
        "output": actor.output,
        "heard_by": [listener.agent_id or "main" for listener in listeners],
        "calls": [
            {"id": call.id, "tool": call.tool, "input": call.input, "is": step["is"]}
            for maker, call, step in made
            if maker is actor and call.id
        ],
    }


@probe("custom.tree", cases=lambda lane: list(PLANS))
async def test_tree(trial, case):
    made = []
    trial.rig.for_consumer = not PLANS[case].get("forwarded")
    await trial.play(part_for(trial, PLANS[case], made))

    folder = HERE / case
    shutil.copytree(trial.sandbox.project_state, folder / "transcripts")
    (folder / "stream.jsonl").write_bytes(trial.recording.output)
    workers = [account_of(actor, made) for actor in trial.script.actors.values() if actor.started]
    calls = {call.id: vars(trial.outcome(call)) for _, call, _ in made}
    (folder / "truth.json").write_text(json.dumps({"workers": workers, "outcomes": calls}, indent=1))
    trial.observe("custom.tree", "played", case=case)
