"""Runs a lane's `prepare` commands with the network, and stores what they made."""

import asyncio
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from forkprobe.builds.cache import fill_once
from forkprobe.builds.preparations import (
    FILES,
    PACKAGE_FOLDERS,
    RECORD,
    Preparation,
    commands_key,
    package_settings,
    preparations_folder,
    sources_of,
    stored_preparations,
    without,
)
from forkprobe.builds.resolve import Busy, quietly
from forkprobe.errors import HarnessError, Inconclusive
from forkprobe.lane.inputs import MANAGED_CONFIG, USER_CONFIG, WORKSPACE, Inputs
from forkprobe.lane.load import LaneFile
from forkprobe.lane.secrets import lane_secrets, redact
from forkprobe.lane.tree import is_configuration
from forkprobe.sandbox.containment import best_available
from forkprobe.sandbox.environment import search_path, trial_environment
from forkprobe.sandbox.files import Sandbox, new_sandbox
from forkprobe.sandbox.package_managers import connection_variables, registry_variables
from forkprobe.sandbox.processes import supervised

_TIMEOUT = 1800
_NO_BUILD = "#!/bin/sh\necho 'claude does not run in `prepare`; call it in `setup`' >&2\nexit 127\n"
_UNREAD = 0
"""The access time that each file is given, so that a later one shows that it was read."""

_Stamp = tuple[int, int, int]


def prepare(source: LaneFile, inputs: Inputs, busy: Busy = quietly) -> Preparation:
    """Run the lane's commands on a copy of its files that has no packages yet, and store the outcome."""
    with new_sandbox() as sandbox:
        sandbox.fill(without(inputs, _package_folders(inputs)))
        sandbox.write(sandbox.launcher, _NO_BUILD, executable=True)
        root = sandbox.root
        before = {place: _stamp(root / place) for place in _contents(root) if not _is_folder(root / place)}
        parents = {place.rpartition("/")[0] for place in before}
        for place in (*before, *parents):
            _mark_unread(root / place)
        asyncio.run(_run_commands(source, inputs, sandbox, busy))

        is_tracked = _keeps_access_times(sandbox)
        read = [place for place in before if not is_tracked or _was_read(root / place)]
        # The top of a project gains files all the time, and is listed by any Python that starts there.
        used = {place.rpartition("/")[0] for place in read} - {WORKSPACE}
        listed = [folder for folder in sorted(used) if not is_tracked or _was_read(root / folder)]
        after = list(_contents(root))
        folders = [place for place in after if _is_folder(root / place)]
        files = {*before, *after} - {*folders}
        changed = sorted(place for place in files if _stamp(root / place) != before.get(place))
        _check_outcome(source, folders, changed)
        preparation = Preparation(
            name=f"{commands_key(source.lane)}/{time.time_ns()}",
            lane_file=source.folder / source.path.name,
            root=str(root),
            registries=registry_variables(),
            read=[*read, *changed],
            listed=listed,
            sources=sources_of(inputs, [*read, *changed], listed),
            folders=folders,
            changed=changed,
            naming_root=list(_naming_root(root, [*folders, *changed])),
        )
        _store(preparation, root)
    return preparation


def remove_others(lane_file: Path, kept: list[Preparation]) -> None:
    """Take a lane's earlier preparations out of the cache."""
    for preparation in stored_preparations():
        if preparation.lane_file == lane_file and preparation not in kept:
            (preparation.files.parent / RECORD).unlink(missing_ok=True)  # First, so that no run finds half.
            shutil.rmtree(preparation.files.parent, ignore_errors=True)


