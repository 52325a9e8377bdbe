"""Tells whether a version, `bundled` or a path names a signed build, without fetching or launching one."""

import hashlib
from functools import cache
from pathlib import Path

from forkprobe.builds.registry import VERSION
from forkprobe.signoff.statement import SignedBuild


def number_of(spec: str) -> str | None:
    """The version number that `spec` is, if it is one."""
    found = VERSION.fullmatch(spec.removeprefix("v"))
    return found[0] if found else None


def names_build(spec: str, build: SignedBuild, base: Path, sdk_pin: str | None) -> bool:
    """Whether `spec` means this build. A path is relative to `base`; `sdk_pin` is `sdk.version`."""
    if build.published and number_of(spec):
        return number_of(spec) == build.version
    if build.bundled_with and spec == "bundled":
        return build.bundled_with == sdk_release(sdk_pin)
    return build.sha256 is not None and local_digest(spec, base, sdk_pin) == build.sha256


def local_digest(spec: str, base: Path, sdk_pin: str | None) -> str | None:
    """The SHA-256 of the build that `spec` names, if this machine has it."""
    path = base / Path(spec).expanduser()
    if number := number_of(spec):
        from forkprobe.builds.resolve import cache_entry

        path = cache_entry(number) / "claude"
    elif spec == "bundled":
        from forkprobe.builds.sdks import installed_sdk

        if sdk_release(sdk_pin) != sdk_release(None):
            return None
        path = installed_sdk().bundled_build
    return _sha256(path.resolve()) if path.is_file() else None


@cache
def sdk_release(pin: str | None) -> str:
    """The pinned SDK release, or else the installed one."""
    from forkprobe.builds.sdks import installed_sdk

    return pin or installed_sdk().version


@cache
def _sha256(path: Path) -> str:
    with path.open("rb") as binary:
        return hashlib.file_digest(binary, "sha256").hexdigest()
