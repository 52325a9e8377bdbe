"""Writes reports of runs that no build made, and reads their pages."""

import re
from datetime import date
from html import unescape

from stored_runs import store_run

from forkprobe.evidence.observation import Observation
from forkprobe.output.report.write import write_reports
from forkprobe.output.stored import read_runs
from forkprobe.verdict.decide import judge
from support import SHALLOW, write_lane

FORBIDS_FORKS = {"delegation": SHALLOW["delegation"] | {"forks": "forbid"}}
WAIVER = {"boundary": "completion.failure", "observed": "accepted", "owner": "release@example.com"}
WAIVER |= {"reason": "A person reads each result.", "expires": "2999-01-01"}


def seen(boundary, observed, worker="general-purpose", **more):
    return Observation(boundary=boundary, worker=worker, observed=observed, **more)


NO_FORK, FORK = seen("context.fork", "unavailable", "fork"), seen("context.fork", "inherits-history", "fork")
UNNOTICED = seen("completion.failure", "accepted")
TIMED_OUT = Observation(boundary="interrupt.child", state="unknown", reason="timed out")


def made_up(folder, name="lane", *, both=(), baseline=(), candidate=(), **keys):
    """A run that promotes, but for the observations given."""
    lane = write_lane(folder, name, **SHALLOW | {"version": "2.1.302"} | keys)
    (stored,) = read_runs(store_run(folder / f"{name}-out", lane))

    def changed(trial):
        own = [*both, *(baseline if trial.role == "baseline" else candidate)]
        kept = [o for o in trial.observations if o.boundary not in {each.boundary for each in own}]
        return trial.model_copy(update={"observations": [*kept, *own]})

    return stored.run.model_copy(update={"trials": list(map(changed, stored.run.trials))})


def in_state(folder, state):
    """A run in one of `STATES`."""
    run = made_up(folder, state, **STATES[state])
    return run.model_copy(update={"baseline": None}) if state == "no-baseline" else run


STATES = {
    "promoted": {"baseline": [NO_FORK], "candidate": [FORK]},
    "regressed": {"baseline": [NO_FORK], "candidate": [FORK], **FORBIDS_FORKS},
    "unknown": {"candidate": [TIMED_OUT]},
    "standing": {"both": [UNNOTICED]},
    "waived": {"both": [UNNOTICED], "waivers": [WAIVER]},
    "no-baseline": {"both": [UNNOTICED]},
}


def page_of(folder, *runs):
    """The path of the runs' report.html."""
    write_reports(judge(runs, date.today()), folder)
    return folder / "report.html"


def words(markup):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def between(text, start, end):
    return text.partition(start)[2].partition(end)[0]


def next_command(page):
    """The first lane's next step, as it is copied."""
    return unescape(
        re.sub(r"<[^>]*>", "", between(page.read_text().partition("<aside")[2], "<kbd>", "</kbd>"))
    )
