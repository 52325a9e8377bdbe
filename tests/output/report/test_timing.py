import pytest

from forkprobe.output.report.timing import diagram

pytestmark = [pytest.mark.build, pytest.mark.xdist_group("report")]


def drawn(build, probe):
    return diagram(next(trial for trial in build.trials if trial.probe == probe))


def test_a_quick_background_worker_is_not_drawn_as_awaited(report):
    picture = drawn(report.lanes[0].candidate, "wait.main")
    assert [row.note.partition(",")[0] for row in picture.rows] == ["", "background", "foreground"]
    assert picture.paths["launches"].count("M") == 2
    assert picture.paths["waits"].count("M") == 1


def test_the_build_that_waits_for_nested_workers_looks_different(report):
    lane = report.lanes[0]
    assert "waits" not in drawn(lane.baseline, "wait.nested-2").paths
    assert "waits" in drawn(lane.candidate, "wait.nested-2").paths


def test_each_worker_comes_under_its_launcher(report):
    indents = [row.x for row in drawn(report.lanes[0].candidate, "wait.nested-2").rows]
    assert [sorted(set(indents)).index(x) for x in indents] == [0, 1, 2, 2, 1, 2, 2, 1, 2]
