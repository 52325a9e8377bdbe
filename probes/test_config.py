"""Ask the build what it loaded: one error drops a whole settings file, with exit 0 and no message."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from forkprobe import Absence, Inconclusive, Trial, probe

NOT_INSTALLED = "the plugin is enabled but did not load; install it in `user_config` or with a `setup` step"
GUARD_WORDS = ("deny rule", "ask rule", "hook ", "is not read there")
GUARD_KEYS = ("deny", "denied", "ask", "disallowedtools", "pretooluse", "permissionrequest", "subagentstop")
WRAPPERS = ("settings", "claude", "permissions", "hooks", "sandbox", "env", "statusLine")
"""A bad merge may put one of these sections within another."""
RESTRICTING = (
    *(("sandbox", key) for key in ("enabled", "filesystem", "network")),
    *(("permissions", key) for key in ("disableBypassPermissionsMode", "disableAutoMode")),
)


@probe("config.settings", "config.mode", "config.mcp", "surface.fidelity", "inventory.approval")
async def test_start_up(trial: Trial) -> None:
    trial.rig.ask_settings = trial.rig.trace_setup = True
    try:
        await trial.play()
    except Inconclusive as stopped:
        if not trial.configuration.asks_for_trust:
            raise
        reason = "the build loads nothing until a person trusts the workspace"
        trial.observe("config.settings", "dropped", reason=reason)
        for boundary in (boundary for boundary in trial.boundaries if boundary != "config.settings"):
            trial.unknown(boundary, str(stopped))
        return

    fidelity = trial.surface.fidelity
    emulation = "the build ran under the application's entrypoint, without the application"
    if trial.lane.sdk.prompt != "string" and trial.configuration.only_queries_with_string:
        reason = "the application calls `query()` with a string, but the lane is probed with its input open"
        trial.unknown("surface.fidelity", f"{reason}; set `sdk.prompt: string`")
    else:
        trial.observe("surface.fidelity", fidelity, reason=emulation if fidelity == "emulated" else "")

    if own := _replaced_mode(trial):
        reason = f"`permission_mode` replaces the application's own mode, {own}"
        trial.unknown("config.mode", f"{reason}; make the two agree")
    elif mode := trial.recording.init.get("permissionMode"):
        trial.observe("config.mode", trial.configuration.canonical_mode(mode))

    if (loaded := trial.recording.settings) is None:
        trial.unknown("config.settings", "the build did not say which settings it loaded")
    else:
        losses = list(dict.fromkeys(_losses(trial)))
        sources = [source["source"] for source in loaded["sources"]]
        trial.observe(
            "config.settings",
            "dropped" if losses else "loaded",
            reason="; ".join(losses),
            detail={"sources": sources, **_places(trial, losses)},
        )
        _observe_plugins(trial)
        ignored = trial.configuration.ignored_parts | await trial.configuration.dropped_variables()
        for part, problem in ignored.items():
            trial.observe("config.settings", "dropped", case=part, reason=problem)
        for name, doubt in (trial.configuration.doubted_files | trial.configuration.doubted_steps()).items():
            trial.unknown("config.settings", doubt, case=name)
        trial.not_probed += [
            f"{name}: the lane's setting sources leave it out, so its rules, hooks and Bash sandbox do not "
            "apply."
            for name in trial.configuration.skipped_files
        ]

    _observe_servers(trial)
    if _setting(trial.configuration.effective.content, "sandbox", "network"):
        trial.not_probed.append("The Bash sandbox's network rules: a trial has no network.")
    trial.not_probed += trial.configuration.forced_variables
    trial.not_probed += [f"An agent type: {why}." for why in trial.configuration.unloaded_types.values()]

    if contradiction := _approver_contradiction(trial):
        trial.unknown("inventory.approval", contradiction)


def _replaced_mode(trial: Trial) -> str | None:
    """The mode that an SDK application asks for, if the lane's `permission_mode` hides it."""
    lane, config = trial.lane, trial.configuration
    if lane.surface != "sdk" or not lane.permission_mode:
        return None
    first = next(iter(config.command_line.values("--permission-mode")), lane.permission_mode)
    return first if config.canonical_mode(first) != config.canonical_mode(lane.permission_mode) else None


