"""Finds the file in which a hook is written."""

from collections.abc import Iterator

from forkprobe.lane.config.reading import parse_object
from forkprobe.lane.config.settings import Hook, configuration_texts, hooks_of
from forkprobe.lane.inputs import Inputs
from forkprobe.lane.schema import Lane


def files_of(hook: Hook, lane: Lane, inputs: Inputs) -> list[str]:
    """The files or flags that have this hook, as the lane's owner knows them. A `setup` step's has none."""
    if hook.type == "callback" and lane.sdk.options:
        return [lane.sdk.options.rpartition(":")[0]]
    return list(dict.fromkeys(_labels(hook, lane, inputs)))


def _labels(hook: Hook, lane: Lane, inputs: Inputs) -> Iterator[str]:
    holder = (hook.agent or hook.skill or "").rpartition(":")[2]
    for label, text in configuration_texts(lane, inputs):
        if not holder:
            written = hooks_of(parse_object(text) or {})
            if any(
                (h.event, h.matcher, h.command) == (hook.event, hook.matcher, hook.command) for h in written
            ):
                yield label
        elif label.endswith(".md") and "hooks" in text:
            names = [
                line.removeprefix("name:").strip(" \"'")
                for line in text.splitlines()
                if line.startswith("name:")
            ]
            if holder in (names or [label.removesuffix(".md").rpartition("/")[2]]):
                yield label
        elif holder in (parse_object(text) or {}):
            yield label
