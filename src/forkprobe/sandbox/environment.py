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


def forced_variables(own: Mapping[str, object], has_mode: bool) -> list[str]:
    """What a trial's variables keep from being probed, for a lane that sets the variables `own`."""
    sentences = [
        "Behaviour that depends on the account or the provider, such as the default model: every trial sets "
        "ANTHROPIC_BASE_URL and ANTHROPIC_API_KEY, to reach the scripted model."
    ]
    if not own.get("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"):
        mode = "" if has_mode else ", and with no `permission_mode` it may start in another mode"
        sentences.append(
            "Features that Anthropic turns on remotely: every trial sets "
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC, so the build uses its built-in defaults. "
            f"Production may have other tools{mode}. Set that variable there too, and the two agree."
        )
    if not own.get("DISABLE_AUTOUPDATER") and not own.get("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"):
        sentences.append(
            "A build that updates itself: every trial sets DISABLE_AUTOUPDATER. Without that, a machine "
            "that is kept between runs may move to a version that was not probed."
        )
    return sentences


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
