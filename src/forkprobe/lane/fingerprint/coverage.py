"""Which files a verdict on a lane rests on, and what each is to the lane's owner."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, pairwise
from pathlib import Path

from forkprobe.lane.config.flags import flag_values
from forkprobe.lane.config.reading import read_text
from forkprobe.lane.config.settings import (
    SETTINGS_FILES,
    commands_in,
    configuration_text,
    configuration_texts,
    configured_commands,
)
from forkprobe.lane.config.sources import flag_files, passed_by, pointed_files, settings_variables
from forkprobe.lane.fingerprint.data_files import data_named_in
from forkprobe.lane.fingerprint.first_rules import first_commands
from forkprobe.lane.fingerprint.forms import Form
from forkprobe.lane.fingerprint.kinds import (
    AGENTS,
    CONSUMER,
    ENTRY_POINT,
    HOOKS,
    PROGRAMS,
    SERVERS,
    SETTINGS,
    SETUP,
    WATCHED,
    Covered,
    kind_of,
)
from forkprobe.lane.fingerprint.loading import (
    MEMORY,
    place_of,
    reader_for,
)
from forkprobe.lane.fingerprint.outside import (
    built_on,
    copied_in,
    entry_points_on_machines_path,
    guards_on_machines_path,
    in_folders_of,
    is_code,
    is_teams_own,
    names_a_teams_folder,
    on_own_path,
    unpacked_from,
)
from forkprobe.lane.fingerprint.search import LONGEST_SCRIPT, Search
from forkprobe.lane.inputs import IGNORE_FILE, MANAGED_CONFIG, USER_CONFIG, WORKSPACE, Inputs, lane_words
from forkprobe.lane.schema import ConsumerCommand, Lane
from forkprobe.lane.tree import is_configuration

RULES = 3
"""The edition of these rules. One that covers other files gets a new number, or it would void sign-offs.

