"""Compressed archives of the large evidence files, and the reading of evidence wherever it is stored.

Requests repeat their tools and history. xz refers back to what it has seen, so an archive has each piece
once. A file is found in it by its digest, so an archive can be copied to another lane or run as it is.
"""

import hashlib
import io
import lzma
import tarfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any, cast

from forkprobe.lane.fingerprint.parts import digest

EVIDENCE = "evidence"
SUFFIX = ".tar.xz"

_FILTERS = [{"id": lzma.FILTER_LZMA2, "preset": 0, "dict_size": 2 << 20, "nice_len": 273}]
"""A window of several requests, and a shallow search for long matches: about 50 to 1."""
_DAMAGE = (lzma.LZMAError, tarfile.TarError, EOFError)
_LARGE = 2_000_000
"""A file of more bytes is not kept in memory, and is decompressed again each time that it is read."""


class ArchiveWriter:
    """An archive that is being written."""

    def __init__(self, path: Path) -> None:
        with ExitStack() as stack:
            compressed = stack.enter_context(lzma.open(path, "wb", filters=_FILTERS))
            self._tar = stack.enter_context(
                tarfile.TarFile(fileobj=compressed, mode="w", copybufsize=1 << 20)
            )
            self.close = stack.pop_all().close

    def add(self, name: str, data: bytes) -> None:
        """Add a file. Its name is for whoever opens the archive with `tar`."""
        member = tarfile.TarInfo(name)
        member.size = len(data)
        self._tar.addfile(member, io.BytesIO(data))


@dataclass(frozen=True)
class Archive:
    """A finished archive."""

    data: bytes

    def __iter__(self) -> Iterator[bytes]:
        """The content of each file, as far as the archive is undamaged."""
        with suppress(*_DAMAGE), _opened(self.data) as tar:
            for member in tar:
                if member.isfile() and (file := tar.extractfile(member)):
                    yield file.read()

    @cached_property
    def files(self) -> "_Contents":
        """The content of each file, by its digest."""
        return _Contents(self.data)


class _Contents(Mapping[str, bytes]):
    def __init__(self, archive: bytes) -> None:
        self._archive = archive
        self._known: dict[str, bytes | tarfile.TarInfo] = {}
        with suppress(*_DAMAGE), _opened(archive) as tar:
            for member in tar:
                if not (member.isfile() and (file := tar.extractfile(member))):
                    continue
                if member.size > _LARGE:
                    found = hashlib.file_digest(cast(Any, file), "sha256")
                    self._known[f"sha256:{found.hexdigest()}"] = member
                else:
                    data = file.read()
                    self._known[digest(data)] = data

    @contextmanager
    def open(self, key: str) -> Iterator[IO[bytes]]:
        if isinstance(known := self._known[key], bytes):
            yield io.BytesIO(known)
        else:
            with _opened(self._archive) as tar:
                yield tar.extractfile(known) or io.BytesIO()

    def __getitem__(self, key: str) -> bytes:
        with self.open(key) as file:
            return file.read()

    def __contains__(self, key: object) -> bool:
        return key in self._known

    def __iter__(self) -> Iterator[str]:
        return iter(self._known)

    def __len__(self) -> int:
        return len(self._known)


@contextmanager
def _opened(archive: bytes) -> Iterator[tarfile.TarFile]:
    with lzma.open(io.BytesIO(archive)) as plain, tarfile.TarFile(fileobj=plain) as tar:
        yield tar


def is_archive(path: str) -> bool:
    """Whether a path is that of an archive, which lies beside the folders of its trials."""
    return path.endswith(SUFFIX) and path.count("/") == 3


def build_folder(path: str) -> str:
    """The `evidence/<lane>/<role>` that a path is in. Each has its own archives."""
    return "/".join(path.split("/")[:3])


class EvidenceFiles:
    """Reads the evidence of an output folder, given the digest of each file and archive."""

    def __init__(self, folder: Path, digests: Mapping[str, str]) -> None:
        self.folder = folder
        self.digests = digests
        self._open: tuple[str, dict[str, _Contents]] = ("", {})
        """What one build's archives hold. Only the last is kept, since it can be large."""

    def read(self, path: str) -> bytes | None:
        """A file's content. None if it is missing, or no longer has its digest."""
        data = self._find(path)
        return data if data is not None and digest(data) == self.digests.get(path) else None

    def lines(self, path: str) -> Iterator[bytes]:
        """The lines of what `read` gives. A large file in an archive is never in memory whole."""
        if not self._on_disk(path) and (holder := self._holder(path)):
            with holder.open(self.digests[path]) as file:
                yield from file
        else:
            yield from io.BytesIO(self.read(path) or b"")

    def by_name(self, paths: Iterable[str]) -> dict[str, bytes]:
        """The content of files that are known to be intact, by their last names."""
        found = {path: self._find(path) for path in paths}
        if lost := [path for path, data in found.items() if data is None]:
            raise FileNotFoundError(f"{self.folder / lost[0]} is missing")
        return {Path(path).name: data or b"" for path, data in found.items()}

    def damage(self) -> dict[str, str]:
        """What is wrong with each file that no longer has its digest. Archives come first."""
        archives = {path: self._fault(path) for path in filter(is_archive, self.digests)}
        damage = {path: fault for path, fault in archives.items() if fault}
        causes = {build_folder(path): fault for path, fault in damage.items()}
        for path in sorted(self.digests.keys() - archives.keys()):
            if fault := self._fault(path):
                damage[path] = fault if self._on_disk(path) else causes.get(build_folder(path), fault)
        return damage

    def _fault(self, path: str) -> str | None:
        if file := self._on_disk(path):
            return None if digest(file.read_bytes()) == self.digests[path] else f"{path} was altered"
        return None if self._holder(path) else f"{path} is missing"

    def _on_disk(self, path: str) -> Path | None:
        # A run may come from another machine, and must not get other files of this one into a report.
        return self.folder / path if is_inside(path) and (self.folder / path).is_file() else None

    def _find(self, path: str) -> bytes | None:
        if file := self._on_disk(path):
            return file.read_bytes()
        return holder[self.digests[path]] if (holder := self._holder(path)) else None

    def _holder(self, path: str) -> _Contents | None:
        """The contents of the archive that has a file."""
        place = build_folder(path)
        if self._open[0] != place:
            names = (name for name in self.digests if is_archive(name) and build_folder(name) == place)
            archives = (Archive(file.read_bytes()) for file in map(self._on_disk, names) if file)
            self._open = place, {key: archive.files for archive in archives for key in archive.files}
        return self._open[1].get(self.digests.get(path, "")) if is_inside(path) else None


def is_inside(path: str) -> bool:
    """Whether a path that a stored run gives lies in its `evidence/`."""
    return path.startswith(f"{EVIDENCE}/") and ".." not in path.split("/")
