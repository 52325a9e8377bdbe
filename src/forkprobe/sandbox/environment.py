"""A trial's environment: built from an allowlist, with model traffic sent to the script."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

SYNTHETIC_KEY = "sk-ant-forkprobe-synthetic-0000000000000000"

OVERRIDDEN = re.compile(
    r"ANTHROPIC_(\w*(BASE_URL|API_KEY|AUTH_TOKEN)|UNIX_SOCKET|CUSTOM_HEADERS|CONFIG_DIR)"
    r"|CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE|GATEWAY\w*|ANTHROPIC_\w+)"
    r"|CLAUDE_CODE_(OAUTH_\w+|API_BASE_URL|TMPDIR)|CLAUDE_CONFIG_DIR|HOME|TMPDIR|FORKPROBE_(TRIAL|CLAUDE)"
    r"|(?i:(HTTPS?|ALL)_PROXY)"
)
"""Variables that a lane may not set: they would lead the build away from the script or the sandbox."""


def without_overridden(variables: Mapping[str, str]) -> dict[str, str]:
    """The variables that a lane may set, among these."""
    return {name: value for name, value in variables.items() if not OVERRIDDEN.fullmatch(name)}


def search_path() -> list[Path]:
    """The machine's PATH, which a lane's hooks need. It is all that a trial takes from the harness."""
    return [Path(entry) for entry in os.environ.get("PATH", os.defpath).split(os.pathsep) if entry[:1] == "/"]


def trial_environment(root: Path, port: int, chosen: Mapping[str, str]) -> dict[str, str]:
    """The variables of a trial's processes. `chosen` is what the lane and the probe set."""
    path = chosen.get("PATH") or os.pathsep.join(map(str, search_path()))
    return {
        "LANG": "C.UTF-8",
        "PYTHONDONTWRITEBYTECODE": "1",
        **without_overridden(chosen),
        # `claude` is the build under test, never one that the machine has.
        "PATH": f"{root / 'kit/bin'}{os.pathsep}{path}",
        "FORKPROBE_CLAUDE": str(root / "kit/bin/claude"),
        "HOME": str(root / "home"),
        "TMPDIR": str(root / "tmp"),
        "CLAUDE_CODE_TMPDIR": str(root / "tmp"),
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{port}",
        "ANTHROPIC_API_KEY": SYNTHETIC_KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
    }
