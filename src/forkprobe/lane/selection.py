"""Decides which of a project's files are copied, where the globs alone would change its configuration.

Configuration, with what it runs or imports, is copied whatever the globs say. A headless lane runs from a
clean checkout, so it gets none that git ignores.
"""

import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from forkprobe.lane.built_files import is_built
from forkprobe.lane.config.flags import flag_values
from forkprobe.lane.config.plugins import MANIFEST
from forkprobe.lane.config.settings import own_code
from forkprobe.lane.fingerprint.coverage import covered_files
from forkprobe.lane.fingerprint.kinds import CONSUMER, ENTRY_POINT, SETUP, WATCHED, Covered
from forkprobe.lane.globs import matcher
from forkprobe.lane.hook_data import files_at, named_by_hooks
from forkprobe.lane.ignored import Checkout, is_personal
from forkprobe.lane.inputs import WORKSPACE, Inputs
from forkprobe.lane.load import LaneFile
from forkprobe.lane.optional_files import optional_files, tested_folders
from forkprobe.lane.requested import made_by_scripts, requested_words
from forkprobe.lane.schema import Lane
from forkprobe.lane.tree import INSTALLED, Listing, is_configuration, list_files

_PREFIX = f"{WORKSPACE}/"
_PLUGIN_PARTS = (".claude-plugin", "agents", "commands", "hooks", "skills")
_CONFIGURATION_NAMES = (".claude", "CLAUDE.md", ".mcp.json")


class _ProjectFiles(dict[str, Path]):
    """Files by place. One in a folder that was not listed is found when it is asked for."""

    def __init__(self, listed: Mapping[str, Path], project: Path, skipped: Collection[str]) -> None:
        super().__init__(listed)
        self._project = project
        self._skipped = tuple(f"{_PREFIX}{folder}/" for folder in skipped)
        self._left_out: set[str] = set()

    def leave_out(self, place: str) -> None:
        self._left_out.add(place)
        self.pop(place, None)

    def __missing__(self, place: str) -> Path:
        if place.startswith(self._skipped) and place not in self._left_out:
            path = self._project / place.removeprefix(_PREFIX)
            if os.path.isfile(path):  # noqa: PTH113
                return path
        raise KeyError(place)

    get = Mapping.get  # type: ignore[assignment]
    __contains__ = Mapping.__contains__


def select_project_files(source: LaneFile, listing: Listing, inputs: Inputs) -> None:
    """Add to `inputs` the configuration that the globs dropped, and take out what a checkout lacks."""
    lane, project = source.lane, source.resolve(source.lane.project or ".")
    unselected = listing.unselected | _unlisted_plugins(lane, project, listing)
    seen = {_PREFIX + name: path for name, path in unselected.items()} | inputs.files
    files, checkout = _ProjectFiles(seen, project, listing.skipped), Checkout(project)
    named, launched_with = (
        {inputs.named.get(word) or os.path.normpath(_PREFIX + word) for word in words}
        for words in (requested_words(lane), requested_words(lane, with_steps=False))
    )
    is_kept = matcher(lane.keep_ignored)
    left_out: dict[str, str] = {}
    while True:  # Once a settings file is left out, the scripts that only it runs no longer count.
        covered = {
            place.removeprefix(_PREFIX): file
            for place, file in covered_files(lane, replace(inputs, files=files)).items()
            if place.startswith(_PREFIX)
        }
        absent = checkout.lacks(covered)
        optional = optional_files(covered, absent) if absent and lane.is_headless else set()
        made = made_by_scripts(covered) if absent and lane.is_headless else set()
        lacking = {
            name: ignored
            for name, ignored in absent.items()
            if not is_kept(name) and (name in made or not _is_named(name, ignored, named, launched_with))
            if name in optional or not _stays(lane, name, covered[name], ignored, inputs.files)
        }
        if not lacking:
            break
        left_out |= lacking
        for name in lacking:
            files.leave_out(_PREFIX + name)
            inputs.files.pop(_PREFIX + name, None)
    if left_out and lane.is_headless:
        _leave_out_folders(lane, inputs, {*left_out.values()} & tested_folders(covered), covered)
    restored = [name for name in covered if _PREFIX + name not in inputs.files]
    inputs.files |= {_PREFIX + name: covered[name].path for name in restored}
    restored += _restore_hook_data(lane, project, inputs, checkout)
    inputs.not_probed += said_of_ignored(lane, left_out)
    if lane.is_headless and (unasked := sorted(name for name in absent if not is_kept(name))):
        inputs.not_probed.append(
            f"The lane without {listed(unasked)}: git-ignored, and copied since the lane names it or its "
            "programs use it. Production must make it as it is here."
        )
    inputs.not_probed += _said_of_excluded(lane, project, listing, restored, inputs)
    if lane.is_headless and not checkout.has_git:
        inputs.not_probed += [
            f"The lane without {name}: git cannot say here whether that file is committed, so it was copied. "
            "If production lacks it, list it in .gitignore."
            for name in covered
            if is_personal(name) and not is_kept(name)
        ]


