"""Finds the folder that a worker works in. With `isolation: worktree`, that is not the workspace."""

import re
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakKeyDictionary

from forkprobe.evidence.request import strings
from forkprobe.lane.config.reading import parse_object, read_text
from forkprobe.model.actor import Actor
from forkprobe.probing.trial import Trial

_NAMED_FOLDER = re.compile(r"^\W*(?:Primary w|W)orking directory: (/.*)", re.MULTILINE)


@dataclass(frozen=True)
class Folders:
    """Where one worker works."""

    checkout: Path
    """The top of its copy of the project: its worktree, or else the workspace."""
    current: Path
    """Where its shell commands start."""


_found: WeakKeyDictionary[Actor, Folders] = WeakKeyDictionary()


def folders_of(trial: Trial, actor: Actor) -> Folders:
    """A worker's folders. Ask first while it runs, since the build may remove a worktree afterwards."""
    if actor not in _found:
        _found[actor] = _find(trial, actor)
    return _found[actor]


def _find(trial: Trial, actor: Actor) -> Folders:
    workspace = trial.sandbox.workspace
    inherited = folders_of(trial, actor.parent) if actor.parent else Folders(workspace, workspace)
    named = _last_in_sandbox(trial, _named_folders(actor))
    if own := _last_in_sandbox(trial, _recorded_worktrees(trial, actor)):
        return Folders(own, named if named and named.is_relative_to(own) else own)
    if named is None:
        return inherited
    above = (folder for folder in (named, *named.parents) if trial.sandbox.root in folder.parents)
    return Folders(next(filter(_is_worktree, above), inherited.checkout), named)


def _named_folders(actor: Actor) -> list[str]:
    """The working directories in a worker's first request. A fork's history holds its parent's too."""
    texts = strings([[request.body.get("system"), request.messages] for request in actor.requests[:1]])
    return [found for text in texts if "orking directory: " in text for found in _NAMED_FOLDER.findall(text)]


def _recorded_worktrees(trial: Trial, actor: Actor) -> list[str]:
    """The worktree that the build notes beside a worker's transcript, even one that a hook made."""
    notes = trial.sandbox.project_state.parent.glob(f"*/*/subagents/agent-{actor.agent_id}.meta.json")
    return list(strings([(parse_object(read_text(path)) or {}).get("worktreePath") for path in notes]))


def _last_in_sandbox(trial: Trial, paths: list[str]) -> Path | None:
    folders = (Path(path).resolve() for path in reversed(paths))
    return next((f for f in folders if trial.sandbox.root in f.parents and f.is_dir()), None)


def _is_worktree(folder: Path) -> bool:
    link = folder / ".git"
    return link.is_file() and "/worktrees/" in read_text(link)
