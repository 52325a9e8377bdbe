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
    return sorted(versions, key=lambda version: [int(number) for number in version.split(".")])


def _view(spec: str, field: str, if_missing: str | None = None) -> list[str]:
    """A field's values. npm 12 puts a single one in an array too, and earlier releases do not."""
    found = _npm("view", spec, field, if_missing=if_missing)
    return found if isinstance(found, list) else [found]


def download(version: str, folder: Path) -> Path:
    """Put the build's binary in `folder`."""
    unpublished = f"Claude Code {version} is not a published version for {platform_name()}"
    _npm("pack", f"{_package()}@{version}", "--pack-destination", str(folder), if_missing=unpublished)
    archive, binary = next(folder.glob("*.tgz")), folder / "claude"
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
