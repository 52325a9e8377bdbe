"""Turns a version, a tag, `bundled` or a path into a binary whose version and digest are known."""

import asyncio
import hashlib
import json
import os
import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from forkprobe.builds import registry
from forkprobe.builds.cache import cache_folder, fill_once, write_atomically
from forkprobe.builds.sdks import Sdk, installed_sdk
from forkprobe.errors import HarnessError, Inconclusive, InputError
from forkprobe.evidence.observation import Record
from forkprobe.sandbox.containment import best_available
from forkprobe.sandbox.environment import trial_environment
from forkprobe.sandbox.files import new_sandbox
from forkprobe.sandbox.processes import supervised

Busy = Callable[[str], AbstractContextManager[object]]
"""Shows a message for as long as something slow takes."""

_VERSION_TIMEOUT = 20


class Build(Record):
    """One Claude Code binary."""

    path: Path
    version: str
    sha256: str
    problem: str | None = None
    """Why it cannot be probed. Every boundary is then unknown."""


def quietly(message: str) -> AbstractContextManager[object]:
    """A `Busy` that shows nothing."""
    return nullcontext()


def resolve_build(spec: str, *, base: Path = Path(), sdk: Sdk | None = None, busy: Busy = quietly) -> Build:
    """The build that `spec` names. A path is relative to `base`, and `bundled` is the build of `sdk`."""
    if spec in registry.TAGS:
        with busy(f"Looking up the {spec} release"):
            spec = registry.tagged_version(spec)
    if registry.VERSION.fullmatch(version := spec.removeprefix("v")):
        return _fetched(version, busy)
    path = (sdk or installed_sdk()).bundled_build if spec == "bundled" else base / Path(spec).expanduser()
    if not path.is_file():
        raise InputError(
            f"`{spec}` is not a version such as 2.1.302, `latest`, `stable`, `bundled` or an existing file"
        )
    if not os.access(path, os.X_OK):
        raise InputError(f"{path} is not executable")
    return identify(path.resolve())


def cache_entry(version: str) -> Path:
    """The folder in which this release is cached."""
    return cache_folder() / "builds" / f"{registry.platform_name()}-{version}"


def _fetched(version: str, busy: Busy) -> Build:
    def fill(folder: Path) -> None:
        with busy(f"Fetching Claude Code {version}"):
            (folder / "sha256").write_text(_sha256(registry.download(version, folder)))

    entry = fill_once(cache_entry(version), fill)
    if not _is_intact(entry):
        shutil.rmtree(entry, ignore_errors=True)
        if not _is_intact(fill_once(entry, fill)):
            raise HarnessError(f"{entry} changed while it was being fetched")
    build = identify(entry / "claude")
    if build.problem is None and build.version != version:
        raise HarnessError(f"the package of {version} holds a build that says it is {build.version}")
    return build.model_copy(update={"version": version})


def _is_intact(entry: Path) -> bool:
    try:
        return _remembered(entry / "claude", "sha256", _sha256) == (entry / "sha256").read_text()
    except FileNotFoundError:
        return False


def identify(path: Path) -> Build:
    """The build at this path, with its digest and the version that it reports."""
    sha256 = _remembered(path, "sha256", _sha256)
    try:
        version = _remembered(path, "version", lambda path: asyncio.run(_ask_version(path)))
    except Inconclusive as problem:
        return Build(path=path, version="unknown", sha256=sha256, problem=f"the build is unusable: {problem}")
    return Build(path=path, version=version, sha256=sha256)


def _remembered(path: Path, fact: str, learn: Callable[[Path], str]) -> str:
    """A fact about a file, learnt again whenever the file changes: a build is 300 MB."""
    stat = path.stat()
    identity = json.dumps([str(path), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns])
    note = cache_folder() / "facts" / f"{hashlib.sha256(identity.encode()).hexdigest()}.{fact}"
    if not note.is_file():
        write_atomically(note, learn(path).encode())
    return note.read_text()


def _sha256(path: Path) -> str:
    with path.open("rb") as binary:
        return hashlib.file_digest(binary, "sha256").hexdigest()


async def _ask_version(path: Path) -> str:
    with new_sandbox() as sandbox:
        async with supervised(best_available(), sandbox.root, [path]) as supervisor:
            env = trial_environment(sandbox.root, supervisor.port, {})
            done = await supervisor.run(
                [str(path), "--version"], env, sandbox.workspace, timeout=_VERSION_TIMEOUT
            )
    found = registry.VERSION.search(done.output)
    if done.status != 0 or not found:
        raise Inconclusive(f"`--version` exited {done.status} and printed {done.output[:200]!r}")
    return found[0]