2 adds what flags, settings and the lane's programs point the build at. 3 parses scripts, keeps configuration
that the globs would drop, leaves out what a clean checkout lacks, follows scripts to their data and to
files outside the project, and disregards layout that no reader sees.
"""

_FLAG_KINDS = {"--settings": SETTINGS, "--agents": AGENTS, "--mcp-config": SERVERS}
_LITTER = re.compile(r"/__pycache__/|/\.DS_Store$")
_WORKFLOW = re.compile(r"/\.github/workflows/[^/]+\.ya?ml$")
_JSON = re.compile(r"/(\.mcp|\.claude-plugin/\w+|managed-settings\.d/[^/]+)\.json$")
_MARKDOWN = re.compile(r"/\.claude/(agents|commands|skills(?=/.*/SKILL\.md$))/.*\.md$")


def covered_files(lane: Lane, inputs: Inputs, rules: int = RULES) -> dict[str, Covered]:
    """The files that count, by place in the sandbox, or by absolute path for one that is used in place."""
    search = Search(inputs, rules)
    found, follow = search.found, search.follow
    for kind, code, words in _mentions(lane, inputs, rules):
        search.follow_command(code, kind, words)
        follow([*_outside(words), *on_own_path(words, lane)] if rules >= 3 else (), kind)
    # A folder counts whole if it is watched or holds a plugin, not when a command merely works in it.
    arguments = [*lane.args, *lane.upgrade.args]
    plugins = [inputs.named.get(word) or place_of(word) for word in flag_values(arguments, "--plugin-dir")]
    whole = tuple(f"{place}/" for place in (USER_CONFIG, MANAGED_CONFIG, *plugins))
    watched, watched_folders = set(inputs.watched), tuple(f"{place}/" for place in inputs.watched)
    for place, path in inputs.files.items():
        if place.startswith(whole) or is_configuration(place):
            follow([place], kind_of(place))
        elif place in watched:
            follow([place], WATCHED)
        elif place.startswith(watched_folders):
            found.setdefault(place, Covered(path, WATCHED))
        elif place.startswith("lane/"):
            found.setdefault(place, Covered(path, SETTINGS))
    if rules > 1:
        for place in pointed_files(lane, inputs):
            follow([place], kind_of(place))
        follow(map(place_of, settings_variables(lane, inputs)), SETTINGS)
        _add_passed(search)
    if rules >= 3:
        follow(_outside(variables := settings_variables(lane, inputs)), SETTINGS)
        follow(guards_on_machines_path(_hooks_code(lane, inputs, found), lane), HOOKS)
        consumer = lane.consumer.command if isinstance(lane.consumer, ConsumerCommand) else []
        follow(entry_points_on_machines_path(consumer[:1], lane), CONSUMER)
        follow(entry_points_on_machines_path(lane.command[:1], lane), ENTRY_POINT)
        values = [value for name, value in (lane.env | lane.upgrade.env).items() if name != "PATH"]
        follow(list(in_folders_of([*values, *variables], _hooks_code(lane, inputs, found))), HOOKS)
        steps = "\n".join(lane.shell_steps)
        follow([*copied_in(steps), *unpacked_from(steps)], SETUP)
        if IGNORE_FILE in inputs.files:
            found.setdefault(IGNORE_FILE, Covered(inputs.files[IGNORE_FILE], SETTINGS))
        data = dict(_hooks_data(lane, inputs, found))
        policies = [
            file.path for place, file in found.items() if "/hooks/" in place and not is_code(file.path)
        ]
        for path in [*policies, *(file.path for file in data.values())]:
            follow(built_on(path) if path.stat().st_size <= LONGEST_SCRIPT else (), HOOKS)
        found = data | found
        found |= {place: found[place]._replace(form=form) for place, form in _forms(lane, inputs, found)}
    return {
        place: file
        for place, file in sorted(found.items())
        if not _LITTER.search(place) and not inputs.is_paperwork(file.path)
    }


def may_reach_outside(lane: Lane, inputs: Inputs, covered: Mapping[str, Covered]) -> bool:
    """Whether a file that appears outside the project could come to be covered."""
    files = (file for file in covered.values() if file.kind in PROGRAMS)
    code = (read_text(file.path) for file in files if file.path.stat().st_size <= LONGEST_SCRIPT)
    texts = [lane.model_dump_json(), *(text for _, text in configuration_texts(lane, inputs))]
    return any(map(names_a_teams_folder, chain(texts, code)))


def files_run_by(command: str, inputs: Inputs, plugin: str | None = None) -> list[Path]:
    """The files that one hook's command names, and those that they load in turn.

    `plugin` is the place of the hook's plugin. One that a trial installs is looked for among all the files.
    """
    in_plugin = tuple(re.findall(r"CLAUDE_PLUGIN_ROOT(?::?-[^/\s]*)?\W{0,2}(/[\w./-]+)", command))
    own = [plugin + path for path in in_plugin if plugin + path in inputs.files] if plugin else []
    search = Search(inputs, RULES)
    search.follow(own or [place for place in inputs.files if place.endswith(in_plugin)], HOOKS)
    search.follow_command(command, HOOKS)
    return [file.path for file in search.found.values() if file.path.stat().st_size <= LONGEST_SCRIPT]


def _forms(lane: Lane, inputs: Inputs, found: Mapping[str, Covered]) -> Iterator[tuple[str, Form]]:
    """The files that only Claude Code or GitHub reads. One that is watched or a hook names counts whole."""
    flagged, watched = flag_files(lane, inputs), tuple(f"{place}/" for place in inputs.watched)
    for place, file in found.items():
        if file.kind == WATCHED and _WORKFLOW.search(place):
            yield place, "workflow"
        elif file.kind in (CONSUMER, ENTRY_POINT, SETUP) or f"{place}/".startswith(watched):
            continue
        elif place.endswith("/hooks/hooks.json"):
            yield place, "json"
        elif file.kind == HOOKS:
            continue
        elif place in SETTINGS_FILES:
            yield place, "settings"
        elif place in flagged or _JSON.search(place):
            yield place, "json"
        elif kind := _MARKDOWN.search(place):
            yield place, "definition" if lane.sign_prose or kind[1] != "agents" else "without-prose"
        elif MEMORY.search(place):
            yield place, "definition" if lane.sign_prose else "without-prose"


def _add_passed(search: Search) -> None:
    """Add the configuration that the lane's own programs hand to the build, and what that runs."""
    files = search.inputs.files
    programs = [
        place
        for place, file in search.found.items()
        if file.kind in (ENTRY_POINT, SETUP) and place in files
        if file.path.stat().st_size <= LONGEST_SCRIPT
    ]
    for place in sorted({passed for program in programs for passed in passed_by(program, files)}):
        search.follow([place], kind_of(place))
        for command in commands_in(configuration_text(files[place])):
            search.follow_command(command, HOOKS)


