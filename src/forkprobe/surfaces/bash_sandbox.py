"""Checks that Claude Code's own Bash sandbox was on in a trial whose lane turns it on.

A build that cannot start it runs commands without it, under other permission rules, and exits 0. What such a
trial shows is not true of production.
"""

import os
import re
import shutil
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from typing import Any

from forkprobe.errors import BashSandboxFailure, Inconclusive
from forkprobe.evidence.request import Request, blocks, lost_mount_point, text_of
from forkprobe.lane.config.settings import settings_in
from forkprobe.surfaces.base import PreparedTrial

_PROGRAMS = {"bwrap": "bubblewrap", "socat": "socat"} if sys.platform == "linux" else {}
"""What the Bash sandbox runs, and the package of each. macOS needs none."""
_PLATFORM = "macos" if sys.platform == "darwin" else sys.platform
_PRECEDENCE = ("user", "project", "local", "flag", "managed")
_WARNING = re.compile(r"Sandbox disabled: (.*)")
_DESCRIPTION = re.compile(rb"## (Bash c|C)ommand sandbox\\n")
_FAILED_START = re.compile(
    r"(?:Exit code \d+\n)?((?:bwrap|apply-seccomp): .*|Sandbox[^.:]* failed to initialize[^.\n]*)"
)
_NAMESPACES = (
    "Install bubblewrap and socat, and run forkprobe where an ordinary user may create nested user namespaces"
)
_TIMEOUT = 60
_LONGEST_TMPDIR = 64
"""A socket's whole path may have 103 bytes on macOS and 107 on Linux, and the build's names take up to 35."""


def is_too_long_for_sockets(folder: str) -> bool:
    """Whether the Bash sandbox may fail to make its sockets in this temporary folder."""
    return len(os.fsencode(folder)) > _LONGEST_TMPDIR


@asynccontextmanager
async def checking_bash_sandbox(prepared: PreparedTrial) -> AsyncIterator[None]:
    """Raise Inconclusive as the block ends, if the run needed the Bash sandbox and went without it."""
    try:
        yield
    except Inconclusive:
        await _check(prepared)  # A missing sandbox explains more than whatever came of it.
        raise
    await _check(prepared)


async def _check(prepared: PreparedTrial) -> None:
    turns = [request for request in prepared.recording.requests if request.actor]
    with_bash = [request for request in turns if "Bash" in request.tools]
    if turns and not with_bash:
        return
    settings = _sandbox_settings(prepared)
    warning = _WARNING.search(prepared.recording.stderr.decode(errors="replace"))
    if not warning and _is_on(prepared, with_bash):
        complaints, cannot_nest = _failed_starts(with_bash), await _failure_to_nest(prepared, settings)
        if failure := next(iter(complaints.values()), cannot_nest):
            if not cannot_nest and all(_is_about_the_lane(prepared, c) for c in complaints.values()):
                why = f"this build cannot start it with the lane's `sandbox` settings ({failure})"
                raise BashSandboxFailure(str(_unavailable(why)), complaints)
            is_long = "socket" in failure and is_too_long_for_sockets(prepared.env["TMPDIR"])
            mend = "Set TMPDIR to a folder with a shorter path" if is_long else _NAMESPACES
            raise _unavailable(f"it cannot start here ({failure}). {mend}")
    elif warning or _is_wanted(settings):
        if missing := _missing_packages(prepared, settings):
            raise _unavailable(f"it cannot start here. Install {' and '.join(missing)}")
        if warning or turns:
            said = f" ({warning[1]})" if warning else ""
            raise _unavailable(f"the build ran without it{said}. {_NAMESPACES}")


def _unavailable(why: str) -> Inconclusive:
    return Inconclusive(f"the lane turns on Claude Code's Bash sandbox, but {why}")


def _sandbox_settings(prepared: PreparedTrial) -> dict[str, Any]:
    """The `sandbox` settings: by the build's account if it was asked, or else those it was started with."""
    if loaded := prepared.recording.settings:
        contents = [loaded.get("effective")]
    else:
        arguments = next(iter(prepared.sandbox.invocations()), prepared.arguments)
        sources = settings_in(prepared.sandbox.root, arguments)
        contents = [s.content for name in _PRECEDENCE for s in sources if s.source == name]
    blocks = [content.get("sandbox") for content in contents if content]
    return {key: value for block in blocks if isinstance(block, dict) for key, value in block.items()}


def _is_wanted(settings: dict[str, Any]) -> bool:
    platforms = settings.get("enabledPlatforms")
    return settings.get("enabled") is True and (not isinstance(platforms, list) or _PLATFORM in platforms)


def _is_on(prepared: PreparedTrial, requests: list[Request]) -> bool:
    """Whether the build says so. Where no `init` event does, it describes the sandbox to the model."""
    stated = prepared.recording.init.get("sandbox_enabled")
    return stated if isinstance(stated, bool) else any(_DESCRIPTION.search(r.raw) for r in requests)


def _failed_starts(requests: list[Request]) -> dict[str, str]:
    """What workers were told where the sandbox failed at a command. The build may then go on without it."""
    latest = {request.actor: request for request in requests}.values()
    results = (item for request in latest for item in _errors(request))
    return {call: found[1] for call, result in results if (found := _FAILED_START.match(text_of(result)))}


def _errors(request: Request) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each failed call's id and result, less those that lost a race and were made again."""
    uses = (block for message in request.messages for block in blocks(message) if "input" in block)
    last_tries = {str(use["input"]): use.get("id") for use in uses}.values()
    for call, result in request.results.items():
        if result.get("is_error") and (call in last_tries or not lost_mount_point(result)):
            yield call, result


def _is_about_the_lane(prepared: PreparedTrial, complaint: str) -> bool:
    """Whether bubblewrap ran, and could not lay out one of the project's own paths as the build asked."""
    return complaint.startswith("bwrap: ") and str(prepared.sandbox.workspace) in complaint


async def _failure_to_nest(prepared: PreparedTrial, settings: dict[str, Any]) -> str | None:
    """What bubblewrap says if it cannot run in this trial. The build finds out only at its first command."""
    if not _PROGRAMS or not (bwrap := _find(prepared, settings, "bwrap")):
        return None
    proc = [] if settings.get("enableWeakerNestedSandbox") else ["--proc", "/proc"]
    words = [bwrap, "--unshare-user", "--unshare-net", "--unshare-pid", "--ro-bind", "/", "/", *proc]
    done = await prepared.supervisor.run(
        [*words, "/bin/sh", "-c", ":"], prepared.env, prepared.sandbox.root, timeout=_TIMEOUT
    )
    return (done.output.strip() or f"bwrap exited {done.status}") if done.status else None


def _missing_packages(prepared: PreparedTrial, settings: dict[str, Any]) -> list[str]:
    return [package for program, package in _PROGRAMS.items() if not _find(prepared, settings, program)]


def _find(prepared: PreparedTrial, settings: dict[str, Any], program: str) -> str | None:
    return shutil.which(str(settings.get(f"{program}Path") or program), path=prepared.env["PATH"])
