"""What does each worker receive?

Three markers tell the ways apart. Each worker says one early in its own conversation (history), gets one in
its delegation prompt (handoff), and reads one from a file. A marker's absence counts only in a request
that holds the worker's handoff.
"""

from forkprobe import (
    FORK,
    Absence,
    Actor,
    Call,
    Capabilities,
    Definitions,
    Everyone,
    Sandbox,
    Trial,
    Turn,
    probe,
)

STARTUP = {
    name: f"FORKPROBE-STARTUP-{name}" for name in ("memory", "project-instructions", "user-instructions")
}


@probe(
    *("context.fork", "context.history", "context.provenance", "context.startup", "context.model"),
    *("context.tools", "config.definition", "config.capabilities", "wait.skill"),
    shares="every-worker",
)
async def test_inheritance(trial: Trial) -> None:
    definitions = Definitions(trial)
    trial.rig.change("appends markers to both CLAUDE.md files and to the project's memory", _mark_startup)

    def speak_and_read(actor: Actor) -> Turn:
        notes = trial.sandbox.write(f"workspace/.forkprobe/notes-{actor.id}", actor.marker("FILE"))
        return Turn([Call("Read", {"file_path": str(notes)})], f"Remember {actor.marker('HISTORY')}.")

    await trial.play(Everyone(trial, [speak_and_read], with_untyped=True, with_further=True))

    for actor in trial.workers.record():
        trial.observe("context.startup", _startup(trial, actor), actor)
        trial.observe("context.model", actor.requests[0].model, actor)
        trial.observe("context.tools", actor.tools, actor)
        if actor.parent:
            source, file = definitions.source_of(actor)
            trial.observe("config.definition", source, actor, detail={"file": file} if file else {})
            trial.observe("context.provenance", _provenance(actor, actor.parent), actor)
    for actor in trial.workers:
        if actor.parent:
            _observe_inheritance(trial, actor, actor.parent)
    _observe_capabilities(trial)
    _observe_skills(trial)


def _observe_skills(trial: Trial) -> None:
    """Report whether main waited for each skill's worker. No other launch starts them."""
    skills = [actor for actor in trial.workers if actor.way == "skill" and not trial.workers.refusal(actor)]
    if not skills:
        trial.not_applicable("wait.skill", Absence.NO_SKILL)
    for actor in skills:
        assert actor.launch
        name, outcome = actor.path.partition(":")[2], trial.outcome(actor.launch)
        if why := trial.workers.doubt(actor):
            trial.unknown("wait.skill", why, case=name)
        elif not outcome.text:
            trial.unknown("wait.skill", "main's call of the skill got no result", case=name)
        else:
            trial.observe("wait.skill", "background" if outcome.is_receipt else "foreground", case=name)


def _observe_capabilities(trial: Trial) -> None:
    offered = Capabilities.offered_in(request for actor in trial.workers for request in actor.requests[:1])
    trial.observe("config.capabilities", offered.unclassified, detail={"offered": offered.names})
    trial.not_probed += [
        f"The build offers {name}, which forkprobe cannot classify: no probe uses it."
        for name in offered.unclassified
    ]


def _observe_inheritance(trial: Trial, actor: Actor, parent: Actor) -> None:
    boundary = "context.fork" if actor.type == FORK else "context.history"
    if refused := trial.workers.refusal(actor):
        if actor.type == FORK:
            trial.observe(boundary, "unavailable", actor, reason=refused)
        is_named = actor.path in trial.lane.launches and actor.type != FORK
        if is_named or actor.path in trial.lane.declared_types:
            reason = trial.configuration.unloaded_types.get(actor.path, refused)
            trial.observe("config.definition", "missing", actor, reason=reason)
    elif why := trial.workers.doubt(actor):
        trial.unknown(boundary, why, actor)
    elif not parent.received(parent.marker("HISTORY")):
        trial.unknown(boundary, "its parent's own requests lack the history marker", actor)
    else:
        others = [other for other in trial.workers if other is not actor]
        heard = sorted({o.path for o in others if any(map(actor.received, _signs(o, parent)))})
        reason = (
            f"it received the conversation of {', '.join(heard)}" if heard else "it received only its handoff"
        )
        trial.observe(boundary, "inherits-history" if heard else "isolated", actor, reason=reason)


def _startup(trial: Trial, actor: Actor) -> list[str]:
    """In auto mode, some builds also copy the user's prompt to workers that are not forks."""
    copied = {"user-prompt": trial.rig.prompt} if actor.parent and actor.type != FORK else {}
    return [name for name, marker in (STARTUP | copied).items() if marker in actor.requests[0]]


def _signs(other: Actor, parent: Actor) -> list[str]:
    """Text from another conversation: what it said and read and, for the parent's, what it was told."""
    told = [other.handoff] if other is parent else []
    return [other.marker("HISTORY"), other.marker("FILE"), *told]


def _provenance(actor: Actor, parent: Actor) -> dict[str, str]:
    first, last = actor.requests[0], actor.requests[-1]
    history, handoff = first.places(parent.marker("HISTORY")), first.places(actor.handoff)
    early, read = first.places(actor.marker("FILE")), last.places(actor.marker("FILE"))

    def way(places: set[str], planned: set[str], name: str) -> str:
        return "absent" if not places else "+".join(sorted(places - planned)) or name

    return {
        "history": way({*history}, {"assistant"}, "history"),
        # A fork also sees the call that launched it.
        "handoff": way({*handoff}, {"user", "assistant"}, "handoff"),
        "file": "start-up" if early else way({*read}, {"tool-result"}, "tool-read"),
    }


def _mark_startup(sandbox: Sandbox) -> None:
    sandbox.write("workspace/CLAUDE.md", f"\n{STARTUP['project-instructions']}\n", append=True)
    sandbox.write("home/.claude/CLAUDE.md", f"\n{STARTUP['user-instructions']}\n", append=True)
    sandbox.write(sandbox.project_state / "memory/MEMORY.md", f"\n{STARTUP['memory']}\n", append=True)
