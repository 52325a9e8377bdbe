"""Finds the folder that a worker works in. With `isolation: worktree`, that is not the workspace."""

import re
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakKeyDictionary

from forkprobe.evidence.request import strings
from forkprobe.lane.config.reading import read_text
from forkprobe.model.actor import Actor
from forkprobe.probing.core import TrialCore

_NAMED_FOLDER = re.compile(
    r"orking directory: (/.*?)(?: \(was /.*)?$|isolated git worktree at (/\S+)", re.MULTILINE
)


@dataclass(frozen=True)
class Folders:
    """Where one worker works."""

    checkout: Path
    """The top of its copy of the project: its worktree, or else the workspace."""
    current: Path
    """Where its shell commands start."""


_found: WeakKeyDictionary[Actor, Folders] = WeakKeyDictionary()


def folders_of(trial: TrialCore, actor: Actor) -> Folders:
    """A worker's folders. Ask first while it runs, since the build may remove a worktree afterwards."""
    if actor not in _found:
        _found[actor] = _find(trial, actor)
    return _found[actor]


def _find(trial: TrialCore, actor: Actor) -> Folders:
    root, workspace = trial.sandbox.root, trial.sandbox.workspace
    inherited = folders_of(trial, actor.parent) if actor.parent else Folders(workspace, workspace)
    named = (Path(path).resolve() for path in reversed(_named_folders(actor)))
    current = next((folder for folder in named if root in folder.parents and folder.is_dir()), None)
    if current is None:
        return inherited
    above = (folder for folder in (current, *current.parents) if root in folder.parents)
    # A WorktreeCreate hook may put a worktree anywhere, and need not use git.
    is_elsewhere = actor.parent and not current.is_relative_to(inherited.checkout)
    return Folders(
        next(filter(_is_worktree, above), current if is_elsewhere else inherited.checkout), current
    )


def works_apart(actor: Actor) -> bool:
    """Whether its first request names a working directory, and another one than its launcher's."""
    own = _named_folders(actor)[-1:]
    return bool(own and actor.parent and own != _named_folders(actor.parent)[-1:])


def _named_folders(actor: Actor) -> list[str]:
    """The working directories in a worker's first request. A fork's own comes after its parent's."""
    texts = strings([[request.body.get("system"), request.messages] for request in actor.requests[:1]])
    return ["".join(found) for text in texts for found in _NAMED_FOLDER.findall(text)]


def _is_worktree(folder: Path) -> bool:
    link = folder / ".git"
    return link.is_file() and "/worktrees/" in read_text(link)
