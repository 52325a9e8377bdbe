"""Decides what a run will launch. All bad input is found here, before any trial."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from forkprobe.boundaries import BOUNDARIES, CUSTOM_PREFIX
from forkprobe.builds import registry
from forkprobe.builds.interpreters import application_sdk
from forkprobe.builds.leases import lease
from forkprobe.builds.preparations import preparation_of
from forkprobe.builds.resolve import Build, Busy, cache_entry, quietly, resolve_build
from forkprobe.builds.sdks import Sdk, resolve_sdk
from forkprobe.builds.typescript_sdks import TypescriptSdk, find_node, resolve_typescript_sdk, sdk_release_for
from forkprobe.engine.snapshot import Snapshot, lasting_snapshot
from forkprobe.errors import HarnessError, InputError, suggest
from forkprobe.evidence.observation import Record, Role
from forkprobe.lane.config.settings import own_code
from forkprobe.lane.fingerprint.parts import fingerprint, fingerprint_parts
from forkprobe.lane.inputs import WORKSPACE, Inputs
from forkprobe.lane.load import LaneFile
from forkprobe.lane.schema import Lane
from forkprobe.lane.secrets import lane_secrets, redact, redact_lane
from forkprobe.lane.surfaces import SURFACES
from forkprobe.output.provenance import this_forkprobe
from forkprobe.probing.target import LaneCopy, Target
from forkprobe.sandbox.containment import best_available
from forkprobe.surfaces import surface_named
from forkprobe.text import slug
from forkprobe.verdict.runs import EDITION, LaneRun, Shard

DEFAULT_PATIENCE = 30.0
LOST = "harness.trial"
"""The boundary under which a trial that never reported is shown, as unknown."""

_TX = re.compile(
    r"(?:(?P<copies>[1-9]\d{0,2})\*)?"
    r"(?P<spec>(?:ssh=[^/]+|socket=[^:/]+:(?P<port>\d{1,5}))(?://(?:python|ssh_config|chdir|nice|env:\w+)=.+)?)"
)


class NoMachine(HarnessError):
    """None of the machines that `--tx` names could be reached."""


class Options(Record):
    """How a command was asked to probe."""

    candidate: str | None = None
    """Default: each lane's own version."""
    baseline: bool = True
    only: tuple[str, ...] = ()
    cache: bool = True
    repeat: int = 1
    jobs: int | None = None
    probes: tuple[Path, ...] = ()
    """Folders of the team's own probes."""
    uncontained: bool = False
    patience: float = DEFAULT_PATIENCE
    shard: Shard | None = None
    tx: tuple[str, ...] = ()
    """One execnet spec for each node on another machine."""
    attended: bool = False
    """Whether an operator drives the trials."""


class Plan(Record):
    """What a run will launch."""

    options: Options
    targets: list[Target]
    runs: list[LaneRun]
    """One for each lane, with no trials yet."""
    settled: dict[str, list[str]] = {}
    """The probes that need not run, by the label of their target."""
    shares_launches: bool = False
    """Whether probes may share a launch. They may not where each test must stand for one probe."""


def label(target: Target) -> str:
    """How a target is named in test ids and evidence paths."""
    return f"{slug(target.source.name)}/{target.role}"


def as_probed(lane: Lane) -> Lane:
    """The lane without what only judging needs, so that a new pin or waiver needs no new trial."""
    return lane.model_copy(update={"expect": {}, "waivers": [], "documentation": None})


def probes_folder() -> Path:
    """Where forkprobe's own probes are: inside the package for a wheel, and at the top of a checkout."""
    package = Path(__file__).parents[1]
    return package / "probes" if (package / "probes").is_dir() else package.parents[1] / "probes"


