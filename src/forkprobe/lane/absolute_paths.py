"""Doubts a hook that reaches into this clone by its absolute path, and so past the trial's copy."""

import os
import re

from forkprobe.lane.config.sources import settings_variables
from forkprobe.lane.globs import matcher
from forkprobe.lane.ignored import Checkout
from forkprobe.lane.inputs import Inputs
from forkprobe.lane.load import LaneFile
from forkprobe.lane.surroundings import hooks_code


def doubt_absolute_paths(source: LaneFile, inputs: Inputs, checkout: Checkout, hooks_name: set[str]) -> None:
    """Doubt each file that a hook names in that way. Production's checkout may lie elsewhere, or lack it."""
    lane, project = source.lane, source.resolve(source.lane.project or ".")
    if not (code := hooks_code(lane, inputs)):
        return
    code = "\n".join(
        [re.sub(r"(?m)^\s*(#|//).*", "", code), *lane.env.values(), *settings_variables(lane, inputs)]
    )
    roots = "|".join(re.escape(str(root)) for root in {project, project.resolve()})
    named = {
        os.path.normpath(f".{rest}")
        for rest in re.findall(rf"(?<![\w./])(?:{roots})(?![\w.-])([\w./@-]*)", code)
    }
    if "." in named:  # The rest of the path is joined to it elsewhere.
        named |= checkout.lacks([name for name in hooks_name if os.path.isfile(project / name)]).keys()  # noqa: PTH113
    is_kept = matcher(lane.keep_ignored)
    for name in sorted(named - {"."}):
        if os.path.isfile(project / name) and not is_kept(name):  # noqa: PTH113
            inputs.doubts[name] = (
                f"a hook reaches {name} by this clone's absolute path, so a clean checkout is not what was "
                'probed; use "$CLAUDE_PROJECT_DIR" in its place, or list the file in `keep_ignored` if '
                "production has it at that very path"
            )
