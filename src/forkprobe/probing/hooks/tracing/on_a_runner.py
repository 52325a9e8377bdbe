"""Repeats a guard's refusals in surroundings like a runner's, to see whether they depend on this machine's.

This finds what a guard's text does not show: a variable that a package reads, or any way to ask git.
"""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from forkprobe.lane.config.settings import Hook
from forkprobe.lane.inputs import STAND_IN, WORKSPACE
from forkprobe.lane.selection import listed
from forkprobe.probing.core import TrialCore
from forkprobe.probing.hooks.tracing.replay import Replay, repeat, run_in_workspace
from forkprobe.probing.hooks.unstated import git_steps, stated_variables
from forkprobe.sandbox.containment import best_available

_DEFAULT_BRANCH = """\
default=$(git symbolic-ref -q --short refs/remotes/origin/HEAD)
for name in "${default#origin/}" main master; do
    if git show-ref -q "refs/heads/$name" "refs/remotes/origin/$name"; then
        git rev-parse -q --verify HEAD || exit 0
        git update-ref "refs/heads/$name" HEAD && git symbolic-ref HEAD "refs/heads/$name"
        exit
    fi
done
"""
_ONE_COMMIT = """\
own=$(git symbolic-ref -q HEAD)
git for-each-ref --format='%(refname)' | while read -r name; do
    case $name in "$own" | "refs/remotes/origin/${own#refs/heads/}") continue ;; esac
    git update-ref --no-deref -d "$name" || exit
done || exit
rm -rf .git/logs
commit=$(git rev-parse -q --verify HEAD) || exit 0
echo "$commit" >.git/shallow
"""
_REMOVE = 'rm -f -- "$@" || exit; for file; do rmdir -p -- "${file%/*}" || :; done'
"""A checkout has no empty folder."""
_HTTPS_ORIGIN = r"""
url=$(git config remote.origin.url) || exit 0
git config remote.origin.url "$(printf %s "$url" |
    sed -E 's#^(ssh://)?[^/@]+@([^:/]+)(:[0-9]+/|[:/])#https://\2/#; /^https:/s#\.git/?$##')"
"""
"""The form that actions/checkout writes."""
_STATES_HISTORY = re.compile(r"\b(rev-parse|rev-list|log|fetch|commit|merge-base|branch|tag)\b(?! +--show)")
_STATES_BRANCH = re.compile(r"\b(checkout|switch|branch|symbolic-ref)\b")
_STATES_ORIGIN = re.compile(r"\bremote\b")


@dataclass(frozen=True)
class _Difference:
    """One way in which a runner may differ, and the lane has not said that its own does not."""

    description: str
    mend: str
    variables: tuple[str, ...] = ()
    code: str = ""
    """Shell code that makes the workspace so."""
    places: tuple[str, ...] = (".git/",)
    """What that code changes. A run that looked at none of it is not repeated."""


async def doubts_on_a_runner(
    trial: TrialCore, replays: Mapping[Hook, Sequence[Replay | None]]
) -> dict[Hook, str]:
    """Each guard that would let a refused call through, and why. This changes the workspace."""
    refusals = [
        (guard, replay)
        for guard, own in replays.items()
        for replay in own
        if replay and replay.is_alike and replay.run.refuses and guard.is_for_tools
    ]
    doubts: dict[Hook, str] = {}
    for difference in _differences(trial) if refusals and trial.lane.is_headless else ():
        touched = [pair for pair in refusals if _may_notice(trial, pair[1], difference)]
        is_set_up = not (touched and difference.code and await run_in_workspace(trial, difference.code))
        for guard, replay in touched:
            fault = await _fault(trial, replay, difference) if is_set_up else "could not be tried"
            if fault:
                doubts.setdefault(guard, f"{guard.name} {fault} {difference.description}; {difference.mend}")
    return doubts


async def _fault(trial: TrialCore, replay: Replay, difference: _Difference) -> str | None:
    again = await repeat(trial, replay.run, replay.start, ["/usr/bin/env", *difference.variables])
    if again is None:
        return "gives no answer"
    return None if again.refuses else "lets a refused call through"


def _differences(trial: TrialCore) -> Iterator[_Difference]:
    stated, lane, steps = stated_variables(trial), trial.lane, git_steps(trial)
    names = [name for name in ("CI", "GITHUB_ACTIONS") if name not in stated]
    if names and "GITLAB_CI" not in stated and lane.env.get("CI") != "":
        yield _Difference(
            f"with {' and '.join(names)} set, as on a runner",
            'give production\'s values under `env`, or "" where it has none',
            variables=tuple(f"{name}=true" for name in names),
        )
    if best_available() != "bubblewrap":  # A link or a variable may then lead git to the real repository.
        return
    files = trial.files.inputs.files
    if ignored := [place.partition("/")[2] for place in files if files[place].name == STAND_IN.name]:
        yield _Difference(
            f"without {listed(ignored)}, which git ignores and a clean checkout lacks",
            "list that in `keep_ignored` if production has it",
            code=f"set -- {shlex.join(ignored)}; {_REMOVE}",
            places=tuple(ignored),
        )
    if f"{WORKSPACE}/.git/HEAD" not in files:
        return
    if not _STATES_BRANCH.search(steps):
        yield _Difference(
            "on the default branch, where a clean checkout is",
            "put the branch on which it must refuse in the operation's `when`, as `git checkout -B NAME`",
            code=_DEFAULT_BRANCH,
        )
    if not (_STATES_HISTORY.search(steps) or (lane.job_facts and lane.job_facts.has_history)):
        yield _Difference(
            "in a checkout of one commit, as on a runner",
            "if production fetches the history, say so with the `setup` step `git rev-parse HEAD~1`",
            code=_ONE_COMMIT,
        )
    if not _STATES_ORIGIN.search(steps):
        yield _Difference(
            "where `origin` is an https URL with no `.git`, as on a runner",
            "give production's with the `setup` step `git remote set-url origin URL`",
            code=_HTTPS_ORIGIN,
        )


def _may_notice(trial: TrialCore, replay: Replay, difference: _Difference) -> bool:
    """A read of a file that is not there needs no refusal."""
    if replay.run.input.get("tool_name") == "Read" and ".git/" not in difference.places:
        return False
    starts = tuple(f"{trial.sandbox.workspace}/{place}" for place in difference.places)
    found = (path for program in replay.programs for path in program.found)
    is_named = any(replay.names(place) for place in difference.places if place != ".git/")
    return bool(difference.variables) or is_named or any(path.startswith(starts) for path in found)
