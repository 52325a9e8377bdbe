"""Doubts a set-up step that sets variables for the build. Each step has its own shell, so they are lost."""

import re
from collections.abc import Iterator

from forkprobe import shell
from forkprobe.lane.config.reading import read_text
from forkprobe.lane.fingerprint.loading import place_of
from forkprobe.lane.inputs import Inputs
from forkprobe.lane.schema import Lane
from forkprobe.lane.selection import listed

_EXPORTED = re.compile(r"(?m)(?:^|[;&|]|\bthen)\s*export +([^#;&|\n]*)")
_ASSIGNED = re.compile(r"(?m)^\s*(\w+)=")
_EXPORTS_ALL = re.compile(r"\bset +(-\w*a|-o +allexport)")
_FOR_LATER_STEPS = re.compile(r"""(\w+)=[^\n;&|>]*>> *["']?\$\{?GITHUB_ENV\b""")


def doubt_lost_variables(lane: Lane, inputs: Inputs) -> None:
    """Add to `inputs.doubts`. A variable that the lane's `env` has too is not lost."""
    for number, step in enumerate(lane.setup):
        names = {*_set_at_the_end(step, inputs), *_FOR_LATER_STEPS.findall(step)}
        names |= {"PATH"} if re.search(r">> *\W*GITHUB_PATH\b", step) else set()
        if lost := sorted(names - lane.env.keys()):
            inputs.doubts[f"setup[{number}]"] = (
                f"the set-up step `{' '.join(step.split()):.60}` sets {listed(lost)} in a shell of its own, "
                "so the build does not get that; give each under `env`, or start the build from your own "
                "script with `surface: command`"
            )


def _set_at_the_end(step: str, inputs: Inputs) -> Iterator[str]:
    """What a step exports after its last program, which alone could have used it."""
    for command in reversed(shell.parse(step).commands):
        name, *words = command.texts or [""]
        if name == "export":
            yield from (*command.assignments, *_names_in(" ".join(words)))
        elif name in (".", "source") and words:
            yield from _exported_by(words[0], step, inputs)
        elif name not in ("", "set", "true"):
            return


def _exported_by(word: str, step: str, inputs: Inputs) -> Iterator[str]:
    if word.endswith("/activate"):
        yield "PATH"
    elif path := inputs.files.get(inputs.named.get(word) or place_of(word)):
        text = read_text(path)
        yield from (name for words in _EXPORTED.findall(text) for name in _names_in(words))
        yield from _ASSIGNED.findall(text) if _EXPORTS_ALL.search(f"{step}\n{text}") else ()


def _names_in(words: str) -> list[str]:
    return re.findall(r"(?:^| )([A-Za-z_]\w*)(?==| *$)", re.sub(r"""=("[^"]*"|'[^']*'|\S*)""", "=", words))
