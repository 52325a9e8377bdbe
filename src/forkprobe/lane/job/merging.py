"""Makes one lane of a lane file and the job that it names. The job decides, and the file may not differ."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any

from forkprobe.errors import InputError
from forkprobe.lane.config.flags import flag_values
from forkprobe.lane.config.reading import object_at, parse_object
from forkprobe.lane.job.expressions import default_of, name_of
from forkprobe.lane.job.facts import JobFacts
from forkprobe.lane.job.gate import why_ungated
from forkprobe.lane.job.launch import Launch
from forkprobe.lane.job.pins import is_too_old
from forkprobe.lane.job.step import read_step
from forkprobe.lane.job.workflow import Step, find_step
from forkprobe.lane.schema import ConsumerCommand, Lane
from forkprobe.lane.values import KeyProblem

_OF_THE_RUNNER = re.compile(r"(GITHUB|RUNNER)_\w+|PATH")
_OF_THE_MACHINE = ("trusted", "user_config", "managed_config", "setup")
"""Keys that describe the runner, of which a workflow says nothing."""


def with_job(lane: Lane, folder: Path) -> Lane:
    """The lane with its job's values in it. `folder` is the lane file's. A conflict raises `KeyProblem`."""
    if lane.job is None:
        return lane
    project = (folder / Path(lane.project).expanduser()).resolve() if lane.project else None
    try:
        step = find_step(lane.job, folder)
        launch = read_step(step, lane.job_values, as_command=lane.surface == "command", root=project)
    except InputError as error:
        raise KeyProblem(("job",), str(error)) from None
    project = _project(lane, launch, step, project)
    _check_version(lane, launch)
    keys: dict[str, Any] = {
        **_decided(lane, launch),
        "project": lane.project or (project and os.path.relpath(project, folder)),
        "args": [*(_anchored(word, folder, project) for word in launch.args), *_own_args(lane, launch)],
        "env": _variables(lane, launch),
    }
    for name in lane.job_values:
        if name_of(name) not in launch.values.used:
            needed = f"; it lacks {', '.join(f'`{key}`' for key in launch.needs)}" if launch.needs else ""
            raise KeyProblem(("job_values", name), f"the step does not need this; take it out{needed}")
    defaults = [default_of(name, step.job) for name in sorted(launch.values.used)]
    unread = json.dumps([launch.left_out, launch.needs_setup, sorted(launch.needs), defaults])
    keys["job_facts"] = JobFacts(
        user_settings=_user_settings(lane, launch),
        action=step.get("uses").strip() or None,
        digest=hashlib.sha256(unread.encode()).hexdigest(),
        sparse=launch.sparse,
        submodules=launch.submodules,
        has_history=launch.has_history,
        gaps=[f"{step.job.path.name}, {step}: {gap}" for gap in _gaps(lane, launch)],
        ungated=_ungated(lane, step, folder, project),
        not_probed=list(dict.fromkeys(_not_probed(lane, launch))),
    )
    return Lane.model_validate(lane.model_dump(exclude_defaults=True) | keys)


def _decided(lane: Lane, launch: Launch) -> dict[str, Any]:
    """The keys with one value, which the lane may repeat and not change."""
    keys = ["surface"]
    if launch.surface == "command":
        keys.append("command")
    else:
        keys += ["permission_mode", *(["output_format"] if launch.output_format else [])]
        keys += ["prompt"] if launch.is_prompt_whole or not lane.prompt else []
    decided = {key: getattr(launch, key) for key in keys}
    for key in lane.model_fields_set.intersection(keys):
        own, real = getattr(lane, key), decided[key]
        if str(own).strip() != str(real).strip():
            has = f"has `{real!s:.60}`" if real else "gives none"
            raise KeyProblem((key,), f"the job {has}; take this key out, and make any change in the workflow")
    return decided


def _own_args(lane: Lane, launch: Launch) -> list[str]:
    """The copies of the step's plugins, which are the only flags that a lane may add to its job's."""
    copies = flag_values(lane.args, "--plugin-dir") if launch.plugins else []
    rest = [
        word for word in lane.args if not copies or word.partition("=")[0] not in ("--plugin-dir", *copies)
    ]
    if rest and rest != launch.args:
        raise KeyProblem(
            ("args",),
            "the job decides the flags; take this key out, and put a flag in the workflow, "
            "or under `upgrade` to try it first",
        )
    return [word for copy in copies if copy not in launch.args for word in ("--plugin-dir", copy)]


def _variables(lane: Lane, launch: Launch) -> dict[str, str]:
    for name, value in lane.env.items():
        is_open = name in launch.open_variables or (name not in launch.env and _OF_THE_RUNNER.fullmatch(name))
        if not is_open and launch.env.get(name) != value:
            has = "gives it another value" if name in launch.env else "does not set it"
            mend = "take it out, and set it in the workflow, or under `upgrade` to try it first"
            raise KeyProblem(("env", name), f"the job {has}; {mend}")
    # The action's surface sets its own.
    place = {"GITHUB_WORKSPACE": launch.workspace} if launch.workspace and launch.surface != "action" else {}
    return place | launch.env | lane.env


def _project(lane: Lane, launch: Launch, step: Step, project: Path | None) -> Path | None:
    real = launch.folder and launch.folder.resolve()
    if project and real and project != real and step.job.root:
        is_configured = any((real / name).exists() for name in (".claude", "CLAUDE.md", ".mcp.json"))
        if is_configured or real != step.job.root:
            raise KeyProblem(("project",), f"the step runs in {real}; name that folder, or take this key out")
        launch.not_probed.append(
            f"That the job runs in {lane.project}: its step starts at the repository's top."
        )
    return project or real


def _check_version(lane: Lane, launch: Launch) -> None:
    if launch.version is None or launch.version == lane.version.removeprefix("v"):
        return
    if re.fullmatch(r"v?\d+\.\d+\.\d+", lane.version) and not is_too_old(launch.version):
        raise KeyProblem(("version",), f"the job installs {launch.version}; make the two the same")
    launch.not_probed.append(f"The job installs {launch.version}, and the baseline is `{lane.version}`.")


def _anchored(word: str, folder: Path, project: Path | None) -> str:
    """A lane's words are read from its own folder first, so give a namesake's way from there."""
    is_ambiguous = re.search(r"[./]", word) and word.strip("./") and os.path.lexists(folder / word)
    return os.path.relpath(project / word, folder) if is_ambiguous and project and word[0] != "/" else word


def _user_settings(lane: Lane, launch: Launch) -> str | None:
    """The step's settings, with its plugins enabled, so that one which does not load is a finding."""
    copied = {Path(folder).name for folder in flag_values(lane.args, "--plugin-dir")}
    enabled = {plugin: True for plugin in launch.plugins if plugin.partition("@")[0] not in copied}
    settings = parse_object(launch.user_settings or "") or {}
    if enabled:
        settings["enabledPlugins"] = object_at(settings, "enabledPlugins") | enabled
    return json.dumps(settings) if settings else None


