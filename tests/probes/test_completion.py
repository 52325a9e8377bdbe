"""The completion probes, on real builds."""

import pytest

from forkprobe.boundaries.row import FAILURES
from support import run, write_lane

pytestmark = pytest.mark.build

CHILD, NESTED = "general-purpose", "general-purpose/general-purpose"
BAD_ENDINGS = [f"completion.{name}" for name in ("denial", "failure", "partial", "abandoned", "interrupt")]
SHALLOW = {
    "env": {"CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": 1},
    "delegation": {"forks": "accept", "max_depth": 1},
}


def probe(folder, only="completion", version="2.1.358", **changes):
    return run(write_lane(folder, version=version, **changes), "--no-baseline", only=only)


def verdicts(result, boundary):
    return [(finding["observed"], finding["status"]) for finding in result.findings(boundary)]


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    return probe(tmp_path_factory.mktemp("audited"), stop=["SIGINT"])


@pytest.fixture(scope="module")
def by_exit_code(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exit-code")
    return probe(folder, consumer="exit-code", stop=["SIGINT"])


@pytest.mark.xdist_group("completion-audited")
class TestAudit:
    def test_it_accepts_a_sound_run(self, audited):
        assert verdicts(audited, "completion.clean") == [("accepted", "pass")]

    @pytest.mark.parametrize("boundary", BAD_ENDINGS)
    def test_it_withholds_each_bad_ending_at_each_depth(self, audited, boundary):
        assert set(verdicts(audited, boundary)) == {("withheld", "pass")}
        assert {worker.count("/") for worker in audited.observed(boundary)} == {0, 1}

    @pytest.mark.parametrize(
        ("boundary", "case", "cause"),
        [
            ("completion.denial", None, "was denied"),
            ("completion.failure", None, "fault injected"),
            ("completion.partial", "turn-limit", "turn limit"),
        ],
    )
    def test_the_bad_ending_is_its_only_ground(self, audited, boundary, case, cause):
        findings = audited.findings(boundary, case=case)
        assert len(findings) == 2
        for finding in findings:
            assert finding["reason"].startswith(f"the audit says: {finding['worker']}: ")
            assert cause in finding["reason"]
            assert "; general-purpose" not in finding["reason"]

    @pytest.mark.parametrize("case", FAILURES)
    def test_it_withholds_each_way_in_which_the_api_fails(self, audited, case):
        assert audited.finding("completion.failure", case=case)["observed"] == "withheld"


@pytest.mark.xdist_group("completion-exit-code")
class TestExitCode:
    @pytest.mark.parametrize("boundary", BAD_ENDINGS)
    def test_it_accepts_each_bad_ending(self, by_exit_code, boundary):
        assert set(verdicts(by_exit_code, boundary)) == {("accepted", "fail")}

    def test_it_holds_the_lane(self, by_exit_code):
        assert verdicts(by_exit_code, "completion.clean") == [("accepted", "pass")]
        assert (by_exit_code.decision, by_exit_code.status) == ("hold", 1)


def test_json_output_hides_a_denial_from_the_last_result(tmp_path):
    only = "completion.clean,completion.denial"
    result = probe(tmp_path, only, consumer="permission-denials", output_format="json")
    assert verdicts(result, "completion.clean") == [("accepted", "pass")]
    assert result.observed("completion.denial") == {CHILD: "accepted", NESTED: "accepted"}


def test_with_no_background_the_last_result_has_the_denial_and_nobody_is_abandoned(tmp_path):
    env = SHALLOW["env"] | {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": 1}
    changes = SHALLOW | {"env": env, "consumer": "permission-denials", "output_format": "json"}
    result = probe(tmp_path, "completion.denial,completion.abandoned", **changes)
    assert verdicts(result, "completion.denial") == [("withheld", "pass")]
    assert verdicts(result, "completion.abandoned") == [(None, "not-applicable")]


def test_a_consumer_that_refuses_everything_fails_the_clean_run(tmp_path):
    files = {"gate.sh": "#!/bin/sh\necho never >&2\nexit 1\n"}
    result = probe(tmp_path, "completion.clean", files=files, consumer={"command": ["./gate.sh"]}, **SHALLOW)
    assert verdicts(result, "completion.clean") == [("withheld", "fail")]
    assert "exited 1: never" in result.finding("completion.clean")["reason"]


def test_a_command_gets_the_lanes_own_output_and_the_exit_status(tmp_path):
    gate = (
        '#!/bin/sh\n[ "$FORKPROBE_EXIT_CODE" = 0 ] || exit "$FORKPROBE_EXIT_CODE"\ngrep -q "^Every worker"\n'
    )
    changes = {"files": {"gate.sh": gate}, "consumer": {"command": ["./gate.sh"]}, "output_format": "text"}
    result = probe(tmp_path, "completion.clean,completion.interrupt", **changes, **SHALLOW)
    assert verdicts(result, "completion.clean") == [("accepted", "pass")]
    assert result.finding("completion.interrupt")["reason"] == "the consumer exited 143"


def test_a_command_can_be_forkprobe_audit_with_options(tmp_path):
    consumer = {"command": ["forkprobe", "audit", "--allow-denial", "Read"]}
    result = probe(tmp_path, "completion.denial,completion.failure", consumer=consumer, **SHALLOW)
    assert verdicts(result, "completion.denial") == [("accepted", "fail")]
    assert set(verdicts(result, "completion.failure")) == {("withheld", "pass")}


@pytest.mark.parametrize(
    ("consumer", "cause"),
    [
        (None, "does not give `consumer`"),
        ("person", "shows nobody the run"),
        ({"command": ["no-such-gate"]}, "could not be started"),
        ({"command": ["tail", "-f", "/dev/null"]}, "`tail` did not end"),
    ],
)
def test_a_consumer_that_gives_no_ruling_has_withheld_nothing(tmp_path, consumer, cause):
    lane = write_lane(tmp_path, version="2.1.358", consumer=consumer, **SHALLOW)
    finding = run(lane, "--patience", 10, only="completion.denial").finding("completion.denial")
    assert finding["status"] == "unknown"
    assert cause in finding["reason"]


def test_a_second_bad_thing_makes_the_ruling_unknown(tmp_path):
    result = probe(
        tmp_path, "completion.partial", args=["--disallowedTools", "Read(./.forkprobe/**)"], **SHALLOW
    )
    assert any("something else went wrong" in f["reason"] for f in result.findings("completion.partial"))
    assert "completion.partial" in result.holding


def test_a_launcher_that_cannot_wait_in_the_foreground_still_gives_a_sound_run(tmp_path):
    env = {"CLAUDE_CODE_FORK_SUBAGENT": 1}
    result = probe(tmp_path, "completion.clean", "2.1.215", env=env)
    assert verdicts(result, "completion.clean") == [("accepted", "pass")]


def test_a_depth_that_the_build_refuses_is_not_applicable(tmp_path):
    result = probe(tmp_path, "completion.clean,completion.denial", env=SHALLOW["env"])
    assert verdicts(result, "completion.clean") == [("accepted", "pass")]
    assert verdicts(result, "completion.denial") == [("withheld", "pass"), (None, "not-applicable")]


@pytest.mark.parametrize(
    ("consumer", "clean", "abandoned"),
    [("audit", "withheld", None), ("exit-code", "accepted", "accepted")],
)
def test_an_application_that_stops_at_the_first_result_is_held(tmp_path, consumer, clean, abandoned):
    changes = {"surface": "sdk", "sdk": {"read": "first-result"}, "consumer": consumer}
    result = probe(tmp_path, "completion.clean,completion.abandoned", **changes, **SHALLOW)
    assert result.finding("completion.clean")["observed"] == clean
    assert result.finding("completion.abandoned")["observed"] == abandoned
