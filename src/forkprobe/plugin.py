"""The pytest plugin. It is loaded into every pytest run, so it does nothing until a lane is named."""

import gc

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    """Add forkprobe's options."""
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
    """Join a session that names a lane, or an xdist node that was given a plan."""
    if hasattr(config, "workerinput"):
        if "forkprobe_plan" in config.workerinput:
            gc.disable()  # Until `Node` has loaded the probes. It saves a tenth of the start-up.
            from forkprobe.engine.node import Node

            config.pluginmanager.register(Node(config, config.workerinput))
    elif config.option.forkprobe_lanes:
        from forkprobe.engine.session import Session

        config.pluginmanager.register(Session(config))
