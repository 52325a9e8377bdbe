"""Splits a plan's trials into shards, by their names alone, so that every machine makes the same split."""

from forkprobe.engine.execution import list_trials
from forkprobe.engine.plan import Plan, label
from forkprobe.verdict.runs import Absent, Shard


def narrow(plan: Plan, shard: Shard) -> Plan:
    """The plan of one shard. Its runs record what fell to the others, and are held until that is merged."""
    probes = {(each.lane, each.role, each.probe): each.boundaries for each in list_trials(plan).values()}
    absent: dict[str, list[Absent]] = {run.name: [] for run in plan.runs}
    # In turn: neighbours cost about the same, and each lane and build is spread evenly.
    for turn, ((lane, role, probe), boundaries) in enumerate(sorted(probes.items())):
        if (owner := Shard(number=turn % shard.of + 1, of=shard.of)) != shard:
            absent[lane].append(Absent(shard=owner, role=role, probe=probe, boundaries=boundaries))
    settled = {
        label(target): [each.probe for each in absent[target.source.name] if each.role == target.role]
        for target in plan.targets
    }
    runs = [run.model_copy(update={"absent": absent[run.name]}) for run in plan.runs]
    return plan.model_copy(update={"runs": runs, "settled": settled})
