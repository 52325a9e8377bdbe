"""Tells whether sign-offs still cover today's files. Nothing is launched or fetched."""

import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path

from forkprobe.errors import ForkprobeError, InputError, Refusal
from forkprobe.lane.config.settings import label
from forkprobe.lane.fingerprint.coverage import RULES, covered_files
from forkprobe.lane.fingerprint.parts import KEY
from forkprobe.lane.gathering import files_by_rules
from forkprobe.lane.inputs import ALLOWED_SIGNERS
from forkprobe.lane.load import LaneFile
from forkprobe.lane.tree import list_tree
from forkprobe.output.store import INDEX, OLDER, PREVIOUS, run_file
from forkprobe.output.stored import find_damage, read_index
from forkprobe.signoff.build_names import names_build, number_of, sdk_release
from forkprobe.signoff.changes import changes_to_used_files, describe_changes, flatten
from forkprobe.signoff.signature import read_signed
from forkprobe.signoff.statement import (
    BUILD,
    PREDICATE_TYPE,
    STATEMENT_TYPE,
    Parts,
    SignOff,
    Statement,
    lane_parts,
    statement_path,
)
from forkprobe.text import count


@dataclass(frozen=True)
class Terms:
    """What `check` was asked: the day, and the values of its flags."""

    today: date
    allowed_signers: Path | None = None
    signoffs: Path | None = None
    deployed: str | None = None
    runs: Sequence[Path] = ()
    require_evidence: bool = False


@dataclass(frozen=True)
class Checked:
    """The result of checking one lane. It is signed off if it has no `problems`."""

    name: str
    problems: list[str]
    sign_off: SignOff | None = None
    is_promoted: bool = False
    """The lane's `version` is the signed build by now."""
    has_evidence: bool = False
    uncovered: Sequence[str] = ()
    """Files that the lane rests on, which the rules of its sign-off did not find."""


def check_lanes(sources: Sequence[LaneFile], terms: Terms) -> list[Checked]:
    """Check each lane against its sign-off, by the rules that the sign-off was made with."""
    lister = cache(list_tree)
    with ThreadPoolExecutor() as pool:
        signed = [pool.submit(_verified, source, terms) for source in sources]
        checked = []
        for source, verifying in zip(sources, signed, strict=True):
            try:
                sign_off, damage = verifying.result()
            except Refusal as refusal:
                checked.append(Checked(source.name, [str(refusal)]))
                continue
            rules = sign_off.configuration.rules
            inputs = files_by_rules(source, rules, lister)
            parts = lane_parts(source.lane, inputs, rules)
            today = covered_files(source.lane, files_by_rules(source, RULES, lister)) if rules < RULES else {}
            uncovered = sorted(map(label, today.keys() - flatten(parts)))
            is_promoted, changes = _changes(source, sign_off, parts)
            changes += changes_to_used_files(source, inputs, sign_off.configuration.used_files, parts)
            problems = [*changes, *_lapses(source, sign_off, terms), *(damage or [])]
            if damage is None and terms.require_evidence:
                problems.append("evidence: the signed run is not at hand; name its folder with --run")
            checked.append(
                Checked(source.name, problems, sign_off, is_promoted, damage is not None, uncovered)
            )
    return checked


def _verified(source: LaneFile, terms: Terms) -> tuple[SignOff, list[str] | None]:
    """The lane's sign-off, and what is wrong with its evidence, if that is at hand."""
    path = statement_path(source, terms.signoffs)
    if not path.is_file():
        raise Refusal(f"no sign-off: {path} is missing")
    if source.lane.owner is None:
        raise Refusal("signature: the lane has no `owner`, so nobody may sign for it")
    try:
        signers = terms.allowed_signers or source.path.parent / ALLOWED_SIGNERS
        sign_off = _parse(path, read_signed(path, source.lane.owner, signers))
    except Refusal as refusal:
        raise Refusal(f"signature: {refusal}") from None
    if sign_off.configuration.rules > RULES:
        raise InputError(
            f"{path} follows fingerprint rules {sign_off.configuration.rules}; upgrade forkprobe"
        )
    if sign_off.lane != source.name:
        raise Refusal(f"signature: {path} is the sign-off of another lane, `{sign_off.lane}`")
    signed_at = source.folder / sign_off.evidence.folder
    for folder in terms.runs or (signed_at, signed_at / PREVIOUS, signed_at / OLDER):
        if (damage := _evidence_damage(folder, sign_off)) is not None:
            return sign_off, damage
    return sign_off, None


