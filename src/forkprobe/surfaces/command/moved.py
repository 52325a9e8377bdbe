"""Finds restrictions that a lane's command has the build read from a folder in which no probe looks."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from forkprobe.lane.config.reading import parse_object, read_text
from forkprobe.lane.inputs import USER_CONFIG
from forkprobe.sandbox.files import Sandbox

_RESTRICTS = re.compile(
    r'(?m)(^|")(hooks|deny|ask|sandbox|enabledPlugins|tools|disallowedTools|permissionMode|context)"? *:'
)
_MENDS = {
    "project": "starts Claude Code in another folder; name that folder as `project`, and start it there",
    "user": "moves Claude Code's own folder; name a folder with the same files as `user_config`",
}


def usual_folders(sandbox: Sandbox) -> dict[str, str]:
    """Where the probes read each source of configuration."""
    return {"project": str(sandbox.workspace / ".claude"), "user": str(sandbox.root / USER_CONFIG)}


def doubts_about(moved: Mapping[str, Mapping[str, str]], sandbox: Sandbox) -> Iterator[tuple[str, str]]:
    """Each moved file that restricts something and differs from the one at the usual place, with a reason."""
    for source, files in moved.items():
        for name, text in files.items():
            if _RESTRICTS.search(text) and not _is_same(text, Path(usual_folders(sandbox)[source], name)):
                yield f"{source}: {name}", f"no probe reads its {name}, since the command {_MENDS[source]}"


def _is_same(text: str, file: Path) -> bool:
    own = read_text(file) if file.is_file() else ""
    return (parse_object(text) or text) == (parse_object(own) or own)