def _mentions(lane: Lane, inputs: Inputs, rules: int) -> Iterator[tuple[str, str, list[str]]]:
    """The kind of a file, the code that may start one, and the words that may name one."""
    reader = reader_for(rules)
    if isinstance(lane.consumer, ConsumerCommand):
        yield CONSUMER, "\n".join(lane.consumer.command), _argument_words(lane.consumer.command, rules)
    for where, command in (configured_commands if rules > 1 else first_commands)(lane, inputs):
        yield SERVERS if "mcp" in where else HOOKS, command, reader.possible_paths(command)
    steps = lane.shell_steps
    yield SETUP, "\n".join(steps), [word for step in steps for word in reader.possible_paths(step)]
    factory = [lane.sdk.options.rpartition(":")[0]] if lane.sdk.options else []
    yield ENTRY_POINT, "\n".join(lane.command), [*_argument_words(lane.command, rules), *factory]
    for flag, kind in _FLAG_KINDS.items():
        yield kind, "", flag_values([*lane.args, *lane.upgrade.args], flag)
    values = [*lane.env.values(), *lane.upgrade.env.values()]
    yield SETTINGS, "", [*lane_words(lane, reader.step_words), *values]


def _argument_words(arguments: list[str], rules: int) -> list[str]:
    """The arguments, their values after `=`, and the words of the script after a shell's `-c`."""
    scripts = (after for flag, after in pairwise(arguments) if re.match(r"-\w*c$", flag))
    values = (word.partition("=")[2] for word in arguments if word.startswith("--"))
    return [
        *arguments,
        *values,
        *(word for script in scripts for word in reader_for(rules).possible_paths(script)),
    ]


def _hooks_code(lane: Lane, inputs: Inputs, found: Mapping[str, Covered]) -> Iterator[str]:
    yield from (command for _, command in configured_commands(lane, inputs))
    scripts = (file.path for file in found.values() if file.kind in (HOOKS, CONSUMER))
    yield from (read_text(path) for path in scripts if path.stat().st_size <= LONGEST_SCRIPT)


def _hooks_data(lane: Lane, inputs: Inputs, found: Mapping[str, Covered]) -> Iterator[tuple[str, Covered]]:
    """The data files of hooks and the consumer. What these name in turn is only protected, and not read."""
    sources = [(WORKSPACE, HOOKS, command) for _, command in configured_commands(lane, inputs)]
    sources += [
        (place.rpartition("/")[0], file.kind, read_text(file.path))
        for place, file in found.items()
        if file.kind in (HOOKS, CONSUMER) and is_code(file.path)
        if file.path.stat().st_size <= LONGEST_SCRIPT
    ]
    for folder, kind, code in sources:
        for place in data_named_in(code, folder, inputs.files):
            yield place, Covered(inputs.files[place], kind)


def _outside(words: Iterable[str]) -> list[str]:
    """The scripts and policies that these words name by absolute path, also in the system's folders."""
    return [word for word in words if word.startswith("/") and is_teams_own(word)]
