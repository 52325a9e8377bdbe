"""Finds, from a lane and its findings, the files that advice names and the finding behind another."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from forkprobe.boundaries import lookup
from forkprobe.boundaries.row import PLACES, joined
from forkprobe.evidence.observation import type_of
from forkprobe.lane.config.flags import flag_value
from forkprobe.lane.schema import ConsumerCommand, Lane
from forkprobe.verdict.findings import Finding
from forkprobe.verdict.rules import shown

_LEFT_OUT_AS_IGNORED = "so not in a clean checkout"
_SET_IN_SETTINGS = ("permission.denied", "permission.allowed", "context.fork", "depth.limit")
_UP_TO_GUARDS = ("permission.denied", "permission.guards")
NEEDS_A_LAUNCH = re.compile(r"what makes a launch of `([^`]+)` acceptable, or deny `Agent\(\1\)` by rule$")
TURN_ENDED = "ended main's turn with `continue: false`"
"""In the problem of a trial whose main a hook stopped."""
PROMPT_BLOCKED = "blocks the prompt"
"""In the problem of a trial whose prompt a hook kept from the model."""

_HOOKS_FILE = re.compile(rf"the hook in (.+?) {PROMPT_BLOCKED}")
_LONGEST_CASE = 120
_FLAGS_WITH_NO_FILE = ("--tools", "--allowedTools", "--add-dir")
_PROJECT_SETTINGS = ".claude/settings.json"


def code(text: object) -> str:
    """Somebody else's text as code, which it cannot end early."""
    return f"`{str(text).replace('`', chr(39))}`"


def literal(text: str) -> str:
    """Text as part of a template, in which its braces name no place."""
    return text.replace("{", "{{").replace("}", "}}")


