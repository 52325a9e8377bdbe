"""Holds the candidate against the baseline."""

from forkprobe.boundaries import lookup
from forkprobe.lane.schema import Lane
from forkprobe.verdict import rules
from forkprobe.verdict.findings import Change, Finding, Key


class Baseline:
    """The baseline's findings, to look up and to compare with."""

    def __init__(self, findings: list[Finding]) -> None:
        self._by_key = {finding.key: finding for finding in findings}

    def counterpart(self, key: Key) -> Finding | None:
        """The baseline's finding, or the one that stands for its whole boundary."""
        whole = self._by_key.get((key[0], None, None))
        return self._by_key.get(key) or (whole if whole and whole.observed is None else None)

    def weigh(self, lane: Lane, finding: Finding) -> Finding:
        """Fail a value that widens, and say of each failure whether it is new."""
        before = self.counterpart(finding.key)
        is_pinned = rules.pin_for(lane.expect, finding.boundary, finding.worker) is not None
        doubt = before and lookup(finding.boundary).doubt(before.observed, finding.observed)
        if doubt and not is_pinned:
            return finding.model_copy(update={"status": "unknown", "reason": doubt})
        if finding.status == "pass" and before and not is_pinned and rules.can_widen(lane, finding.boundary):
            if before.status == "unknown":
                reason = (
                    f"observed {rules.shown(finding.observed)}, but whether that widens depends on the "
                    f"baseline's value ({before.reason}); pin it in `expect`, or use --no-baseline"
                )
                return finding.model_copy(update={"status": "unknown", "reason": reason})
            if before.observed is not None and (
                wider := rules.widening(finding.boundary, before.observed, finding.observed)
            ):
                finding = finding.model_copy(update={"status": "fail", "reason": wider})
        if finding.status != "fail" or (before and before.status == "unknown"):
            return finding
        is_old = before and before.status == "fail" and rules.same_value(before.observed, finding.observed)
        return finding.model_copy(update={"trend": "already-failing" if is_old else "regressed"})

    def changes(self, candidate: list[Finding]) -> list[Change]:
        """The known values that differ between the two builds."""
        other = Baseline(candidate)
        changes = []
        for key in dict.fromkeys([*other._by_key, *self._by_key]):
            pair = self.counterpart(key), other.counterpart(key)
            if any(side and side.status == "unknown" for side in pair):
                continue
            before, after = (side.observed if side else None for side in pair)
            if before != after and (all(pair) or lookup(key[0]).lists_workers):
                changes.append(
                    Change(boundary=key[0], worker=key[1], case=key[2], baseline=before, candidate=after)
                )
        return changes
