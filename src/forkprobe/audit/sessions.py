"""Finds and loads the transcripts that Claude Code keeps of a session."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from forkprobe.audit.lines import CHUNK, Unreadable, read_frames
from forkprobe.errors import InputError
from forkprobe.evidence.ledger import Ledger

_PREFIX = "agent-"
_SESSION_ID = re.compile(r"[\w-]+", re.ASCII)


def is_transcript_entry(frame: Mapping[str, Any]) -> bool:
    """Whether this is a message of a transcript. No event of a stream has the field."""
    return isinstance(frame.get("isSidechain"), bool)


def subagent_transcripts(main: Path, session: str | None) -> Iterator[tuple[str, Path]]:
    """Each subagent's id and transcript, from the folder beside main's that has its name or the session's."""
    named = [main.with_name(session)] if session and _SESSION_ID.fullmatch(session) else []
    for folder in [main.with_suffix(""), *named]:
        for path in sorted(folder.glob(f"subagents/**/{_PREFIX}*.jsonl")):
            yield path.stem.removeprefix(_PREFIX), path


def session_transcripts(where: Path, session: str | None) -> Iterator[tuple[str | None, Path]]:
    """Main's transcript and each subagent's, with its id. A folder may hold other sessions too."""
    if not where.exists():
        raise InputError(f"no transcripts at {where}: no such file or folder")
    if where.is_dir():
        above = where.parent if where.name == session else where
        found = (path for depth in range(4) for path in above.glob("*/" * depth + "*.jsonl"))
        main = next((path for path in found if path.stem == session), None)
    else:
        main = where
    if main:
        yield None, main
        yield from subagent_transcripts(main, session)


def linked_transcripts(links: Mapping[str, str]) -> Iterator[tuple[str, Path]]:
    """The transcripts that links lead to. Each must be a regular file that is named after its worker."""
    for agent, link in links.items():
        if os.path.isfile(link):  # noqa: PTH113 (unlike Path.is_file, it never raises)
            path = Path(link).resolve()
            if path.name == f"{_PREFIX}{agent}.jsonl":
                yield agent, path


def load_transcript(ledger: Ledger, agent: str | None, path: Path) -> str | None:
    """Feed one transcript to the ledger, and say what was wrong with it, if anything."""
    faults: list[Unreadable] = []

    def entries() -> Iterator[dict[str, Any]]:
        with path.open("rb") as file:
            for entry in read_frames(file):
                if not isinstance(entry, Unreadable):
                    yield entry
                elif not faults:
                    faults.append(entry)

    try:
        ledger.feed_transcript(_meta(path.with_suffix(".meta.json")), entries(), agent)
    except OSError as error:
        return error.strerror
    except (ValueError, RecursionError):
        return "its .meta.json is not JSON"
    return str(faults[0]) if faults else None


def _meta(path: Path) -> Any:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return json.loads(file.read(CHUNK))
