"""Where the plugins that settings enable are kept."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from forkprobe.lane.config.reading import object_at, objects_in, read_object
from forkprobe.lane.inputs import USER_CONFIG

MANIFEST = ".claude-plugin/plugin.json"
CATALOGUE = ".claude-plugin/marketplace.json"
_CACHE = "plugins/cache"
"""Holds each installed plugin as `marketplace/name/version`."""


def enabled_plugins(settings: Iterable[Mapping[str, Any]]) -> list[str]:
    """The plugins that these settings enable, each as `name@marketplace`. Later settings win."""
    switches = {key: on for content in settings for key, on in object_at(content, "enabledPlugins").items()}
    return [key for key, on in switches.items() if on]


def is_loaded(key: str, sources: Collection[str]) -> bool:
    """Whether the plugin `name@marketplace` is among those that a build lists, each by its `source`.

    One from `--plugin-dir` takes the place of an installed one of its name. Another marketplace's does not.
    """
    return key in sources or f"{key.partition('@')[0]}@inline" in sources


def plugin_name(folder: Path) -> str:
    """The name of the plugin in this folder."""
    unnamed = folder.parent.name if folder.match(f"{_CACHE}/*/*/*") else folder.name
    return str(read_object(folder / MANIFEST).get("name") or unnamed)


def plugin_folders(root: Path, key: str) -> list[Path]:
    """Where a sandbox has the plugin `name@marketplace`: installed, or in its marketplace's own folder."""
    name, _, market = key.partition("@")

    def served_by(paths: Iterable[Path]) -> list[Path]:
        return list(map(Path, served_in_place([name], {str(path): path for path in sorted(paths)})))

    if installed := sorted((root / USER_CONFIG / _CACHE / market / name).glob("*/")):
        return installed[-1:]
    catalogues = list(root.rglob(CATALOGUE))
    if own := [path for path in catalogues if read_object(path).get("name") == market]:
        return served_by(own)
    others = [*served_by(catalogues), *(root / USER_CONFIG / _CACHE).glob("*/*/*/")]
    return [folder for folder in served_by(root.rglob(MANIFEST)) if folder not in others]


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