def _parse(path: Path, text: str) -> SignOff:
    try:
        content = json.loads(text)
        if (content["_type"], content["predicateType"]) == (STATEMENT_TYPE, PREDICATE_TYPE):
            return Statement.model_validate(content).predicate
    except (ValueError, KeyError, TypeError):
        raise Refusal(f"{path} is not a sign-off") from None
    raise InputError(f"{path} is a {content['predicateType']}, not a {PREDICATE_TYPE}; upgrade forkprobe")


def _evidence_damage(folder: Path, sign_off: SignOff) -> list[str] | None:
    """What is wrong with the signed run. None if the folder has no run of the lane, or plainly another."""
    evidence, record = sign_off.evidence, run_file(sign_off.lane)
    try:
        is_listed = read_index(folder).get(sign_off.lane) == evidence.seal
    except ForkprobeError:
        is_listed = (folder / record).exists() and not (folder / INDEX).exists()
    if not is_listed and find_damage(folder, {record: evidence.files.get(record, "")}):
        return None
    causes = list(find_damage(folder, evidence.files).values())
    more = f", and {count(len(causes) - 1, 'other file')}" if causes[1:] else ""
    return [f"evidence: in {folder.resolve()}, {cause}{more}" for cause in causes[:1]]


def _changes(source: LaneFile, sign_off: SignOff, parts: Parts) -> tuple[bool, list[str]]:
    """Whether the lane is promoted, and what has changed.

    Two states are covered: the lane as it was probed, and the lane on the signed build with `upgrade`
    folded in. Anything between them was never probed.
    """
    lane, signed = source.lane, sign_off.configuration
    probed = flatten(signed.parts)
    files = {name: value for name, value in probed.items() if not name.startswith(KEY)}
    promoted, now = files | flatten(signed.promoted_keys), flatten(parts)
    for state in (probed, promoted, now):
        state.pop(f"{KEY}version", None)
    is_old, is_new = (
        names_build(lane.version, build, source.folder, lane.sdk.version)
        for build in (sign_off.rollback.build, sign_off.build)
    )
    if is_new and not is_old:  # A step of the action moves to the signed build by moving to another release.
        for state in (probed, promoted, now):
            state.pop(f"{KEY}job_action", None)
    since_probed, since_promoted = (
        describe_changes(then, now, parts, signed.parts, signed.promoted_keys) for then in (probed, promoted)
    )
    if is_new and (not is_old or len(since_promoted) <= len(since_probed)):
        if since_promoted and not since_probed:
            place = "the job's step" if lane.job else "`args` and `env`"
            return True, [f"settings: {lane.version} was probed with `upgrade`; fold it into {place}"]
        return True, since_promoted
    if is_old:
        return False, since_probed
    return False, [
        _other_build("the lane's `version`", lane.version, sign_off),
        *min(since_probed, since_promoted, key=len),
    ]


def _lapses(source: LaneFile, sign_off: SignOff, terms: Terms) -> Iterator[str]:
    """What can void a sign-off though no file has changed."""
    pin, build = source.lane.sdk.version, sign_off.build
    if terms.deployed and not names_build(terms.deployed, build, Path(), pin):
        yield _other_build("the deployed build", terms.deployed, sign_off)
    if build.sdk_version and not (pin or source.lane.sdk.python) and build.sdk_version != sdk_release(None):
        yield f"{BUILD}: the installed SDK is {sdk_release(None)}, but {build.sdk_version} was signed off"
    for waiver in sign_off.waivers:
        if waiver.expires < terms.today:
            yield f"waiver expiry: the waiver of {waiver.boundary} expired on {waiver.expires}"


def _other_build(what: str, spec: str, sign_off: SignOff) -> str:
    build = sign_off.build
    line = f"{BUILD}: {what} is {spec}, but the sign-off is for {build.version}"
    if number_of(spec) not in (None, build.version):
        return line
    hint = f"; `forkprobe fetch {spec}` lets the two be compared" if number_of(spec) else ""
    return f"{line} with sha256:{build.sha256}{hint}"
