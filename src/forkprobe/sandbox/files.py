"""The folder that one trial runs in."""

import errno
import json
import os
import re
import shlex
import shutil
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from forkprobe.errors import Inconclusive
from forkprobe.evidence.frames import CompressedTranscript, Frame, Transcript, parse_frames
from forkprobe.lane.config.settings import parse_object, read_text
from forkprobe.lane.inputs import USER_CONFIG, WORKSPACE, Inputs

_STATE = "home/.claude.json"


@contextmanager
def naming_full_disk() -> Iterator[None]:
    """Add the temporary folder, and the mend, to the error for a full disk. A failed write names no path."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        where = f"in {tempfile.gettempdir()}; make room there, or set TMPDIR to another folder"
        raise OSError(error.errno, f"{os.strerror(error.errno)} {where}") from error


@dataclass(frozen=True)
class Sandbox:
    """The folder of one trial: the project's copy, a scratch HOME, and what the harness adds."""

    root: Path

    @property
    def workspace(self) -> Path:
        """The project's copy."""
        return self.root / WORKSPACE

    @property
    def home(self) -> Path:
        """The scratch HOME."""
        return self.root / "home"

    @property
    def kit(self) -> Path:
        """The folder for the harness's own scripts, sockets and notes."""
        return self.root / "kit"

    @property
    def runner(self) -> Path:
        """The temporary folder of a GitHub runner."""
        return self.root / "runner"

    @property
    def launch_variables(self) -> Path:
        """The environment with which a lane's command last started the build, as JSON."""
        return self.kit / "launch-variables.json"

    @property
    def given_files(self) -> Path:
        """Has a link or a copy of each path that a lane's command gave to a flag, under the word's CRC."""
        return self.kit / "given"

    @property
    def launcher(self) -> Path:
        """The trial's `claude`."""
        return self.kit / "bin/claude"

    @property
    def project_state(self) -> Path:
        """Where the build keeps this workspace's memory and transcripts."""
        return self.root / USER_CONFIG / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(self.workspace))

    @naming_full_disk()
    def fill(self, inputs: Inputs) -> None:
        """Copy the lane's files in."""
        for folder in {(self.root / place).parent for place in inputs.files}:
            folder.mkdir(parents=True, exist_ok=True)
        for place, source in inputs.files.items():
            copy = Path(shutil.copyfile(source, self.root / place))
            mode = source.stat().st_mode & 0o777 | 0o600
            if place in inputs.executable:
                mode = 0o755 if inputs.executable[place] else 0o644
            copy.chmod(mode)
        if f"{WORKSPACE}/.git/HEAD" in inputs.files:
            # These have no file once `git gc` has packed the refs, or before the first commit.
            for name in ("refs", "objects", "hooks"):
                (self.workspace / ".git" / name).mkdir(exist_ok=True)
        if inputs.git_config is not None:
            self.write(f"{WORKSPACE}/.git/config", inputs.git_config)
        for place, target in inputs.links.items():
            (shutil.rmtree if (self.root / place).is_dir() else Path.unlink)(self.root / place)
            (self.root / place).symlink_to(target)

    def remove(self, places: Iterable[str]) -> None:
        """Take these copies out again, with each folder that is then empty."""
        for path in (self.root / place for place in places):
            if path.parent.resolve().is_relative_to(self.root):
                path.unlink(missing_ok=True)
                with suppress(OSError):
                    os.removedirs(path.parent)
        self.workspace.mkdir(exist_ok=True)

    @naming_full_disk()
    def write(self, place: str | Path, text: str, *, append: bool = False, executable: bool = False) -> Path:
        """Write a file. A set-up step may have made links, and none is followed out of the sandbox."""
        path = self.root / place
        if not path.parent.resolve().is_relative_to(self.root):
            raise Inconclusive(f"{place} lies outside the sandbox")
        earlier = path.read_bytes() if append and path.is_file() else b""
        path.parent.mkdir(parents=True, exist_ok=True)
        new = self.root / f".written-by-{os.getpid()}"
        new.write_bytes(earlier + text.encode())
        if executable:
            new.chmod(0o755)
        return new.replace(path)  # A worker that reads the file meanwhile must not miss it.

    def update_state(self, **keys: Any) -> None:
        """Set top-level keys of ~/.claude.json."""
        path = self.root / _STATE
        state = (parse_object(read_text(path)) if path.is_file() else None) or {}
        self.write(_STATE, json.dumps(state | keys))

    def trust(self) -> None:
        """Mark the workspace as trusted, as a person does in the first dialog."""
        self.update_state(projects={str(self.workspace): {"hasTrustDialogAccepted": True}})

    def install_launcher(self, build: Path, added: Sequence[str] = (), own: Sequence[str] = ()) -> None:
        """Write the script through which every surface starts the build. It notes its arguments.

        `added` are the probe's flags and `own` the lane's. `exec` keeps the process id, so a signal
        reaches the build itself.
        """
        script = (
            "#!/bin/sh\n"
            f'set -- "$@" {shlex.join(own)}\n'
            f"{{ printf '%s\\0' \"$@\"; printf '\\1\\0'; }} >> {shlex.quote(str(self.kit / 'invocations'))}\n"
            f'exec {shlex.join([str(build), *added])} "$@"\n'
        )
        self.write(self.launcher, script, executable=True)

    def invocations(self) -> list[list[str]]:
        """The arguments of each launch so far."""
        path = self.kit / "invocations"
        launches = read_text(path).split("\0\1\0")[:-1] if path.is_file() else []
        kept = {path.parent.name: path.resolve() for path in self.given_files.glob("*/*")}
        return [[self._as_given(word, kept) for word in launch.split("\0")] for launch in launches]

    def arguments(self) -> list[str]:
        """The arguments of all launches so far, in one list. A recording has them only once it has ended."""
        return [word for invocation in self.invocations() for word in invocation]

    def _as_given(self, word: str, kept: Mapping[str, Path]) -> str:
        """The argument, with what was kept in place of a path that the workspace does not lead to."""
        value = word.partition("=")[2] if word.startswith("--") else word
        if not (given := kept.get(str(zlib.crc32(os.fsencode(value))))):
            return word
        path = self.workspace / value
        is_alike = path.is_file() and given.is_file() and path.read_bytes() == given.read_bytes()
        return word if is_alike or path.resolve() == given else word.removesuffix(value) + str(given)

    def observer(self) -> str:
        """A hook command that keeps its input, and decides nothing."""
        (self.kit / "observed").mkdir(exist_ok=True)
        # A long trial uses a process id more than once.
        named = f"""f={shlex.quote(str(self.kit / "observed"))}/$$; while [ -e "$f" ]; do f="$f"_; done"""
        return f'{named}; exec cat > "$f"'

    def hook_inputs(self) -> list[Frame]:
        """What the observers have been given so far, oldest first."""
        paths = sorted(self.kit.glob("observed/*"), key=lambda path: path.stat().st_mtime_ns)
        return list(parse_frames((path.read_bytes() for path in paths), words={}))

    def transcripts(self) -> list[Transcript]:
        """The transcripts that the build has written: the sessions', then their subagents'."""
        found: list[Transcript] = []
        projects = self.project_state.parent
        for path in [
            *sorted(projects.glob("*/*.jsonl")),
            *sorted(projects.glob("*/*/subagents/**/agent-*.jsonl")),
        ]:
            if path.is_file():
                meta = path.with_suffix(".meta.json")
                found.append(
                    CompressedTranscript(
                        path.stem.removeprefix("agent-") if path.parent.parent != projects else None,
                        parse_object(read_text(meta)) if meta.is_file() else None,
                        path.read_bytes(),
                    )
                )
        return found


@contextmanager
def new_sandbox() -> Iterator[Sandbox]:
    """An empty sandbox, which is removed when the block ends."""
    with ExitStack() as stack:
        with naming_full_disk():
            folder = tempfile.TemporaryDirectory(prefix="forkprobe-", ignore_cleanup_errors=True)
            sandbox = Sandbox(Path(stack.enter_context(folder)).resolve())
            for place in (WORKSPACE, USER_CONFIG, "tmp", "kit"):
                (sandbox.root / place).mkdir(parents=True)
        yield sandbox
