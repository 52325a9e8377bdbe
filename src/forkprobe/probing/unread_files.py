"""Finds guards that stand in a file which looks like Claude Code's own, and which no build reads."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from forkprobe.lane.config.flags import flag_values
from forkprobe.lane.config.hooks import loaded_plugins
from forkprobe.lane.config.reading import object_at, parse_object, read_text
from forkprobe.lane.config.settings import Hook, hooks_of, label, rules_of, settings_in
from forkprobe.lane.hook_data import path_words
from forkprobe.lane.inputs import MANAGED_CONFIG, USER_CONFIG, WORKSPACE
from forkprobe.probing.core import TrialCore
from forkprobe.probing.guards import lane_hooks
from forkprobe.probing.hooks.code import is_named_by_a_hook

_NAMES = (
    "hooks?|settings?|config|claude|permissions|settings[-_.]local|local[-_.]settings|managed[-_.]settings"
)
_ENDING = r"(\.(json[c5]?|ya?ml|toml|json\.txt))?"
_LOOKALIKE = re.compile(
    rf"(workspace|home)/(\.claude(/hooks)?|claude)/({_NAMES}){_ENDING}"
    r"|workspace/\.claude\.json|home/\.claude/settings\.local\.json",
    re.IGNORECASE,
)
"""A name such as `settings.ci.json` is left alone: it is likely an example, or another lane's."""
_BESIDE_MANAGED = re.compile(
    rf"(?!.*/managed-settings(\.d/[^/]+)?\.json$){MANAGED_CONFIG}/"
    rf"((?i:{_NAMES})|managed[-_.]settings\.d/(\w[^/]*/)?\w[\w-]*)({_ENDING}|\.conf)"
)
_IN_A_SUBFOLDER = re.compile(rf"{WORKSPACE}/.+/\.claude/settings\.json")
_IN_A_PLUGIN = re.compile(rf"({_NAMES}|plugin){_ENDING}", re.IGNORECASE)
_PLUGIN_FOLDERS = (".", "hooks", ".claude-plugin", ".claude-plugin/hooks")
"""Its `.claude` folder is for work on the plugin itself."""
_BESIDE_A_POLICY = re.compile(r"\..*|(README|CLAUDE|AGENTS|CHANGELOG)\.md|LICENSE|CODEOWNERS|hooks")
_OWN_NAMES = ("/.claude/settings.json", "workspace/.claude/settings.local.json")
_GUARD_EVENTS = ("PreToolUse", "PermissionRequest", "SubagentStop")


def unread_guards(trial: TrialCore, effective: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each such file that has a guard which the build lacks, and what is wrong. A flag may have loaded it."""
    for place, path in trial.files.inputs.files.items():
        is_managed = _BESIDE_MANAGED.fullmatch(place)
        is_lookalike = is_managed or (_LOOKALIKE.fullmatch(place) and not place.endswith(_OWN_NAMES))
        if is_lookalike and (lost := next(_lost(trial, path, effective), None)):
            right = "managed-settings.json" if is_managed else ".claude/settings.json"
            mend = f"move that to {right}, or delete the file"
            yield label(place), f"no build reads this file, so the lane lacks its {lost}; {mend}"
        elif _IN_A_SUBFOLDER.fullmatch(place) and (lost := next(_lost(trial, path, effective), None)):
            trial.not_probed.append(f"{label(place)}: only a session that starts there has its {lost}.")
    yield from _in_added_folders(trial, effective)
    for path in _files_of_plugins(trial):
        if lost := next(_lost(trial, path, effective), None):
            right = (
                "the plugin's hooks/hooks.json"
                if lost.startswith("hook")
                else "a settings file of the lane's"
            )
            where = label(os.path.relpath(path, trial.sandbox.root))
            yield where, f"the build does not take its {lost} from there; move that to {right}"


def _in_added_folders(trial: TrialCore, effective: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """A folder with work of its own has settings for its own sessions, so those are only listed."""
    for value in flag_values(trial.recording.arguments, "--add-dir"):
        folder = trial.sandbox.workspace / value
        path = folder / ".claude/settings.json"
        if path.is_file() and (lost := next(_lost(trial, path, effective), None)):
            where = f"{folder.resolve().name}/.claude/settings.json"
            problem = f"the build does not take its {lost} from a folder of `--add-dir`"
            if all(_BESIDE_A_POLICY.fullmatch(other.name) for other in folder.iterdir()):
                yield where, f"{problem}; give the file as `--settings`"
            else:
                trial.not_probed.append(f"{where}: {problem}.")


def plugins_of(trial: TrialCore) -> list[Path]:
    """The folder of each plugin that the build is meant to load."""
    root, arguments = trial.sandbox.root, trial.recording.arguments
    settings = [source.content or {} for source in settings_in(root, arguments)]
    folders = [root / USER_CONFIG, root / WORKSPACE / ".claude"]
    return [plugin for _, plugin in loaded_plugins(root, arguments, settings, folders)]


def _files_of_plugins(trial: TrialCore) -> Iterator[Path]:
    """The files of each loaded plugin that might be taken for its hooks or its settings."""
    for plugin in plugins_of(trial):
        paths = (path for folder in _PLUGIN_FOLDERS for path in sorted((plugin / folder).glob("*")))
        yield from (path for path in paths if _IN_A_PLUGIN.fullmatch(path.name) and path.is_file())


def _content_of(path: Path) -> dict[str, Any]:
    """Once its `//` comments are gone, JSON with trailing commas or bare keys reads as YAML."""
    text = re.sub(r"(?m)(^|\s)// .*|^\s*//.*", "", read_text(path)).expandtabs()
    try:
        content = (
            tomllib.loads(text) if path.suffix == ".toml" else parse_object(text) or yaml.safe_load(text)
        )
    except (ValueError, yaml.YAMLError, RecursionError):
        return {}
    return content if isinstance(content, dict) else {}


def _lost(trial: TrialCore, path: Path, effective: Mapping[str, Any]) -> Iterator[str]:
    is_data = not re.search("setting|hook|plugin", path.name) and is_named_by_a_hook(trial, path.name)
    written = {} if is_data else _content_of(path)
    # The events or the rules may stand at the top, as the file's name says what they are.
    content = {"hooks": written, "permissions": written} | written
    for hook in hooks_of(content):
        if hook.event in _GUARD_EVENTS and not any(_is_like(hook, other) for other in lane_hooks(trial)):
            yield f"hook {hook.name}"
    flags = " ".join(trial.recording.arguments)
    for kind in ("deny", "ask"):
        lacking = (rule for rule in rules_of(content, kind) if rule not in rules_of(effective, kind))
        yield from (f"{kind} rule {rule}" for rule in lacking if rule not in flags)
    if object_at(content, "sandbox").get("enabled") and not object_at(effective, "sandbox").get("enabled"):
        yield "Bash sandbox"


def _is_like(one: Hook, other: Hook) -> bool:
    """A copy for a plugin reaches the same script by another path."""

    def scripts(hook: Hook) -> set[str]:
        return {path.name for path in map(PurePosixPath, path_words(hook.command)) if path.suffix}

    is_same = one.command == other.command or bool(scripts(one) & scripts(other))
    return one.event == other.event and is_same
