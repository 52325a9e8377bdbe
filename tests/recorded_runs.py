"""The recordings under audit/recordings, for the ledger's tests and the audit's."""

import json
from pathlib import Path

ROOT = Path(__file__).parent / "audit" / "recordings"


def names(*folders):
    found = [path for folder in folders or "*" for path in sorted(ROOT.glob(f"{folder}/*.jsonl"))]
    assert found, folders
    return [f"{path.parent.name}/{path.stem}" for path in found]


def stream(name):
    return ROOT / f"{name}.jsonl"


def session(name):
    return ROOT / name / "session.jsonl"


def parse(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def frames(name):
    return parse(stream(name))


def transcripts(name):
    """The arguments of `Ledger.feed_transcript` for each worker."""
    found = [(None, parse(session(name)), None)]
    for path in sorted((ROOT / name).glob("session/subagents/*.jsonl")):
        found.append(
            (parse(path.with_suffix(".meta.json"))[0], parse(path), path.stem.removeprefix("agent-"))
        )
    return found


REFUSED = names("denial", "failed", "partial", "stopped", "unaccounted", "undelivered")
TRANSCRIBED = [name for name in names() if session(name).exists()]
