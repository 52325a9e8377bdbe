"""Takes variables that would redirect the build out of the sandbox's copy of the lane's settings.

An `env` block beats the process's environment, so setting the endpoint there is not enough.
"""

import json
from collections.abc import Sequence

from forkprobe.lane.config.flags import flag_value
from forkprobe.lane.config.settings import inline_or_file, label, parse_object, read_text, settings_files
from forkprobe.sandbox.environment import OVERRIDDEN, without_overridden
from forkprobe.sandbox.files import Sandbox


def override(name: str, where: str) -> str:
    """The line with which a report lists an overridden variable."""
    return f"overrides {name} from {where}, to keep the build on the scripted model and in its sandbox"


def override_settings(sandbox: Sandbox, arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """Rewrite the sandbox's settings. Returns the arguments to use, and a line for each override."""
    overrides: list[str] = []
    for place in settings_files(sandbox.root):
        if kept := _without_overridden(read_text(sandbox.root / place), label(place), overrides):
            sandbox.write(place, kept)
    given = flag_value(arguments, "--settings")
    if given and (
        kept := _without_overridden(inline_or_file(given, sandbox.workspace), "--settings", overrides)
    ):
        if given.lstrip().startswith("{") or not (sandbox.workspace / given).is_relative_to(sandbox.root):
            return [word.replace(given, kept) for word in arguments], overrides
        sandbox.write(sandbox.workspace / given, kept)
    return list(arguments), overrides


def _without_overridden(text: str, where: str, overrides: list[str]) -> str | None:
    """The settings without such variables, or None if they have none. A broken file stays broken."""
    content = parse_object(text) or {}
    variables = content.get("env")
    names = [name for name in variables if OVERRIDDEN.fullmatch(name)] if isinstance(variables, dict) else []
    overrides += [override(name, where) for name in names]
    return json.dumps({**content, "env": without_overridden(content["env"])}) if names else None
