"""How far this machine can shut a trial in, and the command line that does it."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Literal, cast, get_args

from forkprobe.errors import HarnessError, InputError
from forkprobe.lane.inputs import MANAGED_CONFIG
from forkprobe.sandbox.files import naming_full_disk

Containment = Literal["bubblewrap", "network", "none"]

MANAGED_FOLDER = Path("/etc/claude-code")
SHORT_TMP = "/tmp/forkprobe-tmp"
"""Under bubblewrap, a second path to the trial's temporary folder."""
_REPLACED = ("/tmp", "/run", "/var/tmp")
"""Each trial gets empty ones: the machine's contain other programs' sockets."""
_CREDENTIALS = (
    *(".claude", ".claude.json", ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".netrc", ".npmrc"),
    *(".pypirc", ".git-credentials", ".config/gh", ".config/gcloud", ".config/anthropic"),
)
_HIDDEN_PROC = ("--tmpfs", "/dev", "--bind", "/proc", "/dev/proc")
"""A mount that the trial's own /dev then hides, so that no path leads to it.

Claude Code's Bash sandbox mounts a /proc. Linux allows that only where some /proc has no part covered,
and for root bubblewrap covers /proc/sys in the trial's.
"""


@cache
def best_available() -> Containment:
    """The strongest level that works here, or the one that FORKPROBE_CONTAINMENT names."""
    forced = os.environ.get("FORKPROBE_CONTAINMENT")
    if forced and forced not in get_args(Containment):
        raise InputError(f"FORKPROBE_CONTAINMENT is `{forced}`; expected {', '.join(get_args(Containment))}")
    for level in [cast(Containment, forced)] if forced else get_args(Containment):
        if _works(level):
            return cast(Containment, level)
    raise HarnessError(f"FORKPROBE_CONTAINMENT asks for `{forced}`, which does not work on this machine")


@cache
def can_overlay(stored: Path) -> bool:
    """Whether a trial can see this folder, and write over it, with no copy. Older bubblewrap cannot."""
    return best_available() == "bubblewrap" and _works("bubblewrap", stored)


@naming_full_disk()
def _works(level: Containment, stored: Path | None = None) -> bool:
    with tempfile.TemporaryDirectory(prefix="forkprobe-") as root:
        try:
            overlays = {Path(root): stored} if stored else {}
            command = [*prefix(level, Path(root), (), overlays=overlays), "/bin/sh", "-c", ":"]
            return subprocess.run(command, capture_output=True, timeout=30, check=False).returncode == 0
        except (OSError, subprocess.TimeoutExpired):
            return False


def prefix(
    level: Containment,
    root: Path,
    readable: Iterable[Path],
    may_nest: bool = False,
    *,
    overlays: Mapping[Path, Path] | None = None,
    online: bool = False,
) -> list[str]:
    """The words that run a program at this level, with `root` as its sandbox.

    With `may_nest`, the program can mount a /proc of its own even where forkprobe runs as root.
    `overlays` gives, for a folder of the sandbox, the stored folder that shows through it and never changes.
    With `online`, bubblewrap leaves it the machine's network.
    """
    if level == "none":
        return []
    if level == "network":
        return [shutil.which("unshare") or "unshare", "--map-current-user", "--keep-caps", "--net"]
    words = [shutil.which("bwrap") or "bwrap", "--unshare-user", *([] if online else ["--unshare-net"])]
    words += ["--unshare-pid", "--unshare-ipc", "--as-pid-1", "--cap-drop", "ALL"]
    if os.geteuid() == 0:
        # Claude Code refuses bypassPermissions as root, and CI containers often run as root.
        words += ["--uid", "1000", "--gid", "1000"]
    words += ["--ro-bind", "/", "/", *(_HIDDEN_PROC if may_nest else ()), "--dev", "/dev", "--proc", "/proc"]
    needed = {Path(sys.prefix), Path(sys.base_prefix), Path(__file__).parents[2], *readable}
    needed |= {folder for path in needed for folder in _virtual_environment(path)}
    needed |= {path.resolve() for path in needed}
    words += _covered([Path(folder) for folder in _REPLACED if Path(folder).is_dir()], needed)
    words += _covered(
        [path.resolve() for name in _CREDENTIALS if (path := Path.home() / name).exists()], needed
    )
    words += ["--bind-try", str(root / "tmp"), SHORT_TMP]
    words += [*_managed(root / MANAGED_CONFIG), "--bind", str(root), str(root)]
    for folder, stored in (overlays or {}).items():
        words += ["--overlay-src", str(stored), "--overlay-src", str(folder), "--tmp-overlay", str(folder)]
    return [*words, "--chdir", str(root)]


def _virtual_environment(path: Path) -> list[Path]:
    """For a virtual environment's `bin`, or a program in that: the environment and its base Python."""
    tops = [top for top in path.parents[:2] if os.path.isfile(top / "pyvenv.cfg")]  # noqa: PTH113
    return [folder for top in tops for folder in (top, (top / "bin/python").resolve().parents[1])]


def _covered(places: list[Path], needed: set[Path]) -> list[str]:
    """Put something empty over each place, but for what the trial needs from within it."""
    words = []
    for place in places:
        words += ["--tmpfs", str(place)] if place.is_dir() else ["--ro-bind", "/dev/null", str(place)]
        within = {path for path in needed if place in path.parents}
        for path in sorted(path for path in within if within.isdisjoint(path.parents)):
            words += ["--ro-bind-try", str(path), str(path)]
    return words


def _managed(folder: Path) -> list[str]:
    """Put the lane's managed configuration, and never the machine's, where the build looks for it."""
    if not folder.is_dir():
        return ["--tmpfs", str(MANAGED_FOLDER)] if MANAGED_FOLDER.exists() else []
    words = []
    if not MANAGED_FOLDER.exists():
        # A mount point cannot be made in a read-only folder, so /etc is put together entry by entry.
        words += ["--tmpfs", "/etc"]
        for entry in MANAGED_FOLDER.parent.iterdir():
            is_link = entry.is_symlink()
            words += ["--symlink", str(entry.readlink())] if is_link else ["--ro-bind-try", str(entry)]
            words.append(str(entry))
    return [*words, "--ro-bind", str(folder), str(MANAGED_FOLDER)]
