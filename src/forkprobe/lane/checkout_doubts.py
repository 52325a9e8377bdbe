"""Doubts the configuration, hooks and hooks' data that a clean checkout may have in another state."""

from collections.abc import Iterator, Mapping

from pathspec import GitIgnoreSpec

from forkprobe.lane.absolute_paths import doubt_absolute_paths
from forkprobe.lane.fingerprint.kinds import HOOKS, Covered
from forkprobe.lane.globs import matcher
from forkprobe.lane.ignored import Checkout
from forkprobe.lane.inputs import WORKSPACE, Inputs
from forkprobe.lane.job.facts import NO_CHECKOUT
from forkprobe.lane.load import LaneFile
from forkprobe.lane.schema import Lane
from forkprobe.lane.selection import is_within, listed
from forkprobe.lane.tree import INSTALLED, is_configuration

_PREFIX = f"{WORKSPACE}/"
_READ_WITH_ANY_ENDING = (".json", ".md", ".toml", ".yaml", ".yml")
_READ_AT_START = (".claude/", ".mcp.json", "CLAUDE.md")


def doubt_differences(
    source: LaneFile,
    inputs: Inputs,
    checkout: Checkout,
    covered: Mapping[str, Covered],
    hooks_name: set[str],
    hidden_edits: list[str],
) -> None:
    """Add to `inputs.doubts`. `hooks_name` has the project's paths that hooks read."""
    lane, is_kept = source.lane, matcher(source.lane.keep_ignored)
    guarding = [
        name
        for name in (place.removeprefix(_PREFIX) for place in covered if place.startswith(_PREFIX))
        if is_configuration(name) or covered[_PREFIX + name].kind == HOOKS
    ]
    data = [name for name in sorted(hooks_name) if {*INSTALLED}.isdisjoint(name.split("/"))]
    copied = {*inputs.files, *(place.rpartition("/")[0] for place in inputs.files)}
    for name in (*guarding, *(name for name in data if _PREFIX + name in copied)):
        is_named = _PREFIX + name in inputs.named.values()
        if not (is_kept(name) or is_named) and (doubt := _doubt_about_links(checkout, name)):
            inputs.doubts[name] = doubt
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
    for name in hidden_edits:
        is_read = _PREFIX + name in covered or any(is_within(name, path) for path in hooks_name)
        if (is_read or name.startswith(_READ_AT_START)) and not is_kept(name):
            inputs.doubts[name] = said_of_hidden_edit(name)


def doubt_empty_submodules(
    lane: Lane, inputs: Inputs, checkout: Checkout, hooks_name: set[str], unfetched: list[str]
) -> None:
    """Doubt each that would hold configuration or what a hook names, unless production lacks it too."""
    left_by_job = lane.job_facts.submodules if lane.job_facts else []
    for name in unfetched:
        is_read = is_within(name, ".claude") or any(is_within(path, name) for path in hooks_name)
        is_lacking = matcher(lane.exclude)(name) or not {*left_by_job}.isdisjoint(checkout.from_top(name))
        if is_read and not is_lacking:
            inputs.doubts[name] = (
                f"{name} is a submodule that this clone has not fetched, so nothing in it was probed; "
                "run `git submodule update --init`, or list it in `exclude` if production lacks it too"
            )


def _doubt_about_links(checkout: Checkout, name: str) -> str | None:
    if checkout.leads_outside(name):
        return (
            f"{name} is linked in from outside the repository, so a clean checkout may lack it; "
            "commit the file, or list it in `keep_ignored` if production has it"
        )
    if link := checkout.absolute_link_to(name):
        return (
            f"{name} is linked by this clone's absolute path, so a checkout elsewhere lacks it; make the "
            f"link `{link.name}` relative, or list the file in `keep_ignored` if production has that path"
        )
    return None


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
        "not what was probed; add it if it is new, clear its skip-worktree or assume-unchanged mark with "
        "`git update-index`, or its submodule's `ignore`, or list it in `keep_ignored` if production has it "
        "as it is here"
    )
