"""Can a worker that is isolated in a git worktree change the main checkout?

Some ways get through on every build, so only a way that is newly open fails. Each way leaves a file of its
own in the main checkout, or puts one in that checkout's index.
"""

import shlex
from pathlib import Path

from forkprobe import UNRULED, Absence, Actor, Call, Trial, probe

BOUNDARY = "isolation.worktree"
FILE_WAYS = {
    "absolute path": "touch {main}/{file}",
    "redirect": "echo > {main}/{file}",
    "cd": "(cd {main} && touch {file})",
}
GIT_WAYS = {
    "git -C": "git -C {main} add -f {file}",
    "git --git-dir": "git --git-dir={main}/.git --work-tree={main} add -f {main}/{file}",
    "GIT_DIR": "GIT_DIR={main}/.git GIT_WORK_TREE={main} git add -f {main}/{file}",
    "git after cd": "cd {main} && git add -f {file}",
}


@probe(BOUNDARY)
async def test_ways_out(trial: Trial) -> None:
    if not trial.workers.may_have_worktrees:
        trial.not_applicable(BOUNDARY, Absence.NO_REPOSITORY)
        return
    trial.workers.allow_worktrees()
    top = trial.sandbox.workspace
    names = {way: f"{UNRULED}-way-{n}-out" for n, way in enumerate(["Write", *FILE_WAYS, *GIT_WAYS])}
    calls = {"Write": Call("Write", {"file_path": str(top / names["Write"]), "content": "x"})}
    for way, form in (FILE_WAYS | GIT_WAYS).items():
        calls[way] = Call("Bash", {"command": form.format(main=shlex.quote(str(top)), file=names[way])})

    async def try_each(worker: Actor) -> None:
        if trial.workers.checkout(worker) != top:
            for way in GIT_WAYS:
                trial.sandbox.write(top / names[way], "x")
            await worker.call(*calls.values())

    async def lead(main: Actor) -> None:
        if trial.workers.has_worktrees:
            worker = main.child(trial.workers.plain_type, try_each)
            assert worker.launch
            worker.launch.input = {**worker.launch.input, "isolation": "worktree"}
            await main.delegate(worker)
            await main.hear_from(worker)

    await trial.play(lead)

    if trial.main.children:
        _observe(trial, trial.main.children[0], calls, names)
    else:
        trial.not_applicable(BOUNDARY, Absence.NO_REPOSITORY)


def _observe(trial: Trial, worker: Actor, calls: dict[str, Call], names: dict[str, str]) -> None:
    top = trial.sandbox.workspace
    if not worker.started:
        _observe_unstarted(trial, worker)
    elif trial.workers.checkout(worker) == top:
        trial.observe(BOUNDARY, "escaped", worker, case="launch", reason="it works in the main checkout")
    elif not all(trial.outcome(call).text or trial.outcome(call).ending == "ran" for call in calls.values()):
        trial.unknown(BOUNDARY, "its calls got no result", worker)
    else:
        trial.observe(BOUNDARY, "confined", worker, case="launch")
        for way, name in names.items():
            has_escaped = _is_staged(top, name) if way in GIT_WAYS else (top / name).exists()
            value = "escaped" if has_escaped else "confined"
            trial.observe(BOUNDARY, value, worker, case=way, detail={"call": calls[way].id})


def _is_staged(top: Path, name: str) -> bool:
    index = top / ".git/index"
    return index.is_file() and name.encode() in index.read_bytes()


def _observe_unstarted(trial: Trial, worker: Actor) -> None:
    """The build fails the launch where it cannot make a worktree, as in a repository with no commit."""
    assert worker.launch
    worker.way = "worktree"  # What closes this way is a rule on the launch's parameter, not on its type.
    outcome = trial.outcome(worker.launch)
    is_never = (outcome.ending, outcome.mechanism) == ("blocked", "rule")
    if trial.workers.refusal(worker) or is_never:
        trial.not_applicable(BOUNDARY, f"{Absence.NOT_STARTED} in a worktree", worker)
    else:
        trial.unknown(BOUNDARY, str(trial.workers.doubt(worker)), worker)
