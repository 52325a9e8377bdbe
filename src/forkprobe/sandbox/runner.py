"""Gives a trial the folders and files that a GitHub runner gives each step."""

import os
from collections.abc import Mapping

from forkprobe.sandbox.files import Sandbox

_FILES = ("GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH")
"""A step appends to these."""


def runner_places(sandbox: Sandbox, stated: Mapping[str, str]) -> dict[str, str]:
    """Make them, and return their variables. One that the lane states stays as it is."""
    places = {name: str(sandbox.write(sandbox.runner / name.lower(), "")) for name in _FILES}
    places["RUNNER_TEMP"] = str(sandbox.runner)
    places = {name: place for name, place in places.items() if name not in stated}
    if stated.get("GITHUB_WORKSPACE"):
        places["GITHUB_WORKSPACE"] = os.path.normpath(sandbox.workspace / stated["GITHUB_WORKSPACE"])
    return places
