"""Reads stored runs back, trusting only what still matches its digest, and merges them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from forkprobe.errors import ForkprobeError, InputError, Refusal
from forkprobe.evidence.observation import BuildInfo, TrialResult
from forkprobe.output.archives import EvidenceFiles
from forkprobe.output.store import EVIDENCE, FORMAT, INDEX, RUN_FILE, Store, run_file, seal
from forkprobe.verdict.runs import LaneRun, RemedyRun

DAMAGED = "harness.evidence"
"""The boundary under which evidence that is missing or altered holds its lane."""


@dataclass(frozen=True)
class StoredRun:
    """A lane's run as it was read from an output folder."""

    folder: Path
    run: LaneRun
    """A trial whose evidence is damaged has become a problem."""
    seal: str
    files: dict[str, str]
    """The digest with which each evidence file and archive was stored."""
    damage: dict[str, str]
    """What is wrong with each file that no longer has it."""


def load_runs(folder: Path) -> list[LaneRun]:
    """Every lane of an output folder. A lane whose record is missing or altered is refused."""
    return [stored.run for stored in read_runs(folder)]


def read_runs(folder: Path) -> list[StoredRun]:
    """Every lane of an output folder, with the state of its evidence."""
    seals = read_index(folder)
    listed = {folder / run_file(name) for name in seals}
    if unlisted := sorted(set((folder / EVIDENCE).glob(f"*/{RUN_FILE}")) - listed):
        raise Refusal(f"{unlisted[0]} is not in {INDEX}; to merge runs, give each its own folder")
    return [read_run(folder, name, lane_seal) for name, lane_seal in seals.items()]


def read_index(folder: Path) -> dict[str, str | None]:
    """The lanes of a run, with their seals."""
    if not (folder / INDEX).exists() and not any((folder / EVIDENCE).glob(f"*/{RUN_FILE}")):
        raise InputError(f"{folder} holds no finished run; `forkprobe run --out` writes one")
    index = _read(folder / INDEX)
    lanes = index.get("lanes")
    if not lanes or not isinstance(lanes, dict):
        raise Refusal(f"{folder / INDEX} was altered: it lists no lane")
    if "seal" in index and index["seal"] != seal(lanes):  # The first release wrote none.
        raise Refusal(f"{folder / INDEX} was altered: its seal is broken; run it again")
    return lanes


def read_run(folder: Path, name: str, lane_seal: str | None) -> StoredRun:
    """One lane of an output folder. It must have the seal that the index gives it."""
    path = folder / run_file(name)
    stored = _read(path)
    content: dict[str, Any] = {key: stored.get(key) for key in ("run", "files")}
    if not seal(content) == stored.get("seal") == lane_seal:
        raise Refusal(f"{path} was altered: its seal is broken; probe `{name}` again")
    try:
        run, files = LaneRun.model_validate(content["run"]), dict(content["files"])
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is not a run that this forkprobe can read: {error}") from None
    damage = find_damage(folder, dict.fromkeys(run.evidence, "") | files)
    return StoredRun(folder, _discounting(run, damage), stored["seal"], files, damage)


def _read(path: Path) -> dict[str, Any]:
    try:
        stored = json.loads(path.read_bytes())
        schema = int(stored["schema"])
    except FileNotFoundError:
        raise Refusal(f"{path} is missing, so the run is incomplete; run it again") from None
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        raise Refusal(f"{path} is cut short or was altered; run it again") from None
    if schema != FORMAT:
        raise InputError(f"{path} has schema {schema}, and this forkprobe reads {FORMAT}; upgrade forkprobe")
    return dict(stored)


def find_damage(folder: Path, files: Mapping[str, str]) -> dict[str, str]:
    """What is wrong with each file that no longer has its digest."""
    return EvidenceFiles(folder, files).damage()


def _discounting(run: LaneRun, damage: dict[str, str]) -> LaneRun:
    """Any damage holds the lane. The baseline's evidence too is what shows that nothing widens."""

    def discounted(trial: TrialResult) -> TrialResult:
        problem = next((damage[path] for path in trial.evidence if path in damage), trial.problem)
        intact = [path for path in trial.evidence if path not in damage]
        return trial.model_copy(update={"problem": problem, "evidence": intact})

    cause = next(iter(damage.values()), None)
    if cause is None:
        return run
    hold = TrialResult(lane=run.name, role="candidate", probe=DAMAGED, boundaries=[DAMAGED], problem=cause)
    remedies = [remedy for remedy in run.remedies if damage.keys().isdisjoint(remedy.evidence)]
    return run.model_copy(update={"trials": [*map(discounted, run.trials), hold], "remedies": remedies})


def merge_runs(runs: Iterable[LaneRun]) -> list[LaneRun]:
    """One run for each lane. Judging makes an unknown of whatever its trials disagree on."""
    merged: dict[str, LaneRun] = {}
    for run in runs:
        merged[run.name] = _merged(merged[run.name], run) if run.name in merged else run
    return list(merged.values())