def parse_only(values: Sequence[str]) -> tuple[str, ...]:
    """The boundary prefixes that `--only` names."""
    prefixes = tuple(p for value in values for part in value.split(",") if (p := part.strip().rstrip("*")))
    for prefix in prefixes:
        is_custom = prefix.startswith(CUSTOM_PREFIX.rstrip("."))
        if not is_custom and not any(boundary.startswith(prefix) for boundary in BOUNDARIES):
            names = {*BOUNDARIES, *(boundary.family for boundary in BOUNDARIES.values())}
            raise InputError(f"--only: no boundary starts with `{prefix}`; {suggest(prefix, sorted(names))}")
    return prefixes


def parse_shard(text: str) -> Shard:
    """The shard that `--shard` names."""
    found = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise InputError(f"--shard: expected K/N with K from 1 to N, such as 2/4, got `{text}`")
    return Shard(number=int(found[1]), of=int(found[2]))


def parse_tx(values: Sequence[str]) -> tuple[str, ...]:
    """One spec for each node that `--tx` names. As in pytest-xdist, `4*ssh=host` is four."""
    specs: list[str] = []
    for value in values:
        found = _TX.fullmatch(value)
        if not found or int(found["port"] or 0) > 65535:
            raise InputError(
                f"--tx: expected ssh=HOST, ssh=HOST//python=PATH or socket=HOST:PORT, got `{value}`"
            )
        specs += [found["spec"]] * int(found["copies"] or 1)
        if found["port"] and "//python=" in value:
            raise InputError(f"--tx {value}: a socket worker uses the Python that its server runs in")
        if found["port"] and specs.count(found["spec"]) > 1:
            raise InputError(f"--tx {value}: a socket server is one worker; start another on its own port")
    return tuple(specs)


def make_plan(
    sources: Sequence[LaneFile], options: Options, busy: Busy = quietly, snapshot: Snapshot | None = None
) -> Plan:
    """Plan these lanes, with their files as `snapshot` has them, and fetch their builds."""
    for folder in options.probes:
        if not any(folder.rglob("test_*.py")):
            raise InputError(f"--probes: {folder} is not a folder with test_*.py files in it")
    builds, snapshot = _Builds(busy), snapshot or lasting_snapshot()
    copies = [snapshot.of(source) for source in sources]  # All of them, before a fetch takes its time.
    planned = [_plan_lane(*lane, options, builds) for lane in zip(sources, copies, strict=True)]
    return Plan(
        options=options,
        targets=[target for _, targets in planned for target in targets],
        runs=[run for run, _ in planned],
    )


class _Builds:
    """Resolves each spec once, so that `latest` means one build for all the lanes."""

    def __init__(self, busy: Busy) -> None:
        self.busy = busy
        self._known: dict[tuple[str, Path | None, Sdk | None], Build] = {}

    def get(self, spec: str, base: Path, sdk: Sdk | None) -> Build:
        key = (spec, None if spec in registry.TAGS else base, sdk if spec == "bundled" else None)
        if key not in self._known:
            self._known[key] = self._resolve(spec, base, sdk)
        return self._known[key]

    def _resolve(self, spec: str, base: Path, sdk: Sdk | None) -> Build:
        if spec in registry.TAGS:
            with self.busy(f"Looking up the {spec} release"):
                spec = registry.tagged_version(spec)
        if registry.VERSION.fullmatch(version := spec.removeprefix("v")):
            lease(version)
        build = resolve_build(spec, base=base, sdk=sdk, busy=self.busy)
        if build.path.parent == cache_entry(build.version):
            lease(build.version)
        return build


