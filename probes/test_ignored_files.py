"""Start the lane as a clean checkout has it: a script that misses a git-ignored file may still exit 0."""

from forkprobe import Lane, Trial, probe

CASE = "without git-ignored files"


def _if_it_has_programs(lane: Lane) -> list[str]:
    return ["programs"] if lane.is_headless and (lane.command or lane.setup) else []


@probe("config.settings", cases=_if_it_has_programs)
async def test_clean_checkout(trial: Trial, case: str) -> None:
    if not trial.configuration.has_ignored_files:
        return
    trial.rig.trace_setup = trial.rig.trace_command = True
    await trial.play()
    if doubt := await trial.configuration.doubt_about_ignored_files():
        trial.unknown("config.settings", doubt, case=CASE)
