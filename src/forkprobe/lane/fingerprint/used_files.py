"""The project's files that a lane's own code was seen to use, and that the fingerprint's rules do not find.

Those rules go by the text of the code, which may put a name together in any way. A sign-off covers both.
"""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from forkprobe.lane.fingerprint.kinds import Covered
from forkprobe.lane.fingerprint.parts import file_parts
from forkprobe.lane.globs import matcher
from forkprobe.lane.ignored import Checkout
from forkprobe.lane.inputs import WORKSPACE, Inputs
from forkprobe.lane.load import LaneFile
from forkprobe.lane.secrets import lane_secrets, redact_name
from forkprobe.lane.selection import is_within
from forkprobe.lane.tree import is_output

USED = "used files"
PRESENT = "present"
"""In place of a digest, for a folder that was only tested for, or a file that was only listed."""
NOT_EMPTY = "not empty"
"""The same for a file that was only tested for, and had some content."""
ANY_OTHER = "*"
"""The name that stands for every file of a listed folder that has no digest of its own."""
AT_ANY_DEPTH = "**"
"""Stands for a folder's subfolders, as in `skills/**/SKILL.md`."""

UsedFiles = Mapping[str, str | None]
"""A digest for each place, with secrets blanked in its name. None for one that was sought and not there."""


def used_today(source: LaneFile, inputs: Inputs, then: UsedFiles) -> dict[str, str]:
    """The digests of today's files in those places."""
    secrets = lane_secrets(source.lane, inputs) if then else ()
    places = {redact_name(place, secrets): place for place in (inputs.files if then else ())}
    vacant = [name for name, digest in then.items() if digest is None]
    new = {
        name: place
        for name, place in places.items()
        if not then.get(name) and any(fills(name, one) for one in vacant)
    }
    counted = {*_in_production(source, inputs, [*new.values()])}
    names = [name for name in places if then.get(name) not in (None, PRESENT, NOT_EMPTY)]
    names += [name for name in new if new[name] in counted]
    present = [name for name in then if then[name] == PRESENT and any(is_within(p, name) for p in places)]
    sizes = {
        name: inputs.files[places[name]].stat().st_size for name in places if then.get(name) == NOT_EMPTY
    }
    digests = file_parts({name: Covered(inputs.files[places[name]], USED) for name in names})
    tested = {name: NOT_EMPTY if size else PRESENT for name, size in sizes.items()}
    return dict.fromkeys(present, PRESENT) | tested | digests


def fills(name: str, vacant: str) -> bool:
    """Whether a file is in a place that was noted as empty, or fits such a pattern."""
    folder, _, last = name.rpartition("/")
    top, _, wanted = vacant.partition(f"/{AT_ANY_DEPTH}/")
    is_below = is_within(folder, top) and (
        wanted == last or (ANY_OTHER in wanted and fnmatchcase(last, wanted))
    )
    return is_below or is_within(name, vacant) or vacant == f"{folder}/{ANY_OTHER}"


def _in_production(source: LaneFile, inputs: Inputs, places: list[str]) -> Iterator[str]:
    """Less forkprobe's own records and, for a headless lane, what a clean checkout lacks."""
    lane, names = source.lane, {place.removeprefix(f"{WORKSPACE}/"): place for place in places}
    is_checked_out = places and lane.is_headless
    lacking = Checkout(source.resolve(lane.project)).lacks(names) if is_checked_out and lane.project else {}
    is_kept = matcher(lane.keep_ignored)
    for name, place in names.items():
        path = inputs.files[place]
        if (name not in lacking or is_kept(name)) and not (is_output(path) or inputs.is_paperwork(path)):
            yield place