def _merged(first: LaneRun, second: LaneRun) -> LaneRun:
    if cause := _difference(first, second):
        raise InputError(f"the runs of `{first.name}` cannot be merged: {cause}")
    update: dict[str, object] = {
        field: type(value)([*value, *(item for item in getattr(second, field) if item not in value)])
        for field, value in first
        if isinstance(value, list | tuple)
    }
    update["flags"] = first.flags or second.flags
    if not (first.only and second.only):
        update["only"] = ()
    tried = {remedy.name for remedy in first.remedies}
    update["remedies"] = first.remedies + [remedy for remedy in second.remedies if remedy.name not in tried]
    if first.absent or second.absent:
        # Findings follow the order of the trials, which must not depend on how they were split.
        added = [trial for trial in second.trials if trial not in first.trials]
        update["trials"] = trials = sorted([*first.trials, *added], key=lambda t: (t.role, t.probe, t.repeat))
        absent = [*first.absent, *(each for each in second.absent if each not in first.absent)]
        update["absent"] = [each for each in absent if not any(map(each.is_met_by, trials))]
    update["containment"] = min(first.containment, second.containment, key=_strength)
    return first.model_copy(update=update)


def _strength(containment: str) -> tuple[bool, bool]:
    return containment != "none", containment == "bubblewrap"


def _difference(first: LaneRun, second: LaneRun) -> str | None:
    if first.fingerprint != second.fingerprint:
        parts = sorted({part for part, _ in first.parts.items() ^ second.parts.items()})
        return f"their fingerprints differ ({', '.join(parts)})"
    for role in ("candidate", "baseline"):
        if (one := getattr(first, role)) != (other := getattr(second, role)):
            return f"their {role} builds differ ({_named(one)} against {_named(other)})"
    return None


def _named(build: BuildInfo | None) -> str:
    if build is None:
        return "none"
    sdk = f" with SDK {build.sdk_version}" if build.sdk_version else ""
    return f"{build.version} sha256:{build.sha256[:12]}{sdk}"


def gather_into(store: Store, stored_runs: Sequence[StoredRun]) -> list[LaneRun]:
    """Merge runs in a store. Those that are there stay in place; the others' evidence is copied in."""
    resident = [stored for stored in stored_runs if stored.folder.samefile(store.folder)]
    visiting = [stored for stored in stored_runs if not stored.folder.samefile(store.folder)]
    known = {_identity(stored, trial) for stored in resident for trial in stored.run.trials}
    for stored in resident:
        store.adopt(stored.run.name, stored.seal, stored.files)
    runs = [stored.run for stored in resident]
    for stored in visiting:
        trials, files = [], EvidenceFiles(stored.folder, stored.files)
        for trial in stored.run.trials:
            if (identity := _identity(stored, trial)) not in known:
                known.add(identity)
                trials.append(store.add_trial(trial, files.by_name(trial.evidence)))
        tried = {remedy.name for run in runs if run.name == stored.run.name for remedy in run.remedies}
        new = [remedy for remedy in stored.run.remedies if remedy.name not in tried]
        remedies = [_copy_remedy(files, stored.run.name, remedy, store) for remedy in new]
        runs.append(stored.run.model_copy(update={"trials": trials, "remedies": remedies}))
    merged, changed = merge_runs(runs), {stored.run.name for stored in visiting}
    for run in merged:
        if run.name in changed:
            store.add_run(run)
    return merged


def _copy_remedy(files: EvidenceFiles, lane: str, remedy: RemedyRun, store: Store) -> RemedyRun:
    trials = [store.add_trial(trial, files.by_name(trial.evidence)) for trial in remedy.run.trials]
    update: dict[str, object] = {"run": remedy.run.model_copy(update={"trials": trials})}
    if remedy.patch_file:
        patch = files.folder / remedy.patch_file
        update["patch_file"] = store.add_file(lane, patch.name, patch.read_bytes())
    return remedy.model_copy(update=update)


def _identity(stored: StoredRun, trial: TrialResult) -> tuple[str, ...]:
    """The same for a trial and its copy, so that merging a run twice does not count it twice."""
    return trial.model_dump_json(exclude={"evidence"}), *(stored.files[path] for path in trial.evidence)


def evidence_files(folder: Path, lane: str | None = None) -> EvidenceFiles:
    """The evidence of one lane, or of all. Reading a file checks its digest, but no seal."""
    digests: dict[str, str] = {}
    for path in sorted(folder.glob(run_file(lane) if lane else f"{EVIDENCE}/*/{RUN_FILE}")):
        with suppress(ForkprobeError, TypeError, ValueError):
            digests |= _read(path).get("files", {})
    return EvidenceFiles(folder, digests)


def read_named_run(folder: Path, name: str) -> StoredRun:
    """One lane's run in the folder that `--run` gives."""
    seals = read_index(folder)
    if name not in seals:
        raise InputError(f"--run: {folder} has no run of `{name}`, only of {', '.join(seals)}")
    return read_run(folder, name, seals[name])
