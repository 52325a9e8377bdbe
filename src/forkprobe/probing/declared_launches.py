"""Puts into each Agent call what the lane's `launches` say makes it acceptable."""

from typing import Any

from forkprobe.evidence.observation import GENERAL
from forkprobe.lane.schema import Lane, Launch
from forkprobe.model.actor import UNTYPED
from forkprobe.model.script import LaunchInput
from forkprobe.sandbox.rig import Rig
from forkprobe.surfaces.approver.proxy import STAND_IN

_GRANTED = f"{STAND_IN}-for-a-reviewer"
"""In the description, which a terminal shows too, of a launch that is granted in the reviewer's place."""


def declared_launches(lane: Lane, rig: Rig, additions: list[str]) -> LaunchInput:
    """What gives each launch its parameters. The trial's additions are told of each declared one."""
    additions += [_described(name, launch) for name, launch in lane.launches.items() if launch != Launch()]
    if any(launch.granted for launch in lane.launches.values()):
        rig.answers[_GRANTED] = "grant"

    def launch_input(agent_type: str, task: str) -> dict[str, Any]:
        launch = lane.launch_of(GENERAL if agent_type == UNTYPED else agent_type)
        given = {**launch.input, "prompt": " ".join(filter(None, [launch.prompt, task]))}
        if launch.granted:
            given["description"] = f"{_GRANTED} {given.get('description', '')}".strip()
        return given

    return launch_input


def _described(name: str, launch: Launch) -> str:
    ways = [
        *([f"with {launch.prompt!r} in the prompt"] if launch.prompt else []),
        *([f"with the lane's {', '.join(launch.input)}"] if launch.input else []),
        *(["granted in the reviewer's place"] if launch.granted else []),
    ]
    return f"launches {'each type' if name == '*' else name} {' and '.join(ways)}"