def _leave_out_folders(lane: Lane, inputs: Inputs, folders: set[str], covered: Collection[str]) -> None:
    """A script that finds such an ignored folder would then miss the file that was left out of it."""
    is_kept = matcher(lane.keep_ignored)
    for folder in folders:
        names = [place.removeprefix(_PREFIX) for place in inputs.files if is_within(place, _PREFIX + folder)]
        if not any(name in covered or is_kept(name) for name in names):
            for name in names:
                del inputs.files[_PREFIX + name]


def _restore_hook_data(lane: Lane, project: Path, inputs: Inputs, checkout: Checkout) -> list[str]:
    """Add the files that the globs dropped and that a hook names, such as a list of exceptions."""
    if not (lane.include or lane.exclude):
        return []
    named = files_at(project, named_by_hooks(lane, inputs, covered_files(lane, inputs)))
    dropped = [name for name in named if _PREFIX + name not in inputs.files and not is_configuration(name)]
    restored = sorted({*dropped} - {*checkout.lacks(dropped)})
    inputs.files |= {_PREFIX + name: named[name] for name in restored}
    return restored


def _unlisted_plugins(lane: Lane, project: Path, listing: Listing) -> dict[str, Path]:
    """The files of each plugin, and of each added folder's `.claude`, that an excluded folder overlaps."""
    words = [*lane.command, *lane.args, *lane.upgrade.args]
    manifests = [name for name in (*listing.selected, *listing.unselected) if name.endswith(f"/{MANIFEST}")]
    folders = [
        *flag_values(words, "--plugin-dir"),
        *(f"{folder}/.claude" for folder in flag_values(words, "--add-dir")),
        *(name.removesuffix(MANIFEST) for name in manifests),
        *(name.rpartition("/")[0] for name in listing.skipped if name.endswith("/.claude-plugin")),
    ]
    if (project / MANIFEST).is_file() or "." in map(os.path.normpath, folders):
        folders += _PLUGIN_PARTS  # The project is the plugin, and must not be listed whole.
    return {
        f"{folder}/{name}": path
        for folder in map(os.path.normpath, folders)
        if any(is_within(folder, skipped) or is_within(skipped, folder) for skipped in listing.skipped)
        if (project / folder).is_dir()
        for name, path in list_files(project / folder, exclude=INSTALLED).items()
    }


def is_within(path: str, folder: str) -> bool:
    """Whether a path is this folder, or lies below it."""
    return f"{path}/".startswith(f"{folder}/")


def _is_named(name: str, ignored: str, named: Collection[str], launched_with: Collection[str]) -> bool:
    """Whether the lane itself names this file, or an ignored folder that holds it.

    A set-up step asks for no personal file, and for other configuration only by its own name.
    """
    if is_personal(name):
        return _PREFIX + name in launched_with
    asking = launched_with if is_configuration(name) else named
    return _PREFIX + name in named or any(
        is_within(_PREFIX + name, place) and is_within(place, _PREFIX + ignored) for place in asking
    )


