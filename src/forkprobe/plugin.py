"""The pytest plugin. It is loaded into every pytest run, so it does nothing until a lane is named."""

import atexit
import gc

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("forkprobe", "probing Claude Code lanes").addoption
    add(
        "--lane",
        dest="forkprobe_lanes",
        action="append",
        default=[],
        metavar="FILE",
        help="a lane file or folder",
    )
    add(
        "--candidate",
        dest="forkprobe_candidate",
        metavar="VERSION",
        help="a version, latest, stable, bundled or a path",
    )
    add("--forkprobe-out", default="reports/latest", metavar="DIR", help="where the report goes")
    add(
        "--forkprobe-only",
        action="append",
        default=[],
        metavar="PREFIX,...",
        help="probe only these boundaries",
    )
    add("--forkprobe-no-baseline", action="store_true", help="probe the candidate alone")
    add(
        "--forkprobe-uncontained",
        action="store_true",
        help="run the lane's own code even with no containment",
    )


def pytest_configure(config: pytest.Config) -> None:
    if hasattr(config, "workerinput"):
        if plan := config.workerinput.get("forkprobe_plan"):
            from forkprobe.engine import lifeline, trials
            from forkprobe.engine.plan import Plan

            atexit.register(gc.freeze)  # The controller would wait for a last collection.
            lifeline.end_with_parent()
            lifeline.unwind_on_signal()
            config.pluginmanager.register(trials.Trials(Plan.model_validate_json(plan)), trials.NAME)
    elif config.option.forkprobe_lanes:
        from forkprobe.engine.session import Session

        config.pluginmanager.register(Session(config))
