"""Published builds. They come through npm, which honours the user's mirror and checks integrity."""

import json
import platform
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from typing import Any

from forkprobe.errors import HarnessError, InputError

VERSION = re.compile(r"\d+\.\d+\.\d+(?:-[\w.]+)?")
_TIMEOUT = 900
_MAIN_PACKAGE = "@anthropic-ai/claude-code"
TYPESCRIPT_SDK = "@anthropic-ai/claude-agent-sdk"
TAGS = ("latest", "stable")
"""The registry's names for releases that move."""


class UnknownVersion(InputError):
    """No such build has been published."""


def platform_name() -> str:
    """This machine's platform, as the packages name it."""
    machine = {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
    is_musl = sys.platform == "linux" and platform.libc_ver()[0] != "glibc"
    return f"{sys.platform}-{machine}{'-musl' if is_musl else ''}"


def _package() -> str:
    return f"{_MAIN_PACKAGE}-{platform_name()}"


def latest_version() -> str:
    """The newest release."""
    return tagged_version("latest")


def tagged_version(tag: str) -> str:
    """The release that one of `TAGS` names today."""
    # The makers move `stable` on the package that users install, and not on each platform's.
    package = _package() if tag == "latest" else _MAIN_PACKAGE
    versions = _view(f"{package}@{tag}", "version", f"the registry has no `{tag}` release of Claude Code")
    return versions[0]


def published_versions() -> list[str]:
    """Every release, oldest first. Some numbers were never used."""
    versions = [version for version in _view(_package(), "versions") if "-" not in version]
    return sorted(versions, key=version_order)


def version_order(version: str) -> list[int]:
    """A version's numbers, to sort by."""
    return [int(number) for number in version.partition("-")[0].split(".")]


def typescript_sdk_builds() -> dict[str, str]:
    """For each release of the TypeScript SDK that says so, the build that it was published with."""
    found = _npm("view", f"{TYPESCRIPT_SDK}@>=0.0.0", "name", "version", "claudeCodeVersion")
    releases = found if isinstance(found, list) else [found]
    return {each["version"]: each["claudeCodeVersion"] for each in releases if "claudeCodeVersion" in each}


def _view(spec: str, field: str, if_missing: str | None = None) -> list[str]:
    """A field's values. npm 12 puts a single one in an array too, and earlier releases do not."""
    found = _npm("view", spec, field, if_missing=if_missing)
    return found if isinstance(found, list) else [found]


def pack(spec: str, folder: Path, if_missing: str | None = None) -> Path:
    """Put one package's archive in `folder`, without any that it depends on."""
    _npm("pack", spec, "--pack-destination", str(folder), if_missing=if_missing)
    return next(folder.glob("*.tgz"))


def download(version: str, folder: Path) -> Path:
    """Put the build's binary in `folder`."""
    unpublished = f"Claude Code {version} is not a published version for {platform_name()}"
    archive, binary = pack(f"{_package()}@{version}", folder, unpublished), folder / "claude"
    try:
        with tarfile.open(archive, "r|gz") as tar, binary.open("wb") as target:
            member = next(member for member in tar if member.name == "package/claude")
            shutil.copyfileobj(tar.extractfile(member), target)  # type: ignore[arg-type]
    except (tarfile.TarError, StopIteration, EOFError):
        raise HarnessError(f"the package of {version} holds no `claude` program") from None
    archive.unlink()
    binary.chmod(0o755)
    return binary


def _npm(*arguments: str, if_missing: str | None = None) -> Any:
    npm = shutil.which("npm")
    if npm is None:
        raise HarnessError(
            "fetching a build needs npm, which is not on PATH. Install Node.js, which brings it, "
            "or use `bundled` (the SDK's own build) or the path of a build instead of a version"
        )
    try:
        done = subprocess.run(
            [npm, *arguments, "--json"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_TIMEOUT,
        )
    except subprocess.TimeoutExpired:
        raise HarnessError(f"`npm {arguments[0]}` did not end within {_TIMEOUT} s") from None
    if done.returncode == 0:
        return json.loads(done.stdout)
    if if_missing and re.search(r"\b(ETARGET|E404)\b", done.stdout + done.stderr):
        raise UnknownVersion(if_missing)
    raise HarnessError(f"`npm {arguments[0]}` failed:\n{done.stderr.strip()[-2000:]}")