async def _run_commands(source: LaneFile, inputs: Inputs, sandbox: Sandbox, busy: Busy) -> None:
    machines, secrets = registry_variables() | connection_variables(), lane_secrets(source.lane, inputs)
    own = package_settings(source.lane)
    offline = trial_environment(sandbox.root, 0, own)
    env = machines | {name: offline[name] for name in ("LANG", "PATH", "HOME", "TMPDIR", *own)}
    env["UV_COMPILE_BYTECODE"] = "1"  # Or else each trial would compile what it imports.
    named = [Path(value) for value in machines.values() if value.startswith("/")]
    readable = [Path("/etc/resolv.conf"), *named, *search_path()]
    async with supervised(best_available(), sandbox.root, readable, online=True) as supervisor:
        for index, command in enumerate(source.lane.prepare):
            words = ["/bin/sh", "-c", inputs.point_shell(command, sandbox.root)]
            with busy(redact(f"{source.name}: running {command}", secrets)):
                try:
                    done = await supervisor.run(words, env, sandbox.workspace, timeout=_TIMEOUT)
                except Inconclusive as error:
                    raise HarnessError(f"{source.path}: prepare: {error}") from None
            if done.status:
                problem = f"`{command}` exited {done.status}, so nothing was stored"
                raise source.error(
                    ("prepare", index), redact(f"{problem}:\n{done.output.strip()[-2000:]}", secrets)
                )


def _package_folders(inputs: Inputs) -> set[str]:
    """The project's own installed packages, whose scripts would write to the originals."""
    return {
        f"{place.partition(f'/{name}/')[0]}/{name}"
        for place in inputs.files
        for name in PACKAGE_FOLDERS
        if f"/{name}/" in place
    }


def _contents(root: Path, folder: str = "") -> Iterator[str]:
    """The places of a sandbox's files and links, and of the folders that are kept whole."""
    for path in sorted((root / folder).iterdir()):
        place = f"{folder}/{path.name}".lstrip("/")
        if place in ("tmp", "kit") or path.name in (".git", "__pycache__"):
            continue
        is_cache = folder == "home" and place != USER_CONFIG
        if not _is_folder(path):
            yield from [place] if path.is_symlink() or path.is_file() else []
        elif is_cache or path.name in PACKAGE_FOLDERS or (path / "pyvenv.cfg").exists():
            yield place
        else:
            yield from _contents(root, place)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _stamp(path: Path) -> _Stamp | None:
    status = path.lstat() if os.path.lexists(path) else None
    return status and (status.st_mode, status.st_size, status.st_mtime_ns)


def _mark_unread(path: Path) -> None:
    os.utime(path, ns=(_UNREAD, path.lstat().st_mtime_ns), follow_symlinks=False)


def _was_read(path: Path) -> bool:
    return not os.path.lexists(path) or path.lstat().st_atime_ns != _UNREAD


def _keeps_access_times(sandbox: Sandbox) -> bool:
    """Whether the file system notes a read. If it does not, every file counts as read."""
    sample = sandbox.write("kit/sample", "sample")
    _mark_unread(sample)
    sample.read_bytes()
    return _was_read(sample)


def _check_outcome(source: LaneFile, folders: list[str], changed: list[str]) -> None:
    if not folders and not changed:
        mend = "install into the project or HOME, or take them out"
        raise source.error(("prepare",), f"these commands left nothing for a trial; {mend}")
    for place in changed:
        # A lane's hooks and rules are read from its own files, before any sandbox is filled.
        if is_configuration(place) or place.startswith((USER_CONFIG, f"{MANAGED_CONFIG}/")):
            problem = f"these commands change {place.partition('/')[2]}, which is Claude Code's configuration"
            raise source.error(("prepare",), f"{problem}; download here, and put it in place in `setup`")


def _naming_root(root: Path, places: list[str]) -> Iterator[str]:
    """The links and text files at or under these places that have the sandbox's path in them."""
    wanted = os.fsencode(root)
    for top in (root / place for place in places):
        for path in top.rglob("*") if _is_folder(top) else [top]:
            if path.is_symlink():
                content = os.fsencode(path.readlink())
            else:
                content = path.read_bytes() if path.is_file() else b""
            if wanted in content and b"\0" not in content:
                yield str(path.relative_to(root))


def _store(preparation: Preparation, root: Path) -> None:
    def fill(entry: Path) -> None:
        for place in (*preparation.folders, *preparation.changed):
            if os.path.lexists(root / place):
                (entry / FILES / place).parent.mkdir(parents=True, exist_ok=True)
                shutil.move(root / place, entry / FILES / place)
        (entry / RECORD).write_text(preparation.model_dump_json(), encoding="utf-8")

    entry = fill_once(preparations_folder() / preparation.name, fill)
    Path(f"{entry}.lock").unlink(missing_ok=True)
