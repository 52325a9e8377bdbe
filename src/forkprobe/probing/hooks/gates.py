"""Tells a SubagentStop hook that only keeps a log from one that may be a gate."""

import re
from pathlib import Path

from forkprobe.lane.config.settings import Hook, read_text

_LOGGING = {
    "cat",
    "date",
    "echo",
    "jq",
    "logger",
    "mkdir",
    "printf",
    "tee",
    "touch",
    "true",
    ":",
    "cd",
    "set",
}
_SCRIPT = re.compile(r"""(?:(?:ba)?sh +)?"?(?:\$\{?CLAUDE_PROJECT_DIR\}?"?/)?([\w.][\w./-]*\.sh)"?""")
_OBJECTION = re.compile(r"block|decision|additionalContext|`|\bjq +-e", re.IGNORECASE)


def only_logs(hook: Hook, workspace: Path) -> bool:
    """True only where that is plain: the build does not wait for it, or all its commands just write."""
    if hook.is_async:
        return True
    script = _SCRIPT.fullmatch(hook.command.strip())
    source = (
        read_text(workspace / script[1]) if script and (workspace / script[1]).is_file() else hook.command
    )
    source = re.sub(r"^\s*#.*|^\s*exit 0\s*$|\d?>&\d", "", source, flags=re.MULTILINE)
    # Within quotes only a substitution can run anything.
    bare = re.sub(r"""'[^']*'|"([^"]*)\"""", lambda m: "".join(re.findall(r"\$\(.*?\)", m[1] or "")), source)
    commands = (re.sub(r"^\s*\w+=\S*", "", part).split() for part in re.split(r"[\n;|&]|\$\(", bare))
    programs = {words[0].rstrip(")") for words in commands if words}
    return hook.type == "command" and programs <= _LOGGING and not _OBJECTION.search(source)
