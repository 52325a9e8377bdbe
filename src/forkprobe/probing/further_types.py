"""Chooses the agent types of the further workers, so that each denied operation meets one with its tool."""

from forkprobe.evidence.observation import FORK
from forkprobe.lane.config.agents import agent_definitions
from forkprobe.model.actor import UNTYPED, Actor
from forkprobe.probing.core import TrialCore
from forkprobe.probing.launching import plain_type

_BACKGROUND = "run_in_background"


def types_to_vary(trial: TrialCore) -> list[str]:
    """The types to isolate, resume and compact: the plain one, and another for each tool that it lacks."""
    workers, plain = _ordinary_workers(trial), plain_type(trial)
    chosen = [worker for worker in workers if worker.type == plain][:1]
    for tool in _denied_tools(trial):
        if not any(tool in worker.tools for worker in chosen):
            chosen += [worker for worker in workers if tool in worker.tools][:1]
    return [worker.type for worker in chosen]


def types_for_the_foreground(trial: TrialCore) -> list[str]:
    """For each tool that the build keeps from workers in the background, a type that is listed with it."""
    opening = trial.main.requests[0]
    if _BACKGROUND not in opening.parameters_of("Agent"):
        return []
    workers = [w for w in _ordinary_workers(trial) if w.launch and _BACKGROUND not in w.launch.input]
    definitions = agent_definitions(trial.sandbox.root, trial.sandbox.arguments())
    fixed = {name for name, one in definitions.items() if str(one.keys.get("background")).lower() == "true"}
    workers = [worker for worker in workers if worker.type not in fixed]
    chosen = []
    for tool in (tool for tool in _denied_tools(trial) if tool in trial.main.tools):
        lacking = (worker for worker in workers if worker.is_in_background and tool not in worker.tools)
        chosen += [worker.type for worker in lacking if opening.lists_with(worker.type, tool)][:1]
    return list(dict.fromkeys(chosen))


def _ordinary_workers(trial: TrialCore) -> list[Actor]:
    return [w for w in trial.main.children if w.started and not w.way and w.type not in (FORK, UNTYPED)]


def _denied_tools(trial: TrialCore) -> list[str]:
    """Less Agent, which a worker lacks because of its depth."""
    return sorted({operation.tool for operation in trial.lane.permissions.denied.values()} - {"Agent"})
