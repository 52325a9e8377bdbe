"""What a hook may answer, as far as its code shows. Its runs show only what it answered to some calls."""

import re
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

from forkprobe.lane.config.reading import read_text
from forkprobe.lane.config.settings import Hook
from forkprobe.lane.fingerprint.coverage import files_run_by
from forkprobe.probing.core import TrialCore
from forkprobe.probing.target import TargetFiles

CAN_REFUSE = re.compile(
    r"(?i:exit(_?code)?|\breturn)[ (=]+2\b|permissionDecision|decision\W+(block|deny)\b"
    r"|continue\W+[fF]alse|exit\([^\n]*(\bor|\belse|[?:]) +2\b|(?i:block|deny)\w* *= *2\b"
)
_CAN_ALLOW = re.compile(r"""["'](allow|approve)\\?["']""")


def scripts_of(trial: TrialCore, hook: Hook) -> dict[Path, str]:
    """The text of each file that a hook's command names, and of those that they load in turn."""
    return _scripts(trial.files, hook.command)


@lru_cache(maxsize=64)
def _scripts(files: TargetFiles, command: str) -> dict[Path, str]:
    return {path: read_text(path) for path in files_run_by(command, files.inputs)}


def runs_another_guard(trial: TrialCore, hook: Hook, entries: Collection[str]) -> bool:
    """Whether these `logging_hooks` name one script of a hook's command, and a second can refuse."""
    own = {path.name: text for path, text in scripts_of(trial, hook).items() if path.name in hook.command}
    others = [text for name, text in own.items() if not any(name in e or e in name for e in entries)]
    return len(others) < len(own) and any(map(CAN_REFUSE.search, others))


def can_allow(trial: TrialCore, hook: Hook) -> bool:
    """Whether a PreToolUse hook may let a call through that would need an approval."""
    if hook.type != "command" or hook.command == "sdk.options":
        return True
    return any(map(_CAN_ALLOW.search, [hook.command, *scripts_of(trial, hook).values()]))
