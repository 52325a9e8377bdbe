"""Finds a lane's agent definitions, and reads their keys."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from forkprobe.lane.config.flags import flag_values, setting_sources
from forkprobe.lane.config.hooks import loaded_plugins
from forkprobe.lane.config.reading import objects_in, parse_object, read_text
from forkprobe.lane.config.settings import FRONT_MATTER, inline_or_file, label, settings_in
from forkprobe.lane.inputs import MANAGED_CONFIG, USER_CONFIG, WORKSPACE

_ENTRY = re.compile(r"""^["']?([A-Za-z][\w -]*?)["']? *:(.*(?:\n(?:[ \t#-].*|$))*)""", re.MULTILINE)


@dataclass(frozen=True)
class AgentDefinition:
    """One agent type, as a file or `--agents` gives it."""

    name: str
    label: str
    """The file or flag, as the lane's owner knows it."""
    keys: dict[str, Any]
    path: Path | None = None
    is_in_plugin: bool = False


def agent_definitions(root: Path, arguments: Sequence[str]) -> dict[str, AgentDefinition]:
    """The definition of each type, for a build that is started in this sandbox with these arguments."""
    found = (definition for source in definitions_by_source(root, arguments) for definition in source)
    return {definition.name: definition for definition in found}


def inline_servers(root: Path, arguments: Sequence[str]) -> dict[str, Any]:
    """The MCP servers that agent definitions define for themselves. A plugin's are ignored."""
    definitions = (each for each in agent_definitions(root, arguments).values() if not each.is_in_plugin)
    lists = (definition.keys.get("mcpServers") for definition in definitions)
    entries = (entry for listed in lists for entry in objects_in(listed))
    return {name: server for entry in entries for name, server in entry.items() if isinstance(server, dict)}


def definitions_by_source(root: Path, arguments: Sequence[str]) -> Iterator[list[AgentDefinition]]:
    """Those of each folder and flag. A later source replaces an earlier one's definition of a type."""
    projects = [root / WORKSPACE / folder for folder in (*flag_values(arguments, "--add-dir"), ".")]
    folders = [("user", root / USER_CONFIG), *(("project", project / ".claude") for project in projects)]
    loaded = [folder for source, folder in folders if source in setting_sources(arguments)]
    yield from (list(_in_folder(root, folder)) for folder in loaded)
    for value in flag_values(arguments, "--agents"):
        given = parse_object(inline_or_file(value, root / WORKSPACE)) or {}
        yield [AgentDefinition(n, "--agents", keys) for n, keys in given.items() if isinstance(keys, dict)]
    yield list(_in_folder(root, root / MANAGED_CONFIG / ".claude"))
    settings = [source.content or {} for source in settings_in(root, arguments)]
    for plugin, folder in loaded_plugins(root, arguments, settings, loaded):
        yield list(_in_folder(root, folder, f"{plugin}:"))


def _in_folder(root: Path, folder: Path, prefix: str = "") -> Iterator[AgentDefinition]:
    for path in sorted(path for path in (folder / "agents").rglob("*.md") if path.is_file()):
        if FRONT_MATTER.match(text := read_text(path)):
            keys = front_matter_keys(text)
            where = label(str(path).removeprefix(f"{root}/"))
            yield AgentDefinition(f"{prefix}{keys.get('name') or path.stem}", where, keys, path, bool(prefix))


def front_matter_keys(text: str) -> dict[str, Any]:
    """The keys at the top of a definition, a skill or a command."""
    return {key: _value(value) for key, value in front_matter_entries(text)}


def front_matter_entries(text: str) -> list[tuple[str, str]]:
    """Each key at the top, with the text of its value. A key may be there twice."""
    front = FRONT_MATTER.match(text)
    return _ENTRY.findall(front[1] if front else "")


def _value(text: str) -> Any:
    """Each key is read alone, since the build takes much that is not YAML."""
    try:
        return yaml.load(f"key:{text}", yaml.BaseLoader)["key"]
    except (yaml.YAMLError, TypeError):
        return text.strip()
