"""Finds the plugins that the build takes from a zip file, where no probe finds their hooks or skills."""

import zipfile
from contextlib import suppress
from pathlib import Path

from forkprobe.lane.config.flags import flag_values
from forkprobe.lane.config.reading import parse_object
from forkprobe.lane.config.skills import forks
from forkprobe.probing.core import TrialCore


def doubted_archives(trial: TrialCore) -> dict[str, str]:
    """Each such file that has a hook or a forking skill, and why nothing is known of those."""
    given = (trial.sandbox.workspace / v for v in flag_values(trial.recording.arguments, "--plugin-dir"))
    return {
        path.name: f"the hooks and forking skills in {path.name} cannot be probed while it is zipped; "
        "unpack it, and name its folder"
        for path in given
        if path.is_file() and _has_hook_or_forking_skill(path)
    }


def _has_hook_or_forking_skill(path: Path) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:  # The build reports a bad one.
        for name in (name for name in archive.namelist() if name.endswith((".json", ".md"))):
            text = archive.read(name).decode("utf-8-sig", errors="replace")
            if forks(text) if name.endswith(".md") else (parse_object(text) or {}).get("hooks"):
                return True
    return False
