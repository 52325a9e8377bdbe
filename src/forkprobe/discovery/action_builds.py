"""Which Claude Code build a release of claude-code-action installs."""

import re

from forkprobe.lane.job.workflow import Step

_EARLIER = "2.1.179"
"""Stands for the build of any earlier release: none of them is supported."""
_FIRST = 151
_BUILDS = (181, 183, *range(185, 188), 190, 191, 193, *range(195, 213), *range(214, 229), *range(232, 241))
"""The build 2.1.N of each release v1.0.M from `_FIRST` on, as the action's source has it at each tag."""


def build_of_action(workflow: str, step: Step) -> str | None:
    """The build of a step that pins one release, by its tag or by a commit with the tag in a comment."""
    uses = step.get("uses").strip()
    commented = re.search(rf"{re.escape(uses)}[\"']? +# *(v\d\S*)", workflow)
    release = commented[1] if commented else uses.rpartition("@")[2]
    if re.fullmatch(r"beta|v0[\d.]*", release):
        return _EARLIER
    if not (pinned := re.fullmatch(r"v1\.0\.(\d{1,4})", release)):
        return None
    if (index := int(pinned[1]) - _FIRST) < 0:
        return _EARLIER
    return f"2.1.{_BUILDS[index]}" if index < len(_BUILDS) else None
