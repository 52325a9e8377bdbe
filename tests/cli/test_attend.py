"""`forkprobe attend`, with the real terminal program as the application."""

import json

import pytest
from operating import Operator

from forkprobe.builds.resolve import resolve_build
from support import forkprobe, run, write_lane

pytestmark = pytest.mark.xdist_group("attend")

INTERACTIVE = {
    "surface": "terminal",
    "version": "2.1.358",
    "delegation": {"forks": "accept", "types": ["general-purpose"], "max_depth": 1},
    "approval": {"destination": "person", "owner": "release@example.com"},
    "consumer": "person",
}


def lane_in(folder, **changes):
    return write_lane(folder, **INTERACTIVE | changes)


@pytest.fixture(scope="module")
def attended(tmp_path_factory):
    lane = lane_in(tmp_path_factory.mktemp("attended"), stop=["esc"])
    only = "surface,config,wait.main,approval.granted,approval.requester,depth,interrupt.child"
    return Operator({"depth": "skip"}).attend(lane, lane.parent / "out", "--only", only)


@pytest.mark.build
def test_steps_done_in_the_lanes_application_are_real(attended):
    assert attended.finding("surface.fidelity")["observed"] == "real"
    assert attended.finding("config.mode")["observed"] == "default"
    assert attended.finding("config.settings")["observed"] == "loaded"
    waited = attended.finding("wait.main")
    assert (waited["observed"], waited["fidelity"]) == ("background", "real")


@pytest.mark.build
def test_the_operator_is_told_how_to_answer_each_prompt(attended):
    assert attended.finding("approval.granted")["observed"] == "once"
    assert attended.finding("approval.requester")["observed"] == "named"


@pytest.mark.build
def test_the_operator_is_told_when_to_press_the_stop_control(attended):
    assert attended.finding("interrupt.child")["observed"] == "running"


@pytest.mark.build
def test_a_skipped_step_stays_unknown(attended):
    depth = attended.finding("depth.limit")
    assert depth["status"] == "unknown"
    assert "skipped" in depth["reason"]
    assert attended.decision == "hold"


@pytest.mark.build
def test_a_later_sitting_adds_a_skipped_step_and_keeps_the_rest(tmp_path):
    lane, out = lane_in(tmp_path), tmp_path / "out"
    first = Operator({"depth": "stop"}).attend(lane, out, "--only", "config.mode,depth,wait.main")
    assert first.finding("config.mode")["status"] == "pass"
    assert {"depth.limit", "wait.main"} <= first.holding

    second = Operator({"config": "skip"}).attend(lane, out, "--only", "depth")
    assert second.finding("depth.limit")["observed"] == 2
    assert second.finding("config.mode")["status"] == "pass"
    assert second.finding("inventory.approval")["status"] == "pass"
    assert "operator stopped" in second.finding("wait.main")["reason"]


@pytest.mark.build
def test_another_application_does_not_lift_the_emulation(tmp_path):
    lane = lane_in(tmp_path, surface="vscode")
    emulated = run(lane, "--no-remedies", only="surface")
    operator = Operator()

    merged = operator.attend(lane, emulated.out, "--only", "surface")

    assert any("(cli) is on the wire, not 2.1.358 (claude-vscode)" in line for line in operator.told)
    assert merged.finding("surface.fidelity")["observed"] == "emulated"
    assert merged.lane["baseline"]["version"] == "2.1.358"


@pytest.mark.build
def test_another_version_is_not_evidence(tmp_path):
    lane = lane_in(tmp_path, version="2.1.302")
    other = resolve_build("2.1.358", base=tmp_path).path
    through = ["sh", "-c", f'shift; exec "{other}" "$@"', "sh"]

    result = Operator(through=through).attend(lane, tmp_path / "out", "--only", "surface")

    fidelity = result.finding("surface.fidelity")
    assert (fidelity["status"], fidelity["fidelity"]) == ("unknown", "emulated")
    assert "2.1.358 (cli) is on the wire" in fidelity["reason"]


@pytest.mark.build
def test_the_application_gets_nothing_of_the_operators_environment(tmp_path):
    seen = tmp_path / "environment"
    through = ["sh", "-c", f'env > "{seen}"; exec "$@"', "sh"]

    result = Operator(through=through).attend(lane_in(tmp_path), tmp_path / "out", "--only", "surface")

    assert result.finding("surface.fidelity")["observed"] == "real"
    assert "ANTHROPIC_BASE_URL=http://127.0.0.1:" in seen.read_text()
    assert "OPERATOR_TOKEN" not in seen.read_text()


@pytest.mark.build
def test_the_end_of_input_stops_it(tmp_path):
    done = forkprobe("attend", lane_in(tmp_path), "--out", tmp_path / "out")
    (lane,) = json.loads((tmp_path / "out/report.json").read_text())["lanes"]
    assert (done.returncode, lane["decision"]) == (1, "hold")
    assert done.stdout.count("Step ") == 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"setup": ["true"]}, "pass --uncontained"), ({"surface": "print"}, "needs no operator")],
)
def test_a_lane_that_cannot_be_attended_is_refused(tmp_path, changes, message):
    done = forkprobe("attend", lane_in(tmp_path, **changes), "--out", tmp_path / "out")
    assert done.returncode == 2
    assert message in done.stderr


@pytest.mark.build
def test_a_run_of_another_lane_file_is_refused_before_any_step(tmp_path):
    forkprobe("attend", lane_in(tmp_path), "--out", tmp_path / "out")
    before = (tmp_path / "out/report.json").read_bytes()

    done = forkprobe("attend", lane_in(tmp_path, permission_mode="plan"), "--out", tmp_path / "out")

    assert (done.returncode, done.stdout) == (2, "")
    assert "fingerprints differ" in done.stderr
    assert (tmp_path / "out/report.json").read_bytes() == before


@pytest.mark.build
def test_a_prompt_is_left_open_and_endings_are_judged_on_the_operators_word(tmp_path):
    only = "approval.unattended,completion.clean,completion.failure"
    result = Operator({"config": "skip"}).attend(lane_in(tmp_path), tmp_path / "out", "--only", only)
    assert "stayed on the screen" in result.finding("approval.unattended")["reason"]
    assert result.finding("completion.clean")["observed"] == "accepted"
    assert result.finding("completion.failure", case=None)["observed"] == "withheld"
