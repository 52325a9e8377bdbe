"""Finds the symlinks that must stay links in a trial, since a guard may resolve the paths that it sees."""

import os
from pathlib import Path, PurePosixPath

from forkprobe.lane.inputs import WORKSPACE, Inputs
from forkprobe.lane.tree import is_configuration


def links_within(project: Path, inputs: Inputs) -> dict[str, str]:
    """Each copied link whose target is copied too. Configuration is left as copies, for probes to mark."""
    names = [PurePosixPath(place) for place in inputs.files if place.startswith(f"{WORKSPACE}/")]
    copied = {str(path) for name in names for path in (name, *name.parents)}
    links = {}
    for place in sorted(copied - {".", WORKSPACE}):
        path = project / place.removeprefix(f"{WORKSPACE}/")
        if path.is_symlink() and path.parent.resolve() == path.parent:
            target = os.path.normpath(f"{WORKSPACE}/{os.path.relpath(path.resolve(), project)}")
            is_plain = not any(
                is_configuration(name) or is_configuration(f"{name}/") for name in (place, target)
            )
            if target in copied and is_plain:
                links[place] = os.path.relpath(target, PurePosixPath(place).parent)
    return links
