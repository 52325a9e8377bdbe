"""Where the plugins that settings enable are kept."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from forkprobe.lane.config.reading import object_at, objects_in, read_object

MANIFEST = ".claude-plugin/plugin.json"
CATALOGUE = ".claude-plugin/marketplace.json"


def enabled_plugins(settings: Iterable[Mapping[str, Any]]) -> list[str]:
    """Each as `name@marketplace`. Later settings win."""
    switches = {key: on for content in settings for key, on in object_at(content, "enabledPlugins").items()}
    return [key for key, on in switches.items() if on]


def served_in_place(names: Collection[str], files: Mapping[str, Path]) -> Iterator[str]:
    """The folders of these plugins among `files`: a marketplace that is a folder serves them from there."""
    for place, path in files.items() if names else ():
        if place.endswith(f"/{MANIFEST}") and str(read_object(path).get("name")) in names:
            yield place.removesuffix(f"/{MANIFEST}")
        elif place.endswith(f"/{CATALOGUE}"):
            catalogue = read_object(path)
            for entry in objects_in(catalogue.get("plugins")):
                if str(entry.get("name")) in names and isinstance(source := entry.get("source"), str):
                    base = (
                        "" if source.startswith(".") else object_at(catalogue, "metadata").get("pluginRoot")
                    )
                    yield os.path.normpath(f"{place.removesuffix(CATALOGUE)}{base or '.'}/{source}")
