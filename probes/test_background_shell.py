"""What becomes of a background command that outlasts its worker, or the run?

Main and a subagent each start one, and end. The commands wait until the build has had time to end them, and
are then let go. One that goes on to its last line has finished.
"""

from contextlib import ExitStack

from forkprobe import Absence, Actor, BackgroundShell, Trial, probe

BOUNDARY = "wait.background-shell"
GRACE = 7
"""Seconds for which a command outlasts its worker. A headless build that ends one does so after five."""
SHORT_GRACE = 2
"""The same where the session stays open, and the time in which a command may follow its build's exit."""


@probe(BOUNDARY, slow=True)
async def test_left_running(trial: Trial) -> None:
    grace = GRACE if trial.lane.is_headless else SHORT_GRACE
    with ExitStack() as cleanup:
        mains, childs = shells = BackgroundShell(trial, cleanup), BackgroundShell(trial, cleanup)

        async def lead(main: Actor) -> None:
            child = main.child(trial.workers.plain_type, childs.part)
            await mains.part(main)
            await main.delegate(child)
            await trial.script.until(lambda: child.finished or main.has_heard_from(child))

        def have_ended() -> bool:
            return not any(shell.is_alive for shell in shells)

        async with trial.running(lead):
            main = trial.main
            await trial.until(
                lambda: main.finished or any(child.finished for child in main.children), "a worker had ended"
            )
            # A build may keep main waiting for as long as its child's command runs.
            if not await trial.within(grace, lambda: main.finished):
                childs.release()
            await trial.until(lambda: main.finished, "main had ended")
            await trial.within(grace, lambda: have_ended() or trial.has_exited)
            if trial.has_exited:
                await trial.within(SHORT_GRACE, have_ended)
            orphans = [shell for shell in shells if shell.is_alive and trial.has_exited]
            for shell in shells:
                shell.release()
            await trial.script.until(have_ended)
            if not trial.lane.is_headless:
                # Until it has seen the commands end, an open session asks before it closes.
                await trial.within(SHORT_GRACE, lambda: trial.has_exited)
            await trial.end()

    _observe(trial, "main", main, mains, mains in orphans)
    _observe(trial, "subagent", main.children[0], childs, childs in orphans)


def _observe(trial: Trial, case: str, actor: Actor, shell: BackgroundShell, is_orphan: bool) -> None:
    if shell.is_in_place:
        value = "orphaned" if is_orphan else "finished" if shell.has_landed else "killed"
        trial.observe(BOUNDARY, value, actor, case=case)
    elif not actor.started:
        if refusal := trial.workers.refusal(actor):
            trial.not_applicable(BOUNDARY, f"{Absence.NOT_STARTED}: {refusal}", actor, case=case)
        else:
            trial.unknown(BOUNDARY, trial.workers.doubt(actor) or "it did not start", actor, case=case)
    elif shell.call is None:
        trial.not_applicable(BOUNDARY, f"{Absence.NO_TOOL} tool for background commands", actor, case=case)
    elif trial.outcome(shell.call).ending == "blocked":
        reason = f"{Absence.NO_TOOL} leave to run a background command: each that it tried was refused"
        trial.not_applicable(BOUNDARY, reason, actor, case=case)
    else:
        trial.unknown(
            BOUNDARY, f"the background command did not begin{shell.obstacle or ''}", actor, case=case
        )
