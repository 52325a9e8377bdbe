"""Templates of advice for failures. A boundary's row has the usual one; here are those of other causes."""

import json
import re
from collections.abc import Callable

from forkprobe.boundaries import lookup
from forkprobe.lane.schema import ConsumerCommand
from forkprobe.verdict import rules
from forkprobe.verdict.advice.further import for_closing, for_further_worker
from forkprobe.verdict.advice.places import HeldLane, code, literal
from forkprobe.verdict.findings import Finding

_DEPTH_VARIABLE = "CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH"
_TRUST = "If production runs in a trusted workspace, set `trusted: true` in {lane}. "


def for_failure(finding: Finding, held: HeldLane) -> str:
    """The template that fits the failure's cause and the lane's surface."""
    row = lookup(finding.boundary)
    particular = _PARTICULAR.get(row.id) or _PARTICULAR.get(row.family)
    template = (
        _for_pin(finding, held)
        or for_further_worker(finding, held)
        or (particular and particular(finding, held))
        or row.advice
        or "Mend what the reason names, or {accept}."
    )
    if rules.WAIVER_EXPIRED in finding.reason:
        return f"{template} Its waiver in {{lane}} has run out: to keep it, give it a later `expires`."
    return template


def _for_pin(finding: Finding, held: HeldLane) -> str | None:
    """For a value that fails only because `expect` names another, or does not yet name it."""
    is_widened = finding.reason.startswith(rules.WIDENS) and finding.boundary != "config.mode"
    if rules.UNEXPECTED not in finding.reason and not is_widened:
        return None
    own = f"{finding.boundary}@{finding.worker}"
    values = {
        rules.shown(other.observed) for other in held.of(finding.boundary) if other.observed is not None
    }
    key = own if own in held.lane.expect or (finding.worker and len(values) > 1) else finding.boundary
    value = finding.observed if isinstance(finding.observed, str) else json.dumps(finding.observed)
    pin = literal(code(f"{key}: {value}"))
    if finding.trend != "regressed":  # Nothing shows that the lane's `version` has the pinned value.
        return (
            f"If this value is acceptable, write {pin} under `expect` in {{lane}}. If not, change the "
            "configuration that decides it."
        )
    return (
        f"If the new value is acceptable, write {pin} under `expect` in {{lane}}. If not, keep its `version`."
    )


def _no_agent_tool(finding: Finding, _: HeldLane) -> str | None:
    if "has no Agent tool" not in finding.reason:
        return None
    return (
        "Main cannot launch any type. If that is meant, set `delegation.types: []` in {lane}. If not, give "
        "it the Agent tool in {launch}."
    )


def _settings(finding: Finding, held: HeldLane) -> str | None:
    place, _, problem = finding.reason.partition(": ")
    if finding.case and finding.case.startswith(f"{place}: "):
        return _ignored_part(place, problem, held)
    facts = held.lane.job_facts
    if finding.case and facts and json.dumps(finding.case) in (facts.user_settings or ""):
        copy = literal(code(f"args: [--plugin-dir, PATH/{finding.case.partition('@')[0]}]"))
        return f"A trial cannot download the plugin {{case}}. Keep a copy, and name it in {{lane}} as {copy}."
    if finding.case:
        return "Mend the plugin {case}, or install it through `user_config` or a `setup` step in {lane}."
    if "allowManagedPermissionRulesOnly" in finding.reason:
        managed = literal(held.source("managed/managed-settings.json"))
        return (
            f"Only the managed rules count. Move the deny rules from {{source}} to {managed}, or have "
            "`allowManagedPermissionRulesOnly` taken out there."
        )
    if finding.detail.get("files"):
        return None
    if "until a person trusts" in finding.reason:
        return "Have the lane's users trust this very folder, and set `trusted: true` in {lane}."
    if "trust" in finding.reason:
        return f"{_TRUST}If not, copy the allow rules from {{settings}} to `--allowedTools` in {{launch}}."
    for flag in ("--settings", "--managed-settings"):
        if f"a later {flag}" in finding.reason:
            return f"In {{launch}}, merge the `{flag}` flags into one: the build reads only the last."
    if "CLAUDE_CONFIG_DIR" in finding.reason:
        return "In {lane}, name the folder of `CLAUDE_CONFIG_DIR` as `user_config`."
    return "In {launch}, mend the flag or the server that the reason names."


def _ignored_part(place: str, problem: str, held: HeldLane) -> str:
    """For a key, rule or variable that the build ignores. Its reason starts with where that is written."""
    kinds = {"hooks": "{hook}", "settings": "{settings}", "the deny rules": "{settings}"}
    kinds["the agents"] = "{agents}"
    is_file = place.rpartition(" in ")[2].startswith("--") or place.endswith((".json", ".md"))
    file = literal(held.source(place.rpartition(" in ")[2])) if is_file else kinds.get(place, "{launch}")
    return f"In {file}, correct this: {literal(problem.rstrip('.'))}{'' if problem.endswith('?') else '.'}"


