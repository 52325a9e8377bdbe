"""Releases of the Python SDK: the one installed with forkprobe, or another in a cached environment."""

import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

from forkprobe.builds.cache import cache_folder, fill_once
from forkprobe.errors import HarnessError, InputError
from forkprobe.evidence.observation import Record

PACKAGE = "claude-agent-sdk"


class Sdk(Record):
    """One release of the SDK, and the Python that has it."""

    version: str
    python: Path
    package: Path

    @property
    def bundled_build(self) -> Path:
        return self.package / "_bundled" / "claude"

    @property
    def environment(self) -> Path:
        return self.python.parents[1]


def installed_sdk() -> Sdk:
    """The release that came with forkprobe."""
    found = distribution(PACKAGE)
    package = Path(str(found.locate_file("claude_agent_sdk")))
    return Sdk(version=found.version, python=Path(sys.executable), package=package)


def resolve_sdk(version: str | None) -> Sdk:
    """That release, installed into the cache if need be."""
    installed = installed_sdk()
    if version in (None, installed.version):
        return installed
    entry = cache_folder() / "sdks" / f"{version}-{sys.implementation.cache_tag}"
    fill_once(entry, lambda folder: _install(str(version), folder))
    package = next(entry.glob("lib/python*/site-packages/claude_agent_sdk"))
    return Sdk(version=str(version), python=entry / "bin" / "python", package=package)


def _install(version: str, folder: Path) -> None:
    """Make an environment with this release. Renaming it breaks its scripts, so only its `python` is used."""
    pip = [str(folder / "bin" / "python"), "-m", "pip", "install", "--quiet", f"{PACKAGE}=={version}"]
    for command in ([sys.executable, "-m", "venv", str(folder)], pip):
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        if "No matching distribution" in done.stderr and "from versions: none" not in done.stderr:
            raise InputError(f"{PACKAGE} {version} is not a published version")
        if done.returncode:
            raise HarnessError(f"could not install {PACKAGE} {version}:\n{done.stderr.strip()[-2000:]}")
