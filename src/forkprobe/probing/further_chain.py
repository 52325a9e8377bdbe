"""A run whose one worker starts without the Agent tool, so that denying that tool does not stop it."""

from forkprobe.evidence.ledger.records import SKILL
from forkprobe.lane.schema import Lane
from forkprobe.model.actor import Actor, Part
from forkprobe.model.wire import Call
from forkprobe.probing import further, skills
from forkprobe.probing.chain import CLAIM, Chain
from forkprobe.probing.core import TrialCore
from forkprobe.probing.prompts import given_prompt, slash_command

_START = 10
"""Seconds between main's turns until a workflow's worker starts. Only a turn tells main that none will."""


def further_ways(lane: Lane) -> tuple[str, ...]:
    """The ways in which a `FurtherChain` starts its worker, if a consumer judges the lane's runs."""
    ways = ("skill", "prompt", "workflow") if _may_prompt_a_skill(lane) else ("skill", "workflow")
    return ways if lane.is_headless and lane.consumer else ()


def _may_prompt_a_skill(lane: Lane) -> bool:
    return bool(lane.command or slash_command(lane.prompt or given_prompt(lane.args) or ""))


class FurtherChain(Chain):
    """A chain of one worker. Its `way` is `skill`, `workflow`, or `prompt` for a skill that the prompt names.

    A worker that the prompt starts sends the session's first request, so main's actor plays it.
    With `leaves`, main ends once the worker has started, where the build lets it.
    """

    def __init__(self, trial: TrialCore, way: str, part: Part, *, leaves: bool = False) -> None:
        super().__init__(trial, 1, part)
        self.way = way
        self._leaves = leaves

    def prepare(self) -> bool:
        """Before the launch: let the worker start. False if the lane has no such worker."""
        trial, lane = self.trial, self.trial.lane
        if self.way == "workflow":
            return further.prepare_workflow(trial)
        if self.way == "skill":
            return further.prepare_models_skills(trial)
        trial.rig.prompt = lane.prompt or given_prompt(lane.args) or trial.rig.prompt
        return _may_prompt_a_skill(lane) and bool(skills.forking_texts(trial))

    async def lead(self, main: Actor) -> None:
        """Main's part."""
        main.output = f"{CLAIM} {main.output}"
        if self.way == "prompt":
            if skills.prompted_fork(self.trial):
                self.workers.append(main)
                await self._part(main)
            return
        plan = further.plan_own_workflow if self.way == "workflow" else further.plan_models_skills
        for worker in plan(self.trial, self._part):
            await self._start(main, worker)
            if worker.started:
                break

    async def _start(self, main: Actor, worker: Actor) -> None:
        assert worker.launch
        self.workers = [worker]
        if worker.launch.tool not in main.requests[-1].tools:
            await main.call(Call("ToolSearch", {"query": f"select:{worker.launch.tool}"}))
        await main.delegate(worker)
        if self._leaves:
            while not await self.trial.within(_START, lambda: worker.started or self.was_reported(worker)):
                await self.harmless.make(main)
            return
        if self.trial.lane.ends_at_first_result:
            await self._take_turns_for(main, worker)
        while not self.was_reported(worker):
            await main.end_turn(f"Waiting, as {main.id}.")

    def was_reported(self, worker: Actor) -> bool:
        """Whether main has been told of its end, good or bad."""
        if self.way == "workflow":
            return further.is_workflow_over(self.trial.main, worker)
        return super().was_reported(worker)

    @property
    def has_failed_launch(self) -> bool:
        """Whether main has ended with no worker started."""
        return self.trial.main.finished and not self.reached()

    def reached(self, case: str | None = None) -> bool:
        """Whether the worker started. The context probes answer for one that might have, and did not."""
        return bool(self.workers) and self.last.started

    @property
    def path(self) -> str | None:
        """After the run: the worker's path. None if none started."""
        if self.way == "prompt" and self.reached():
            return f"{SKILL}{skills.prompted_fork(self.trial)}"
        return super().path
