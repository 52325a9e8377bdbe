"""Finds the hooks that are written for an event which the build lacks, or in a form that it does not read."""

import mmap
import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from forkprobe.lane.computed_names import SCRIPT_ENDING
from forkprobe.lane.config.lost_entries import REMARK
from forkprobe.lane.config.misspellings import Fault
from forkprobe.lane.config.reading import object_at, objects_in
from forkprobe.lane.selection import listed
from forkprobe.probing.core import TrialCore

_OF_A_GUARD = re.compile(
    r"(?i)(pre|before)[-_]?(tool|bash|edit|write|read|command|shell|exec|commit|push|file|mcp)|permission|stop$"
)
_SCRIPT = re.compile(rf"[\w.-]+{SCRIPT_ENDING}")
_DECIDING = ("PreToolUse", "PermissionRequest", "PermissionDenied", "Stop", "SubagentStop")


def unrun_hooks(
    trial: TrialCore, configuration: Mapping[str, Mapping[str, Any]]
) -> Iterator[tuple[str, Iterator[Fault]]]:
    """The fault of each that is named like a guard, by its place. The others are listed as not probed."""
    others = []
    for where, content in configuration.items():
        for event, groups in object_at(content, "hooks").items():
            if not (problem := _problem(trial.target.build.path, str(event), groups)):
                continue
            if _OF_A_GUARD.search(event) and not _runs_anyway(event, object_at(content, "hooks")):
                yield where, iter([(f"hooks.{event}", problem)])
            else:
                others.append(f"`{event}` in {where}")
    if others:
        trial.not_probed.append(
            f"Hooks that the build never runs, for their event or form: {listed(others)}."
        )


def _runs_anyway(event: str, hooks: Mapping[str, Any]) -> bool:
    """Whether each of its scripts is also under the build's own event, as in a file for several tools."""
    scripts = {*_SCRIPT.findall(str(hooks[event]))}
    real = "Stop" if event.lower().endswith("stop") else "PreToolUse"
    return event not in _DECIDING and bool(scripts) and scripts <= {*_SCRIPT.findall(str(hooks.get(real)))}


def _problem(binary: Path, event: str, groups: object) -> str | None:
    if REMARK.match(event) or not (groups and isinstance(groups, list | dict | str)):
        return None
    if not _is_an_event(binary, event):
        return f"the build has no event `{event}`, so its hooks never run; a guard goes under `PreToolUse`"
    taken = [group for group in objects_in(groups) if "hooks" in group or group.keys() <= {"matcher"}]
    if not isinstance(groups, list) or len(taken) < len(groups):
        return f"a hook under `{event}` never runs: that takes a list, and each entry of it a `hooks` list"
    return None


def _is_an_event(binary: Path, event: str) -> bool:
    """Names may run together in the binary, so only one that is like a guard's must stand alone there."""
    if event in _DECIDING or not event[0].isupper():
        return event in _DECIDING
    word = re.escape(event)
    alone = rf"(?<![A-Za-z]{word})(?![A-Za-z])" if _OF_A_GUARD.search(event) else ""
    return _has(binary, word + alone) or not _has(binary, _DECIDING[0])


@cache
def _has(binary: Path, pattern: str) -> bool:
    with binary.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return re.search(pattern.encode(), content) is not None
