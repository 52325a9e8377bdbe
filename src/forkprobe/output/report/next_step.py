"""The one next step for a lane's owner, with commands that are ready to paste."""

import json
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path

from forkprobe.builds.registry import TAGS
from forkprobe.output.report.escaping import command
from forkprobe.output.report.lanes import Cause, LaneView
from forkprobe.text import slug
from forkprobe.verdict.findings import Remedy

WAIVER_TERM = timedelta(days=30)
"""How long the waivers last that a next step proposes."""
_WITH_A_BASELINE = (
    "If a run with a baseline finds the same failures on both, `forkprobe waive` can accept them."
)


@dataclass(frozen=True)
class NextStep:
    """What to do about a lane."""

    title: str
    text: str
    commands: list[str]
    """Lines for a shell, each to run if the last succeeded."""
    remedy: Remedy | None = None
    advice: list[str] = field(default_factory=list)
    """Changes to make by hand, before the commands."""
    note: str = ""


def next_step(lane: LaneView, folder: Path, today: date, *, is_alone: bool) -> NextStep:
    """The step for a lane whose run is in `folder`. Unless it `is_alone` there, a new run goes elsewhere."""
    file, folder = lane.judged.file, folder.resolve()
    out = folder if is_alone else Path(f"{folder}-{slug(lane.name)}")
    run, again = _named(folder, file), command([*lane.judged.rerun, "--out", _named(out, file)])
    if not lane.is_held:
        return _signing(lane, run, again)
    causes = _most_pressing(lane)
    for remedy in lane.remedies:
        if remedy.decision != "hold" or (
            causes and causes[0].first.boundary in remedy.mends and not remedy.breaks
        ):
            return _patching(lane, remedy, folder, again)
    advice = list(dict.fromkeys(f.advice for cause in causes for f in cause.findings if f.advice))
    if causes and causes[0].first.trend == "already-failing":
        return _waiving(lane, run, again, today)
    if causes and causes[0].first.status == "fail":
        tried = "No tested patch mends this." if lane.remedies else "No patch was tested."
        text = f"{tried} Make this change by hand:"
        note = "" if lane.judged.baseline else _WITH_A_BASELINE
        return NextStep("Mend it, then probe again", text, [again], advice=advice, note=note)
    if all(cause.first.reason == "left out by --only" for cause in causes):
        return NextStep(
            "Probe the whole lane", "This run left some questions out, so it decides nothing.", [again]
        )
    return NextStep("Clear up what is unknown", "An unknown cannot be waived.", [again], advice=advice)


def _most_pressing(lane: LaneView) -> list[Cause]:
    """Standing risks come last: to waive them does not free a lane that anything else holds."""
    unknown = [cause for cause in lane.causes if cause.first.status == "unknown"]
    failing = [cause for cause in lane.causes_with(None) if cause.first.status == "fail"]
    return lane.causes_with("regressed") or unknown or failing or lane.causes


def _signing(lane: LaneView, run: str, again: str) -> NextStep:
    judged = lane.judged
    if judged.lane.version in TAGS:
        text = f"“{judged.lane.version}” moves, so there is nothing to roll back to, and no sign-off."
        advice = [f"Set `version` in {judged.file} to the number that runs today."]
        return NextStep("Name the approved version", text, [again], advice=advice)
    return NextStep(
        "Sign it off",
        f"If you accept what this brief says, sign as {judged.lane.owner}. The sign-off covers "
        f"{judged.candidate.version} with this configuration, and nothing else.",
        [f"{command(['forkprobe', 'sign', judged.file, '--run', run])} --key ~/.ssh/id_ed25519"],
        note="Change `--key` if your SSH key is elsewhere.",
    )


def _patching(lane: LaneView, remedy: Remedy, folder: Path, again: str) -> NextStep:
    file = lane.judged.file
    outcome = "mends this, but the lane is still held" if remedy.decision == "hold" else "earns a promotion"
    text = f"forkprobe tried this change to {file}: it {outcome}."
    note = f"Do the same where the lane really runs. {remedy.description}".strip()
    if not remedy.patch_file or not (folder / remedy.patch_file).is_file():
        return NextStep(
            "Make the tested change",
            f"{text} Edit the file, then probe it again.",
            [again],
            remedy,
            note=note,
        )
    patch, base = folder / remedy.patch_file, _diff_base(remedy.diff, Path(file))
    apply = (
        ["git", "apply", _named(patch, file)]
        if base == Path()
        else ["git", "-C", str(base), "apply", str(patch)]
    )
    return NextStep("Apply the tested patch", text, [command(apply), again], remedy, note=note)


def _waiving(lane: LaneView, run: str, again: str, today: date) -> NextStep:
    approved = (lane.judged.baseline or lane.judged.candidate).version
    terms = ["--reason", f"Already so on {approved}", "--expires", str(today + WAIVER_TERM)]
    return NextStep(
        "Waive the standing risks",
        f"All that holds the lane is already so on {approved}. If you accept that for "
        f"{WAIVER_TERM.days} days, this adds the waivers to {lane.judged.file} and probes it again.",
        [command(["forkprobe", "waive", lane.judged.file, "--run", run, *terms]), again],
        note="Put in your own reason and date. To mend a risk instead, open its evidence: it says how.",
    )


def _named(path: Path, lane_file: str) -> str:
    """`path` from the current folder, if the lane's file is named from there too."""
    is_near = path.is_relative_to(Path.cwd()) and Path(lane_file).exists()
    name = str(path.relative_to(Path.cwd()) if is_near else path)
    return f"./{name}" if name.startswith("-") else name


def _diff_base(diff: str, lane_file: Path) -> Path:
    """The folder from which a diff names the lane's file."""
    name = diff.partition("\n")[0].removeprefix("--- ")
    named = Path(json.loads(name) if name.startswith('"') else name).parts[1:]
    return Path(*lane_file.parts[: -len(named)]) if lane_file.parts[-len(named) :] == named else Path()
