"""Decides which of a plan's trials come from the result cache, and which go into it."""

from datetime import date

from forkprobe.engine import misses, results
from forkprobe.engine.judging import findings_of
from forkprobe.engine.keys import Keys, key_of
from forkprobe.engine.plan import LOST, Plan, label
from forkprobe.evidence.observation import TrialResult
from forkprobe.output.store import Store
from forkprobe.probing.target import Target
from forkprobe.verdict.findings import Reuse


class ResultCache:
    """The result cache as one plan sees it. Making it copies the evidence of reused trials into the store."""

    def __init__(self, plan: Plan, store: Store) -> None:
        self._plan = plan
        self._store = store
        self._keys: dict[str, str] = {}
        """By label, for each target whose results are to be saved."""
        self._found: dict[str, results.Index] = {}
        self._totals: dict[str, int] = {}
        self._misses: dict[str, str] = {}
        options, keys = plan.options, Keys(plan.options)
        # Part of a run must not pass for the whole, and a key says nothing of another machine.
        if not (options.only or options.shard or options.tx or options.attended):
            for target in plan.targets:
                if not target.obstacle:
                    self._recall(target, keys.covered(target))

    def _recall(self, target: Target, covered: dict[str, object]) -> None:
        key = key_of(covered)
        # With --no-cache an entry is still replaced, or the next run would bring back what this disproved.
        if self._plan.options.cache or results.entry_path(key).exists():
            self._keys[label(target)] = key
        if self._plan.options.cache and (entry := results.load(key)) and entry.index.trials:
            owner = {"lane": target.source.name, "role": target.role}
            self._store.add_archives(target.source.name, target.role, entry.archives)
            trials = [
                self._store.add_trial(t.model_copy(update=owner), files) for t, files in entry.payloads()
            ]
            self._found[label(target)] = entry.index.model_copy(update={"trials": trials})
            if not entry.index.is_complete:
                self._misses[label(target)] = "the trials that its last run left unknown are run again"
        elif self._plan.options.cache:
            self._misses[label(target)] = misses.why_missed(target, key, covered)

    def miss_lines(self) -> list[str]:
        """For what is about to be probed, why it does not come from the cache."""
        if unread := misses.why_unread(self._plan.options):
            return [f"Not cached: {unread}"]
        return [
            f"Not cached for {target.source.name} ({target.role}): {why}"
            for target in self._plan.targets
            if (why := self._misses.get(label(target)))
        ]

    def trials(self) -> list[TrialResult]:
        """The trials that are reused."""
        return [trial for index in self._found.values() for trial in index.trials]

    def remaining_plan(self) -> Plan:
        """The plan without what is reused."""
        done = {name for name, index in self._found.items() if index.is_complete}
        settled = {name: sorted({t.probe for t in index.trials}) for name, index in self._found.items()}
        targets = [target for target in self._plan.targets if label(target) not in done]
        return self._plan.model_copy(update={"targets": targets, "settled": self._plan.settled | settled})

    def save(self, all_trials: list[TrialResult]) -> None:
        """Keep what is settled of each target that was probed."""
        options = self._plan.options
        keys, once = Keys(options), Keys(options.model_copy(update={"repeat": 1}))
        for target in self.remaining_plan().targets:
            trials = [t for t in all_trials if (t.lane, t.role) == (target.source.name, target.role)]
            self._totals[label(target)] = len(trials)
            if options.shard or options.tx:
                continue
            key, found = self._keys.get(label(target)), self._found.get(label(target))
            kept = settled_trials(target, trials)
            # No snapshot holds the probes or the programs on PATH, so they may have changed meanwhile.
            if key and key == key_of(covered := keys.covered(target)):
                is_complete = bool(kept) and len(kept) == len(trials)
                day = found.probed_on if found else date.today()
                index = results.Index(key=key, probed_on=day, is_complete=is_complete, trials=kept)
                archived, archives = self._store.archived(index.evidence)
                results.save(index.model_copy(update={"archived": archived}), self._store.folder, archives)
                misses.note_key(target, key, covered)
            if options.repeat > 1 and len(kept) < len(trials):
                # Repeats that disagree disprove the pass of a single run.
                results.entry_path(once.of(target)).unlink(missing_ok=True)

    def reused(self, lane: str) -> list[Reuse]:
        """How much of each of a lane's targets was reused."""
        return [
            Reuse(
                role=target.role,
                trials=len(found.trials),
                of=self._totals.get(label(target), len(found.trials)),
                probed_on=found.probed_on,
            )
            for target in self._plan.targets
            if target.source.name == lane and (found := self._found.get(label(target)))
        ]


def settled_trials(target: Target, trials: list[TrialResult]) -> list[TrialResult]:
    """The trials that had no part in an unknown. The inventory is exempt: only an edit can settle it."""
    unknown = {f.boundary for f in findings_of(target.source.lane, trials) if f.status == "unknown"}
    if LOST in unknown:
        return []
    unsettled = {
        trial.probe
        for trial in trials
        if trial.problem or unknown & {*trial.boundaries} or any(s.state == "unknown" for s in trial.roster)
    }
    return [trial for trial in trials if trial.probe not in unsettled]