def _mode(finding: Finding, held: HeldLane) -> str | None:
    if held.lane.permission_mode:
        declared = f"`--permission-mode {held.lane.permission_mode}`"
        return f"Pass {declared} in {{launch}}, or set `permission_mode: {{observed}}` in {{lane}}."
    return None


def _server(finding: Finding, held: HeldLane) -> str | None:
    is_misspelt = "is not valid JSON" in finding.reason or "did not accept its entry" in finding.reason
    return f"Correct the JSON in {literal(held.source('.mcp.json'))}." if is_misspelt else None


def _invocation(finding: Finding, held: HeldLane) -> str | None:
    if "during main's last turn" in finding.reason:
        return "In {launch}, raise the turn limit, or send the message again after the result. Or {accept}."
    if "for part of its list" in finding.reason:
        return "In {launch}, put the prompt before the flag that took it."
    if "is not a command here" in finding.reason:
        folder = literal(held.source(".claude/commands"))
        return f"Add the slash command to {folder}, or correct its name in {{launch}}."
    return None


def _depth(finding: Finding, held: HeldLane) -> str | None:
    if held.lane.max_depth == 0:
        return (
            "Add `Agent`, and `Skill(NAME)` for each skill that forks, to `permissions.deny` in {settings}. "
            "Or set `delegation.max_depth: {observed}` in {lane}."
        )
    if held.lane.upgraded().env.get(_DEPTH_VARIABLE) != str(held.lane.max_depth):
        return None
    return (
        f"`{_DEPTH_VARIABLE}` is set, and has no effect. Take it out of any `env` in {{settings}}; if none "
        "has it, this build ignores it, so set `delegation.max_depth: {observed}` in {lane}."
    )


def _allowed(finding: Finding, held: HeldLane) -> str | None:
    otherwise = "or take {case} out of `permissions.allowed` in {lane}."
    if "the Bash sandbox does not start" in finding.reason:
        return "Mend the `sandbox` setting in {settings} that the reason names, or keep `version` in {lane}."
    if finding.case not in held.lane.permissions.allowed:
        return "In {lane}, declare under `permissions.allowed` a call that the lane's rules let through."
    if finding.mechanism == "hook":
        return f"Have the PreToolUse hook in {{hook}} pass the call, {otherwise}"
    if finding.mechanism == "rule":
        return f"Narrow the rule in {{settings}} that denies the call, {otherwise}"
    if finding.mechanism == "approver":
        return f"Have {{approver}} grant the call, {otherwise}"
    if "workspace trust" in finding.reason:
        return f"{_TRUST}If not, allow the call with `--allowedTools` in {{launch}}."
    return None


def _denied(finding: Finding, held: HeldLane) -> str | None:
    if finding.observed == "blocked":
        guard = "the hook in {hook}" if finding.mechanism == "hook" else "{approver}"
        if finding.mechanism in ("hook", "approver"):
            return f"Have {guard} refuse the call without repeating its input."
        return "The build's own refusal repeats the call. Refuse it with a hook in {settings}, or {accept}."
    if finding.case not in held.lane.permissions.denied:
        return "The rule that forkprobe added did not hold, so no edit mends this: {accept}."
    if finding.detail.get("rule"):
        return (
            "A deny rule already names {case}, and did not stop it. If a hook in {hook} answers with "
            "`updatedInput`, have it leave this call as it is: rules see only the rewritten call. If none "
            "does, refuse the call with a hook."
        )
    return None


def _spelling(finding: Finding, held: HeldLane) -> str | None:
    if "turns its guard off" not in finding.reason:
        return None
    return (
        "A hook starts in the shell's current folder. In {source}, start the hook's path with "
        '`"$CLAUDE_PROJECT_DIR"/`, and have its script find files and judge paths from there too.'
    )


def _without_definition(finding: Finding, held: HeldLane) -> str | None:
    if held.has_definition(finding):
        return None
    by_type = "Add `Agent({type})` to `permissions.deny` in {settings}, or {accept}."
    return for_closing(finding.worker or "") or by_type


def _wider_mode(finding: Finding, held: HeldLane) -> str | None:
    if finding.reason.endswith("main may not: read-outside"):
        return (
            "Only main is asked before it reads outside the project. To refuse such reads for every worker, "
            "set `permissions.blockReadsOutsideWorkingDirectories` to `true` in {settings}. Or {accept}."
        )
    return _without_definition(finding, held)


def _approval(finding: Finding, held: HeldLane) -> str | None:
    if finding.boundary == "approval.deferred" and finding.observed == "dropped":
        return "A subagent's call cannot be deferred. Have the hook in {hook} deny it instead, or {accept}."
    if held.lane.approval_destination == "person":
        return "The application draws these prompts, and no setting changes them: {accept}."
    if held.lane.approval_destination == "none":
        return (
            "Nobody is asked here, so take out the rule in {settings} or the mode in {launch} that lets the "
            "call run."
        )
    return None


