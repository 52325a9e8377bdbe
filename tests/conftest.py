import os
import shutil

import pytest

from forkprobe.sandbox.containment import best_available


def pytest_runtest_setup(item):
    """Chromium and bubblewrap come from the system. CI installs them, so there a missing one is a failure."""
    for marker in item.iter_markers("needs"):
        (program,) = marker.args
        is_there = best_available() == "bubblewrap" if program == "bubblewrap" else shutil.which(program)
        if not is_there:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not available here")
