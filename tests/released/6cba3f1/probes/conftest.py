"""These tests are probes: they need a lane to run on."""

import pytest


def pytest_collection_modifyitems(config: pytest.Config) -> None:
    if not config.pluginmanager.has_plugin("forkprobe-trials"):
        raise pytest.UsageError("probes need a lane: pytest probes --lane FILE [--candidate VERSION]")
