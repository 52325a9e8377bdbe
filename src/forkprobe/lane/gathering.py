"""Lists a lane's files as an edition of the fingerprint's rules has them."""

import os
import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from forkprobe.errors import InputError
from forkprobe.lane.clean_checkout import match_clean_checkout
from forkprobe.lane.config.settings import configuration_texts, own_code
from forkprobe.lane.fingerprint.coverage import RULES
from forkprobe.lane.fingerprint.loading import reader_for
from forkprobe.lane.globs import paths_matching
from forkprobe.lane.ignored import Checkout
from forkprobe.lane.inputs import MANAGED_CONFIG, USER_CONFIG, WORKSPACE, Inputs, lane_words
from forkprobe.lane.job.settings import add_job_settings
from forkprobe.lane.links import links_within
from forkprobe.lane.load import LaneFile
from forkprobe.lane.outside_project import (
    doubt_ignored_in_place,
    heed_hidden_changes_outside,
    leave_out_ignored_outside,
    names_outside,
)
from forkprobe.lane.schema import Lane, StopGate
from forkprobe.lane.selection import check_globs, listed, select_project_files
from forkprobe.lane.step_variables import doubt_lost_variables
from forkprobe.lane.surroundings import unprobed_surroundings
from forkprobe.lane.tree import Listing, is_output, list_files, list_tree
from forkprobe.lane.unused import unprobed_keys

Lister = Callable[[Path, tuple[str, ...], tuple[str, ...]], Listing]

_PERSONAL_STATE = ("/.credentials.json", "/history.jsonl", "/projects/*/*.jsonl", "/projects/*/*/subagents")
_USER_PARTS = ("settings.json", "agents", "CLAUDE.md", "commands", "skills")
_MISPLACED_MANAGED = {
    "settings.json": "managed-settings.json",
    ".claude/settings.json": "managed-settings.json",
    "managed_settings.json": "managed-settings.json",
    "claude-code": "managed-settings.json",
    "agents": ".claude/agents",
}


def gather(source: LaneFile) -> Inputs:
    """The files that a run copies into each sandbox. A glob or `stop_gate` that meets none is an error."""
    lister = cache(list_tree)
    inputs = files_by_rules(source, RULES, lister)
    project = _listed(source, lister, "project", source.lane.include, source.lane.exclude)
    inputs.not_probed += [
        *check_globs(source, project, inputs, names_outside(source, inputs)),
        *unprobed_keys(source.lane),
        *unprobed_surroundings(source.lane, inputs),
    ]
    _check_stand_ins(source, inputs)
    match_clean_checkout(source, inputs)
    if source.lane.is_headless:
        heed_hidden_changes_outside(source, inputs)
        doubt_ignored_in_place(source, inputs)
    _check_folders_above(source, inputs)
    doubt_lost_variables(source.lane, inputs)
    if source.lane.project and f"{WORKSPACE}/.git/HEAD" not in inputs.files:
        inputs.lacks_repository = Checkout(source.resolve(source.lane.project)).is_in_repository
    if source.lane.project and own_code(source.lane, inputs):
        inputs.links = links_within(source.resolve(source.lane.project).resolve(), inputs)
    if source.lane.stop_gate not in (None, StopGate()) and not _may_have_gate(source.lane, inputs):
        raise source.error(
            ("stop_gate",), "no file that the lane copies has a SubagentStop hook; add it, or take this out"
        )
    return inputs


def watched_files(source: LaneFile) -> list[Path]:
    """The files that `watch` matches now, less forkprobe's own output and records."""
    matches = (match for pattern in source.lane.watch for match in paths_matching(pattern, source.folder))
    paths = [_beside(source, match) for match in matches]
    paths += [
        file for path in paths if path.is_dir() for file in list_files(path, (), ["__pycache__"]).values()
    ]
    is_paperwork = Inputs(source.folder / source.path.name).is_paperwork
    return [path for path in paths if path.is_file() and not is_output(path) and not is_paperwork(path)]


def _check_folders_above(source: LaneFile, inputs: Inputs) -> None:
    """A build that starts in a part of a repository also loads what lies above it, which is not copied."""
    if not source.lane.project:
        return
    project = source.resolve(source.lane.project)
    copied = {path.name for place, path in inputs.files.items() if ".claude/agents/" in place}
    for folder in Checkout(project).folders_above:
        above = os.path.relpath(folder, project)
        if missing := sorted({path.name for path in folder.glob(".claude/agents/**/*.md")} - copied):
            inputs.doubts[f"{above}/.claude/agents"] = (
                f"the build also loads {listed(missing)} from {above}/.claude/agents, which no trial has; "
                "link or copy each into the project's .claude/agents, or name the folder above as `project`"
            )
        inputs.not_probed += [
            f"{above}/{name}: it lies above the project, and is not copied."
            for name in ("CLAUDE.md", ".claude/skills", ".claude/commands", ".mcp.json")
            if (folder / name).exists()
        ]