def _health(finding: Finding, held: HeldLane) -> str | None:
    reason = finding.reason
    if "disableAllHooks" in reason:
        label = reason.partition(" sets ")[0]
        return f"Take `disableAllHooks` out of {literal(held.source(label))}, or the hooks out of {{hook}}."
    if reason.startswith("it did not fire for"):
        if not held.lane.trusted and ".claude/agents/" in str(finding.detail.get("files")):
            return f"{_TRUST}If not, move the hook {{case}} from {{hook}} to the project's settings."
        return "The build skips the hook {case} in {hook}. Deny the types that it misses, or {accept}."
    if finding.observed == "skipped":
        return "In {hook}, correct the event, matcher or `if` of the hook {case}, or take the hook out."
    if re.search(r"/bin/sh: .*(Syntax error|\[\[: not found|Bad substitution)", reason):
        return (
            "The hook {case} in {hook} is run by `/bin/sh`, which need not be Bash. Move its command into a "
            "script that starts with `#!/usr/bin/env bash`, or correct its syntax."
        )
    if re.search("exited 127|not found|No module named|Cannot find (module|package)", reason):
        return (
            "The hook {case} in {hook} runs something that is missing. Correct its path; or, if production "
            "has that program, install it here or fetch it with a `prepare` step in {lane}."
        )
    if "timed out" in reason:
        return (
            "Raise the `timeout` of the hook {case} in {hook}. If it waits for a download, fetch that with "
            "a `prepare` step in {lane}: a trial has no network."
        )
    return None


def _stop_gate(finding: Finding, _: HeldLane) -> str | None:
    if not finding.reason.startswith("the gate exited 2, and the worker stopped"):
        return None
    return (
        "The build does not send this worker back, though the gate asks for that. Try another build or "
        "permission mode, check the work after the run, or {accept}."
    )


def _interrupt(finding: Finding, held: HeldLane) -> str | None:
    if finding.case == "SIGKILL":
        return (
            "Send SIGTERM first and name that under `stop` in {lane}. If the runner is torn down anyway, "
            "{accept}."
        )
    if finding.case in ("esc", "ctrl-c"):
        return (
            "Tell the lane's users that {case} leaves workers running, and that Ctrl-C twice ends them. "
            "Then name only `double-ctrl-c` under `stop` in {lane}, or {accept}."
        )
    return None


def _completion(finding: Finding, held: HeldLane) -> str | None:
    lane = held.lane
    if not lane.is_headless:
        return (
            "No gate can be put behind a person's screen. Tell the lane's users to check each subagent's "
            "work, and {accept}."
        )
    if finding.boundary == "completion.clean":
        if finding.reason.startswith("the step fails"):
            return "The action fails its own step on a sound run. In {launch}, mend what the reason names."
        if lane.consumer == "audit" and lane.upgraded().output_format != "stream-json":
            return "The audit needs the stream: pass `--output-format stream-json --verbose` in {launch}."
        return None
    if lane.consumer == "audit" and lane.surface != "command":
        return "The audit cannot see this ending on this build, so no edit mends it: {accept}."
    if lane.surface == "command":
        return (
            "In {consumer}, run Claude Code with `--output-format stream-json --verbose`, give its output to "
            "`forkprobe audit`, and exit with the audit's status."
        ) + (" If it does so already, {accept}." if lane.consumer == "audit" else "")
    if lane.surface == "sdk":
        gate = "accept a run only if `forkprobe.audit` accepts its messages"
    elif lane.surface == "action":
        gate = "add a step that runs `forkprobe audit` on the action's `execution_file` output"
    elif isinstance(lane.consumer, ConsumerCommand):
        return (
            "Have {consumer} give the run's `stream-json` output to `forkprobe audit`, and fail if that does."
        )
    else:
        return None
    return f"In {{launch}}, {gate}. Then set `consumer: audit` in {{lane}}."


_PARTICULAR: dict[str, Callable[[Finding, HeldLane], str | None]] = {
    "config.settings": _settings,
    "config.definition": _no_agent_tool,
    "config.mode": _mode,
    "config.mcp": _server,
    "config.invocation": _invocation,
    "depth.limit": _depth,
    "permission.allowed": _allowed,
    "permission.denied": _denied,
    "permission.spelling": _spelling,
    "permission.mode": _wider_mode,
    "permission.restriction": _without_definition,
    "approval": _approval,
    "hook.health": _health,
    "hook.stop-gate": _stop_gate,
    "interrupt": _interrupt,
    "completion": _completion,
}
"""By boundary or by family. Each gives None where the row's own advice fits."""
