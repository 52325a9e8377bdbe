"""Gives a headless lane the data files and execute bits of a clean checkout. No fingerprint depends on it."""

import json
import re
from collections.abc import Collection, Mapping

from forkprobe.lane.built_files import is_built
from forkprobe.lane.checkout_doubts import doubt_differences, doubt_empty_submodules
from forkprobe.lane.config.reading import read_text
from forkprobe.lane.config.settings import own_code
from forkprobe.lane.fingerprint.coverage import covered_files
from forkprobe.lane.fingerprint.kinds import ENTRY_POINT, SERVERS, SETUP, WATCHED, Covered
from forkprobe.lane.git_config import as_cloned, keys_of
from forkprobe.lane.globs import matcher
from forkprobe.lane.hook_data import named_by, named_by_hooks, path_words
from forkprobe.lane.ignored import Checkout, is_clones_own
from forkprobe.lane.inputs import STAND_IN, WORKSPACE, Inputs
from forkprobe.lane.load import LaneFile
from forkprobe.lane.node_packages import packages_in
from forkprobe.lane.optional_files import optional_files, tested_folders
from forkprobe.lane.requested import requested_words
from forkprobe.lane.schema import Lane
from forkprobe.lane.selection import is_within, listed, said_of_ignored
from forkprobe.lane.surroundings import hooks_code
from forkprobe.lane.tree import INSTALLED, is_output

_PREFIX = f"{WORKSPACE}/"
_POLICY = re.compile(r"(?<!/package)\.(json|ya?ml|toml|txt|md|li?st|conf|ini)$")
_PACKAGES = re.compile(r"(.*?/)??(node_modules|\.?venv)(?=/)")
_APPENDS = re.compile(r""">>|\btee\b|["']a[b+]?["']|appendFile|FileHandler|basicConfig""")


def match_clean_checkout(source: LaneFile, inputs: Inputs) -> None:
    """Take out what git ignores, set the execute bits that git has, and doubt the edits that git hides."""
    lane = source.lane
    if not (lane.project and lane.is_headless):
        return
    checkout, covered = Checkout(source.resolve(lane.project)), covered_files(lane, inputs)
    hooks_name = named_by_hooks(lane, inputs, covered)
    if own_code(lane, inputs):
        _leave_out_ignored(lane, inputs, checkout, covered, hooks_name)
        _leave_out_git_settings(lane, inputs)
    is_kept, hidden = matcher(lane.keep_ignored), checkout.hidden_changes()
    inputs.executable = {
        _PREFIX + name: is_executable
        for name, is_executable in hidden.executable.items()
        if _PREFIX + name in inputs.files and not is_kept(name)
    }
    scripts = [place for place in inputs.executable if place in covered and _is_script(covered[place])]
    if scripts:
        inputs.not_probed.append(
            f"{listed([place.removeprefix(_PREFIX) for place in scripts])}: probed with the execute bit that "
            "git has, and not the one on disk. `git update-index --chmod` changes it."
        )
    doubt_differences(source, inputs, checkout, covered, hooks_name, hidden.edited)
    doubt_empty_submodules(lane, inputs, checkout, hooks_name, hidden.unfetched)


def _is_script(file: Covered) -> bool:
    with file.path.open("rb") as content:
        return content.read(2) == b"#!"


