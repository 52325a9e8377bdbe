from judged_lanes import TODAY, judged

from forkprobe.verdict.findings import Discrepancy


def test_a_default_that_is_documented_for_one_worker_is_held_against_that_worker():
    report = judged(documentation={"read": TODAY, "defaults": {"context.model@Explore": "haiku"}})
    assert report.unresolved_documentation == [
        Discrepancy(boundary="context.model", worker="Explore", documented="haiku", observed="recorded")
    ]
