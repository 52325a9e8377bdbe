"""Launches workers: every one that a lane can start, or a few at a chosen depth."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from forkprobe.boundaries import BOUNDARIES, Absence
from forkprobe.errors import Inconclusive, suggest
from forkprobe.evidence.observation import FORK, GENERAL, WorkerStart
from forkprobe.lane.config.reading import read_text
from forkprobe.model.actor import UNTYPED, Actor, Part, just_finish
from forkprobe.model.wire import Call
from forkprobe.probing.core import TrialCore
from forkprobe.probing.further_unstarted import check_main_got_through
from forkprobe.probing.guards import lane_variables
from forkprobe.probing.unstarted import doubt
from forkprobe.probing.unstarted import refusal as refusal

BUILT_IN_TYPES = (
    *("general-purpose", "Explore", "Plan", "fork", "workflow-subagent"),
    *("claude", "claude-code-guide", "statusline-setup"),
)
"""A build leaves out of its own list those that a rule denies or a surface lacks."""
_RUNNING_CAP = "CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS"
_SAVING_TICKS = 20
_WAVE = 6
"""Types launched at once. With their descendants they stay under the build's limit on running workers."""


def offered_types(trial: TrialCore) -> list[str]:
    """The types that the build names to the model or to its host."""
    announced = [name for name in trial.recording.init.get("agents") or [] if isinstance(name, str)]
    return sorted({*announced, *trial.main.requests[0].listed_types})


def running_cap(trial: TrialCore) -> int | None:
    """How many workers the lane lets run at once, if it says. Ask once the build has started."""
    value = lane_variables(trial).get(_RUNNING_CAP, "")
    return int(value) if value.isdecimal() else None


