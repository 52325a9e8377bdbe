"""What a remote worker is sent, and how it makes the same plan of that on its own machine."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from forkprobe.builds.leases import lease
from forkprobe.builds.resolve import Build, cache_entry, resolve_build
from forkprobe.builds.sdks import Sdk, installed_sdk, resolve_sdk
from forkprobe.engine.keys import source_files
from forkprobe.engine.plan import Plan, probes_folder
from forkprobe.errors import HarnessError
from forkprobe.evidence.observation import Record
from forkprobe.lane.fingerprint.parts import fingerprint_parts
from forkprobe.lane.inputs import Inputs, gather
from forkprobe.probing.target import Target

_PIECE = 1 << 18


def code_digest() -> str:
    """Of forkprobe and its probes. It is the same for a wheel and for the checkout that it was built from."""
    package = source_files(Path(__file__).parents[1])
    probes = {f"probes/{name}": path for name, path in source_files(probes_folder()).items()}
    digest = hashlib.sha256()
    for name, path in sorted((package | probes).items()):
        if path.suffix in (".py", ".ini", ".sh"):
            digest.update(name.encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


class _Cargo(Record):
    """One target's."""

    inputs: Inputs
    parts: dict[str, str]
    """What the worker must arrive at. They include the files that a hook names by absolute path."""
    build_spec: str


class Shipment(Record):
    """Its paths are those of the sending machine."""

    plan: Plan
    cargoes: list[_Cargo]

    @classmethod
    def of(cls, plan: Plan) -> "Shipment":
        cargoes = []
        for target in plan.targets:
            inputs = gather(target.source)
            parts = fingerprint_parts(target.source.lane, inputs)
            cargoes.append(_Cargo(inputs=inputs, parts=parts, build_spec=_spec(target)))
        options = plan.options.model_copy(update={"probes": tuple(map(Path.resolve, plan.options.probes))})
        return cls(plan=plan.model_copy(update={"options": options, "runs": []}), cargoes=cargoes)

    def pieces(self) -> Iterator[tuple[str, int, bytes]]:
        """Each file's path, mode and content, a piece at a time."""
        paths = {path for cargo in self.cargoes for path in cargo.inputs.files.values()}
        paths |= {path for folder in self.plan.options.probes for path in source_files(folder).values()}
        for path in sorted(paths):
            content, mode = path.read_bytes(), path.stat().st_mode
            for start in range(0, len(content) or 1, _PIECE):
                yield str(path), mode, content[start : start + _PIECE]

    def unpack(self, root: Path) -> Plan:
        """The plan for this machine, once the pieces are under `root`."""
        targets = [_landed(*pair, root) for pair in zip(self.plan.targets, self.cargoes, strict=True)]
        probes = tuple(_under(root, folder) for folder in self.plan.options.probes)
        options = self.plan.options.model_copy(update={"probes": probes})
        return self.plan.model_copy(update={"targets": targets, "options": options})


def add_piece(root: Path, path: str, mode: int, content: bytes) -> None:
    copy = _under(root, Path(path))
    copy.parent.mkdir(parents=True, exist_ok=True)
    with copy.open("ab") as file:
        file.write(content)
    copy.chmod(mode & 0o777 | 0o600)


def _under(root: Path, path: Path) -> Path:
    return root.joinpath(*path.parts[1:])


def _spec(target: Target) -> str:
    build = target.build
    if build.path.parent == cache_entry(build.version):
        return build.version
    is_bundled = build.path == (target.sdk or installed_sdk()).bundled_build.resolve()
    return "bundled" if is_bundled else str(build.path)


def _landed(target: Target, cargo: _Cargo, root: Path) -> Target:
    files = {place: _under(root, path) for place, path in cargo.inputs.files.items()}
    inputs = replace(cargo.inputs, lane_file=_under(root, cargo.inputs.lane_file), files=files)
    source = target.source.model_copy(update={"folder": _under(root, target.source.folder)})
    target = target.model_copy(update={"source": source, "inputs": inputs})
    if target.obstacle:
        return target
    if changed := {part for part, _ in cargo.parts.items() ^ fingerprint_parts(source.lane, inputs).items()}:
        raise HarnessError(f"`{source.name}` uses files that differ there: {', '.join(sorted(changed))}")
    sdk = resolve_sdk(target.sdk.version) if target.sdk else None
    return target.model_copy(update={"sdk": sdk, "build": _found(target.build, cargo.build_spec, sdk)})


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
