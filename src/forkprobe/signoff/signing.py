"""Draws up a sign-off from a stored run, or refuses to."""

import os
from datetime import date
from pathlib import Path

from forkprobe.builds.registry import TAGS
from forkprobe.errors import Refusal
from forkprobe.evidence.observation import BuildInfo
from forkprobe.lane.fingerprint.coverage import RULES
from forkprobe.lane.fingerprint.parts import digest, fingerprint
from forkprobe.lane.gathering import files_by_rules
from forkprobe.lane.load import LaneFile
from forkprobe.output.store import run_file
from forkprobe.output.stored import StoredRun, read_named_run
from forkprobe.signoff.build_names import local_digest, names_build, number_of, sdk_release
from forkprobe.signoff.changes import changes_to_used_files, describe_changes, flatten
from forkprobe.signoff.statement import (
    Configuration,
    Evidence,
    Rollback,
    SignedBuild,
    SignOff,
    Statement,
    Subject,
    lane_parts,
)
from forkprobe.verdict.decide import judge_lane
from forkprobe.verdict.runs import LaneRun


def draw_up(source: LaneFile, folder: Path, today: date) -> Statement:
    """The statement for the lane's run in `folder`, if that run promotes the lane as it is today."""
    stored = _stored_run(source, folder)
    run, lane = stored.run, source.lane
    inputs = files_by_rules(source, RULES)
    parts = lane_parts(lane, inputs)
    if changes := changes_to_used_files(source, inputs, run.used_files, parts):
        raise _refusal(source, f"it has changed since the run in {folder}; probe it again", *changes)
    if fingerprint(flatten(parts)) != run.fingerprint:
        changes = describe_changes(run.parts, flatten(parts), parts)
        cause = f"it has changed since the run in {folder}"
        if run.parts == flatten(lane_parts(lane, files_by_rules(source, RULES - 1), RULES - 1)):
            cause = f"an earlier release made the run in {folder}, and probed it differently"
        raise _refusal(source, f"{cause}; probe it again", *changes)
    report = judge_lane(run, today)
    if report.decision == "hold" or lane.owner is None:
        raise _refusal(source, "it is held", *report.reasons)
    relied_on = [finding.waiver for finding in report.candidate.findings]
    sign_off = SignOff(
        lane=run.name,
        owner=lane.owner,
        decision=report.decision,
        signed_on=today,
        depths=report.depths,
        containment=run.containment,
        compared_with_baseline=run.baseline is not None,
        waivers=[waiver for waiver in run.lane.waivers if waiver in relied_on],
        build=_signed_build(source, run.candidate_spec or lane.version, run.candidate),
        rollback=_rollback(source, run),
        configuration=Configuration(
            fingerprint=run.fingerprint,
            parts=parts,
            promoted_keys=lane_parts(lane.upgraded()),
            rules=RULES,
            used_files=run.used_files,
        ),
        evidence=Evidence(
            folder=os.path.relpath(folder.resolve(), source.folder),
            seal=stored.seal,
            files={run_file(run.name): digest((folder / run_file(run.name)).read_bytes()), **stored.files},
        ),
    )
    subjects = [
        Subject(name=f"lane:{run.name}", digest={"sha256": run.fingerprint.removeprefix("sha256:")}),
        Subject(name=f"claude-code@{run.candidate.version}", digest={"sha256": run.candidate.sha256}),
    ]
    return Statement(subject=subjects, predicate=sign_off)


def _stored_run(source: LaneFile, folder: Path) -> StoredRun:
    stored = read_named_run(folder, source.name)
    if stored.damage:
        raise _refusal(source, f"its evidence in {folder} is damaged", *stored.damage.values())
    return stored


def _signed_build(source: LaneFile, spec: str, build: BuildInfo) -> SignedBuild:
    pin, bundled_with = source.lane.sdk.version, None
    # A run records its SDK only where the lane uses or pins one.
    if spec == "bundled" and (build.sdk_version or local_digest(spec, source.folder, pin) == build.sha256):
        bundled_with = build.sdk_version or sdk_release(pin)
    return SignedBuild(**build.model_dump(), published=bool(number_of(spec)), bundled_with=bundled_with)


def _rollback(source: LaneFile, run: LaneRun) -> Rollback:
    spec, pin = source.lane.version, source.lane.sdk.version
    if spec in TAGS:
        raise source.error(("version",), f"`{spec}` moves, so it is nothing to roll back to; give a number")
    if probed := run.baseline or (None if run.candidate_spec else run.candidate):
        build = _signed_build(source, spec, probed)
    elif number := number_of(spec):
        build = SignedBuild(version=number, published=True)
    elif spec == "bundled":
        build = SignedBuild(version=spec, bundled_with=sdk_release(pin))
    else:
        build = SignedBuild(version=spec, sha256=local_digest(spec, source.folder, pin))
    if not names_build(spec, build, source.folder, pin):
        raise _refusal(source, f"`version: {spec}` is missing, or no longer the build that was probed")
    owner = run.lane.rollback.owner if run.lane.rollback else None
    return Rollback(owner=owner, version=spec, args=run.lane.args, env=run.lane.env, build=build)


def _refusal(source: LaneFile, cause: str, *details: str) -> Refusal:
    return Refusal("\n    ".join([f"`{source.name}` cannot be signed: {cause}", *details]))