def _gaps(lane: Lane, launch: Launch) -> list[str]:
    gaps = [
        f"`{name:.80}` decides {what}; give what it stands for as `job_values: {{{json.dumps(name)}: ...}}`"
        for name, what in launch.needs.items()
    ]
    if launch.needs_setup and not lane.setup:
        mend = "have `setup` do the same in each trial"
        gaps.append(f"`{launch.needs_setup[0]:.80}` changes Claude Code's configuration first; {mend}")
    return [*launch.gaps, *gaps]


def _ungated(lane: Lane, step: Step, folder: Path, project: Path | None) -> str | None:
    if lane.consumer is None:
        return None
    if lane.surface == "command":  # Trials run the script, with any gate in it, and judge its status.
        ignored = why_ungated(step, None, lane.job_values)
        if ignored or lane.consumer == "exit-code":
            return ignored
    if not isinstance(lane.consumer, ConsumerCommand):
        return why_ungated(step, lane.consumer, lane.job_values)
    words = [
        os.path.relpath(folder / word, project) if project and _is_beside(word, folder) else word
        for word in lane.consumer.command
    ]
    return why_ungated(step, words, lane.job_values)


def _is_beside(word: str, folder: Path) -> bool:
    return bool(re.search(r"[./]", word)) and word[0] != "/" and os.path.isfile(folder / word)  # noqa: PTH113


def _not_probed(lane: Lane, launch: Launch) -> list[str]:
    lists = {
        "The published {}: trials get only a copy that `args: [--plugin-dir, PATH]` names.": launch.plugins,
        "The job's variables {}: only a run decides them. `env` can stand in.": sorted(
            {*launch.open_variables} - lane.env.keys()
        ),
        "Other values of {}: the lane's own are taken on its owner's word.": [
            *lane.job_values,
            *(name for name in lane.env if name not in launch.env),
        ],
        "The real values of {}: trials get typical ones.": sorted(launch.values.typical),
        "That the runner is as {} says: a workflow does not show it.": [
            key for key in _OF_THE_MACHINE if getattr(lane, key)
        ],
    }
    listed = [text.format(", ".join(f"`{name}`" for name in names)) for text, names in lists.items() if names]
    return [*launch.not_probed, *listed]