@dataclass(frozen=True)
class HeldLane:
    """What advice is drawn from."""

    lane: Lane
    file: str
    """The lane file, as the user named it. Other paths are given from the same folder."""
    findings: Sequence[Finding]
    """The candidate's."""
    not_probed: Sequence[str] = ()

    @cached_property
    def _by_boundary(self) -> dict[str, list[Finding]]:
        groups: dict[str, list[Finding]] = {}
        for finding in self.findings:
            groups.setdefault(finding.boundary, []).append(finding)
        return groups

    def of(self, boundary: str) -> list[Finding]:
        """The findings of one boundary."""
        return self._by_boundary.get(boundary, [])

    def failures(self, boundary: str) -> list[Finding]:
        """Those of them that fail."""
        return [finding for finding in self.of(boundary) if finding.status == "fail"]

    def cause_of(self, finding: Finding) -> Finding:
        """The finding whose mend comes first: a dropped rule, say, for an operation that ran."""
        row, causes = lookup(finding.boundary), []
        if row.control and finding.reason == row.void_reason:
            causes = [
                other for other in self.of(row.control) if other.observed in lookup(row.control).failing
            ]
        elif (finding.boundary, finding.observed) == ("config.invocation", "lost"):
            causes = [other for other in self.of("config.settings") if PROMPT_BLOCKED in other.reason]
        elif finding.boundary == "config.invocation" and finding.reason.startswith("/"):
            plugin = finding.reason[1:].partition(":")[0]
            causes = [f for f in self.failures("config.settings") if (f.case or "").startswith(f"{plugin}@")]
        elif (finding.boundary, finding.observed) == ("permission.denied", "ran"):
            dropped = [f for f in self.failures("config.settings") if f.detail.get("lacks_guards")]
            causes = dropped or self._broken_guards(finding)
        elif finding.boundary == "permission.guards":
            causes = [f for f in self.failures("hook.health") if f.case in _words(finding, "never_exercised")]
        elif (finding.boundary, finding.observed) == ("config.definition", "missing"):
            causes = [f for f in self.failures("config.settings") if f.case == f"--agents: {finding.worker}"]
        elif finding.boundary == "permission.denied" and finding.reason.endswith("its allowed twin"):
            blocked = (f for f in self.failures("permission.allowed") if f.worker == finding.worker)
            causes = [f for f in blocked if f.case in self.lane.permissions.allowed]
        return causes[0] if causes else finding

    def _broken_guards(self, denied: Finding) -> list[Finding]:
        operation = self.lane.permissions.denied.get(denied.case or "")
        return [
            f for f in self.failures("hook.health") if operation and operation.tool in _words(f, "guards")
        ]

    def ignored_behind(self, finding: Finding) -> list[str]:
        """The git-ignored files that were left out, and whose absence may explain a finding."""
        left_out = (part.partition(": ")[0] for part in self.not_probed if _LEFT_OUT_AS_IGNORED in part)
        names = [name for listed in left_out for name in listed.partition(" and ")[0].split(", ")]
        is_set = finding.status == "fail" and finding.boundary in _SET_IN_SETTINGS
        likely = [n for n in names if n in finding.reason or (is_set and re.search(r"settings.*\.json", n))]
        is_a_guards = finding.status == "fail" and finding.boundary in _UP_TO_GUARDS and self._has_hooks
        return likely or (names if is_a_guards else [])

    @property
    def _has_hooks(self) -> bool:
        return any(finding.case for finding in self.of("hook.health"))

    @cached_property
    def refused_types(self) -> set[str]:
        """The agent types whose launches were refused, and might be accepted in another form."""
        return {found[1] for f in self.findings if (found := NEEDS_A_LAUNCH.search(f.reason))}

    @property
    def workflow(self) -> str | None:
        """The workflow file of the lane's job, if it names one."""
        return self._beside(self.lane.job.partition("#")[0]) if self.lane.job else None

    def places(self, finding: Finding) -> dict[str, str]:
        """What each name in a template of advice stands for."""
        lane = code(self.file)
        return PLACES | {
            "lane": lane,
            "launch": self._launch,
            "settings": self._settings,
            "hook": self._hook(finding),
            "definition": self._definition(finding) or f"the type's definition in {self._agents}",
            "agents": self._agents,
            "servers": self.source(
                "--mcp-config" if flag_value(self.lane.args, "--mcp-config") else ".mcp.json"
            ),
            "source": joined(map(self.source, _words(finding, "files"))) or self._settings,
            "approver": self._approver,
            "consumer": self._consumer,
            "accept": self._accept(finding),
            "type": type_of(finding.worker or "TYPE").replace("`", "'"),
            "case": code(_shortened(finding.case)),
            "depth": str(self.lane.max_depth),
            "observed": shown(finding.observed).replace("`", "'"),
        }

    def source(self, label: str) -> str:
        """A file or flag of the configuration, which a trial knows by `label`, as the user finds it."""
        lane = self.lane
        if label.startswith("--"):
            given = flag_value(lane.upgraded().args, label) or "{"
            is_inline = given.lstrip().startswith("{") or label in _FLAGS_WITH_NO_FILE
            return f"the {code(label)} in {self._launch}" if is_inline else code(self._given(given))
        for prefix, folder in (("~/.claude/", lane.user_config), ("managed/", lane.managed_config)):
            if folder and label.startswith(prefix):
                return code(self._beside(folder, label.removeprefix(prefix)))
        if label.startswith("~/"):
            return f"the `settings` in {self._launch}" if lane.surface == "action" else code(label)
        return code(self._in_project(label))

    def _beside(self, *parts: str) -> str:
        folder = "" if parts[0].startswith("~") else posixpath.dirname(self.file)
        return posixpath.normpath(posixpath.join(folder, *parts))

    def _in_project(self, path: str) -> str:
        return self._beside(self.lane.project or ".", path)

    def _given(self, path: str) -> str:
        """A path in the lane file starts in the project, unless it leads there from beside the lane."""
        project = posixpath.normpath(self.lane.project or ".")
        return (
            self._beside(path)
            if posixpath.normpath(path).startswith(f"{project}/")
            else self._in_project(path)
        )

    @cached_property
    def _launch(self) -> str:
        """Where the flags and variables are written."""
        if self.workflow:
            return f"{code(self.workflow)} (job {code(str(self.lane.job).partition('#')[2])})"
        return self._program or f"{code(self.file)} and wherever production starts Claude Code"

    @property
    def _program(self) -> str | None:
        """The team's own program that starts the build."""
        if self.lane.sdk.options:
            return code(self._given(self.lane.sdk.options.rpartition(":")[0]))
        return self._script(self.lane.command) if self.lane.command else None

    def _script(self, command: list[str], *, is_placed: bool = True) -> str:
        file = next((word for word in command if re.fullmatch(r"[\w./-]+\.\w+|\.+/[\w./-]+", word)), None)
        return (
            code(self._given(file))
            if file and is_placed
            else f"the command {code(' '.join(command))} in {code(self.file)}"
        )

    @cached_property
    def _settings(self) -> str:
        """Where a new rule would take effect."""
        labels = (label for finding in self.of("config.settings") for label in _words(finding, "rules_in"))
        return self.source(next(labels, _PROJECT_SETTINGS if self.lane.project else "--settings"))

    @property
    def _agents(self) -> str:
        return code(f"{self._in_project('.claude/agents')}/")

    def _hook(self, finding: Finding) -> str:
        """The file that has the hook which a finding is about."""
        event = "SubagentStop" if finding.boundary in ("hook.stop-gate", "hook.gate-report") else "PreToolUse"
        named = [f for f in self.of("hook.health") if f.case == finding.case]
        alike = [f for f in self.of("hook.health") if (f.case or "").startswith(event)]
        labels = blocker[1].split(" or ") if (blocker := _HOOKS_FILE.search(finding.reason)) else []
        labels = labels or [label for f in named or alike for label in _words(f, "files")]
        return joined(map(self.source, dict.fromkeys(labels))) or self._settings

    @cached_property
    def _definitions(self) -> dict[str | None, str]:
        labels = {
            finding.worker: "--agents" if finding.observed == "flag" else finding.detail.get("file")
            for finding in self.of("config.definition")
        }
        return {worker: self.source(str(label)) for worker, label in labels.items() if label}

    def _definition(self, finding: Finding) -> str | None:
        """The file that defines the worker, or else the nearest above it. A restriction comes from above."""
        path = (finding.worker or "").split("/")
        deepest = len(path) - (finding.boundary == "permission.restriction")
        workers = ("/".join(path[:depth]) for depth in range(deepest, 0, -1))
        return next(filter(None, map(self._definitions.get, workers)), None)

    def has_definition(self, finding: Finding) -> bool:
        """Whether the lane itself defines the finding's worker, or one above it."""
        return self._definition(finding) is not None

    @property
    def _approver(self) -> str:
        tool = flag_value(self.lane.args, "--permission-prompt-tool")
        named = f"the server behind {code(tool)}" if tool else "the approver"
        return (
            f"the approver in {self._program}" if self._program else f"{named} that {code(self.file)} names"
        )

    @property
    def _consumer(self) -> str:
        if isinstance(self.lane.consumer, ConsumerCommand):
            # Its script may lie beside the lane file, or in the project.
            return self._script(
                self.lane.consumer.command, is_placed=self._in_project(".") == self._beside(".")
            )
        return (self.lane.command and self._program) or f"the `consumer` in {code(self.file)}"

    def _accept(self, finding: Finding) -> str:
        """What is left where the fault is not mended. `forkprobe waive` takes only a standing risk."""
        if finding.trend == "regressed":
            return f"keep the `version` that {code(self.file)} has, on which this does not happen"
        if finding.trend == "already-failing":
            return f"accept the risk with `forkprobe waive`, which adds a waiver to {code(self.file)}"
        return f"accept the risk with an entry under `waivers` in {code(self.file)}"


def _shortened(case: str | None) -> str | None:
    """A hook is known by its command, which may be a whole script."""
    return f"{case[:_LONGEST_CASE]}..." if case and len(case) > _LONGEST_CASE else case


def _words(finding: Finding, key: str) -> list[str]:
    value = finding.detail.get(key)
    return list(map(str, value)) if isinstance(value, list) else []