def _check_stand_ins(source: LaneFile, inputs: Inputs) -> None:
    """Refuse a folder whose configuration lies where the build never looks."""
    for key, place, misplaced in (
        ("user_config", USER_CONFIG, {f".claude/{name}": name for name in _USER_PARTS}),
        ("managed_config", MANAGED_CONFIG, _MISPLACED_MANAGED),
    ):
        present = {path for name in inputs.files for path in (Path(name), *Path(name).parents)}
        found = [wrong for wrong in misplaced if Path(place, wrong) in present]
        if found and not any(Path(place, right) in present for right in misplaced.values()):
            stands_for = "~/.claude" if key == "user_config" else "/etc/claude-code"
            problem = f"Claude Code reads `{misplaced[found[0]]}` there, and never `{found[0]}`"
            mend = "name the folder `.claude` itself" if key == "user_config" else "move or rename it"
            raise source.error((key,), f"this folder stands in for {stands_for}. {problem}; {mend}")


def _may_have_gate(lane: Lane, inputs: Inputs) -> bool:
    """Whether a SubagentStop hook is written anywhere, or could come from the lane's code or a download."""
    words = lane.upgraded().args
    if lane.setup or lane.command or lane.sdk.options or "--plugin-url" in " ".join(words):
        return True
    return any("Stop" in text for text in (*words, *(text for _, text in configuration_texts(lane, inputs))))


def files_by_rules(source: LaneFile, rules: int, lister: Lister = list_tree) -> Inputs:
    """The files that a run under these rules had. A `lister` that remembers walks each folder once."""
    lane, inputs = source.lane, Inputs(source.folder / source.path.name)
    project = _listed(source, lister, "project", lane.include, lane.exclude)
    not_configuration = (*_PERSONAL_STATE, *(["/.git"] if rules >= 3 else []))
    for place, listing in (
        (WORKSPACE, project),
        (USER_CONFIG, _listed(source, lister, "user_config", exclude=not_configuration)),
        (MANAGED_CONFIG, _listed(source, lister, "managed_config")),
    ):
        # All of a user's or managed folder is signed, so a report in it would void its own run.
        skips_output = rules >= 3 and place != WORKSPACE
        inputs.files |= {
            f"{place}/{relative}": path
            for relative, path in listing.selected.items()
            if not (skips_output and is_output(path))
        }
    _add_named(source, inputs, rules)
    if rules >= 3 and lane.is_headless:
        leave_out_ignored_outside(source, inputs)
    add_job_settings(lane, inputs)
    if rules >= 3 and lane.project:
        select_project_files(source, project, inputs)
    return inputs


def _listed(
    source: LaneFile, lister: Lister, key: str, include: Sequence[str] = (), exclude: Sequence[str] = ()
) -> Listing:
    folder = getattr(source.lane, key)
    try:
        return lister(source.resolve(folder), tuple(include), tuple(exclude)) if folder else Listing()
    except InputError as error:
        raise source.error((key,), str(error)) from None


def _add_named(source: LaneFile, inputs: Inputs, rules: int) -> None:
    words = lane_words(source.lane, reader_for(rules).step_words)
    named = {word: _beside(source, word) for word in words if _names_file(source, word)}
    watched = []
    for index, pattern in enumerate(source.lane.watch):
        matches = paths_matching(pattern, source.folder, is_plain=rules < 3)
        if not matches:
            raise source.error(("watch", index), f"`{pattern}` matches nothing, relative to {source.folder}")
        watched += [_beside(source, match) for match in matches if (source.folder / match).exists()]
    # Files from outside the project keep their places relative to one another.
    climbs = [
        os.path.relpath(path, source.folder).split("/").count("..") for path in [*named.values(), *watched]
    ]
    mirror = "lane/" + "_/" * max(climbs, default=0)
    inputs.named = {word: _bring(source, inputs, path, mirror) for word, path in named.items()}
    inputs.watched = [_bring(source, inputs, path, mirror) for path in watched]


def _bring(source: LaneFile, inputs: Inputs, path: Path, mirror: str) -> str:
    """See that `path` is copied, and say where to."""
    project = source.resolve(source.lane.project) if source.lane.project else None
    if project and path.is_relative_to(project):
        place = os.path.normpath(f"{WORKSPACE}/{path.relative_to(project)}")
    else:
        place = os.path.normpath(mirror + os.path.relpath(path, source.folder))
    if path.is_file():
        inputs.files[place] = path
    elif place != WORKSPACE:
        inputs.files |= {
            f"{place}/{name}": file for name, file in list_files(path, (), ["__pycache__"]).items()
        }
    return place


def _beside(source: LaneFile, word: str) -> Path:
    path = source.folder / word
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _names_file(source: LaneFile, word: str) -> bool:
    """Absolute paths are the machine's, such as /bin/sh, and a bare word is not taken for a path."""
    if word.startswith("/") or word.strip("./") == "" or not re.search(r"[./]", word):
        return False
    return os.path.isfile(source.folder / word) or os.path.isdir(source.folder / word)  # noqa: PTH112, PTH113
