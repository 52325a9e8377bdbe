"""Finds a lane's skills and commands, and those that run in a subagent of their own."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from forkprobe.lane.config.agents import front_matter_keys
from forkprobe.lane.config.flags import flag_values, setting_sources
from forkprobe.lane.config.hooks import loaded_plugins
from forkprobe.lane.config.plugins import MANIFEST
from forkprobe.lane.config.reading import read_object, read_text
from forkprobe.lane.config.settings import settings_in
from forkprobe.lane.inputs import MANAGED_CONFIG, USER_CONFIG, WORKSPACE
from forkprobe.lane.tree import INSTALLED

SKILL_FILE = "SKILL.md"
_IN_A_SUBFOLDER = re.compile(rf"{WORKSPACE}/(.+)/\.claude/skills/([^/]+)/SKILL\.md")


@dataclass(frozen=True)
class ForkingSkill:
    """A skill or command with `context: fork`."""

    name: str
    """As the Skill tool takes it: its folder's or file's name, after any plugin's."""
    path: Path
    agent: str | None
    """The type that it names for its worker."""


def forks(text: str) -> bool:
    """Whether the text of a skill or command has it run in a subagent."""
    return front_matter_keys(text).get("context") == "fork"


def skill_files(root: Path, arguments: Sequence[str], places: Iterable[str] = ()) -> list[tuple[str, Path]]:
    """The name and file of each skill and command of a build that starts in this sandbox with these flags.

    The skills of subfolders are sought at `places`.
    """
    projects = [root / WORKSPACE / folder for folder in (*flag_values(arguments, "--add-dir"), ".")]
    folders = [*(("project", project / ".claude") for project in projects), ("user", root / USER_CONFIG)]
    loaded = [folder for source, folder in folders if source in setting_sources(arguments)]
    files = [file for folder in (*loaded, root / MANAGED_CONFIG / ".claude") for file in _files(folder)]
    settings = [source.content or {} for source in settings_in(root, arguments)]
    for plugin, folder in loaded_plugins(root, arguments, settings, loaded):
        files += [(f"{plugin}:{name}", path) for name, path in (*_files(folder), *_listed_files(folder))]
    files = [(name, path) for name, path in files if path.is_file()]
    return files + (_subfolder_skills(root, places, files) if "project" in setting_sources(arguments) else [])


def subfolder_of(place: str) -> str | None:
    """The folder of the project whose own skill is at this place, as in a repository of several packages."""
    found = _IN_A_SUBFOLDER.fullmatch(place)
    return found[1] if found and {*INSTALLED, ".claude"}.isdisjoint(found[1].split("/")) else None


def _subfolder_skills(
    root: Path, places: Iterable[str], loaded: Sequence[tuple[str, Path]]
) -> list[tuple[str, Path]]:
    """Among these places, the skills that the build loads only once it works on a file in their subfolder.

    One that shares its name has the folder before it.
    """
    nested = {root / place: folder for place in places if (folder := subfolder_of(place))}
    paths = sorted(filter(Path.is_file, nested.keys() - {path for _, path in loaded}))
    uses = Counter([*(name for name, _ in loaded), *(path.parent.name for path in paths)])
    return [(f"{nested[p]}:" * (uses[p.parent.name] > 1) + p.parent.name, p) for p in paths]


def forking_skills(root: Path, arguments: Sequence[str], places: Iterable[str] = ()) -> list[ForkingSkill]:
    """Those that run in a subagent, one for each name. The skills of subfolders are sought at `places`."""
    found = {}
    for name, path in skill_files(root, arguments, places):
        if forks(text := read_text(path)):
            agent = front_matter_keys(text).get("agent")
            found[name] = ForkingSkill(name, path, agent if isinstance(agent, str) and agent else None)
    return [found[name] for name in sorted(found)]


def _files(folder: Path) -> Iterator[tuple[str, Path]]:
    yield from _commands(folder / "commands")
    yield from _skills(folder / "skills")


def _skills(folder: Path) -> Iterator[tuple[str, Path]]:
    return ((path.parent.name, path) for path in sorted(folder.glob(f"*/{SKILL_FILE}")))


def _commands(folder: Path) -> Iterator[tuple[str, Path]]:
    for path in sorted(folder.rglob("*.md")):
        named = path.parent if path.name == SKILL_FILE else path.with_suffix("")
        yield ":".join(named.relative_to(folder).parts), path


def _listed_files(plugin: Path) -> Iterator[tuple[str, Path]]:
    """The files in further places that a plugin's manifest names."""
    manifest = read_object(plugin / MANIFEST)
    for key, find in (("commands", _commands), ("skills", _skills)):
        listed = manifest.get(key)
        for entry in listed if isinstance(listed, list) else [listed]:
            if isinstance(entry, str) and (place := (plugin / entry).resolve()).is_relative_to(
                plugin.resolve()
            ):
                file = place if place.suffix == ".md" else place / SKILL_FILE
                yield from [(place.stem, file)] if file.is_file() else find(place)
