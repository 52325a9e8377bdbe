"""What a CI log shows while trials run."""

import re
import subprocess
import sys

import pytest
from rich.progress import Progress

from forkprobe.cli._display import TrialProgress
from forkprobe.evidence.observation import TrialResult
from shallow_lanes import definition
from support import SHALLOW, write_lane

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


def test_a_long_trial_gives_its_own_time_left(capsys):
    now = [1]
    progress = TrialProgress(Progress(disable=True), lambda: now[0])
    progress.expect(4)
    for _ in range(3):
        progress.advance(RESULT)
    now[0] = 61
    progress.partway("nightly (candidate): hook_health.each_hook", 6, 46, 400)
    now[0] = 401
    progress.break_silence()
    assert capsys.readouterr().err.splitlines()[1:] == [
        "[3/4] nightly (candidate): hook_health.each_hook has done 6 of 46 agent types "
        "(60 s so far, about 7 min left)",
        "[3/4] trials are running (7 min so far, about 60 s left)",
    ]


@pytest.mark.build
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_trial_says_how_many_types_it_has_done(tmp_path, jobs):
    files = {f"project/.claude/agents/t{n}.md": definition(f"t{n}", "") for n in range(4)}
    lane = write_lane(tmp_path, files=files, **SHALLOW)
    logging_all = "from forkprobe.cli import _display, main; _display._LOG_INTERVAL = 0.01; main()"
    arguments = ["run", lane, "--only", "context", "--jobs", str(jobs), "--no-cache", "--no-remedies"]
    command = [sys.executable, "-c", logging_all, *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert re.search(r"lane \(candidate\): context\.\w+ has done 6 of \d+ agent types", done.stderr), (
        done.stderr
    )
