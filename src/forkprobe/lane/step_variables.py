"""Doubts a set-up step whose text sets variables or a folder for the build.

Each step has its own shell, so they are lost. `probing.lost_variables` looks at what a step really sets.
"""

import re
from collections.abc import Iterator

from forkprobe import shell
from forkprobe.lane.config.reading import read_text
from forkprobe.lane.fingerprint.coverage import files_run_by
from forkprobe.lane.fingerprint.loading import place_of
from forkprobe.lane.hook_data import path_words
from forkprobe.lane.inputs import Inputs
from forkprobe.lane.schema import Lane
from forkprobe.lane.selection import listed

_EXPORTED = re.compile(r"(?m)(?:^|[;&|]|\bthen)\s*export +([^#;&|\n]*)")
_ASSIGNED = re.compile(r"(?m)^\s*(?:export +)?(\w+)=")
_ECHOED = re.compile(r"""\b(?:echo|printf)(?: +-\w+)* +["']?(\w+)(?:=|<<)""")
_EXPORTS_ALL = re.compile(r"\bset +(-\w*a|-o +allexport)")
_APPENDS = r"(?m)^(?![ \t]*#)(.*)(?:>>|\btee +(?:-a|--append)) *\W*GITHUB_{}\b"
_OUTPUT_OF_A_PROGRAM = ("$(", "<(", "`")
_ON_A_RUNNER = re.compile(r"\$\{?(GITHUB_ACTIONS|CI)\b")
_OWN_SCRIPT = "or start the build from your own script with `surface: command`"
_ONLY_REPORT = ("set", "true", ":", "echo", "printf", "printenv", "pwd", "ls", "test", "[")
_UNNAMED = "variables that it does not name"


def doubt_lost_variables(lane: Lane, inputs: Inputs) -> None:
    """Add to `inputs.doubts`. A variable that the lane's `env` has too is not lost."""
    for number, step in enumerate(lane.setup):
        texts = [step, *_scripts_for_a_runner(step, lane, inputs)]
        names = {*_set_at_the_end(step, inputs)}.union(*(_for_later_steps(text, inputs) for text in texts))
        shown = step_label(step)
        if lost := names - lane.env.keys():
            inputs.doubts[f"setup[{number}]"] = f"{shown} {losing(lost)}"
        elif _ends_in_another_folder(step):
            inputs.doubts[f"setup[{number}]"] = (
                f"{shown} changes folder in a shell of its own, so the build does not start there; "
                f"make that folder the lane's `project`, {_OWN_SCRIPT}"
            )


def step_label(step: str) -> str:
    """How a message names a step."""
    return f"the set-up step `{' '.join(step.split()):.60}`"


def losing(names: set[str]) -> str:
    """What is wrong with a step that sets these variables, and what to do."""
    return (
        f"sets {listed(sorted(names))} in a shell of its own, so the build does not get that; give each, "
        f"with that value, under `env`{' and take the step out' if _UNNAMED in names else ''}, {_OWN_SCRIPT}"
    )


def _scripts_for_a_runner(step: str, lane: Lane, inputs: Inputs) -> Iterator[str]:
    """The step's scripts that ask whether they are on a runner, where the lane does not say."""
    for text in (
        read_text(path) for path in files_run_by(step, inputs) if path.suffix in (".sh", ".bash", "")
    ):
        if {*_ON_A_RUNNER.findall(text)} - lane.env.keys():
            yield text


def _ends_in_another_folder(step: str) -> bool:
    """A step with two `cd` is taken to go there and back."""
    names = [command.texts[0] for command in _outermost(step) if _acts(command)]
    return names[-1:] == ["cd"] and names.count("cd") == 1


def _acts(command: shell.Command) -> bool:
    """Whether it does more than report."""
    return bool(command.texts) and (command.texts[0] not in _ONLY_REPORT or bool(command.redirects))


def _for_later_steps(text: str, inputs: Inputs) -> Iterator[str]:
    """What a GitHub runner would pass on. The lines of a group or a here-document come before or after."""
    for line in re.findall(_APPENDS.format("ENV"), text):
        names = _ECHOED.findall(line) or _assigned_in_files(line, inputs)
        yield from names or _ECHOED.findall(text) or _ASSIGNED.findall(text.partition(line)[2]) or [_UNNAMED]
    if re.search(_APPENDS.format("PATH"), text):
        yield "PATH"


def _set_at_the_end(step: str, inputs: Inputs) -> Iterator[str]:
    """What a step exports after its last program, which alone could have used it."""
    for command in reversed(_outermost(step)):
        name, *words = command.texts or [""]
        made = [word for word in words if word.startswith(_OUTPUT_OF_A_PROGRAM)]
        if made and name in ("export", "eval", ".", "source"):
            yield from _assigned_in_files(" ".join(made), inputs) or [_UNNAMED]
        elif name == "export":
            yield from (*command.assignments, *_names_in(" ".join(words)))
        elif name in (".", "source") and words:
            yield from _exported_by(words[0], step, inputs)
        elif _acts(command):
            return


def _outermost(step: str) -> list[shell.Command]:
    """A command is followed by those that its words substitute, which run before it."""
    commands, outermost = shell.parse(step).commands, []
    while commands:
        first, *commands = commands
        outermost.append(first)
        given = " ".join(word for word in first.texts if any(sign in word for sign in _OUTPUT_OF_A_PROGRAM))
        while given and commands and commands[0].texts and commands[0].texts[0] in given:
            commands.pop(0)
    return outermost


def _assigned_in_files(code: str, inputs: Inputs) -> list[str]:
    paths = filter(None, (inputs.files.get(place_of(word)) for word in path_words(code)))
    return [name for path in paths for name in _ASSIGNED.findall(read_text(path))]


def _exported_by(word: str, step: str, inputs: Inputs) -> Iterator[str]:
    if word.endswith("/activate"):
        yield "PATH"
    elif path := inputs.files.get(inputs.named.get(word) or place_of(word)):
        text = read_text(path)
        yield from (name for words in _EXPORTED.findall(text) for name in _names_in(words))
        yield from _ASSIGNED.findall(text) if _EXPORTS_ALL.search(f"{step}\n{text}") else ()


def _names_in(words: str) -> list[str]:
    values = r"""=("[^"]*"|'[^']*'|\$\([^)]*\)|\S*)"""
    return re.findall(r"(?:^| )([A-Za-z_]\w*)(?==| *$)", re.sub(values, "=", words))
