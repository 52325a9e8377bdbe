"""How a function is declared a probe."""

from collections.abc import Callable, Coroutine, Iterable
from itertools import product
from typing import Any, TypeVar

import pytest

from forkprobe import boundaries
from forkprobe.lane.schema import Lane

Cases = Callable[[Lane], Iterable[Any]]
_Test = TypeVar("_Test", bound=Callable[..., Coroutine[Any, Any, None]])


EVERY_WORKER = "every-worker"
DELEGATION = "delegation"
"""The `shares` of the built-in probes. Probes written against earlier releases import these names."""


def probe(
    *answers_for: str,
    cases: Cases | None = None,
    shares: str | Callable[[Lane], str | None] | None = None,
    slow: bool = False,
) -> Callable[[_Test], _Test]:
    """Mark an async test as the probe of some boundaries. It is run once for each lane and build.

    With `cases`, it is run once for each value that `cases(lane)` gives, as its `case` argument.
    Probes with the same `shares` may be given one launch, as `probing.sharing` describes. It may
    be a function of the lane. A `slow` probe is started early, so that the run need not wait for it alone.
    """
    for boundary in answers_for:
        if not boundaries.is_known(boundary):
            raise ValueError(f"`{boundary}` is not a boundary; one of your own starts with `custom.`")

    def declare(test: _Test) -> _Test:
        pytest.mark.asyncio(pytest.mark.probe(*answers_for, cases=cases, shares=shares, slow=slow)(test))
        return test

    return declare


def depths(lane: Lane) -> range:
    """The depths at which a lane is probed, from 1."""
    return range(1, lane.probed_depth + 1)


def nested_depths(lane: Lane) -> range:
    """The depths at which a lane is probed, from 2. Probes of earlier releases import it."""
    return range(2, lane.probed_depth + 1)


def controls_at_depths(lane: Lane) -> list[tuple[str, int]]:
    """Each pair of one of the lane's stop controls and a depth."""
    return list(product(lane.stop_controls, depths(lane)))
