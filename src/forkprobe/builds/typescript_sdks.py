"""Releases of the TypeScript SDK, without the build that each bundles, and the Node.js that runs them."""

import shutil
import subprocess
import tarfile
from functools import cache
from pathlib import Path

from forkprobe.builds import registry
from forkprobe.builds.cache import cache_folder, fill_once, write_atomically
from forkprobe.builds.resolve import Busy, quietly
from forkprobe.errors import HarnessError
from forkprobe.evidence.observation import Record


class TypescriptSdk(Record):
    """One release of the SDK, and the Node.js that runs it."""

    version: str
    node: Path
    package: Path

    @property
    def module(self) -> Path:
        """The file that exports `query`."""
        return self.package / "sdk.mjs"


def resolve_typescript_sdk(version: str, busy: Busy = quietly) -> TypescriptSdk:
    """That release, ready to run."""
    return TypescriptSdk(version=version, node=find_node(), package=fetch_typescript_sdk(version, busy))


def sdk_release_for(build_version: str) -> str:
    """The release that was published with a build, or else the last before it. The cache keeps the answer."""
    note = cache_folder() / "typescript-sdks" / f"for-{build_version}"
    if not note.is_file():
        wanted = registry.version_order(build_version)
        releases = [
            (registry.version_order(build), registry.version_order(release), release)
            for release, build in registry.typescript_sdk_builds().items()
        ]
        if not (earlier := [release for release in releases if release[0] <= wanted]):
            raise HarnessError(
                f"the registry has no {registry.TYPESCRIPT_SDK} for Claude Code {build_version}"
            )
        write_atomically(note, max(earlier)[2].encode())
    return note.read_text()


def fetch_typescript_sdk(version: str, busy: Busy = quietly) -> Path:
    """The folder of that release's package, which is fetched if need be."""

    def fill(folder: Path) -> None:
        with busy(f"Fetching the TypeScript SDK {version}"):
            archive = registry.pack(f"{registry.TYPESCRIPT_SDK}@{version}", folder)
        with tarfile.open(archive) as tar:
            tar.extractall(folder, filter="data")
        archive.unlink()
        if not (folder / "package/sdk.mjs").is_file():
            raise HarnessError(f"{registry.TYPESCRIPT_SDK} {version} holds no `sdk.mjs`")

    return fill_once(cache_folder() / "typescript-sdks" / version, fill) / "package"


@cache
def find_node() -> Path:
    """Node.js itself. The `node` of a version manager is a script that needs the user's own HOME."""
    needed = "`surface: action` runs the TypeScript SDK, which needs Node.js 18 or later"
    if (node := shutil.which("node")) is None:
        raise HarnessError(f"{needed}, and `node` is not on PATH. Install it")
    question = "parseInt(process.versions.node) >= 18 ? process.execPath : ''"
    done = subprocess.run([node, "-p", question], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode or not done.stdout.strip():
        raise HarnessError(f"{needed}, and {node} {'does not run' if done.returncode else 'is older'}")
    return Path(done.stdout.strip())
