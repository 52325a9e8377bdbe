"""One trial's stored evidence, read back into the forms in which its probe saw it."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from forkprobe.evidence.calls import Calls
from forkprobe.evidence.content import mapping
from forkprobe.evidence.frames import Frame, Transcript, parse_frames
from forkprobe.evidence.recording import Recording
from forkprobe.evidence.request import Request, blocks
from forkprobe.output.archives import EvidenceFiles
from forkprobe.verdict.findings import Finding, LaneReport, TrialSummary

_START_UP = "config.start_up"
_OF_AN_INPUT = ("hook_event_name", "tool_name", "agent_id")


@dataclass(frozen=True)
class Call:
    """A tool call of the script's, as a later request repeats it."""

    id: str
    tool: str
    input: dict[str, Any]

    @property
    def input_text(self) -> str:
        """Its whole input, as JSON."""
        return json.dumps(self.input, ensure_ascii=False)


class Launch:
    """The recording of one launch. Each file is parsed when it is first needed."""

    def __init__(self, files: EvidenceFiles, paths: Iterable[str]) -> None:
        self._files = files
        self._paths = {path.rpartition("/")[2]: path for path in paths}

    def _lines(self, name: str) -> Iterator[bytes]:
        """A file that is missing or altered has none."""
        return self._files.lines(self._paths[name]) if name in self._paths else iter(())

    def _frames(self, name: str) -> Iterator[Frame]:
        return parse_frames(self._lines(name), words={})

    @cached_property
    def requests(self) -> list[Request]:
        """In the order of their numbers. `raw` lacks a system prompt or a tool list that repeats."""
        kept = Recording()
        for line in self._lines("requests.jsonl"):
            frame = json.loads(line)
            for name, value in frame["body"].items():
                if "same_as_request" in mapping(value):
                    frame["body"][name] = kept.requests[value["same_as_request"]].body[name]
            kept.add_request(Request(frame["headers"], frame["body"], line, frame["worker"]))
        return kept.requests

    @cached_property
    def recording(self) -> Recording:
        """Its notes and its events, less the many that tell of a subagent's calls. `calls` has those."""
        events = parse_frames(self._lines("output.txt"))
        kept = [e for e in events if not e.get("parent_tool_use_id") and e.get("subtype") != "task_progress"]
        return replace(self.noted, events=kept)

    @cached_property
    def noted(self) -> Recording:
        """Its notes alone, with its arguments and exit status."""
        notes = list(self._frames("notes.jsonl"))
        launch = next((note for note in notes if note.get("kind") == "launch"), {})
        return Recording(
            notes=notes,
            exit_status=launch.get("exit_status"),
            invocations=launch.get("invocations", []),
        )

    @cached_property
    def tool_calls(self) -> dict[str, Call]:
        """Each call that a later request repeats, by its id, which has its actor's."""
        parts = (b for request in self.requests for message in request.messages for b in blocks(message))
        return {b["id"]: Call(b["id"], b["name"], b["input"]) for b in parts if b.get("type") == "tool_use"}

    @cached_property
    def calls(self) -> Calls:
        """What became of each tool call."""
        transcripts = (Transcript(**frame) for frame in parse_frames(self._lines("transcripts.jsonl")))
        calls = Calls(Recording())
        calls.read(parse_frames(self._lines("output.txt")), transcripts, self.requests)
        return calls

    @cached_property
    def hook_runs(self) -> list[Frame]:
        """Each run of a hook of the lane's, where the trial recorded them, with the gist of its input."""
        runs = self._frames("hook-runs.jsonl")
        return [run | {"input": {k: v for k, v in run["input"].items() if k in _OF_AN_INPUT}} for run in runs]


class LaneEvidence:
    """The candidate's evidence in one lane. Only the last launch that was asked for stays parsed."""

    def __init__(self, lane: LaneReport, files: EvidenceFiles) -> None:
        self.lane = lane
        self._files = files
        self._launches: dict[tuple[str, ...], Launch] = {}
        self._trials = {trial.evidence[0]: trial for trial in lane.candidate.trials if trial.evidence}

    def launch(self, trial: TrialSummary) -> Launch:
        """The launch in which a trial was played."""
        if (key := self._key(trial.evidence)) not in self._launches:
            self._launches = {key: Launch(self._files, trial.evidence)}
        return self._launches[key]

    def by_launch(self, findings: Iterable[Finding]) -> list[Finding]:
        """These findings, with those of one launch together."""
        keys = {path: self._key(trial.evidence) for path, trial in self._trials.items()}
        return sorted(findings, key=lambda finding: keys.get("".join(finding.evidence[:1]), ()))

    def _key(self, paths: list[str]) -> tuple[str, ...]:
        """The same for the probes that shared a launch."""
        return tuple(self._files.digests.get(path, "") for path in paths[1:] or paths)

    def behind(self, finding: Finding) -> "Recorded | None":
        """The first trial that gave a finding, if one did."""
        trial = self._trials.get(finding.evidence[0]) if finding.evidence else None
        return Recorded(self, trial, self.launch(trial)) if trial else None

    @cached_property
    def settings(self) -> Frame:
        """The settings that the build said it had loaded. Only one trial asks."""
        asking = (trial for trial in self.lane.candidate.trials if trial.probe == _START_UP)
        answers = (Launch(self._files, trial.evidence).recording.settings for trial in asking)
        return dict(mapping(mapping(next(answers, None)).get("effective")))


@dataclass
class Recorded:
    """One trial. Its timeline tells its own actors from the others of a shared launch."""

    evidence: LaneEvidence
    trial: TrialSummary
    launch: Launch
    _calls: dict[str, list[Call]] = field(default_factory=dict, init=False)

    @cached_property
    def paths(self) -> dict[str, str]:
        """The worker that each actor played, by the actor's id."""
        return {moment.actor: moment.worker for moment in self.trial.timeline}

    @cached_property
    def parents(self) -> dict[str, str]:
        """The launcher of each actor, also of one that never started."""
        launches = (moment for moment in self.trial.timeline if moment.kind == "launches")
        return {child: moment.actor for moment in launches for child in moment.note.split()}

    def actors(self, worker: str | None) -> list[str]:
        """The actors that played a worker."""
        return [actor for actor, path in self.paths.items() if path == worker]

    def name(self, actor: str) -> str:
        """An actor's worker and id. Markers have the id."""
        return f"{self.paths.get(actor, 'a worker')} ({actor})"

    def requests(self, actor: str) -> dict[int, Request]:
        """An actor's requests, by their numbers in `requests.jsonl`."""
        return {n: request for n, request in enumerate(self.launch.requests) if request.actor == actor}

    def calls(self, actor: str) -> list[Call]:
        """An actor's own calls, in order."""
        if actor not in self._calls:
            self._calls[actor] = [call for key, call in self.launch.tool_calls.items() if f"_{actor}_" in key]
        return [*self._calls[actor]]

    def launch_of(self, actor: str) -> Call | None:
        """The Agent call that was to start an actor."""
        calls = self.calls(self.parents.get(actor, ""))
        return next((call for call in calls if f"-HANDOFF-{actor}-" in call.input_text), None)
