"""Start the lane as a clean checkout has it: a script that misses a git-ignored file may still exit 0."""

from forkprobe import Lane, Trial, probe

CASE = "without git-ignored files"


def _if_it_has_programs(lane: Lane) -> list[str]:
    has_programs = lane.command or lane.setup or lane.sdk.options or not isinstance(lane.consumer, str | None)
    return ["programs"] if lane.is_headless and has_programs else []


@probe("config.settings", cases=_if_it_has_programs)
async def test_clean_checkout(trial: Trial, case: str) -> None:
    if doubt := await trial.configuration.doubt_about_ignored_files():
        trial.unknown("config.settings", doubt, case=CASE)
