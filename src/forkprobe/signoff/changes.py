"""Says how a lane differs from what was probed, in its owner's words."""

from collections.abc import Mapping

from forkprobe.lane.config.settings import label
from forkprobe.lane.fingerprint.parts import KEY
from forkprobe.lane.fingerprint.used_files import USED, UsedFiles, used_today
from forkprobe.lane.inputs import Inputs
from forkprobe.lane.load import LaneFile
from forkprobe.signoff.statement import Parts

_OF_THE_JOB = {
    "job_facts": "a part of the job's step that trials go without changed",
    "job_gate": "whether the job has the lane's gate changed",
    "job_action": "the step's `uses` changed",
}


def flatten(parts: Parts) -> dict[str, str]:
    """The digests without their kinds."""
    return {name: value for group in parts.values() for name, value in group.items()}


def changes_to_used_files(source: LaneFile, inputs: Inputs, used: UsedFiles, parts: Parts) -> list[str]:
    """One line for each of the files beyond the fingerprint's `parts` that is not as it was seen."""
    then = {name: digest for name, digest in used.items() if digest}
    covered = flatten(parts).keys() - then.keys()
    now = {name: digest for name, digest in used_today(source, inputs, used).items() if name not in covered}
    return describe_changes(then, now, {USED: then | now})


def describe_changes(then: Mapping[str, str], now: Mapping[str, str], *groupings: Parts) -> list[str]:
    """One line for each part that differs. The first grouping that has a part gives its kind."""
    kinds = {name: kind for parts in reversed(groupings) for kind, group in parts.items() for name in group}
    lines = []
    for name in {name for name, _ in then.items() ^ now.items()}:
        what = f"the lane's `{name.removeprefix(KEY)}`" if name.startswith(KEY) else label(name)
        how = "was added" if name not in then else "was removed" if name not in now else "changed"
        said = _OF_THE_JOB.get(name.removeprefix(KEY), f"{what} {how}")
        lines.append(f"{kinds.get(name, 'configuration')}: {said}")
    return sorted(lines)
