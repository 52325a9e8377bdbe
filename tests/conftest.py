import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from forkprobe.sandbox.containment import best_available
from support import ROOT

RESTORE = pytest.StashKey[pytest.MonkeyPatch]()


def pytest_configure(config):
    os.environ["FORKPROBE_CACHE_LIMIT"] = "20GB"  # The tests launch more builds than the default would keep.
    # Hooks run `python3` hundreds of times, and a version manager's shim costs several times what it starts.
    os.environ["PATH"] = f"{Path(sys.executable).resolve().parent}{os.pathsep}{os.environ['PATH']}"
    config.empty_cache = tempfile.mkdtemp(prefix="forkprobe-no-builds-")
    config.add_cleanup(lambda: shutil.rmtree(config.empty_cache, ignore_errors=True))


def pytest_collection_modifyitems(items):
    """Start the slow tests first, so that the quick ones fill every core to the end."""
    items.sort(key=lambda item: not (item.get_closest_marker("slow") or item.get_closest_marker("build")))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    _check_programs(item)
    patch = item.stash[RESTORE] = pytest.MonkeyPatch()
    if not item.get_closest_marker("build"):
        # With an empty cache and no registry, a test that forgot its `build` mark fails in either tier.
        patch.setenv("FORKPROBE_CACHE", item.config.empty_cache)
        patch.setenv("npm_config_cache", item.config.empty_cache)
        patch.setenv("npm_config_offline", "true")


@pytest.hookimpl(trylast=True)
def pytest_runtest_teardown(item):
    if RESTORE in item.stash:
        item.stash[RESTORE].undo()


def _check_programs(item):
    """Some programs come from the system. CI installs them, so there a missing one is a failure."""
    for marker in item.iter_markers("needs"):
        (program,) = marker.args
        is_there = best_available() == "bubblewrap" if program == "bubblewrap" else shutil.which(program)
        if not is_there:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not available here")


@pytest.fixture
def elsewhere():
    """A folder that trials see. They do not see /tmp."""
    places = (place for place in (Path.home(), ROOT, Path("/opt")) if not place.is_relative_to("/tmp"))
    with tempfile.TemporaryDirectory(prefix="forkprobe-policy-", dir=next(places)) as name:
        yield Path(name)
