"""Gives a launch's results the outline of its recording, where its script always plays out alike."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain

from forkprobe.evidence import outline
from forkprobe.evidence.observation import FORK, MAIN, Outlines, TrialResult
from forkprobe.evidence.recording import parse_frames
from forkprobe.lane.secrets import redact
from forkprobe.probing.trial import Trial

_EVERY_WORKER = "context.tools"
"""Its probe starts every worker, so its requests and events stand for those of all the others."""
_STEADY_FAMILIES = ("context.", "permission.", "hook.")
"""Other probes break, race or interrupt their workers."""


def with_outlines(results: Sequence[TrialResult], trials: Sequence[Trial | None]) -> list[TrialResult]:
    """The results of one launch, of which at most one has gained its `outlines`."""
    steady = [
        (result, trial)
        for result, trial in zip(results, trials, strict=True)
        if trial
        and hasattr(trial, "script")
        and any(boundary.startswith(_STEADY_FAMILIES) for boundary in trial.boundaries)
    ]
    if not steady or any(result.problem for result in results):
        return list(results)
    bearer, trial = min(steady, key=lambda pair: _EVERY_WORKER not in pair[1].boundaries)
    recording, is_whole = trial.recording, _EVERY_WORKER in trial.boundaries
    lines = re.finditer(".+", recording.attachments.get("hook-runs.jsonl", ""))
    runs = parse_frames(line[0].encode() for line in lines)
    hooks = outline.of_hook_inputs(chain(recording.noted("hook"), (run["input"] for run in runs)))
    own = outline.outline(_of_requests(trial) if is_whole else ())
    shared = outline.outline(chain(hooks, outline.of_events(recording.events) if is_whole else ()))
    if not own and not shared:
        return list(results)
    secrets = trial.files.secrets | recording.secrets
    outlines = Outlines(
        requests=_blanked(own, secrets),
        session=_blanked(shared, secrets),
        probes=sorted(result.probe for result in results),
    )
    return [each.model_copy(update={"outlines": outlines}) if each is bearer else each for each in results]


def _of_requests(trial: Trial) -> Iterator[outline.Instance]:
    started = [actor for actor in trial.script.actors.values() if actor.requests]
    kinds = [FORK if actor.type == FORK else "subagent" if actor.parent else MAIN for actor in started]
    yield "kinds of worker", kinds
    for kind, actor in zip(kinds, started, strict=True):
        yield from outline.of_request(kind if kind == MAIN else f"a {kind}", actor.requests[0])


def _blanked(names: outline.Outline, secrets: set[str]) -> outline.Outline:
    present = [secret for secret in secrets if secret in json.dumps(names, ensure_ascii=False)]
    return {redact(key, present): [redact(name, present) for name in held] for key, held in names.items()}
