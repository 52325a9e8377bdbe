"""Gives each refusal that could not be made again, such as one that needs a `when`, to at most one script."""

from collections.abc import Sequence

from forkprobe.probing.core import TrialCore
from forkprobe.probing.hooks.chained_guards import phrases_in, sole_owners
from forkprobe.probing.hooks.runs import HookRun
from forkprobe.probing.hooks.tracing.replay import Replay
from forkprobe.probing.hooks.tracing.scripts import script_runs


def left_undecided(
    trial: TrialCore, undecided: Sequence[str], refusals: Sequence[HookRun], replays: Sequence[Replay]
) -> list[str]:
    """The `undecided` guards that these refusals cannot account for.

    A refusal with one script's own words is that script's. One with no script's words may be any script's.
    """
    runs = (run for replay in replays for run in script_runs(trial, replay) if not run.started)
    phrases = {run.path: phrases_in(run.text) for run in runs}
    passed = (replay.run for replay in replays if not replay.run.refuses)
    usual = {phrase for run in passed for phrase in phrases_in(run.stderr + run.stdout)}
    left, wordless = [*undecided], 0
    for refusal in refusals:
        said = phrases_in(refusal.stderr + refusal.stdout) - phrases_in(str(refusal.input.get("tool_input")))
        match [path.name for path in sole_owners(said - usual, phrases)]:
            case []:
                wordless += 1
            case [script] if own := [guard for guard in left if f"{guard} ".startswith(f"{script} ")]:
                left.remove(own[0])
    return left if len(left) > wordless else []
