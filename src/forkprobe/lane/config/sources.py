"""Configuration that a build reads only because a flag, a setting or a script points it there."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from forkprobe.lane.config.flags import flag_values
from forkprobe.lane.config.plugins import CATALOGUE, MANIFEST, enabled_plugins, served_in_place
from forkprobe.lane.config.reading import object_at, parse_object, read_object, read_text
from forkprobe.lane.inputs import MANAGED_CONFIG, WORKSPACE, Inputs
from forkprobe.lane.schema import Lane
from forkprobe.lane.scripts import with_joined_paths
from forkprobe.lane.tree import list_files

JSON_FLAGS = ("--settings", "--mcp-config", "--agents")
"""Each takes JSON, or a file of any name that holds it."""

_FROM_ADDED = ("agents", "commands", "skills")
_PLUGIN_DIRS = "CLAUDE_CODE_PLUGIN_DIRS"
_SETTINGS_FILE = re.compile(
    rf"\.claude/settings(\.local)?\.json$|^{MANAGED_CONFIG}/managed-settings.*\.json$"
)
_CONFIGURATION_KEYS = {"permissions", "hooks", "mcpServers", "enabledPlugins", "sandbox", "env"}
_FOLDER_GIVEN = re.compile(r"""(?:--plugin-dir|CLAUDE_CONFIG_DIR)["'\]]*[\s=:,]+["']*([\w./-]+)""")


def flag_files(lane: Lane, inputs: Inputs) -> dict[str, Path]:
    """The files that `JSON_FLAGS` name, by place in the sandbox, or by absolute path if they lie outside."""
    places = _given(lane, inputs, *JSON_FLAGS)
    outside = {place: Path(place) for place in places if place.startswith("/") and os.path.isfile(place)}  # noqa: PTH113
    return {place: inputs.files[place] for place in places if place in inputs.files} | outside


def pointed_files(lane: Lane, inputs: Inputs) -> dict[str, Path]:
    """The flags' files, each plugin with its marketplace's catalogue, and added folders' definitions."""
    found = flag_files(lane, inputs)
    settings = _settings(lane, inputs, found)
    blocks = [lane.env, lane.upgrade.env, *(object_at(content, "env") for content in settings)]
    listed = [entry for block in blocks for entry in str(block.get(_PLUGIN_DIRS, "")).split(":")]
    listed += [
        str(object_at(market, "source").get("path"))
        for content in settings
        for market in object_at(content, "extraKnownMarketplaces").values()
    ]
    # By bare name, which may cover a namesake too. Covering less would void stored sign-offs.
    names = {key.partition("@")[0] for content in settings for key in enabled_plugins([content])}
    roots = [
        *_given(lane, inputs, "--plugin-dir"),
        *(f"{place}/.claude/{part}" for place in _given(lane, inputs, "--add-dir") for part in _FROM_ADDED),
        *(entry for entry in listed if entry.startswith("/")),
        *served_in_place(names, inputs.files),
    ]
    for place, path in inputs.files.items() if names else ():
        if place.endswith(CATALOGUE) and any(served_in_place(names, {place: path})):
            found[place] = path
    return found | _within(roots, inputs.files)


def settings_variables(lane: Lane, inputs: Inputs) -> list[str]:
    """The values in the settings' `env` blocks."""
    settings = _settings(lane, inputs, flag_files(lane, inputs))
    return [str(value) for content in settings for value in object_at(content, "env").values()]


def passed_by(place: str, files: Mapping[str, Path]) -> Iterator[str]:
    """The settings, MCP files and plugins that a script or an application names, and so may pass on."""
    text = re.sub(r"\$\{?\w+\}?/|\$\([^)\n]*\)/", "", read_text(files[place]))
    if place.endswith(".json"):
        yield from [place] if _is_configuration(files[place]) else ()
        return
    words = set(re.findall(r"[\w./-]*\w", with_joined_paths(text)))
    if not re.search("plugin|CLAUDE_CONFIG_DIR", text):
        words = {word for word in words if word.endswith(".json")}
    given = {word.rstrip("/") for word in _FOLDER_GIVEN.findall(text)}
    for folder in {WORKSPACE, *map(str, PurePosixPath(place).parents[:-1])}:
        for word in words:
            named = os.path.normpath(f"{folder}/{word}")
            if word in given or f"{named}/{MANIFEST}" in files:
                yield from _within([named], files)
            elif word.endswith(".json") and named in files and _is_configuration(files[named]):
                yield named


def _is_configuration(path: Path) -> bool:
    return not _CONFIGURATION_KEYS.isdisjoint(read_object(path))


def _arguments(lane: Lane) -> list[str]:
    return [*lane.command, *lane.args, *lane.upgrade.args]


def _given(lane: Lane, inputs: Inputs, *flags: str) -> list[str]:
    """The places that these flags' values name."""
    values = filter(None, flag_values(_arguments(lane), *flags))
    return [inputs.named.get(value) or os.path.normpath(Path(WORKSPACE, value)) for value in values]


def _settings(lane: Lane, inputs: Inputs, given: Mapping[str, Path]) -> list[dict[str, Any]]:
    paths = [*given.values(), *(path for place, path in inputs.files.items() if _SETTINGS_FILE.search(place))]
    inline = (parse_object(value) or {} for value in flag_values(_arguments(lane), "--settings"))
    return [*map(read_object, paths), *inline]


def _within(roots: Iterable[str], files: Mapping[str, Path]) -> dict[str, Path]:
    """The files in these folders. A plugin may also be one file, an archive."""
    found: dict[str, Path] = {}
    for root in roots:
        if not root.startswith("/"):
            found |= {place: path for place, path in files.items() if f"{place}/".startswith(f"{root}/")}
        elif Path(root).is_dir():
            found |= {str(path): path for path in list_files(Path(root), exclude=[".git"]).values()}
        elif Path(root).is_file():
            found[root] = Path(root)
    return {place: path for place, path in found.items() if "/.git/" not in place}
