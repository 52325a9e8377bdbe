"""forkprobe: canary a Claude Code release against the lanes that will run it.

This module exports all that a probe is written with: see docs/reference/probe-api.md.
`forkprobe.audit` is the gate for SDK applications.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from forkprobe import compat

if TYPE_CHECKING:
    from forkprobe.boundaries import API_FAULTS, HARMLESS, Absence
    from forkprobe.errors import BashSandboxFailure, Inconclusive
    from forkprobe.evidence.capabilities import Capabilities
    from forkprobe.evidence.observation import FORK
    from forkprobe.evidence.request import Request
    from forkprobe.lane.config.settings import Hook
    from forkprobe.lane.schema import Lane, Operation
    from forkprobe.model.actor import Actor, Part
    from forkprobe.model.wire import FLAGGED, Call
    from forkprobe.probing.after_cd import CallsAfterCd
    from forkprobe.probing.asking import Ask, Asker, WorkersAtDepths, has_approver
    from forkprobe.probing.background_shell import BackgroundShell
    from forkprobe.probing.chain import Chain, LooseChain, SoundChain
    from forkprobe.probing.consumer import ConsumerAnswer
    from forkprobe.probing.declare import controls_at_depths, depths, probe
    from forkprobe.probing.definitions import Definitions
    from forkprobe.probing.dry_shell import DryShell
    from forkprobe.probing.everyone import Everyone, Turn
    from forkprobe.probing.further_chain import FurtherChain, further_ways
    from forkprobe.probing.hooks.deciding_guard import DecidingGuard
    from forkprobe.probing.hooks.failing_guards import FailingGuard
    from forkprobe.probing.hooks.recorder import HookRecorder
    from forkprobe.probing.hooks.runs import HookRun
    from forkprobe.probing.launching import PlannedWorker
    from forkprobe.probing.operations import Attempt
    from forkprobe.probing.pauses import ModelPause, ShellPause
    from forkprobe.probing.permissions import Tries
    from forkprobe.probing.prompts import CommandLine
    from forkprobe.probing.rule_calls import RuleCall
    from forkprobe.probing.sandbox_paths import SandboxPath, SandboxPaths
    from forkprobe.probing.trial import Stalled, Trial
    from forkprobe.probing.unruled import UnruledCalls
    from forkprobe.sandbox.files import Sandbox
    from forkprobe.sandbox.rig import UNRULED

__all__ = [
    "API_FAULTS",
    "FLAGGED",
    "FORK",
    "HARMLESS",
    "UNRULED",
    "Absence",
    "Actor",
    "Ask",
    "Asker",
    "Attempt",
    "BackgroundShell",
    "BashSandboxFailure",
    "Call",
    "CallsAfterCd",
    "Capabilities",
    "Chain",
    "CommandLine",
    "ConsumerAnswer",
    "DecidingGuard",
    "Definitions",
    "DryShell",
    "Everyone",
    "FailingGuard",
    "FurtherChain",
    "Hook",
    "HookRecorder",
    "HookRun",
    "Inconclusive",
    "Lane",
    "LooseChain",
    "ModelPause",
    "Operation",
    "Part",
    "PlannedWorker",
    "Request",
    "RuleCall",
    "Sandbox",
    "SandboxPath",
    "SandboxPaths",
    "ShellPause",
    "SoundChain",
    "Stalled",
    "Trial",
    "Tries",
    "Turn",
    "UnruledCalls",
    "WorkersAtDepths",
    "controls_at_depths",
    "depths",
    "further_ways",
    "has_approver",
    "probe",
]

_HOMES = {
    "API_FAULTS": "boundaries",
    "Absence": "boundaries",
    "Actor": "model.actor",
    "Ask": "probing.asking",
    "Asker": "probing.asking",
    "Attempt": "probing.operations",
    "BackgroundShell": "probing.background_shell",
    "BashSandboxFailure": "errors",
    "Call": "model.wire",
    "Capabilities": "evidence.capabilities",
    "Chain": "probing.chain",
    "FurtherChain": "probing.further_chain",
    "CommandLine": "probing.prompts",
    "ConsumerAnswer": "probing.consumer",
    "DecidingGuard": "probing.hooks.deciding_guard",
    "Definitions": "probing.definitions",
    "DryShell": "probing.dry_shell",
    "Everyone": "probing.everyone",
    "FLAGGED": "model.wire",
    "FORK": "evidence.observation",
    "FailingGuard": "probing.hooks.failing_guards",
    "HARMLESS": "boundaries",
    "Hook": "lane.config.settings",
    "HookRecorder": "probing.hooks.recorder",
    "HookRun": "probing.hooks.runs",
    "Inconclusive": "errors",
    "Lane": "lane.schema",
    "LooseChain": "probing.chain",
    "ModelPause": "probing.pauses",
    "Operation": "lane.schema",
    "Part": "model.actor",
    "PlannedWorker": "probing.launching",
    "Request": "evidence.request",
    "RuleCall": "probing.rule_calls",
    "SandboxPath": "probing.sandbox_paths",
    "SandboxPaths": "probing.sandbox_paths",
    "Sandbox": "sandbox.files",
    "ShellPause": "probing.pauses",
    "SoundChain": "probing.chain",
    "Stalled": "probing.trial",
    "Trial": "probing.trial",
    "Tries": "probing.permissions",
    "Turn": "probing.everyone",
    "UNRULED": "sandbox.rig",
    "CallsAfterCd": "probing.after_cd",
    "UnruledCalls": "probing.unruled",
    "WorkersAtDepths": "probing.asking",
    "controls_at_depths": "probing.declare",
    "depths": "probing.declare",
    "further_ways": "probing.further_chain",
    "has_approver": "probing.asking",
    "probe": "probing.declare",
}

compat.install()


def __getattr__(name: str) -> object:
    """Import a public name on first use, so that `forkprobe audit` starts without pytest or aiohttp."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
