"""Questions about the run itself. No probe answers them: they appear only when `unknown`."""

from forkprobe.boundaries.row import Boundary, Scope

ROWS = (
    Boundary(
        "harness.trial",
        Scope.LANE,
        "Did every trial report back?",
        advice="A trial's process was lost. Probe {lane} again.",
        title="Every trial reported",
        matters="A trial that was lost may be the one that would have found a fault.",
    ),
    Boundary(
        "harness.evidence",
        Scope.LANE,
        "Is each stored file as it was written?",
        advice="Restore the file, or probe {lane} again.",
        title="The evidence is intact",
        matters="A finding cannot be trusted once the files that prove it are missing or changed.",
    ),
    Boundary(
        "harness.shard",
        Scope.LANE,
        "Is every shard of the run here?",
        advice="Merge all the shards of {lane} with `forkprobe report`.",
        title="Every part of the run is here",
        matters="The run was split into parts, and a missing part may be the one that found a fault.",
    ),
)
