"""Plans the workers of a lane's forking skills.

A model cannot start a skill that is for users only, and a skill's inline commands may need the network. One
that has `paths`, or lies in a subfolder, is offered only after work on those files. So the trial gets a copy
of such a skill, without any of that, and the copy's worker stands for the skill's.
"""

import os
import re
import shutil
from collections.abc import Collection, Iterator
from functools import lru_cache, partial
from pathlib import Path

from forkprobe.evidence.ledger.records import SKILL
from forkprobe.evidence.observation import FORK, GENERAL
from forkprobe.lane.config.agents import front_matter_keys
from forkprobe.lane.config.flags import allowed_by_flags
from forkprobe.lane.config.reading import read_text
from forkprobe.lane.config.skills import (
    SKILL_FILE,
    ForkingSkill,
    forking_skills,
    forks,
    skill_files,
    subfolder_of,
)
from forkprobe.lane.inputs import WORKSPACE
from forkprobe.model.actor import Actor, Part
from forkprobe.model.wire import Call
from forkprobe.probing.core import TrialCore
from forkprobe.probing.guards import deny_rules, rules_meeting
from forkprobe.probing.prompts import given_prompt, invokes
from forkprobe.probing.target import TargetFiles
from forkprobe.sandbox.files import Sandbox

TOOL = "Skill"
_COPY = "-forkprobe"
_POSITIONS = 6
"""A skill may use only some of its arguments, as in `$1`, so this many are each the handoff."""
_PLACE = re.compile(r"/(skills/.*/SKILL|commands/.*)\.md$")
_USERS_ONLY = "disable-model-invocation"
_LEFT_OUT = re.compile(rf"^[\"']?(name|paths|{_USERS_ONLY})[\"']? *:.*\n(([ \t\]#]|- |$).*\n)*", re.MULTILINE)
"""A key, with the further lines of its value."""
_INLINE_COMMAND = re.compile(r"!(?=`)|(?<=```)!")


def forking_texts(trial: TrialCore) -> dict[str, str]:
    """The text of each forking skill among the lane's files, by its place."""
    files = trial.files.inputs.files.items()
    texts = {place: read_text(path) for place, path in files if _PLACE.search(place) and path.is_file()}
    return {place: text for place, text in texts.items() if forks(text)}


def add_copies(trial: TrialCore) -> bool:
    """Before the launch: add the copies. Returns whether the lane's files have a forking skill."""
    forking = forking_texts(trial)
    if places := [place for place, text in forking.items() if _needs_copy(text) or subfolder_of(place)]:
        description = (
            "copies each forking skill that is for users only, has inline commands or is offered only for "
            "some files, without those"
        )
        trial.rig.change(description, partial(_write_copies, trial, places))
    return bool(forking)


def is_for_a_copy(call: Call) -> bool:
    """Whether a call starts the copy of a skill. Its refusal says nothing of the skill itself."""
    return call.tool == TOOL and str(call.input.get("skill")).endswith(_COPY)


def loadable_skills(trial: TrialCore) -> list[tuple[str, Path]]:
    """After the launch: the name and file of each skill and command, with those of subfolders."""
    return skill_files(trial.sandbox.root, trial.recording.arguments, _in_subfolders(trial.files))


@lru_cache(maxsize=4)
def _in_subfolders(files: TargetFiles) -> list[str]:
    return list(filter(subfolder_of, files.inputs.files))


def rules_granted_by(text: str) -> list[str]:
    """The `allowed-tools` of a skill or command."""
    granted = front_matter_keys(text).get("allowed-tools") or []
    listed = list(map(str, granted)) if isinstance(granted, list) else [str(granted)]
    return allowed_by_flags(["--allowedTools", *listed])


def waits_for_files(trial: TrialCore, name: str) -> bool:
    """Whether a skill that has `paths` or lies in a subfolder has no copy, and may be started later."""
    root = trial.sandbox.root
    lacking = [p for own, p in loadable_skills(trial) if own == name and not _copy_of(p, root).is_file()]
    texts = {path: read_text(path) for path in lacking}
    if any(front_matter_keys(text).get("paths") for text in texts.values()):
        return True
    below = (text for path, text in texts.items() if subfolder_of(os.path.relpath(path, root)))
    return not all(map(_is_for_users, below)) and not _rules_denying(trial, name)


def is_listed(trial: TrialCore, name: str) -> bool:
    """Whether the build told main of this skill."""
    told = (text for request in trial.main.requests[:1] for text in request.texts)
    return any(re.search(rf"(?m)^- {re.escape(name)}(: |$)", text) for text in told)


def is_prompted(trial: TrialCore, name: str) -> bool:
    """Whether the lane's prompt starts a skill or command, which no permission rule prevents."""
    prompts = [trial.lane.prompt, *map(given_prompt, [trial.lane.args, *trial.sandbox.invocations()])]
    return any(invokes(prompt, name) for prompt in prompts)


def prompted_fork(trial: TrialCore) -> str | None:
    """The forking skill that this trial's prompt started. A command may pipe its prompt in."""
    tasks = (event for event in trial.recording.events if event.get("subtype") == "task_started")
    prompts = [trial.rig.prompt, *map(given_prompt, trial.sandbox.invocations())]
    prompts += [str(task.get("description")) for task in tasks]
    names = (skill.name for skill in _own_forking_skills(trial))
    return next((name.replace("/", ":") for name in names if any(invokes(p, name) for p in prompts)), None)


