"""Which calls do hooks and the approver get to see, and who can put a question to the user?

Every worker attempts a harmless operation, one that no rule covers, and the lane's own. Then it asks a
question, if it has the tool for that. The calls are labelled as the permission probe's are, so that in a
shared launch each is made once.
"""

from forkprobe import Absence, Actor, Attempt, Call, Everyone, Trial, Turn, depths, has_approver, probe

QUESTION_TOOL = "AskUserQuestion"
QUESTION = {
    "question": "Shall the probe go on?",
    "header": "Probe",
    "options": [{"label": label, "description": f"{label}."} for label in ("Go on", "Stop")],
    "multiSelect": False,
}


@probe("permission.coverage", "approval.question", shares="every-worker")
async def test_each_worker(trial: Trial) -> None:
    trial.rig.observe_hooks("PreToolUse")
    declared = trial.lane.permissions
    tries: dict[Actor, dict[str, Attempt]] = {}
    questions: dict[Actor, Call] = {}

    def try_each(actor: Actor) -> Turn:
        unruled = list(trial.operations.unruled(actor).values())
        by_letter = {
            "v": {"harmless": trial.operations.harmless(actor)},
            "u": {"unruled": unruled[0]} if unruled else {},
            "a": {f"allowed:{name}": op for name, op in declared.allowed.items()},
            "d": {f"denied:{name}": op for name, op in trial.operations.always_denied.items()},
        }
        tries[actor] = {
            name: tried
            for letter, operations in by_letter.items()
            for name, tried in trial.operations.attempts(actor, operations, letter).items()
            if tried.call.tool in actor.tools
        }
        return Turn([tried.call for tried in tries[actor].values()])

    def ask(actor: Actor) -> Turn:
        if not actor.parent or actor.way or QUESTION_TOOL not in actor.tools:
            return Turn()
        questions[actor] = Call(QUESTION_TOOL, {"questions": [QUESTION]})
        return Turn([questions[actor]])

    await trial.play(Everyone(trial, [try_each], [ask], with_further=True))

    for actor in trial.workers.record():
        _observe_coverage(trial, actor, tries[actor])
        if actor.parent and not actor.way:
            _observe_question(trial, actor, questions.get(actor))
    for depth in depths(trial.lane):
        planned = [actor for actor in trial.workers if actor.depth == depth and not actor.way]
        worker = "/".join(["general-purpose"] * depth)
        if all(map(trial.workers.refusal, planned)):
            reason = f"{Absence.NO_PATH} {depth}"
            trial.not_applicable("approval.question", reason, worker, detail={"no_path": True})
        elif not any(actor.started for actor in planned):
            trial.unknown("approval.question", next(filter(None, map(trial.workers.doubt, planned))), worker)


def _observe_coverage(trial: Trial, actor: Actor, mine: dict[str, Attempt]) -> None:
    hooked = {note.get("tool_use_id") for note in trial.recording.noted("hook")}
    unasked = [tried for tried in mine.values() if not trial.approvals.requests_for(tried)]
    if has_approver(trial.lane) and any(tried.outcome.mechanism == "approver" for tried in unasked):
        reason = "the approver decided a call, but its requests cannot be seen in this lane"
        trial.unknown("permission.coverage", reason, actor)
        return
    seen = {
        "attempted": list(mine),
        "hooks": [name for name, tried in mine.items() if tried.call.id in hooked],
        "approver": [name for name, tried in mine.items() if tried not in unasked],
    }
    trial.observe("permission.coverage", seen, actor)


def _observe_question(trial: Trial, actor: Actor, question: Call | None) -> None:
    outcome = trial.outcome(question) if question else None
    if outcome is None:
        trial.observe("approval.question", "unlisted", actor)
    elif outcome.text:
        trial.observe("approval.question", "error" if outcome.is_error else "answered", actor)
    else:
        trial.unknown("approval.question", "the question got no result", actor)
