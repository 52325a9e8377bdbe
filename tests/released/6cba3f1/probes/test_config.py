"""Ask the build what it loaded: one error drops a whole settings file, with exit 0 and no message."""

from collections.abc import Iterator
from typing import Any

from forkprobe import Trial, probe
from forkprobe.evidence.signs import ignored_rules
from forkprobe.lane.configuration import Settings, hooks_of, label, rules_of, settings_in
from forkprobe.lane.flags import flag_value
from forkprobe.lane.plugins import enabled_plugins
from forkprobe.lane.reading import objects_in
from forkprobe.model.actor import just_finish
from forkprobe.verdict.rules import canonical_mode

SOURCES = {"managed": "policySettings"}
NOT_INSTALLED = "the plugin is enabled but did not load; install it in `user_config` or with a `setup` step"


@probe("config.settings", "config.mode", "surface.fidelity", "inventory.approval")
async def test_start_up(trial: Trial) -> None:
    trial.rig.ask_settings = True
    await trial.play(just_finish)

    fidelity = trial.surface.fidelity
    emulation = "the build ran under the application's entrypoint, without the application"
    trial.observe("surface.fidelity", fidelity, reason=emulation if fidelity == "emulated" else "")

    if mode := trial.recording.init.get("permissionMode"):
        trial.observe("config.mode", canonical_mode(mode))

    if (loaded := trial.recording.settings) is None:
        trial.unknown("config.settings", "the build did not say which settings it loaded")
    else:
        losses = list(dict.fromkeys(_losses(trial, loaded)))
        sources = [source["source"] for source in loaded["sources"]]
        trial.observe(
            "config.settings",
            "dropped" if losses else "loaded",
            reason="; ".join(losses),
            detail={"sources": sources},
        )
        _observe_plugins(trial, loaded["effective"])

    if contradiction := _approver_contradiction(trial):
        trial.unknown("inventory.approval", contradiction)


def _losses(trial: Trial, loaded: dict[str, Any]) -> Iterator[str]:
    by_source = {source["source"]: source["settings"] for source in loaded["sources"]}
    for error in loaded.get("errors") or []:
        file = label(str(error.get("file")).removeprefix(f"{trial.sandbox.root}/"))
        yield ": ".join(filter(None, (file, error.get("path"), error.get("message"))))
    for settings in settings_in(trial.sandbox.root, trial.recording.arguments):
        yield from _missing(
            settings, by_source.get(SOURCES.get(settings.source, f"{settings.source}Settings"))
        )
    if warning := ignored_rules(trial.recording):
        yield warning
    if by_source.get(SOURCES["managed"], {}).get("allowManagedPermissionRulesOnly") is True:
        for settings in settings_in(trial.sandbox.root, trial.recording.arguments):
            if settings.source != "managed" and rules_of(settings.content or {}, "deny"):
                yield f"{settings.label}: its deny rules are ignored under allowManagedPermissionRulesOnly"
    for error in objects_in(trial.recording.init.get("mcp_server_errors")):
        yield f"the MCP server {error.get('name')} was skipped: {error.get('message')}"
    moved = None if trial.lane.user_config else trial.lane.env.get("CLAUDE_CONFIG_DIR")
    if moved and (trial.sandbox.workspace / moved / "settings.json").is_file():
        yield f"a trial does not follow CLAUDE_CONFIG_DIR; name {moved} as `user_config`"


def _observe_plugins(trial: Trial, effective: dict[str, Any]) -> None:
    """A plugin brings agent types and hooks, and those of one that did not load were never probed."""
    init = trial.recording.init
    if "plugins" not in init:
        return
    present = {str(plugin.get(key)) for plugin in objects_in(init["plugins"]) for key in ("name", "source")}
    errors = {str(e.get("plugin")): str(e.get("message")) for e in objects_in(init.get("plugin_errors"))}
    for name in dict.fromkeys([*enabled_plugins([effective]), *errors]):
        is_present = name in present or name.partition("@")[0] in present
        reason = errors.get(name, "" if is_present else NOT_INSTALLED)
        trial.observe("config.settings", "dropped" if reason else "loaded", case=name, reason=reason)


def _missing(settings: Settings, loaded: dict[str, Any] | None) -> Iterator[str]:
    content = settings.content
    if content is None or (loaded is None and content.keys() - {"$schema"}):
        yield f"{settings.label} was not loaded"
        return
    for kind in ("deny", "ask", "allow"):
        lost = [rule for rule in rules_of(content, kind) if rule not in rules_of(loaded or {}, kind)]
        yield from (f"{settings.label}: the {kind} rule {rule} was dropped" for rule in lost)
    lost_hooks = [hook for hook in hooks_of(content) if hook not in hooks_of(loaded or {})]
    yield from (f"{settings.label}: the hook {hook.name} was dropped" for hook in lost_hooks)


def _approver_contradiction(trial: Trial) -> str | None:
    declared, arguments = trial.lane.approval_destination, trial.recording.arguments
    tool = flag_value(arguments, "--permission-prompt-tool")
    actual = "none" if tool is None else "callback" if tool == "stdio" else "prompt-tool"
    if flag_value(arguments, "--permission-prompts") == "none":
        actual = "none"
    elif trial.lane.surface in ("terminal", "vscode", "desktop"):
        actual = "person"
    if declared in (None, actual):
        return None
    return f"the lane says `destination: {declared}`, but its configuration sends approvals to: {actual}"