def _plan_lane(
    source: LaneFile, files: LaneCopy, options: Options, builds: _Builds
) -> tuple[LaneRun, list[Target]]:
    lane, inputs = source.lane, files.inputs()
    _check_programs(source, inputs)
    secrets = lane_secrets(lane, inputs)
    preparation_of(source, inputs)  # One that is missing or stale is bad input.
    sdk = application_sdk(source, inputs) if lane.sdk.python else _sdk(source, builds.busy)
    withheld = redact(_withheld(lane, inputs, options), secrets) or None

    def target(role: Role, spec: str | None) -> Target:
        try:
            build = builds.get(spec or lane.version, Path() if spec else source.folder, sdk)
        except InputError as error:
            raise (
                InputError(f"--candidate: {error}") if spec else source.error(("version",), str(error))
            ) from None
        effective = source.with_lane(lane.upgraded()) if role == "candidate" else source
        obstacle = build.problem or withheld
        return Target(
            source=effective,
            files=files,
            role=role,
            build=build,
            sdk=sdk,
            obstacle=obstacle,
            typescript_sdk=None if obstacle else _typescript_sdk(lane, build, builds.busy),
        )

    baseline = target("baseline", None) if options.baseline else None
    candidate = target("candidate", options.candidate)
    is_same = bool(
        baseline and baseline.info == candidate.info and not (lane.upgrade.args or lane.upgrade.env)
    )
    parts = fingerprint_parts(lane, inputs)
    not_probed = [*inputs.not_probed, *surface_named(lane.surface).not_probed(lane)]
    run = LaneRun(
        name=source.name,
        file=str(source.path),
        lane=redact_lane(lane, secrets),
        fingerprint=fingerprint(parts),
        parts=parts,
        edition=EDITION,
        made_by=(this_forkprobe(),),
        not_probed=[redact(sentence, secrets) for sentence in not_probed],
        containment=best_available(),
        candidate=candidate.info,
        candidate_spec=candidate.build.version if options.candidate in registry.TAGS else options.candidate,
        baseline=baseline.info if baseline else None,
        baseline_is_candidate=is_same,
        only=options.only,
        probes=tuple(map(str, options.probes)),
        flags=_flags(options),
    )
    return run, [candidate] if is_same or baseline is None else [baseline, candidate]


def _flags(options: Options) -> tuple[str, ...]:
    return (
        *(["--uncontained"] if options.uncontained and best_available() == "none" else []),
        *(["--repeat", str(options.repeat)] if options.repeat > 1 else []),
        *(["--patience", f"{options.patience:g}"] if options.patience != DEFAULT_PATIENCE else []),
    )


def _sdk(source: LaneFile, busy: Busy) -> Sdk | None:
    wanted = source.lane.sdk.version
    if source.lane.surface != "sdk" and wanted is None:
        return None
    try:
        with busy(f"Preparing claude-agent-sdk {wanted}") if wanted else quietly(""):
            return resolve_sdk(wanted)
    except InputError as error:
        raise source.error(("sdk", "version"), str(error)) from None


def _typescript_sdk(lane: Lane, build: Build, busy: Busy) -> TypescriptSdk | None:
    if not SURFACES[lane.surface].needs_typescript_sdk:
        return None
    find_node()  # First, since without Node.js the look-up would only say that npm is missing.
    return resolve_typescript_sdk(sdk_release_for(build.version), busy)


def _check_programs(source: LaneFile, inputs: Inputs) -> None:
    """A program that a set-up step could not have made either must be there now."""
    lane = source.lane
    programs = {
        ("command",): lane.command[:1],
        ("consumer",): getattr(lane.consumer, "command", [])[:1],
        ("sdk", "options"): [lane.sdk.options.rpartition(":")[0]] if lane.sdk.options else [],
    }
    for key, words in programs.items():
        for word in words:
            is_path = word.startswith(".") or key == ("sdk", "options")
            is_there = word in inputs.named or os.path.normpath(f"{WORKSPACE}/{word}") in inputs.files
            if is_path and not (
                is_there or lane.shell_steps or (Path(word).is_absolute() and Path(word).is_file())
            ):
                raise source.error(key, f"no such file beside the lane or in its project: {word}")


def _withheld(lane: Lane, inputs: Inputs, options: Options) -> str:
    code = own_code(lane, inputs) if best_available() == "none" and not options.uncontained else []
    return (
        "not launched: this machine cannot contain a trial, and the lane runs code of its own "
        f"({'; '.join(code)}). Install bubblewrap, or pass --uncontained to run it anyway"
        if code
        else ""
    )
