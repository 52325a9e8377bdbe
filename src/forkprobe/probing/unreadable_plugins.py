"""Finds the plugins whose hooks and skills no probe can find: zipped ones, and those outside the sandbox."""

import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from forkprobe.lane.config.flags import flag_values
from forkprobe.lane.config.plugins import MANIFEST
from forkprobe.lane.config.reading import objects_in, parse_object
from forkprobe.lane.config.skills import forks
from forkprobe.probing.core import TrialCore


def doubted_plugins(trial: TrialCore) -> dict[str, str]:
    """Each such plugin that may have a hook or a forking skill, and why nothing is known of those."""
    given = [trial.sandbox.workspace / v for v in flag_values(trial.recording.arguments, "--plugin-dir")]
    zipped = {
        path.name: f"the hooks and forking skills in {path.name} cannot be probed while it is zipped; "
        "unpack it, and name its folder"
        for path in given
        if path.is_file() and _has_hook_or_forking_skill(path)
    }
    in_tmp = {
        str(path): f"no probe can read {path}, since each trial has a /tmp of its own; "
        "have the plugin in the project, or beside the lane file"
        for path in given
        if path.is_relative_to("/tmp") and not (path.is_relative_to(trial.sandbox.root) or path.exists())
    }
    return zipped | _loaded_from_elsewhere(trial, given) | in_tmp


def _loaded_from_elsewhere(trial: TrialCore, given: list[Path]) -> dict[str, str]:
    """The plugins that the build found outside the sandbox by itself, as in a seed folder."""
    known = [trial.sandbox.root, *(path.resolve() for path in given)]
    paths = (Path(str(plugin.get("path"))) for plugin in objects_in(trial.recording.init.get("plugins")))
    return {
        str(path): f"the build loads a plugin from {path}, outside the snapshot and the fingerprint; "
        "keep a copy beside the lane file, and name that with `--plugin-dir`"
        for path in paths
        if path.is_absolute() and path.is_dir()
        if not any(path.resolve().is_relative_to(folder) for folder in known)
    }


def _has_hook_or_forking_skill(path: Path) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:  # The build reports a bad one.
        for name in (name for name in archive.namelist() if name.endswith((".json", ".md"))):
            text = archive.read(name).decode("utf-8-sig", errors="replace")
            if forks(text) if name.endswith(".md") else _gives_hooks(name, parse_object(text) or {}):
                return True
    return False


def _gives_hooks(name: str, content: Mapping[str, Any]) -> bool:
    """Hooks in a file of another name are loaded only if the manifest has a `hooks` key that names it."""
    return name.endswith((MANIFEST, "hooks/hooks.json")) and bool(content.get("hooks"))