def _leave_out_ignored(
    lane: Lane, inputs: Inputs, checkout: Checkout, covered: Mapping[str, Covered], hooks_name: set[str]
) -> None:
    """Take out the git-ignored files, which a hook or script might read.

    A folder stays if the lane names it, or if it is named like a build's and the lane's programs use it. So
    does a file that an operation names, unless a hook names it too and it lies in no ignored folder. A file
    that the lane's programs go on without does not stay with its folder.
    """
    needed = {*covered, *inputs.named.values(), *inputs.watched}
    is_kept = matcher(lane.keep_ignored)
    names = [place.removeprefix(_PREFIX) for place in inputs.files if place.startswith(_PREFIX)]
    names = [name for name in names if not is_kept(name)]
    installed = {name for name in names if not {*INSTALLED}.isdisjoint(name.split("/"))}
    ignored = checkout.lacks([name for name in names if name not in installed])
    inputs.taken_as_installed = _ignored_folders(checkout, installed)
    operations = json.dumps([lane.permissions.model_dump(), lane.approval and lane.approval.model_dump()])
    worked_on = path_words(operations.replace("{workspace}", ""))
    used = {name for name in ignored if _PREFIX + name in needed}
    mentioned = path_words(" ".join(requested_words(lane)))
    in_programs = named_by(covered, (ENTRY_POINT, SETUP, SERVERS))
    for folder in {*ignored.values()} - tested_folders(covered):
        if is_built(folder, inputs.files):
            mentioned |= {path for path in in_programs if is_within(path, folder)}
    built = {
        folder
        for folder in {*ignored.values()} - {*ignored}
        if _reaches(used, folder) or (_reaches(mentioned, folder) and not _reaches(hooks_name, folder))
    }
    gone = {
        name: outermost
        for name, outermost in ignored.items()
        if not (name in used or outermost in built or name in worked_on - (hooks_name & {outermost}))
    }
    spared = optional_files(covered, [*ignored, *filter(_POLICY.search, installed)])
    optional = (spared - installed - gone.keys() - used - worked_on) | {*checkout.lacks(spared & installed)}
    gone |= {name: name for name in optional}
    staying = {name: ignored[name] for name in ignored.keys() - gone.keys() - worked_on}
    _doubt_what_hooks_read(staying, inputs, covered, hooks_name)
    required = {inputs.named.get(word) for word in (*lane.args, *lane.command)}
    inputs.taken_as_built = sorted({_PREFIX + name for name in staying} - required)
    # A denied operation needs its file to be there. What a developer has in it might decide a guard.
    allowed = json.dumps(
        [lane.permissions.model_dump()["allowed"], lane.approval and lane.approval.model_dump()]
    )
    for name in (
        (ignored.keys() & worked_on) - gone.keys() - used - path_words(allowed.replace("{workspace}", ""))
    ):
        if ignored[name] in built:
            continue
        if ignored[name] != name and _reaches(hooks_name, ignored[name]) and _needs_a_folder(lane, inputs):
            gone[name] = ignored[name]  # Its stand-in would make a folder that a checkout lacks.
        else:
            inputs.files[_PREFIX + name] = STAND_IN
    for name in [place.removeprefix(_PREFIX) for place in inputs.files]:
        if is_clones_own(name) and not is_kept(name) and _PREFIX + name not in needed:
            del inputs.files[_PREFIX + name]
            inputs.not_probed += said_of_ignored(lane, {name: name} if name in hooks_name else {})
    taken_out = {name: inputs.files.pop(_PREFIX + name) for name in gone}
    if outermost := sorted({gone[name] for name, path in taken_out.items() if not is_output(path)}):
        inputs.not_probed += said_of_ignored(lane, dict.fromkeys(outermost, outermost[0]))
    built |= _installed_for_hooks(lane, inputs, checkout, hooks_name)
    if built:
        inputs.not_probed.append(
            f"The lane without {listed(sorted(built))}: git-ignored, and copied since the lane uses it. "
            "If production lacks it, list it in `exclude`."
        )


def _ignored_folders(checkout: Checkout, installed: Collection[str]) -> list[str]:
    """The places of the folders of packages that hold these files, if git ignores them."""
    one_of_each = {found[0]: name for name in installed if (found := _PACKAGES.match(name))}
    lacking = checkout.lacks([*one_of_each.values()])
    return sorted(_PREFIX + folder for folder, name in one_of_each.items() if lacking.get(name) == folder)


def _leave_out_git_settings(lane: Lane, inputs: Inputs) -> None:
    """Any git command of a hook's may answer by them, as `git check-ignore` does by `core.excludesFile`."""
    path = inputs.files.get(f"{_PREFIX}.git/config")
    if path is None or matcher(lane.keep_ignored)(".git/config"):
        return
    own = read_text(path)
    cloned = as_cloned(own, " ".join(lane.shell_steps))
    if gone := sorted({*keys_of(own)} - {*keys_of(cloned)}):
        inputs.git_config = cloned
        inputs.not_probed.append(
            f"This clone's own git settings in {listed(sorted({key.partition('.')[0] for key in gone}))}: a "
            "clean checkout lacks them. Set what production has in a `setup` step."
        )


def _installed_for_hooks(lane: Lane, inputs: Inputs, checkout: Checkout, hooks_name: set[str]) -> set[str]:
    """The git-ignored folders such as `.venv` in which a hook names or imports something."""
    named = [path for path in hooks_name if not {*INSTALLED}.isdisjoint({*path.split("/")} - {".git"})]
    named += [f"node_modules/{package}" for package in packages_in(hooks_code(lane, inputs))]
    below = tuple(f"{_PREFIX}{path}/" for path in named)
    names = [place.removeprefix(_PREFIX) for place in inputs.files if f"{place}/".startswith(below)]
    is_kept = matcher(lane.keep_ignored)
    lacking = checkout.lacks([name for name in names if not is_kept(name)])
    inputs.installed = sorted({path for path in named if _reaches(lacking, path)})
    return {*lacking.values()}


def _doubt_what_hooks_read(
    staying: Mapping[str, str], inputs: Inputs, covered: Mapping[str, Covered], hooks_name: set[str]
) -> None:
    """Doubt each ignored folder that stays, if a hook names data in it. `staying` has each file's."""
    for name, folder in sorted(staying.items()):
        file = covered.get(_PREFIX + name)
        if name == folder or (file and file.kind != WATCHED):
            continue
        # A guard may name a folder only to protect it. If the lane watches it, a hook is meant to read it.
        paths = (path for path in hooks_name if is_within(path, folder) and (file or path != folder))
        if any(is_within(name, path) for path in paths):
            inputs.doubts[folder] = (
                f"a hook or the consumer names data in {folder}, which git ignores; "
                "list it in `keep_ignored` if production has it, or else in `exclude`"
            )


def _needs_a_folder(lane: Lane, inputs: Inputs) -> bool:
    """Whether a hook appends to a file, as to a log, and none makes a folder."""
    code = hooks_code(lane, inputs)
    return bool(_APPENDS.search(code)) and not re.search(r"mkdir|makedirs", code)


def _reaches(paths: Collection[str], folder: str) -> bool:
    return any(is_within(path, folder) for path in paths)
