"""What a CI log shows while trials run."""

from rich.progress import Progress

from forkprobe.cli._display import TrialProgress
from forkprobe.evidence.observation import TrialResult

RESULT = TrialResult(lane="nightly", role="candidate", probe="wait.main", boundaries=[])


def test_a_log_gets_the_time_left_and_a_line_while_no_trial_ends(capsys):
    now = [0]
    progress = TrialProgress(Progress(disable=True), lambda: now[0])
    progress.expect(33)
    for second in (9, 20, 28, 29, 30, 60, 90):
        now[0] = second
        progress.advance(RESULT) if second in (28, 29, 30) else progress.break_silence()
    assert capsys.readouterr().err.splitlines() == [
        "[0/33] trials are running (20 s so far)",
        "[1/33] nightly (candidate): wait.main (28 s so far)",
        "[3/33] trials are running (60 s so far, about 30 s left)",
        "[3/33] trials are running (90 s so far, longer than the others took)",
    ]