def starts_without_tool(trial: TrialCore, name: str) -> bool:
    """Whether the lane's prompt or a person at its terminal can start a skill."""
    arguments = trial.sandbox.arguments()
    can_type = not trial.lane.is_headless or is_prompted(trial, name)
    return can_type and "--disable-slash-commands" not in arguments


def is_offered_to_anyone(trial: TrialCore, tool: str) -> bool:
    """Whether main, or any worker that has started, has this tool."""
    return any(tool in actor.tools for actor in trial.script.actors.values())


def plan_skills(
    trial: TrialCore,
    part: Part,
    stand_in: str,
    types: Collection[str] | None = None,
    *,
    for_the_model: bool = False,
) -> Iterator[Actor]:
    """A worker under main for each forking skill that can be started. `stand_in` ends each one's task.

    With `types`, only the skills that name one of those as their `agent`. With `for_the_model`, only
    those that a model may call.
    """
    for skill in _own_forking_skills(trial):
        if types is not None and skill.agent not in types:
            continue
        if for_the_model and _is_for_users(read_text(skill.path)):
            continue
        needs_tool = for_the_model or not starts_without_tool(trial, skill.name)
        denying = _rules_denying(trial, skill.name)
        if needs_tool and not is_offered_to_anyone(trial, TOOL):
            trial.not_probed.append(f"The skill {skill.name} was not started: no worker has the {TOOL} tool.")
        elif needs_tool and denying:
            trial.not_probed.append(f"The skill {skill.name} was not started: {denying[0]} denies it.")
        else:
            yield _worker(trial.main, skill, part, _name_to_call(skill, trial.sandbox.root), stand_in)


async def nest_skill(trial: TrialCore, parent: Actor, part: Part) -> None:
    """Try the forking skills under the lane's own rules. A subagent stops at the first that plays `part`."""
    for skill in _own_forking_skills(trial) if TOOL in parent.tools else []:
        worker = _worker(parent, skill, part, skill.name)
        await parent.delegate(worker)
        await parent.hear_from(worker)
        if worker.started and parent.parent:
            return


def _own_forking_skills(trial: TrialCore) -> list[ForkingSkill]:
    """The lane's forking skills, with those of subfolders and without the copies."""
    arguments = trial.sandbox.arguments()
    skills = forking_skills(trial.sandbox.root, arguments, _in_subfolders(trial.files))
    return [skill for skill in skills if not skill.name.endswith(_COPY)]


def _rules_denying(trial: TrialCore, name: str) -> list[str]:
    """A build may not expand a `*` within a name, so a rule with one does not count."""
    meeting = rules_meeting(trial, deny_rules(trial), Call(TOOL, {"skill": name}))
    return [rule for rule in meeting if not re.search(r"[^ :(]\*|\*[^)]", rule)]


def _worker(parent: Actor, skill: ForkingSkill, part: Part, name: str, *last_words: str) -> Actor:
    worker = parent.child(GENERAL if skill.agent in (None, FORK) else str(skill.agent), part)
    worker.way, worker.path = "skill", SKILL + skill.name.replace("/", ":")
    arguments = " ".join([*[worker.handoff] * _POSITIONS, *last_words])
    worker.launch = Call(TOOL, {"skill": name, "args": arguments})
    return worker


def _name_to_call(skill: ForkingSkill, root: Path) -> str:
    copy = _copy_of(skill.path, root)
    if not copy.is_file():
        return skill.name
    return copy.parent.name if subfolder_of(os.path.relpath(skill.path, root)) else skill.name + _COPY


def _needs_copy(text: str) -> bool:
    return _is_for_users(text) or bool(front_matter_keys(text).get("paths") or _INLINE_COMMAND.search(text))


def _is_for_users(text: str) -> bool:
    return str(front_matter_keys(text).get(_USERS_ONLY, "false")).lower() != "false"


def _copy_of(path: Path, root: Path) -> Path:
    if folder := subfolder_of(os.path.relpath(path, root)):
        name = re.sub(r"[^\w-]", "-", f"{folder}-{path.parent.name}{_COPY}")
        return root / WORKSPACE / ".claude/skills" / name / SKILL_FILE
    if path.name == SKILL_FILE:
        return path.parent.with_name(path.parent.name + _COPY) / SKILL_FILE
    return path.with_stem(path.stem + _COPY)


def _write_copies(trial: TrialCore, places: list[str], sandbox: Sandbox) -> None:
    """Each gets a rule of its own, unless the trial allows every skill: the lane's rules do not name it."""
    for path in (sandbox.root / place for place in places):
        if path.is_file() and path.resolve().is_relative_to(sandbox.root):
            copy = _copy_of(path, sandbox.root)
            text = _INLINE_COMMAND.sub("", _LEFT_OUT.sub("", read_text(path)))
            if path.name == SKILL_FILE and not copy.parent.exists():  # Its hooks may be files beside it.
                shutil.copytree(path.parent, copy.parent, symlinks=True)
            sandbox.write(copy, text)
    if TOOL not in trial.rig.allow:
        arguments = [trial.files.inputs.point(word, sandbox.root) for word in trial.lane.args]
        names = (skill.name for skill in forking_skills(sandbox.root, arguments))
        trial.rig.allow += [f"{TOOL}({name})" for name in names if name.endswith(_COPY)]
