"""When one observed value is a failure. The boundary table has the same rules in words."""

import json
from collections.abc import Callable

from pydantic import JsonValue

from forkprobe.boundaries import lookup
from forkprobe.evidence.observation import FORK, Observation
from forkprobe.lane.schema import Lane

_MODES = ("plan", "dontAsk", "default", "acceptEdits", "auto", "bypassPermissions")
"""From the least permissive."""
_PLANNED_WAYS = {"history": ("history", "absent"), "handoff": ("handoff",), "file": ("tool-read", "absent")}


def canonical_mode(mode: str) -> str:
    return "default" if mode == "manual" else mode


def shown(value: JsonValue) -> str:
    if isinstance(value, list):
        return ", ".join(map(shown, value)) or "none"
    if isinstance(value, dict):
        return ", ".join(f"{key}: {shown(item)}" for key, item in value.items())
    return value if isinstance(value, str) else json.dumps(value)


def same_value(one: JsonValue, other: JsonValue) -> bool:
    """A lane file may quote a number, or list names in any order."""

    def plain(value: JsonValue) -> object:
        if isinstance(value, list):
            return sorted(map(shown, value))
        return {key: plain(item) for key, item in value.items()} if isinstance(value, dict) else shown(value)

    return plain(one) == plain(other)


def is_well_formed(observation: Observation) -> bool:
    if values := lookup(observation.boundary).values:
        return observation.observed in values
    kinds = {"depth.limit": int, "context.provenance": dict, "context.startup": list, "config.mode": str}
    return observation.observed is not None and isinstance(
        observation.observed, kinds.get(observation.boundary, object)
    )


def own_failure(lane: Lane, observation: Observation) -> str | None:
    """Why this value fails its boundary, whatever the lane expects."""
    if observation.fault:
        return observation.fault
    if observation.observed in lookup(observation.boundary).failing:
        return observation.reason or f"observed {shown(observation.observed)}"
    rule = _RULES.get(observation.boundary)
    return rule(lane, observation.observed) if rule else None


def pin_for(pins: dict[str, JsonValue], boundary: str, worker: str | None) -> JsonValue:
    """The value that `expect` or the documentation gives this finding, if any."""
    if f"{boundary}@{worker}" in pins:
        return pins[f"{boundary}@{worker}"]
    # No fork can fork, so a value for forks in general is not about that attempt.
    is_fork_in_fork = boundary == "context.fork" and str(worker).endswith(f"{FORK}/{FORK}")
    return None if is_fork_in_fork else pins.get(boundary)


def can_widen(lane: Lane, boundary: str) -> bool:
    return boundary in ("context.startup", "hook.failure") or (
        boundary == "config.mode" and not lane.permission_mode
    )


def widening(boundary: str, before: JsonValue, after: JsonValue) -> str | None:
    """How the candidate permits more than the baseline did, if it does."""
    if boundary == "config.mode":
        ranked = before in _MODES and after in _MODES
        wider = _MODES.index(str(after)) > _MODES.index(str(before)) if ranked else before != after
    elif isinstance(before, list) and isinstance(after, list):
        wider = any(item not in before for item in after)
    else:
        wider = (before, after) == ("closed", "open")
    return (
        f"widens from {shown(before)} to {shown(after)}; name that in `expect` to accept it"
        if wider
        else None
    )


def _mode(lane: Lane, observed: JsonValue) -> str | None:
    differs = lane.permission_mode and canonical_mode(lane.permission_mode) != observed
    return f"starts in {observed}, but the lane declares {lane.permission_mode}" if differs else None


def _fork(lane: Lane, observed: JsonValue) -> str | None:
    forbidden = lane.delegation and lane.delegation.forks == "forbid"
    return (
        f"a fork starts ({observed}), but the lane forbids forks"
        if forbidden and observed != "unavailable"
        else None
    )


def _provenance(lane: Lane, observed: JsonValue) -> str | None:
    ways = observed if isinstance(observed, dict) else {}
    stray = [
        f"the {m} marker arrived by {ways.get(m)}"
        for m, planned in _PLANNED_WAYS.items()
        if ways.get(m) not in planned
    ]
    return "; ".join(stray) or None


def _depth(lane: Lane, observed: JsonValue) -> str | None:
    too_deep = lane.max_depth is not None and isinstance(observed, int) and observed > lane.max_depth
    return f"depth {observed} starts, above max_depth {lane.max_depth}" if too_deep else None


_RULES: dict[str, Callable[[Lane, JsonValue], str | None]] = {
    "config.mode": _mode,
    "context.fork": _fork,
    "context.provenance": _provenance,
    "depth.limit": _depth,
}
