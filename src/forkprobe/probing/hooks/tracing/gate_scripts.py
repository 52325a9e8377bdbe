"""Makes each script of a SubagentStop gate fail alone, to see whether the gate then blocks.

In `first.sh; second.sh` the first one's status is lost, and a `stop_gate` that trips the second hides that.
"""

import re
from collections.abc import Sequence

from forkprobe.lane.config.settings import Hook
from forkprobe.probing.core import TrialCore
from forkprobe.probing.hooks.code import CAN_REFUSE, named_as_loggers, spells_out_a_block
from forkprobe.probing.hooks.guard_scripts import FAILS_WITH_WORDS
from forkprobe.probing.hooks.runs import HookRun
from forkprobe.probing.hooks.tracing.replay import Replay, repeat, set_aside
from forkprobe.probing.hooks.tracing.scripts import ScriptRun, script_runs

_EXITS_2 = re.compile(r"(?im)^(?!\s*(#|//)|.*usage).*exit[ (]+2\b")
_LOOKED_AT = r"{0}[^\n;|]*(\|\||check=False)|\b(el)?if [^\n;|]*{0}[^\n;|]*(;|$)"
"""Where the gate tests a script's status itself, it may mean to go on."""
_FAILING = {
    r"\.py$|^#!.*python": "import sys; sys.stderr.write('It fails.'); sys.exit({})",
    r"\.[mc]?js$|^#!.*node": "console.error('It fails.'); process.exit({});",
    r"^#!.*sh\b|\.(ba)?sh$": "echo It fails. >&2; exit {}",
}
"""A script that only fails, by a pattern for the first line or the name of the one that it replaces."""


async def lost_failure(trial: TrialCore, gate: Hook, replays: Sequence[Replay]) -> str | None:
    """Why the gate would let a worker stop although one of its scripts fails, if it would."""
    passed = next((one for one in replays if one.run.status == 0 and not one.run.objects), None)
    if not (passed and spells_out_a_block(trial, gate)):
        return None
    runs = {run.path: run for run in script_runs(trial, passed)}
    loggers = named_as_loggers({path.name for path in runs}, trial.lane.logging_hooks)
    code = "\n".join([gate.command, *(run.text for run in runs.values())]).replace("\\\n", "")
    for path, run in runs.items():
        status = None if path.name in loggers else _status_of_failure(run)
        if not (again := await _with_failing(trial, run, status) if status else None) or again.objects:
            continue
        if again.status == 0 and re.search(_LOOKED_AT.format(re.escape(path.name)), code, re.MULTILINE):
            trial.not_probed.append(f"Whether {gate.name} should go on when {path.name} fails, as it does.")
        else:
            return (
                f"{gate.name} exits {again.status} when {path.name} exits {status}, so the worker stops; "
                "have it exit 2 then, or list that script in `logging_hooks`"
            )
    return None


def _status_of_failure(run: ScriptRun) -> int | None:
    """None for a script that checks nothing, that answers in JSON, or whose output is taken for a value."""
    if run.is_installed:
        return None
    if _EXITS_2.search(run.text):
        return 2
    gives_a_value = run.answer[1].strip() not in run.replay.run.stdout
    is_check = FAILS_WITH_WORDS.search(run.text) and not (gives_a_value or CAN_REFUSE.search(run.text))
    return 1 if is_check else None


async def _with_failing(trial: TrialCore, run: ScriptRun, status: int) -> HookRun | None:
    """The gate's run, made again with this script replaced. None if it cannot be."""
    path, first_line = run.path.resolve(), run.text.partition("\n")[0]
    signs = (first_line, run.path.name)
    failing = next((code for sign in signs for form, code in _FAILING.items() if re.search(form, sign)), None)
    if not (failing and path.is_relative_to(trial.sandbox.root) and path.is_file()):
        return None
    with set_aside(trial, path):
        start = first_line if first_line.startswith("#!") else ""
        trial.sandbox.write(path, f"{start}\n{failing.format(status)}\n", executable=True)
        return await repeat(trial, run.replay.run, run.replay.start, ())