def _stays(lane: Lane, name: str, file: Covered, ignored: str, selected: Mapping[str, Path]) -> bool:
    """Whether a file that git ignores is copied although the lane does not ask for it."""
    is_selected = _PREFIX + name in selected
    if not lane.is_headless:
        return is_selected or (is_configuration(name) and not is_personal(name))
    # Production must build or install the lane's own programs, such as dist/app.js, or it would not start.
    is_program = file.kind in (ENTRY_POINT, SETUP, CONSUMER, WATCHED) and not is_configuration(name)
    return (
        is_selected
        and is_program
        and ignored != name
        and (file.kind == WATCHED or is_built(ignored, selected))
    )


def said_of_ignored(lane: Lane, left_out: Mapping[str, str]) -> Iterator[str]:
    """One sentence for each ignored file or folder. `left_out` gives it for each file."""
    for ignored in sorted(set(left_out.values())):
        what = listed([name for name, outermost in left_out.items() if outermost == ignored])
        if lane.is_headless:
            yield (
                f"{what}: git-ignored or personal, so not in a clean checkout. "
                "List what production has in `keep_ignored`."
            )
        else:
            yield f"{what}: git-ignored or personal, and left out by `include` or `exclude`."


def _said_of_excluded(
    lane: Lane, project: Path, listing: Listing, restored: list[str], inputs: Inputs
) -> Iterator[str]:
    is_excluded = matcher(lane.exclude)
    if names := list(filter(is_excluded, restored)):
        yield (
            f"The lane without {listed(names)}: `exclude` does not apply to configuration, "
            "nor to what that runs, imports or names."
        )
    dropped = [
        name for name in (*sorted(listing.skipped), *listing.unselected) if _PREFIX + name not in inputs.files
    ]
    dropped = [name for name in dropped if name.rpartition("/")[2] not in INSTALLED]
    if dropped and own_code(lane, inputs):
        yield (
            f"{listed(dropped)}: left out by `include` or `exclude`. A hook or script that reads them may "
            "answer otherwise in production; name what it reads in `watch`."
        )
    for folder in sorted(listing.skipped):
        for name in _configuration_near(project, folder):
            if os.path.exists(project / name) and not any(  # noqa: PTH110
                is_within(place, _PREFIX + name) for place in inputs.files
            ):
                yield f"{name}: left out with the rest of a folder that `exclude` names."


def _configuration_near(project: Path, folder: str) -> list[str]:
    """Where an excluded folder may have configuration: at its top or, as `packages` does, one level down."""
    is_installed = folder.rpartition("/")[2] in INSTALLED
    below = [] if is_installed else sorted((project / folder).glob("*/.claude"))
    return [
        *(f"{folder}/{own}" for own in _CONFIGURATION_NAMES),
        *(str(p.relative_to(project)) for p in below),
    ]


def listed(names: list[str]) -> str:
    """The first few names, for a sentence."""
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")


def check_globs(source: LaneFile, listing: Listing, inputs: Inputs, outside: list[str]) -> Iterator[str]:
    """Refuse each glob that matches nothing. One of `exclude` may name what only some checkouts have."""
    lane = source.lane
    copied = [place.removeprefix(_PREFIX) for place in inputs.files if place.startswith(_PREFIX)]
    seen = [*listing.skipped, *listing.unselected, *copied]
    for key, names in (("include", copied), ("keep_ignored", [*copied, *outside]), ("exclude", seen)):
        for index, glob in enumerate(getattr(lane, key)):
            if any(map(matcher([glob]), names)):
                continue
            mend = _mend(glob)
            if key == "exclude" and not mend:
                yield f"`exclude` has `{glob}`, which matches nothing in the project."
                continue
            where = f"that is copied from {source.resolve(lane.project or '.')}"
            raise source.error(
                (key, index), f"`{glob}` matches no file {where}; {mend or 'mend it, or take it out'}"
            )


def _mend(glob: str) -> str | None:
    """What to write instead of a glob that could match in no checkout."""
    if glob.startswith("!"):
        return "`!` does not negate a glob, so name what is to go under `exclude`"
    if "{" in glob and "," in glob:
        return "braces are not expanded, so write one glob for each"
    if ".." in glob.split("/") or glob.startswith("~/"):
        return "write it relative to the project, not to the lane file"
    return "write folders with `/`" if "\\" in glob else None
