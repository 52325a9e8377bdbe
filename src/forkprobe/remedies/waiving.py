"""Writes waivers for a run's standing risks into the lane file."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

from forkprobe.errors import InputError, Refusal
from forkprobe.lane.gathering import gather
from forkprobe.lane.load import LaneFile, as_written
from forkprobe.lane.schema import Waiver
from forkprobe.lane.secrets import lane_secrets, redact_lane
from forkprobe.output.stored import read_named_run
from forkprobe.remedies.diffs import unified_diff
from forkprobe.remedies.editing import with_additions
from forkprobe.remedies.patches import describes
from forkprobe.verdict.decide import judge_lane
from forkprobe.verdict.findings import LaneReport
from forkprobe.verdict.waivers import fewest_waivers


@dataclass(frozen=True)
class Waived:
    """What `add_waivers` did."""

    waivers: list[Waiver]
    diff: str | None
    """None if it would show a secret."""
    report: LaneReport
    """The stored run, judged with the new waivers."""


def add_waivers(
    source: LaneFile, folder: Path, terms: dict[str, str | date], only: tuple[str, ...], today: date
) -> Waived:
    """Waive what failed on the baseline too. `terms` has each waiver's `reason`, `owner` and `expires`."""
    stored = read_named_run(folder, source.name)
    if stored.damage:
        raise Refusal("\n".join([f"the evidence in {folder} is damaged", *stored.damage.values()]))
    if stored.run.baseline is None:
        raise InputError(
            f"--run: {folder} has no baseline, so a standing risk cannot be told from a regression; "
            "probe the lane without --no-baseline"
        )
    lane, secrets = source.lane, lane_secrets(source.lane, gather(source))

    def judged(waivers: list[Waiver]) -> LaneReport:
        blanked = redact_lane(lane.model_copy(update={"waivers": waivers}), secrets).waivers
        waiving = stored.run.lane.model_copy(update={"waivers": blanked})
        return judge_lane(stored.run.model_copy(update={"lane": waiving}), today)

    entries = [{**entry, **terms} for entry in fewest_waivers(judged(lane.waivers).candidate.findings, only)]
    added = [Waiver.model_validate(entry) for entry in entries]
    before = source.path.read_bytes().decode()
    after = with_additions(before, {"waivers": entries}) if entries else before
    if not describes(after, as_written(source).model_copy(update={"waivers": [*lane.waivers, *added]})):
        raise source.error(("waivers",), "cannot be added to safely; write this key as a plain list")
    if added:
        source.path.write_bytes(after.encode())
    return Waived(added, unified_diff(source.path, before, after, secrets), judged([*lane.waivers, *added]))
