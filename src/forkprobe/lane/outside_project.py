"""Gives a headless lane a clean checkout of what it brings from outside its project.

That is `user_config`, `managed_config`, and each file or folder beside the project that the lane names.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from forkprobe.lane.built_files import is_built
from forkprobe.lane.checkout_doubts import said_of_hidden_edit
from forkprobe.lane.config.plugins import MANIFEST
from forkprobe.lane.fingerprint.parts import outside_files
from forkprobe.lane.globs import matcher
from forkprobe.lane.ignored import Checkout
from forkprobe.lane.inputs import MANAGED_CONFIG, USER_CONFIG, WORKSPACE, Inputs, lane_words
from forkprobe.lane.load import LaneFile
from forkprobe.lane.selection import is_within, said_of_ignored
from forkprobe.lane.tree import INSTALLED

_LEFT_BY_TOOLS = re.compile(
    r"(^|/)(\.(coverage|idea|vscode|tox|\w+_cache)|htmlcov|[^/]+\.egg-info)(/|$)|\.(log|swp|pyc)$"
)


def leave_out_ignored_outside(source: LaneFile, inputs: Inputs) -> None:
    """Take out the files that git ignores in those folders, unless the lane names or keeps them."""
    is_kept, named = matcher(source.lane.keep_ignored), set(inputs.named.values())
    for place, folder in _folders(source, inputs):
        names = [name for name in _names_in(inputs, place) if {*INSTALLED}.isdisjoint(name.split("/"))]
        left_out = {
            name: ignored
            for name, ignored in Checkout(folder).lacks(names).items()
            if not is_kept(name) and not any(is_within(own, f"{place}/{ignored}") for own in named)
        }
        for name in left_out:
            del inputs.files[f"{place}/{name}"]
        shown = {f"{folder.name}/{name}": ignored for name, ignored in left_out.items()}
        inputs.not_probed += said_of_ignored(source.lane, shown)


def heed_hidden_changes_outside(source: LaneFile, inputs: Inputs) -> None:
    """Set the execute bits that git has for those files, and doubt the edits that git hides."""
    is_kept = matcher(source.lane.keep_ignored)
    folders = dict(_folders(source, inputs))
    singles = [place for place in _brought(inputs) if place in inputs.files]
    beside = {place.rpartition("/")[0]: inputs.files[place].parent for place in singles}
    for place, folder in (beside | folders).items():
        hidden = Checkout(folder).hidden_changes()
        for name, is_executable in hidden.executable.items():
            if f"{place}/{name}" in inputs.files and not is_kept(name):
                inputs.executable[f"{place}/{name}"] = is_executable
        for name in hidden.edited:
            if (place in folders or f"{place}/{name}" in inputs.files) and not is_kept(name):
                inputs.doubts[f"{folder.name}/{name}"] = said_of_hidden_edit(f"{folder.name}/{name}")


def doubt_ignored_in_place(source: LaneFile, inputs: Inputs) -> None:
    """A folder that is named by its absolute path is not copied, so what git ignores cannot be left out."""
    is_kept = matcher(source.lane.keep_ignored)
    for folder, names in _used_in_place(source, inputs).items():
        checkout, is_plugin = Checkout(folder), (folder / MANIFEST).is_file()
        for name, ignored in checkout.lacks(names).items():
            if not checkout.has_git or is_kept(name) or is_built(ignored, {}):
                continue
            doubt = (
                f"git ignores {folder}/{ignored}, so a clean checkout of that folder lacks it; "
                f"commit or remove it, or list `{ignored}` in `keep_ignored` if production has it"
            )
            if _LEFT_BY_TOOLS.search(name) or (is_plugin and name.startswith(".claude/")):
                inputs.doubts_if_read[os.path.realpath(folder / name)] = doubt
            else:
                inputs.doubts[f"{folder}/{ignored}"] = doubt
        for name in {*checkout.hidden_changes().edited}.intersection(names):
            if not is_kept(name):
                inputs.doubts[f"{folder}/{name}"] = said_of_hidden_edit(f"{folder}/{name}")


def names_outside(source: LaneFile, inputs: Inputs) -> list[str]:
    """Each such file, by its path within its own folder. `keep_ignored` matches these too."""
    inside = [name for place, _ in _folders(source, inputs) for name in _names_in(inputs, place)]
    inside += [name for names in _used_in_place(source, inputs).values() for name in names]
    return [*inside, *(Path(place).name for place in _brought(inputs))]


def _used_in_place(source: LaneFile, inputs: Inputs) -> dict[Path, list[str]]:
    """Each folder that the lane names by its absolute path, with the files there in the fingerprint."""
    folders = [Path(word) for word in lane_words(source.lane) if word[:1] == "/" and os.path.isdir(word)]  # noqa: PTH112
    files = outside_files(source.lane, inputs) if folders else []
    within = {top: [str(f.relative_to(top)) for f in files if f.is_relative_to(top)] for top in folders}
    return {folder: names for folder, names in within.items() if names}


def _brought(inputs: Inputs) -> list[str]:
    places = dict.fromkeys([*inputs.named.values(), *inputs.watched])
    return [place for place in places if not is_within(place, WORKSPACE)]


def _folders(source: LaneFile, inputs: Inputs) -> Iterator[tuple[str, Path]]:
    """The place and the source of each folder."""
    for place, given in (
        (USER_CONFIG, source.lane.user_config),
        (MANAGED_CONFIG, source.lane.managed_config),
    ):
        if given:
            yield place, source.resolve(given)
    for place in _brought(inputs):
        if name := next(iter(_names_in(inputs, place)), None):
            yield place, inputs.files[f"{place}/{name}"].parents[name.count("/")]


def _names_in(inputs: Inputs, place: str) -> list[str]:
    return [file.removeprefix(f"{place}/") for file in inputs.files if file.startswith(f"{place}/")]
