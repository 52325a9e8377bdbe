"""Start the lane as a clean checkout has it: a script that misses a git-ignored file may still exit 0."""

from forkprobe import Lane, Trial, probe

CASE = "without git-ignored files"


def _what_may_use_them(lane: Lane) -> list[str]:
    """A lane's hooks are judged by its denied operations and its stop gate."""
    has_programs = lane.command or lane.setup or lane.sdk.options or not isinstance(lane.consumer, str | None)
    users = ["programs"] if has_programs else ["hooks"] if lane.permissions.denied or lane.stop_gate else []
    return users if lane.is_headless else []


@probe("config.settings", cases=_what_may_use_them)
async def test_clean_checkout(trial: Trial, case: str) -> None:
    if doubt := await trial.configuration.doubt_about_ignored_files(only_hooks=case == "hooks"):
        trial.unknown("config.settings", doubt, case=CASE)
