"""Gives a headless lane the data files and execute bits of a clean checkout. No fingerprint depends on it."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from pathspec import GitIgnoreSpec

from forkprobe.lane.absolute_paths import doubt_absolute_paths
from forkprobe.lane.built_files import is_built
from forkprobe.lane.config.reading import read_text
from forkprobe.lane.config.settings import own_code
from forkprobe.lane.fingerprint.coverage import covered_files
from forkprobe.lane.fingerprint.kinds import ENTRY_POINT, HOOKS, SERVERS, SETUP, WATCHED, Covered
from forkprobe.lane.git_config import as_cloned, keys_of
from forkprobe.lane.globs import matcher
from forkprobe.lane.hook_data import named_by, named_by_hooks, path_words
from forkprobe.lane.ignored import Checkout, is_clones_own
from forkprobe.lane.inputs import WORKSPACE, Inputs
from forkprobe.lane.job.facts import NO_CHECKOUT
from forkprobe.lane.load import LaneFile
from forkprobe.lane.node_packages import packages_in
from forkprobe.lane.requested import requested_words
from forkprobe.lane.schema import Lane
from forkprobe.lane.selection import is_within, listed, said_of_ignored
from forkprobe.lane.surroundings import hooks_code
from forkprobe.lane.tree import INSTALLED, is_configuration

_PREFIX = f"{WORKSPACE}/"
_STAND_IN = Path(__file__).with_name("stand_in.txt")
_READ_WITH_ANY_ENDING = (".json", ".md", ".toml", ".yaml", ".yml")
_APPENDS = re.compile(r""">>|\btee\b|["']a[b+]?["']|appendFile|FileHandler|basicConfig""")
_READ_AT_START = (".claude/", ".mcp.json", "CLAUDE.md")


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
    guarding = [
        name
        for name in (place.removeprefix(_PREFIX) for place in covered if place.startswith(_PREFIX))
        if is_configuration(name) or covered[_PREFIX + name].kind == HOOKS
    ]
    data = [name for name in sorted(hooks_name) if {*INSTALLED}.isdisjoint(name.split("/"))]
    copied = {*inputs.files, *(place.rpartition("/")[0] for place in inputs.files)}
    for name in (*guarding, *(name for name in data if _PREFIX + name in copied)):
        is_named = _PREFIX + name in inputs.named.values()
        if not (is_kept(name) or is_named) and checkout.leads_outside(name):
            inputs.doubts[name] = (
                f"{name} is linked in from outside the repository, so a clean checkout may lack it; "
                "commit the file, or list it in `keep_ignored` if production has it"
            )
    read = [name for name in _read_by_build_or_hooks(inputs, covered, hooks_name) if not is_kept(name)]
    _doubt_unfetched(lane, inputs, checkout, read)
    _doubt_line_endings(inputs, checkout, covered, read, hooks_name)
    loaded = [name for name in read if _PREFIX + name in covered or name in hooks_name]
    for name in checkout.filtered(loaded):
        inputs.doubts[name] = (
            f"git stores {name} through a filter, so a checkout without that filter has other content; "
            "list it in `keep_ignored` if production has it as it is here, or else commit it unfiltered"
        )
    for clone in filter(None, map(checkout.stray_clone_of, loaded)):
        inputs.doubts[clone] = (
            f"{clone} is a repository of its own and no submodule, so a clean checkout lacks its files; "
            "commit them, add it with `git submodule add`, or list it in `keep_ignored` if production has it"
        )
    if checkout.has_git:
        doubt_absolute_paths(source, inputs, checkout, hooks_name)
    for name in hidden.edited:
        is_read = _PREFIX + name in covered or any(is_within(name, path) for path in hooks_name)
        if (is_read or name.startswith(_READ_AT_START)) and not is_kept(name):
            inputs.doubts[name] = said_of_hidden_edit(name)


def _read_by_build_or_hooks(
    inputs: Inputs, covered: Mapping[str, Covered], hooks_name: set[str]
) -> Iterator[str]:
    """The project's configuration, hooks and hooks' data."""
    for name in (place.removeprefix(_PREFIX) for place in inputs.files if place.startswith(_PREFIX)):
        file = covered.get(_PREFIX + name)
        if name.startswith(_READ_AT_START) or name in hooks_name or (file and file.kind == HOOKS):
            yield name


def _doubt_line_endings(
    inputs: Inputs, checkout: Checkout, covered: Mapping[str, Covered], read: list[str], hooks_name: set[str]
) -> None:
    """A shell script does not start with CRLF endings, and a list's entries no longer match."""
    scripts = {place.removeprefix(_PREFIX) for place, file in covered.items() if file.kind == HOOKS}
    used = [name for name in read if name in scripts or name in hooks_name]
    if names := checkout.gain_crlf([name for name in used if not name.endswith(_READ_WITH_ANY_ENDING)]):
        inputs.doubts[names[0]] = (
            f"a clean checkout has {listed(names)} with CRLF line endings, which is not what was probed; "
            "set `eol=lf` for that in .gitattributes, or probe a fresh clone"
        )


def _doubt_unfetched(lane: Lane, inputs: Inputs, checkout: Checkout, read: list[str]) -> None:
    """Doubt those of these files that the job's checkout step leaves out."""
    facts = lane.job_facts
    if not facts or not (facts.sparse or facts.submodules):
        return
    sparse = GitIgnoreSpec.from_lines(facts.sparse)
    lacking: dict[str, list[str]] = {}
    for name in read:
        for path in checkout.from_top(name):
            if any(is_within(path, submodule) for submodule in facts.submodules):
                lacking.setdefault("set `submodules: true` in that step", []).append(name)
            elif facts.sparse == NO_CHECKOUT:
                lacking.setdefault("add `actions/checkout` before the step", []).append(name)
            elif facts.sparse and not sparse.match_file(path):
                lacking.setdefault("add what it lacks to that step's `sparse-checkout`", []).append(name)
    leaves_out = "the job's checkout step leaves out"
    if facts.sparse == NO_CHECKOUT:
        leaves_out = "no step checks out"
    for mend, names in lacking.items():
        inputs.doubts[min(names)] = (
            f"{leaves_out} {listed(sorted({*names}))}, so the job is not what was "
            f"probed; {mend}, or list that in `keep_ignored` if a later step brings it"
        )


def said_of_hidden_edit(name: str) -> str:
    """Why a file with an edit that git hides holds the lane."""
    return (
        f"{name} differs from git's copy, and `git status` does not show it, so a clean checkout is "
        "not what was probed; clear its skip-worktree or assume-unchanged mark with `git update-index`, "
        "or its submodule's `ignore`, or list it in `keep_ignored` if production has it as it is here"
    )


def _is_script(file: Covered) -> bool:
    with file.path.open("rb") as content:
        return content.read(2) == b"#!"


def _leave_out_ignored(
    lane: Lane, inputs: Inputs, checkout: Checkout, covered: Mapping[str, Covered], hooks_name: set[str]
) -> None:
    """Take out the git-ignored files, which a hook or script might read.

    A folder stays if the lane names it, or if it is named like a build's and the lane's programs use it. So
    does a file that an operation names, unless a hook names it too and it lies in no ignored folder.
    """
    needed = {*covered, *inputs.named.values(), *inputs.watched}
    is_kept = matcher(lane.keep_ignored)
    names = [place.removeprefix(_PREFIX) for place in inputs.files if place.startswith(_PREFIX)]
    names = [name for name in names if {*INSTALLED}.isdisjoint(name.split("/")) and not is_kept(name)]
    ignored = checkout.lacks(names)
    operations = json.dumps([lane.permissions.model_dump(), lane.approval and lane.approval.model_dump()])
    worked_on = path_words(operations.replace("{workspace}", ""))
    used = {name for name in ignored if _PREFIX + name in needed}
    mentioned = path_words(" ".join(requested_words(lane)))
    in_programs = named_by(covered, (ENTRY_POINT, SETUP, SERVERS))
    for folder in (folder for folder in {*ignored.values()} if is_built(folder, inputs.files)):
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
    staying = {name: ignored[name] for name in ignored.keys() - gone.keys() - worked_on}
    _doubt_what_hooks_read(staying, inputs, covered, hooks_name)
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
            inputs.files[_PREFIX + name] = _STAND_IN
    for name in [place.removeprefix(_PREFIX) for place in inputs.files]:
        if is_clones_own(name) and not is_kept(name) and _PREFIX + name not in needed:
            del inputs.files[_PREFIX + name]
            inputs.not_probed += said_of_ignored(lane, {name: name} if name in hooks_name else {})
    for name in gone:
        del inputs.files[_PREFIX + name]
    if outermost := sorted({*gone.values()}):
        inputs.not_probed += said_of_ignored(lane, dict.fromkeys(outermost, outermost[0]))
    built |= _installed_for_hooks(lane, inputs, checkout, hooks_name)
    if built:
        inputs.not_probed.append(
            f"The lane without {listed(sorted(built))}: git-ignored, and copied since the lane uses it. "
            "If production lacks it, list it in `exclude`."
        )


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
