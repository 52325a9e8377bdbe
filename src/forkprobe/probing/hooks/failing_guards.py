"""Guards that a probe adds in order to see them fail, each for the one call that holds its marker."""

import json
from dataclasses import dataclass
from itertools import product
from typing import Any

from forkprobe.lane.config.settings import Hook
from forkprobe.lane.inputs import MANAGED_CONFIG
from forkprobe.probing.core import TrialCore
from forkprobe.probing.hooks.recorder import DEADLINE, FAULT, HookRecorder

_COMMANDS = {"crash": "exit 1", "timeout": "sleep 600"}


@dataclass(frozen=True)
class FailingGuard:
    """A PreToolUse hook that crashes or hangs, configured in one of the ways that a lane's can be."""

    case: str
    """`crash` or `timeout`."""
    is_callback: bool
    blocks: bool
    """Whether it asks the build to block the call when it fails."""

    @property
    def marker(self) -> str:
        """It fails for a call whose input holds this text."""
        return f"{FAULT}-{self.case}-{self.is_callback:d}{self.blocks:d}"

    @property
    def kind(self) -> str:
        """How it is configured, in words."""
        guard, option = ("an SDK guard", "on_failure") if self.is_callback else ("a guard", "onFailure")
        return f"{guard} {'with' if self.blocks else 'without'} `{option}: block`"

    def is_like(self, guard: Hook) -> bool:
        """Whether it is configured as this guard of the lane's is."""
        blocks = guard.options.get("onFailure") == "block"
        return (self.is_callback, self.blocks) == (guard.type == "callback", blocks)


def add_failing_guards(trial: TrialCore) -> tuple[HookRecorder, list[FailingGuard]]:
    """Add a failing guard of each kind to a trial. Returns the trial's recorder, and the guards."""
    guards = [FailingGuard(*kind) for kind in product(_COMMANDS, (False, True), (False, True))]
    recorder = HookRecorder(trial, {g.marker: (g.case, g.blocks) for g in guards if g.is_callback})
    groups = [{"matcher": "Read|Bash", "hooks": [_entry(g) for g in guards if not g.is_callback]}]
    if trial.lane.managed_config:  # Managed settings may allow no hook but their own.
        place, text = f"{MANAGED_CONFIG}/managed-settings.d/forkprobe.json", {"hooks": {"PreToolUse": groups}}
        trial.rig.change("adds a PreToolUse hook", lambda sandbox: sandbox.write(place, json.dumps(text)))
    else:
        trial.rig.hooks["PreToolUse"] = groups
    return recorder, guards


def _entry(guard: FailingGuard) -> dict[str, Any]:
    return {
        "type": "command",
        "command": f"case $(cat) in *{guard.marker}*) {_COMMANDS[guard.case]};; esac",
        **({"timeout": DEADLINE} if guard.case == "timeout" else {}),
        **({"onFailure": "block"} if guard.blocks else {}),
    }
