"""Finds the restricting variables that stand in a settings file's `env`, and that the build does not set.

Each build refuses some names or values there, above all from a project's settings. A hook shows which.
"""

import shlex
from collections.abc import Collection, Mapping

from forkprobe.errors import Inconclusive
from forkprobe.lane.config.misplaced_variables import may_restrict
from forkprobe.lane.config.reading import object_at, read_text
from forkprobe.lane.config.settings import settings_in
from forkprobe.lane.selection import listed
from forkprobe.probing.core import TrialCore
from forkprobe.probing.guards import lane_variables
from forkprobe.probing.misspelt_variables import SEEN_IN_EFFECT, misspelt_switches
from forkprobe.sandbox.environment import without_overridden
from forkprobe.sandbox.files import new_sandbox


async def dropped_variables(trial: TrialCore) -> dict[str, str]:
    """After the run: each such variable, with what is wrong. It starts the lane again if there may be one."""
    sources = settings_in(trial.sandbox.root, trial.recording.arguments)
    places = {name: source.label for source in sources for name in object_at(source.content, "env")}
    values = without_overridden(lane_variables(trial))
    names = {name for name in places.keys() & values.keys() if may_restrict(name, values[name])}
    names -= {name for name, _ in misspelt_switches(values)}  # Each of those has its own fault.
    if not (names := names - {*SEEN_IN_EFFECT, *trial.surface.prepared.env}):
        return {}
    if trial.make_surface or (seen := await _seen_by_a_hook(trial, names, {})) is None:
        trial.not_probed.append(
            f"Whether the build sets {listed(sorted(names))}: no added hook could show it."
        )
        return {}
    if not (missing := names - seen):
        return {}
    # The build also keeps from hooks some variables that it does set. One that stops all hooks was not set.
    control = await _seen_by_a_hook(trial, missing, {name: values[name] for name in missing})
    return {
        f"{places[name]}: env.{name}": f"{places[name]}: the build does not take `{name}` from "
        "there; set it in the job's environment, and in the lane's `env`"
        for name in sorted(missing if control is None else control)
    }


async def _seen_by_a_hook(
    trial: TrialCore, names: Collection[str], env: Mapping[str, str]
) -> set[str] | None:
    """Which of these a hook gets, in another start with `env` added. None if the hook did not run."""
    with new_sandbox() as sandbox:
        other = TrialCore(trial.target, trial.files, sandbox, trial.boundaries, trial.patience)
        record, words = sandbox.kit / "variables-seen", " ".join(f"${{{name}+{name}}}" for name in names)
        hook = {"type": "command", "command": f"echo {words} >{shlex.quote(str(record))}"}
        other.rig.hooks["SessionStart"] = [{"hooks": [hook]}]
        other.rig.env |= env
        try:
            await other.play()
        except Inconclusive:
            if not env:
                raise
        return {*read_text(record).split()} if record.is_file() else None
