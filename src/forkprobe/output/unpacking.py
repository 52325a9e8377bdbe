"""Gives back the evidence files of a stored run, byte for byte."""

import posixpath
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path

from forkprobe.errors import InputError, Refusal
from forkprobe.output.archives import EVIDENCE, EvidenceFiles, is_archive
from forkprobe.output.store import PREVIOUS, writing_to
from forkprobe.output.stored import read_runs
from forkprobe.text import count


class Selection:
    """The evidence files of an output folder that some paths name. No path names them all."""

    def __init__(self, folder: Path, paths: Sequence[str]) -> None:
        runs = read_runs(folder)
        self._files = EvidenceFiles(folder, {path: key for run in runs for path, key in run.files.items()})
        every = sorted(self._files.digests)
        wanted = [self._normal(path) for path in paths] or [EVIDENCE]
        chosen = dict.fromkeys(path for each in wanted for path in self._under(each, every))
        damage = {path: fault for run in runs for path, fault in run.damage.items()}
        self._faults = list(dict.fromkeys(damage[path] for path in chosen if path in damage))
        self.intact = [path for path in chosen if path not in damage and not is_archive(path)]
        self.names_files = all(path in chosen and not is_archive(path) for path in wanted)
        """Whether each path was that of one file."""

    def _normal(self, path: str) -> str:
        """The path as the report gives it. It may also start at the lane, or as a shell completes it."""
        top, given = self._files.folder.resolve(), Path(path).resolve()
        if given.is_relative_to(top / EVIDENCE):
            return str(given.relative_to(top))
        path = posixpath.normpath(path)
        return path if path.split("/")[0] == EVIDENCE else posixpath.normpath(f"{EVIDENCE}/{path}")

    def _under(self, wanted: str, every: list[str]) -> list[str]:
        if found := [path for path in every if f"{path}/".startswith(f"{wanted}/")]:
            return found
        folder = self._files.folder
        close = get_close_matches(wanted, {*every, *map(posixpath.dirname, every)}, 1, 0.9)
        mend = f"did you mean {close[0]}?" if close else f"`forkprobe evidence {folder}` lists what it has"
        raise InputError(f"the run in {folder} has no {wanted}; {mend}")

    def contents(self) -> Iterator[tuple[str, bytes]]:
        """Each intact file's path and content."""
        for path in self.intact:
            if (data := self._files.read(path)) is None:
                raise Refusal(f"{path} changed while it was being read")
            yield path, data

    def unpack(self, out: Path) -> int:
        """Write each intact file under its path in `out`, and replace nothing. Returns their number."""
        top, real = self._files.folder.resolve(), out.resolve()
        if real == top or any(real.is_relative_to(top / name) for name in (EVIDENCE, PREVIOUS)):
            raise InputError(f"--out: {out} holds the run itself; choose another folder")
        if any(path.exists() and not path.is_dir() for path in (out, *out.parents)):
            raise InputError(f"--out: {out} is not a folder")
        there = EvidenceFiles(out, self._files.digests)
        if taken := [path for path in self.intact if (out / path).exists() and there.read(path) is None]:
            raise InputError(f"--out: {out / taken[0]} has other content; move it, or choose another folder")
        with writing_to(out):
            for path, data in self.contents():
                (out / path).parent.mkdir(parents=True, exist_ok=True)
                (out / path).write_bytes(data)
        return len(self.intact)

    def refuse_damage(self) -> None:
        """Raise `Refusal` if any of the files, or an archive among them, is missing or altered."""
        if self._faults:
            more = f", and {count(len(self._faults) - 1, 'other file')}" if self._faults[1:] else ""
            raise Refusal(f"in {self._files.folder}, {self._faults[0]}{more}; what is damaged was left out")
