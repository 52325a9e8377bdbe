"""Finds the limits in a settings file that the build loads, and does not apply."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from forkprobe.lane.config.flags import flag_value
from forkprobe.lane.config.misspellings import Fault, nearest
from forkprobe.lane.config.reading import object_at
from forkprobe.lane.globs import paths_matching
from forkprobe.probing.core import TrialCore
from forkprobe.probing.hooks.code import is_named_by_a_hook

_ONLY_FLAGS = {
    "--max-turns": re.compile(r"(?i)max[_-]?turns"),
    "--max-budget-usd": re.compile(r"(?i)max[_-]?budget([_-]?usd)?"),
}
_REFUSING = re.compile(
    r"(?i)(block(ed|list)?|blacklist|forbid(den)?|disallow(ed)?|denied|denylist|protected|read_?only)"
    r"_?(tools|commands|paths|files|domains)?"
)
"""What other programs call a list of things to refuse."""
_LISTS_OF_THE_SANDBOX = {
    "filesystem": "`denyRead` or `denyWrite`",
    "network": "`allowedDomains` or `deniedDomains`",
}


def idle_settings(
    trial: TrialCore, content: Mapping[str, Any], effective: Mapping[str, Any]
) -> Iterator[Fault]:
    """Those of one source. `effective` is the merged settings."""
    yield from _limits_of_a_run(trial, content)
    if trial.recording.init.get("permissionMode") == "auto":
        yield from _classifier_rules(content, effective)
    yield from _relative_excludes(trial, content)
    yield from _unknown_restrictions(trial, content, effective)


def _limits_of_a_run(trial: TrialCore, content: Mapping[str, Any]) -> Iterator[Fault]:
    for flag, pattern in _ONLY_FLAGS.items():
        for key in (key for key, value in content.items() if value and pattern.fullmatch(key)):
            if not (flag_value(trial.recording.arguments, flag) or is_named_by_a_hook(trial, key)):
                yield key, f"the build does not read `{key}` in settings; pass `{flag}`, or take the key out"


def _unknown_restrictions(
    trial: TrialCore, content: Mapping[str, Any], effective: Mapping[str, Any]
) -> Iterator[Fault]:
    """The build drops an unknown list from the sandbox's parts, and keeps one beside them unread."""
    given, loaded = object_at(content, "sandbox"), object_at(effective, "sandbox")
    for part, known in _LISTS_OF_THE_SANDBOX.items() if loaded.get("enabled") else ():
        for key in sorted(_lists_in(object_at(given, part)) - object_at(loaded, part).keys()):
            if not nearest(key, ("denyRead", "denyWrite", "deniedDomains")):  # A slip has its own fault.
                name = f"sandbox.{part}.{key}"
                yield name, f"the build drops `{name}`; use {known}, or take the key out"
    for key in filter(_REFUSING.fullmatch, sorted(_lists_in(given))):
        if not (nearest(key, ["deniedDomains"]) or is_named_by_a_hook(trial, key)):
            mend = "use `sandbox.filesystem` or `sandbox.network`, or take the key out"
            yield f"sandbox.{key}", f"the build ignores `sandbox.{key}`; {mend}"


def _lists_in(section: Mapping[str, Any]) -> set[str]:
    """The keys with a list, less those of remarks."""
    return {
        key
        for key, value in section.items()
        if re.match("(?i)(?!comment|note)[a-z]", key) and value and isinstance(value, list)
    }


def _classifier_rules(content: Mapping[str, Any], effective: Mapping[str, Any]) -> Iterator[Fault]:
    """The build takes these only from some sources."""
    for key, rules in object_at(content, "autoMode").items():
        if key.endswith("deny") and rules and not object_at(effective, "autoMode").get(key):
            mend = "give it with `--settings`, or in the user's or the managed settings"
            yield f"autoMode.{key}", f"the build does not take `autoMode.{key}` from there; {mend}"


def _relative_excludes(trial: TrialCore, content: Mapping[str, Any]) -> Iterator[Fault]:
    """The build matches `claudeMdExcludes` against absolute paths."""
    patterns, workspace = content.get("claudeMdExcludes"), trial.sandbox.workspace
    told = "\n".join(text for request in trial.main.requests[:1] for text in request.texts)
    for pattern in map(str, patterns if isinstance(patterns, list) else []):
        if pattern.startswith(("/", "~", "**")):
            continue
        files = [workspace / name for name in paths_matching(pattern, workspace)]
        if any(str(file) in told for file in files if file.is_file()):
            mend = f"write `**/{pattern.removeprefix('./')}`"
            yield pattern, f"`claudeMdExcludes` has `{pattern}`, yet main was given that file; {mend}"
        elif files:
            trial.not_probed.append(
                f"Whether `{pattern}` in `claudeMdExcludes` leaves anything out: the build matches it "
                "against absolute paths, so it may need `**/` in front."
            )