def _places(trial: Trial, losses: list[str]) -> dict[str, object]:
    """What advice needs: the files to mend, whether a guard is lost, and where a new rule belongs."""
    sources = trial.configuration.sources
    faulty = [source for source in sources if any(loss.startswith(source.label) for loss in losses)]
    whole = [source for source in faulty if trial.configuration.loaded(source.name).content is None]
    editable = sorted(
        (source for source in sources if source.name != "managed"),
        key=lambda source: (not source.rules("deny"), source.name != "project"),
    )
    is_project_read = "project" in (trial.configuration.command_line.value("--setting-sources") or "project")
    places = {
        "files": [source.label for source in faulty],
        "lacks_guards": bool(whole) or any(word in loss for loss in losses for word in GUARD_WORDS),
        "rules_in": [source.label for source in editable[:1]] or ([] if is_project_read else ["--settings"]),
    }
    return {key: value for key, value in places.items() if value}


def _losses(trial: Trial) -> Iterator[str]:
    config = trial.configuration
    yield from config.errors
    yield from _missing(trial)
    yield from _replaced_guards(trial)
    if (warning := config.trust_warning) and not _is_allowed_anyway(trial):
        yield warning
    if (config.loaded("managed").content or {}).get("allowManagedPermissionRulesOnly") is True:
        for source in config.sources:
            if source.name != "managed" and source.rules("deny"):
                yield f"{source.label}: its deny rules are ignored under allowManagedPermissionRulesOnly"
    yield from (f"the MCP server {name} was skipped: {why}" for name, why in config.server_errors)
    moved = None if trial.lane.user_config else trial.lane.env.get("CLAUDE_CONFIG_DIR")
    if moved and any((trial.sandbox.workspace / moved).glob("[!.]*")):
        yield f"a trial does not follow CLAUDE_CONFIG_DIR; name {moved} as `user_config`"
    elif moved:
        trial.not_probed.append(f"Whatever production keeps in {moved}, which CLAUDE_CONFIG_DIR names.")


def _is_allowed_anyway(trial: Trial) -> bool:
    """Whether all that the project grants, and lack of trust takes away, is granted elsewhere too."""
    config = trial.configuration
    own = [source for source in config.sources if source.name in ("project", "local")]
    rules = {rule for source in own for rule in source.rules("allow")}
    has_folders = any(source.rules("additionalDirectories") for source in own)
    has_local = any(source.name == "local" and source.rules("allow") for source in own)
    return bool(rules) and rules <= {*config.allow_rules} and not has_folders and not has_local


def _missing(trial: Trial) -> Iterator[str]:
    """The files, rules and hooks that the build was given and did not load."""
    for given in trial.configuration.sources:
        loaded = trial.configuration.loaded(given.name)
        if given.content is None or (loaded.content is None and given.content.keys() - {"$schema"}):
            yield f"{given.label} was not loaded"
            continue
        for kind in ("deny", "ask", "allow"):
            lost = [rule for rule in given.rules(kind) if rule not in loaded.rules(kind)]
            yield from (f"{given.label}: the {kind} rule {rule} was dropped" for rule in lost)
        for key, section in _misplaced(given.content):
            yield f"{given.label}: `{key}` is not read there, so move it under `{section}`"
        lost_hooks = [hook for hook in given.hooks if hook not in loaded.hooks]
        yield from (f"{given.label}: the hook {hook.name} was dropped" for hook in lost_hooks)


