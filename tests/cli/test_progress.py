"""What a CI log shows while trials run."""

from rich.progress import Progress

from forkprobe.cli._display import TrialProgress
from forkprobe.evidence.observation import TrialResult

RESULT = TrialResult(lane="nightly", role="candidate", probe="wait.main", boundaries=[])


def test_a_log_gets_the_time_left_and_a_line_while_no_trial_ends(capsys):
    now = [0]
    progress = TrialProgress(Progress(disable=True), lambda: now[0])
    progress.expect(33)
    for second, step in ((9, "wait"), (20, "wait"), (28, "end"), (29, "end"), (30, "end"), (60, "wait")):
        now[0] = second
        progress.advance(RESULT) if step == "end" else progress.break_silence()
    assert capsys.readouterr().err.splitlines() == [
        "[0/33] trials are running (20 s so far)",
        "[1/33] nightly (candidate): wait.main (28 s so far)",
        "[3/33] trials are running (60 s so far, about 30 s left)",
    ]