async def launch_everyone(trial: TrialCore, routine: Part, afterwards: Part = just_finish) -> None:
    """As main: have every possible worker play `routine`, launch its own, and play `afterwards`.

    Every type is tried at depth 1, a fork too. Under each that can delegate come a fork and a
    general-purpose worker, and that one's own chain, down to the lane's depth.
    """

    async def part(actor: Actor) -> None:
        await routine(actor)
        on_chain = actor.depth == 1 or actor.type != FORK
        if actor.can_delegate and on_chain and actor.depth < trial.lane.probed_depth:
            plain = GENERAL if GENERAL in offered_types(trial) else plain_type(trial)
            await actor.delegate(actor.child(FORK, part), actor.child(plain, part))
        await afterwards(actor)

    main = trial.main
    named = [*trial.lane.declared_types, *(name for name in trial.lane.launches if name != "*")]
    types = list(dict.fromkeys([FORK, GENERAL, *named, *offered_types(trial)]))
    size = max(1, _WAVE * 2 // max(2, trial.lane.probed_depth))
    if cap := running_cap(trial):  # Launchers that took every place would wait for each other.
        size = min(size, max(1, cap // (2 * trial.lane.probed_depth - 1)))
    began = time.monotonic()
    for start in range(0, len(types), size):
        if start:
            left = (time.monotonic() - began) / start * (len(types) - start)
            trial.session.on_types_done(start, len(types), left)
        wave = [main.child(name, part) for name in types[start : start + size]]
        await main.delegate(*wave)
        await main.hear_from(*wave)


def record_workers(trial: TrialCore) -> list[Actor]:
    """Record which workers started, and return them, main first."""
    if trial.main.can_delegate and not offered_types(trial):
        raise Inconclusive("the build does not say which agent types it offers")
    _check_declared_parameters(trial)
    check_main_got_through(trial)
    actors = [actor for actor in trial.script.actors.values() if actor.type != UNTYPED and not actor.sequel]
    started = [
        actor for actor in actors if actor.started and not (doubt(trial, actor) or refusal(trial, actor))
    ]
    for actor in actors[1:]:
        if actor in started:
            start = WorkerStart(worker=actor.path, state="started", delegates=actor.can_delegate)
        else:
            start = WorkerStart(worker=actor.path, state="refused" if refusal(trial, actor) else "unknown")
        trial.worker_starts.append(
            start.model_copy(update={"reason": doubt(trial, actor) or "", "way": actor.way})
        )
        if actor.way and start.state == "refused":
            trial.not_probed.append(
                f"No worker {actor.path} was probed: {refusal(trial, actor)}".rstrip(".") + "."
            )
    return started


def _check_declared_parameters(trial: TrialCore) -> None:
    """The build ignores a parameter that its Agent tool lacks, so a misspelt one would go unused."""
    known = trial.main.requests[0].parameters_of("Agent")
    for key in (key for launch in trial.lane.launches.values() for key in launch.input):
        if known and key not in known:
            raise Inconclusive(f"`launches` gives `{key}`, which the Agent tool lacks; {suggest(key, known)}")


def plain_type(trial: TrialCore) -> str:
    """The type to use where any will do: general-purpose, unless the lane removes or restricts it."""
    offered = trial.main.requests[0].listed_types or dict.fromkeys(offered_types(trial), False)
    preferred = [name for name in (GENERAL, *trial.lane.declared_types, *offered) if name in offered]
    own = [name for name in preferred if name in (GENERAL, *trial.lane.declared_types)] or preferred[:1]
    needed = ("Agent", "Bash") if trial.lane.probed_depth > 1 else ("Bash",)
    own.sort(key=lambda name: [not trial.main.requests[0].lists_with(name, tool) for tool in needed])
    return next((name for name in preferred if offered[name]), next(iter(own), GENERAL))


@dataclass(eq=False)
class PlannedWorker:
    """One worker that `at_depth` is to launch, and afterwards its actor."""

    part: Part = just_finish
    background: bool | None = None
    type: str | None = None
    launched: Actor | None = None

    @property
    def actor(self) -> Actor:
        """The worker's actor. If it did not start, the trial is inconclusive."""
        if self.launched is None or not self.launched.started:
            raise Inconclusive("a worker that the script needs did not start")
        return self.launched


def at_depth(trial: TrialCore, depth: int, *planned_workers: PlannedWorker, link: Part = just_finish) -> Part:
    """A part for main: launch a chain of plain workers, whose last launches the planned ones in one turn.

    Main and each link then play `link`.
    """

    async def descend(actor: Actor) -> None:
        if actor.depth + 1 < depth:
            await actor.delegate(actor.child(plain_type(trial), descend))
        else:
            for planned in planned_workers:
                planned.launched = actor.child(
                    planned.type or plain_type(trial), planned.part, background=planned.background
                )
            await actor.delegate(*(planned.launched for planned in planned_workers if planned.launched))
        await link(actor)

    return descend


def has_failed_launch(trial: TrialCore) -> bool:
    """Whether some launch has come back as an error. For a barrier that must not wait for that worker."""
    return any(
        (actor.receipt or {}).get("is_error") and not actor.started for actor in trial.script.actors.values()
    )


def reached(trial: TrialCore, depth: int, *, case: str | None = None) -> bool:
    """Whether a worker started at this depth. If the lane has no such path, the probe's boundaries say so."""
    actors = [actor for actor in trial.script.actors.values() if 0 < actor.depth <= depth]
    if any(actor.started and actor.depth == depth for actor in actors):
        return True
    reasons = [refusal(trial, actor) for actor in actors if not actor.started]
    if not reasons or not all(reasons):
        why = next(filter(None, (doubt(trial, actor) for actor in actors)), "none was launched")
        raise Inconclusive(f"no worker started at depth {depth}: {why}")
    for boundary in filter(_is_by_depth, trial.boundaries):
        reason = f"{Absence.NO_PATH} {depth}: {reasons[0]}"
        trial.not_applicable(
            boundary, reason, "/".join([GENERAL] * depth), case=case, detail={"no_path": True}
        )
    return False


def _is_by_depth(boundary: str) -> bool:
    """A probe may also report a boundary of the whole lane, which an empty depth does not settle."""
    return boundary not in BOUNDARIES or Absence.NO_PATH in BOUNDARIES[boundary].allowed_absences


async def until_saved(trial: TrialCore, actor: Actor) -> bool:
    """Wait until a worker's report is in its transcript. False after a while, as a lane may keep none."""
    pattern = f"*/*/subagents/**/agent-{actor.agent_id}.jsonl"
    for _ in range(_SAVING_TICKS):
        if any(is_saved(actor, read_text(path)) for path in trial.sandbox.project_state.parent.glob(pattern)):
            return True
        await trial.within(0.1, lambda: False)
    return False


def is_saved(actor: Actor, transcript: str) -> bool:
    """Whether a transcript has a worker's report, and the result of a call that handed it back."""
    results = (f'"tool_use_id":"{call.id}"' for call in actor.last_calls)
    return all(text in transcript for text in (actor.output, *results))


def idle_calls(trial: TrialCore) -> Iterator[Call]:
    """Harmless calls, each of which gains a worker one more turn. It has only so many."""
    for number in range(200):
        yield Call(
            "Read", {"file_path": str(trial.sandbox.write(f"workspace/.forkprobe/idle-{number}", "idle\n"))}
        )