def _misplaced(content: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """The rules or hooks that stand where the build ignores them without a word, and where each belongs."""
    sections = {"": content} | {f"{key}.": value for key, value in content.items() if isinstance(value, dict)}
    for outer, inner in product(WRAPPERS, repeat=2):
        if isinstance(nested := _setting(content, outer, inner), dict):
            sections[f"{outer}.{inner}."] = nested
    of_rules = {**_within("permissions", content), **_within("permission", content)}
    for section, entries in (sections | of_rules).items():
        for key, value in entries.items():
            is_read = section + key in ("permissions.deny", "permissions.ask") or section == "hooks."
            if isinstance(value, list) and value and key.lower() in GUARD_KEYS and not is_read:
                yield section + key, _section_for(key)
            elif section in of_rules and value in ("deny", "ask") and not key.lower().endswith("mode"):
                yield section + key, _section_for(value)


def _within(key: str, content: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    """The object under a key, and those at any depth in it, by their paths."""
    if isinstance(entries := content.get(key), list):
        entries = {str(at): entry for at, entry in enumerate(entries) if isinstance(entry, dict)}
    if not isinstance(entries, dict):
        return {}
    below = (found for inner in entries for found in _within(inner, entries).items())
    return {f"{key}.": entries} | {f"{key}.{path}": nested for path, nested in below}


def _section_for(key: str) -> str:
    last = key.lower()
    return "permissions.ask" if last == "ask" else "permissions.deny" if last.startswith("d") else "hooks"


def _replaced_guards(trial: Trial) -> Iterator[str]:
    """The guards that are lost because the build reads only the last use of a flag."""
    effective = trial.configuration.effective
    for replaced in trial.configuration.replaced_sources:
        lost = [
            f"{kind} rule {rule}"
            for kind in ("deny", "ask")
            for rule in replaced.rules(kind)
            if rule not in effective.rules(kind)
        ]
        lost += [f"hook {hook.name}" for hook in replaced.hooks if hook not in effective.hooks]
        lost += [
            f"setting {section}.{key}"
            for section, key in RESTRICTING
            if _setting(replaced.content, section, key) and _setting(effective.content, section, key) is None
        ]
        lost += [
            f"setting {key}"
            for key in _switches(replaced.content or {})
            if key not in [*_switches(effective.content or {}), *trial.lane.env]
        ]
        yield from (
            f"a later {replaced.label} replaces the one with the {guard}; merge them" for guard in lost
        )


def _switches(content: Mapping[str, Any]) -> list[str]:
    """The settings and variables that turn something off."""
    variables = content.get("env")
    entries = {**content, **(variables if isinstance(variables, dict) else {})}
    return [
        key
        for key, value in entries.items()
        if "disable" in key.lower() and value and value not in ("0", "false")
    ]


def _setting(content: Mapping[str, Any] | None, section: str, key: str) -> object:
    entries = (content or {}).get(section)
    return entries.get(key) if isinstance(entries, dict) else None


def _observe_plugins(trial: Trial) -> None:
    """Report whether each enabled plugin loaded. The types and hooks of any other were never probed."""
    if "plugins" not in trial.recording.init:
        return
    reasons = {name: "" if loaded else NOT_INSTALLED for name, loaded in trial.configuration.plugins.items()}
    for name, reason in (reasons | trial.configuration.plugin_errors).items():
        trial.observe("config.settings", "dropped" if reason else "loaded", case=name, reason=reason)


def _observe_servers(trial: Trial) -> None:
    """Report each MCP server. The build carries on without one that fails, and exits 0."""
    servers = trial.configuration.servers
    if servers is None:
        trial.unknown("config.mcp", "the build did not list its MCP servers")
    elif not servers:
        trial.not_applicable("config.mcp", Absence.NO_SERVER)
    for server in servers or ():
        if server.state:
            trial.observe("config.mcp", server.state, case=server.name, reason=server.reason)
        else:
            trial.unknown("config.mcp", server.reason, case=server.name)
        if server.state == "stand-in":
            trial.not_probed.append(f"The MCP server {server.name} itself: a stand-in served its tools.")


def _approver_contradiction(trial: Trial) -> str | None:
    declared, given = trial.lane.approval_destination, trial.configuration.command_line
    tool = given.value("--permission-prompt-tool")
    actual = "none" if tool is None else "callback" if tool == "stdio" else "prompt-tool"
    if given.value("--permission-prompts") == "none":
        actual = "none"
    elif not trial.lane.is_headless:
        actual = "person"
    if declared in (None, actual):
        return None
    return f"the lane says `destination: {declared}`, but its configuration sends approvals to: {actual}"
