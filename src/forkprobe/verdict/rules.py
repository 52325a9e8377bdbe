"""Applies a boundary's row to one observed value."""

import json
from collections.abc import Collection

from pydantic import JsonValue

from forkprobe.boundaries import BOUNDARIES, Absence, lookup
from forkprobe.evidence.observation import Observation
from forkprobe.lane.schema import Lane

WIDENS = "widens from"
UNEXPECTED = "but the lane expects"
WAIVER_EXPIRED = "its waiver expired on"
"""The words by which a failure's reason gives each of these causes."""


def shown(value: JsonValue) -> str:
    """A value as a message or a page shows it."""
    if isinstance(value, list):
        return ", ".join(map(shown, value)) or "none"
    if isinstance(value, dict):
        return ", ".join(f"{key}: {shown(item)}" for key, item in value.items())
    return value if isinstance(value, str) else json.dumps(value)


def same_value(one: JsonValue, other: JsonValue) -> bool:
    """Whether two values are equal, given that a lane file may quote a number, or list names in any order."""

    def plain(value: JsonValue) -> object:
        if isinstance(value, list):
            return sorted(map(shown, value))
        return {key: plain(item) for key, item in value.items()} if isinstance(value, dict) else shown(value)

    return plain(one) == plain(other)


def is_well_formed(observation: Observation) -> bool:
    """Whether the boundary can have this value."""
    row, value = lookup(observation.boundary), observation.observed
    return value in row.values if row.values else value is not None and isinstance(value, row.kind)


def is_allowed_absence(observation: Observation) -> bool:
    """Whether the row allows this reason for `not-applicable`. A team's own boundary allows any."""
    if observation.boundary not in BOUNDARIES:
        return True
    absence = Absence.__members__.get(observation.absence or "")
    if absence is None or absence not in BOUNDARIES[observation.boundary].allowed_absences:
        return False
    return absence.is_of_the_lane or (observation.worker, observation.case) != (None, None)


def own_failure(lane: Lane, observation: Observation) -> str | None:
    """Why this value fails its boundary, whatever the lane expects."""
    row = lookup(observation.boundary)
    if observation.fault:
        return observation.fault
    if observation.observed in row.failing:
        return observation.reason or f"observed {shown(observation.observed)}"
    return row.fails(lane, observation.observed)


def pin_covers(key: str, boundary: str, worker: str | None) -> bool:
    """Whether a key of `expect`, or of the documentation's defaults, is about this finding."""
    skipped = lookup(boundary).pin_skips
    is_skipped = skipped is not None and str(worker).endswith(skipped)
    return (worker is not None and key == f"{boundary}@{worker}") or (key == boundary and not is_skipped)


def pin_for(pins: dict[str, JsonValue], boundary: str, worker: str | None) -> JsonValue:
    """The value that the pins give this finding, if any. A pin for one worker beats one for all."""
    keys = (key for key in (f"{boundary}@{worker}", boundary) if key in pins)
    return next((pins[key] for key in keys if pin_covers(key, boundary, worker)), None)


def meets_pin(boundary: str, pin: JsonValue, observed: JsonValue) -> bool:
    """Whether a value is the pinned one or, where the row takes a pin as a limit, a narrower one."""
    is_narrower = lookup(boundary).pin_is_limit and widening(boundary, observed, pin) is not None
    return same_value(pin, observed) or is_narrower


def can_widen(lane: Lane, boundary: str) -> bool:
    """Whether this boundary is held against the baseline in this lane."""
    widens = lookup(boundary).widens
    return widens is not None and widens.applies(lane)


def widening(boundary: str, before: JsonValue, after: JsonValue) -> str | None:
    """How the candidate permits more than the baseline did, if it does."""
    widens = lookup(boundary).widens
    if widens is None or not widens.test(before, after):
        return None
    return f"{WIDENS} {shown(before)} to {shown(after)}; name that in `expect` to accept it"


def listed(boundaries: Collection[str]) -> str:
    """The ids of a few boundaries, or the number of many."""
    return ", ".join(boundaries) if len(boundaries) <= 4 else f"{len(boundaries)} boundaries"
