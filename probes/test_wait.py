"""Who waits for whom, and where does a nested worker's result go?

The launcher's next request settles the first question: its tool result is either the worker's output
(foreground) or a receipt for the launch (background). No clock is involved.
"""

from forkprobe import Actor, Inconclusive, PlannedWorker, Trial, depths, probe

LAUNCHER_GRACE = 2
"""Some builds report a launcher's end only after its workers'. There, no sign of it can be waited for."""
LOST = (
    "main does not wait for its child by default, and the step ends at main's first result, so the child's "
    "work can be lost"
)
BY_TASK = "a hook makes main wait, but not for a task that has the words of that hook's code"


@probe("wait.main", "wait.main-foreground", shares="delegation")
async def test_main(trial: Trial) -> None:
    plain, asked = PlannedWorker(), PlannedWorker(background=False)
    worded: list[Actor] = []

    async def lead(main: Actor) -> None:
        await trial.workers.at_depth(1, plain)(main)
        await trial.workers.at_depth(1, asked)(main)
        if words := trial.workers.words_that_may_change_waiting:
            worded.append(main.child(trial.workers.plain_type))
            for launch in filter(None, [worded[0].launch]):
                task = {key: f"{launch.input[key]} {words}" for key in ("prompt", "description")}
                launch.input = {**launch.input, **task}
            await main.delegate(*worded)

    await trial.play(lead)
    if trial.workers.reached(1):
        default = _scheduling(trial, plain.actor)
        others = [_scheduling(trial, actor) for actor in worded if actor.started]
        reason = BY_TASK if default == "foreground" and "background" in others else ""
        default = "background" if reason else default
        is_lost = default == "background" and trial.lane.ends_at_first_result
        trial.observe("wait.main", default, plain.actor, reason=reason, fault=LOST if is_lost else None)
        trial.observe("wait.main-foreground", _scheduling(trial, asked.actor), asked.actor)


@probe(
    *("wait.nested", "wait.nested-result", "wait.background-nested", "wait.nested-failure"),
    cases=lambda lane: depths(lane)[1:],
    shares="delegation",
)
async def test_nested(trial: Trial, case: int) -> None:
    default = PlannedWorker(lambda launcher: _end_early(trial, launcher, None))
    background = PlannedWorker(lambda launcher: _end_early(trial, launcher, True))
    failing = PlannedWorker(lambda launcher: _await_failure(trial, launcher))

    async def lead(main: Actor) -> None:
        if not trial.workers.running_cap:
            await trial.workers.at_depth(case - 1, default, background, failing)(main)
            return
        for launcher in (default, background, failing):  # All at once might leave their workers no room.
            await trial.workers.at_depth(case - 1, launcher)(main)
            await main.hear_from(*main.children)

    await trial.play(lead)
    if not trial.workers.reached(case):
        return
    worker = default.actor.children[-1]
    trial.observe("wait.nested", _scheduling(trial, worker), worker)
    for boundary, planned in (("wait.nested-result", default), ("wait.background-nested", background)):
        worker = planned.actor.children[-1]
        if not worker.finished or len(planned.actor.children) < 2:
            raise Inconclusive("a nested worker never gave its result")
        heard = trial.script.heard(worker.output)
        where = "launcher" if planned.actor in heard else "main" if set(heard) - {worker} else "lost"
        trial.observe(boundary, where, worker, reason=f"the nested result {_ARRIVALS[where]}")

    worker = failing.actor.children[0]
    status = failing.actor.notice_of(worker)
    if not worker.finished or worker.receipt is None or (worker.is_in_background and not status):
        trial.unknown("wait.nested-failure", "the launcher was never told how its worker ended", worker)
    else:
        reported = worker.receipt.get("is_error") or status == "failed"
        trial.observe("wait.nested-failure", "reported" if reported else "masked", worker)


_ARRIVALS = {
    "launcher": "reached its launcher",
    "main": "went past its launcher, which had already ended",
    "lost": "reached nobody",
}


async def _end_early(trial: Trial, launcher: Actor, background: bool | None) -> None:
    """A first call shows whether the launcher must wait. If not, the second worker outlasts it."""
    trial_run = launcher.child(trial.workers.plain_type, background=background)
    await launcher.delegate(trial_run)

    async def outlast_launcher(_: Actor) -> None:
        if trial_run.is_in_background:
            await trial.script.until(lambda: launcher.finished)
            await trial.within(LAUNCHER_GRACE, lambda: trial.script.heard(launcher.output))

    if trial_run.is_in_background:
        await _stay_until_told(trial, launcher, trial_run)
    await launcher.delegate(launcher.child(trial.workers.plain_type, outlast_launcher, background=background))


async def _await_failure(trial: Trial, launcher: Actor) -> None:
    worker = launcher.child(trial.workers.plain_type, Actor.fail)
    await launcher.delegate(worker)
    if worker.is_in_background:
        await _stay_until_told(trial, launcher, worker)


async def _stay_until_told(trial: Trial, launcher: Actor, worker: Actor) -> None:
    """News of a background worker comes with a turn, so the launcher keeps taking them."""
    await trial.script.until(lambda: worker.finished)
    for call in trial.operations.idle_calls():
        if launcher.notice_of(worker):
            return
        await launcher.call(call)


def _scheduling(trial: Trial, worker: Actor) -> str:
    receipt = worker.receipt
    if not worker.finished or receipt is None or receipt.get("is_error"):
        raise Inconclusive(f"{worker.path} did not run to its end")
    waited = not worker.is_in_background
    launcher = worker.parent
    assert launcher
    assert worker.launch
    resumed = next(request for request in launcher.requests if worker.launch.id in request.results)
    flags = trial.workers.announced_backgrounding(worker)
    if (waited and worker.output not in resumed) or waited in flags:
        raise Inconclusive(
            f"the launcher's request and the build's events disagree on who waited for {worker.path}"
        )
    return "foreground" if waited else "background"
