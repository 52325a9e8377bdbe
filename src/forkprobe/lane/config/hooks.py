"""Finds a lane's hooks, wherever they can be written: settings, definitions, skills and plugins."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from forkprobe.lane.config.flags import MANAGED_FLAG, flag_values, setting_sources
from forkprobe.lane.config.plugins import MANIFEST, enabled_plugins, plugin_folders, plugin_name
from forkprobe.lane.config.reading import object_at, parse_object, read_object, read_text
from forkprobe.lane.config.settings import (
    FRONT_MATTER,
    Hook,
    configuration_texts,
    hooks_of,
    inline_or_file,
    settings_in,
    with_conditions,
)
from forkprobe.lane.inputs import MANAGED_CONFIG, USER_CONFIG, WORKSPACE, Inputs
from forkprobe.lane.schema import Lane

UNREADABLE = "unreadable"
"""The type of the hook that stands for a `hooks` key which is not YAML."""

_MENTION = re.compile(r"hooks|plugin|\\u00", re.IGNORECASE)
_FLAGS_THAT_BRING_HOOKS = ("--settings", MANAGED_FLAG, "--agents", "--plugin", "--add-dir")
_HOOKS_KEY = re.compile(r"^hooks\s*:.*(?:\n(?:[\s#].*|$))*", re.MULTILINE)
_NAME_KEY = re.compile(r"""^name\s*:\s*["']?(.*?)["']?\s*$""", re.MULTILINE)


def may_have_hooks(lane: Lane, inputs: Inputs) -> bool:
    """Whether the lane may have a hook. False only where its files settle it, with no build launched."""
    if lane.setup or lane.command or lane.sdk.options:
        return True
    if any(word.startswith(_FLAGS_THAT_BRING_HOOKS) for word in lane.args):
        return True
    return any(map(_MENTION.search, [*lane.env, *(text for _, text in configuration_texts(lane, inputs))]))


def configured_hooks(root: Path, arguments: Sequence[str]) -> list[Hook]:
    """The hooks of a build that is started in this sandbox with these arguments."""
    settings = [source.content or {} for source in settings_in(root, arguments)]
    hooks = [hook for content in settings for hook in hooks_of(content)]
    projects = [root / WORKSPACE / folder for folder in (*flag_values(arguments, "--add-dir"), ".")]
    folders = [("user", root / USER_CONFIG), *(("project", project / ".claude") for project in projects)]
    loaded = [folder for source, folder in folders if source in setting_sources(arguments)]

    # A later definition of a name replaces an earlier one.
    agents = {name: content for folder in loaded for name, content in _definitions(folder / "agents")}
    for value in flag_values(arguments, "--agents"):
        agents |= parse_object(inline_or_file(value, root / WORKSPACE)) or {}
    agents |= _definitions(root / MANAGED_CONFIG / ".claude/agents")

    plugins = loaded_plugins(root, arguments, settings, loaded)
    hooks += _hooks_of_plugins(plugins)
    for name, plugin in plugins:
        agents |= {f"{name}:{agent}": content for agent, content in _definitions(plugin / "agents")}
        loaded.append(plugin)
    for name, content in agents.items():
        for hook in hooks_of(content) if isinstance(content, dict) else ():
            event = "SubagentStop" if hook.event == "Stop" else hook.event
            hooks.append(replace(hook, event=event, agent=name))
    for folder in loaded:
        for name, content in (*_definitions(folder / "skills"), *_definitions(folder / "commands")):
            hooks += [replace(hook, skill=name) for hook in hooks_of(content)]
    return list(dict.fromkeys(with_conditions(hooks)))


def _definitions(folder: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each file's name and `hooks` key. The rest is left unread: the build takes much that is not YAML."""
    for path in sorted(path for path in folder.rglob("*.md") if path.is_file()):
        if front := FRONT_MATTER.match(read_text(path)):
            name, hooks = _NAME_KEY.search(front[1]), _HOOKS_KEY.search(front[1])
            try:
                content = yaml.safe_load(hooks[0]) if hooks else {}
            except yaml.YAMLError:
                content = {"hooks": {"hooks": [{"hooks": [{"type": UNREADABLE, "command": path.name}]}]}}
            yield name[1] if name else path.stem, content if isinstance(content, dict) else {}


def loaded_plugins(
    root: Path, arguments: Sequence[str], settings: list[dict[str, Any]], loaded: list[Path]
) -> list[tuple[str, Path]]:
    """The name and folder of each plugin that is passed as a flag, lies among skills, or is enabled."""
    folders = []
    for given in (root / WORKSPACE / value for value in flag_values(arguments, "--plugin-dir")):
        folders += [given] if (given / MANIFEST).is_file() else _plugins_in(given) or [given]
    given_names = set(map(plugin_name, folders))
    off = {key for content in settings for key in object_at(content, "enabledPlugins")}
    off -= set(enabled := enabled_plugins(settings))
    for folder in loaded:
        among_skills = _plugins_in(folder / "skills")
        folders += [kept for kept in among_skills if f"{plugin_name(kept)}@skills-dir" not in off]
    for key in enabled:
        if key.partition("@")[0] not in given_names:  # `--plugin-dir` replaces an installed namesake.
            folders += plugin_folders(root, key)
    return [(plugin_name(folder), folder) for folder in folders]


def _plugins_in(folder: Path) -> list[Path]:
    return [manifest.parents[1] for manifest in sorted(folder.glob(f"*/{MANIFEST}"))]


def _hooks_of_plugins(plugins: list[tuple[str, Path]]) -> Iterator[Hook]:
    """Two plugins may each run their own script by the same words. Those hooks get their plugin's name."""
    found = [
        (name, replace(hook, plugin_root=root)) for name, root in plugins for hook in _plugin_hooks(root)
    ]
    for name, hook in found:
        is_repeated = any(other != name and same.command == hook.command for other, same in found)
        yield replace(hook, plugin=name) if is_repeated and "CLAUDE_PLUGIN_" in hook.command else hook


def plugin_hook_files(plugin: Path) -> list[Path]:
    """The files from which the build takes a plugin's hooks."""
    named = (plugin / entry for entry in (MANIFEST, *_hook_sources(plugin)) if isinstance(entry, str))
    return [path for path in dict.fromkeys(named) if path.is_file()]


def _hook_sources(plugin: Path) -> list[Any]:
    listed = read_object(plugin / MANIFEST).get("hooks")
    return ["hooks/hooks.json", *(listed if isinstance(listed, list) else [listed])]


def _plugin_hooks(plugin: Path) -> Iterator[Hook]:
    for entry in _hook_sources(plugin):
        content = read_object(plugin / entry) if isinstance(entry, str) else entry
        if isinstance(content, dict):
            yield from hooks_of(content if "hooks" in content else {"hooks": content})
