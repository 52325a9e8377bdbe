"""Orders one target's trials, so that no core is left idle and the nodes end together."""

import pytest

_SHORT_FROM = 0.3
"""The part of the other trials that starts before the first short one. All start before the last."""
_SLOW_BY = 0.6
"""The part of the other trials by which each slow one has started, so that none is left to wait alone."""


def in_starting_order(tests: list[pytest.Item]) -> list[pytest.Item]:
    """The longest come first: shared launches, and slow probes with no cases.

    A slow probe's cases mostly wait. So they are spread among the other probes' cases, which are short and
    keep the cores busy.
    """
    groups: dict[tuple[bool, bool], list[pytest.Item]] = {}
    shared: list[pytest.Item] = []
    for test in tests:
        declared = next(test.iter_markers("probe")).kwargs
        kind = bool(declared.get("slow")), bool(declared["cases"])
        (shared if declared.get("shares") else groups.setdefault(kind, [])).append(test)
    long = groups.pop((True, False), [])
    places = {
        test: at / len(group) * (_SLOW_BY if is_slow else 1)
        + (_SHORT_FROM if has_cases and not is_slow else 0)
        for (is_slow, has_cases), group in groups.items()
        for at, test in enumerate(group)
    }
    return [*shared, *long, *sorted(places, key=places.__getitem__)]
