"""Sends a plan's files to another machine, and makes the same plan of them there."""

import hashlib
import tarfile
from pathlib import Path
from typing import IO

from forkprobe.builds.interpreters import application_sdk
from forkprobe.builds.leases import lease
from forkprobe.builds.resolve import Build, cache_entry, resolve_build
from forkprobe.builds.sdks import Sdk, installed_sdk, resolve_sdk
from forkprobe.builds.typescript_sdks import resolve_typescript_sdk
from forkprobe.engine.keys import source_files
from forkprobe.engine.plan import Plan, probes_folder
from forkprobe.engine.snapshot import mirrored
from forkprobe.errors import HarnessError
from forkprobe.probing.target import LaneCopy, Target
from forkprobe.sandbox.containment import best_available

Sender = tuple[str, str, list[str], list[str]]
"""The sending machine's code digest, containment and `--probes` folders, and each target's build."""


def describe_sender(plan: Plan) -> Sender:
    """What another machine must match, and what it needs to find the plan's probes and builds."""
    folders = [str(folder.resolve()) for folder in plan.options.probes]
    return _code_digest(), best_available(), folders, [_build_spec(target) for target in plan.targets]


def send_files(plan: Plan, stream: IO[bytes]) -> None:
    """Write the snapshot and the team's probes as a tar archive, under their absolute paths."""
    paths = {target.files.listing.parent for target in plan.targets}
    paths |= {path for folder in plan.options.probes for path in source_files(folder.resolve()).values()}
    with tarfile.open(fileobj=stream, mode="w|", bufsize=1 << 18, dereference=True) as archive:
        for path in sorted(paths):
            archive.add(path)


def receive_plan(text: str, sender: Sender, stream: IO[bytes], root: Path) -> Plan:
    """The plan for this machine, with its files under `root`. A machine that differs is refused."""
    if sender[0] != _code_digest():
        raise HarnessError("its forkprobe differs from this one; install the same on both")
    _, containment, folders, build_specs = sender
    if containment != best_available():
        raise HarnessError(f"its containment is `{best_available()}`, and this run's is `{containment}`")
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        archive.extractall(root, filter="data")
    plan = Plan.model_validate_json(text)
    targets = [_moved(*pair, root) for pair in zip(plan.targets, build_specs, strict=True)]
    options = plan.options.model_copy(update={"probes": tuple(mirrored(root, Path(f)) for f in folders)})
    return plan.model_copy(update={"targets": targets, "options": options})


def _code_digest() -> str:
    """Of forkprobe and its probes. It is the same for a wheel and for the checkout that it was built from."""
    package = source_files(Path(__file__).parents[1])
    probes = {f"probes/{name}": path for name, path in source_files(probes_folder()).items()}
    digest = hashlib.sha256()
    for name, path in sorted((package | probes).items()):
        if path.suffix in (".py", ".ini", ".sh", ".mjs"):
            digest.update(name.encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def _build_spec(target: Target) -> str:
    build = target.build
    if build.path.parent == cache_entry(build.version):
        return build.version
    is_bundled = build.path == (target.sdk or installed_sdk()).bundled_build.resolve()
    return "bundled" if is_bundled else str(build.path)


def _moved(target: Target, build_spec: str, root: Path) -> Target:
    listing = mirrored(root, target.files.listing)
    files = LaneCopy(listing=listing, outside=target.files.outside)
    target = target.model_copy(update={"files": files})
    if target.obstacle:
        return target
    if changed := target.changed_outside():
        raise HarnessError(f"`{target.source.name}` uses files that differ there: {', '.join(changed)}")
    if target.sdk and target.source.lane.sdk.python:
        sdk: Sdk | None = application_sdk(target.source, files.inputs())
        if sdk and sdk.version != target.sdk.version:
            raise HarnessError(f"its `sdk.python` has SDK {sdk.version}, and not {target.sdk.version}")
    else:
        sdk = resolve_sdk(target.sdk.version) if target.sdk else None
    typescript = resolve_typescript_sdk(target.typescript_sdk.version) if target.typescript_sdk else None
    build = _found(target.build, build_spec, sdk)
    return target.model_copy(update={"sdk": sdk, "typescript_sdk": typescript, "build": build})


def _found(planned: Build, spec: str, sdk: Sdk | None) -> Build:
    """A build that was given as a path is looked for there, and then among the releases."""
    is_elsewhere = spec.startswith("/") and not Path(spec).is_file()
    lease(planned.version)
    build = resolve_build(planned.version if is_elsewhere else spec, sdk=sdk)
    if build.sha256 != planned.sha256:
        raise HarnessError(
            f"its build {build.version} has sha256:{build.sha256[:12]}, "
            f"and the planned {planned.version} has sha256:{planned.sha256[:12]}"
        )
    if build.problem:
        raise HarnessError(build.problem)
    return build
