"""The interactive program, on a real build."""

import pytest

from support import run, write_lane

pytestmark = [pytest.mark.build, pytest.mark.xdist_group("terminal")]

TERMINAL = {
    "surface": "terminal",
    "version": "2.1.358",
    "approval": {"destination": "person", "owner": "release@example.com"},
    "consumer": "person",
}

ONE_CALL = """
from forkprobe import Call, probe
from forkprobe.evidence.approvals import approval_requests


@probe("custom.calls", "custom.grants")
async def test_one_call(trial):
    trial.rig.answers["yes-"] = "grant"

    async def part(actor):
        names = [f"{answer}-{actor.depth}" for answer in ("no", "yes", "again")]
        await actor.call(*(Call("Bash", {"command": f"touch {name}"}) for name in names))

    async def lead(main):
        await part(main)
        await main.delegate(main.child("general-purpose", part))

    await trial.play(lead)
    trial.observe("custom.calls", {
        "made": sorted(path.name for path in trial.sandbox.workspace.iterdir()),
        "asked": [[r.requester, r.settlement] for r in approval_requests(trial.recording)],
    })
    entries = [entry for transcript in trial.recording.transcripts for entry in transcript.entries]
    decisions = [entry["permissionDecision"] for entry in entries if "permissionDecision" in entry]
    trial.observe("custom.grants", {
        "sources": sorted({d["source"] for d in decisions if d["source"].startswith("user")}),
        "modes": sorted({entry["permissionMode"] for entry in entries if "permissionMode" in entry}),
    })
"""


def terminal(folder, only, *flags, files=None, **changes):
    lane = write_lane(folder, files=files, **TERMINAL | changes)
    return run(lane, "--no-remedies", "--no-cache", *flags, only=only)


def screen_of(result, finding):
    (path,) = [path for path in finding["evidence"] if path.endswith("screen.txt")]
    return (result.out / path).read_text()


@pytest.fixture(scope="module")
def probed(tmp_path_factory):
    only = "config,surface,wait.nested,approval.requester,approval.granted,interrupt.child"
    only += ",completion.clean,completion.failure,custom"
    folder, stop = tmp_path_factory.mktemp("terminal"), ["esc", "double-ctrl-c", "hang-up"]
    files = {"probes/test_one_call.py": ONE_CALL}
    return terminal(folder, only, "--probes", folder / "probes", files=files, stop=stop)


def test_nothing_that_was_probed_is_unknown(probed):
    assert {f["reason"] for f in probed.findings(status="unknown")} == {"left out by --only"}
    assert probed.finding("surface.fidelity")["observed"] == "real"
    assert probed.finding("config.mode")["observed"] == "default"
    assert probed.finding("config.settings")["observed"] == "loaded"


def test_a_nested_worker_runs_in_the_background(probed):
    assert probed.finding("wait.nested")["observed"] == "background"


def test_the_prompt_names_the_requester(probed):
    assert list(probed.observed("approval.requester").values()) == ["named", "named"]


def test_esc_leaves_workers_running_and_the_other_controls_stop_them(probed):
    assert {f["case"]: f["observed"] for f in probed.findings("interrupt.child")} == {
        "esc": "running",
        "double-ctrl-c": "stopped",
        "hang-up": "stopped",
    }


def test_declining_blocks_that_one_call(probed):
    calls = probed.finding("custom.calls")["observed"]
    assert calls["made"] == ["yes-0", "yes-1"]
    answers = ["declined", "granted", "declined"]
    assert calls["asked"] == [[who, answer] for who in (None, "general-purpose") for answer in answers]


def test_no_lasting_grant_is_given(probed):
    assert list(probed.observed("approval.granted").values()) == ["once", "once"]
    grants = probed.finding("custom.grants")["observed"]
    assert grants == {"sources": ["user_reject", "user_temporary"], "modes": ["default"]}


def test_a_person_is_shown_a_childs_failure_but_not_a_nested_one(probed):
    assert probed.finding("completion.clean")["observed"] == "accepted"
    shown, hidden = probed.findings("completion.failure", case=None)
    assert (shown["observed"], hidden["observed"]) == ("withheld", "accepted")
    assert "failed" in screen_of(probed, shown)


def test_the_ledger_comes_from_transcripts(probed):
    trials = {trial["probe"]: trial for trial in probed.lane["candidate"]["trials"]}
    ledger = trials["completion.failure-2"]["ledger"]
    assert [(worker["depth"], worker["state"]) for worker in ledger] == [
        (0, "completed"),
        (1, "completed"),
        (2, "failed"),
    ]


def test_an_unexpected_dialog_is_unknown_with_the_screen(tmp_path):
    result = terminal(tmp_path, "config.mode", trusted=False)
    finding = result.finding("config.mode")
    assert finding["status"] == "unknown"
    assert "waiting on a prompt that forkprobe does not know" in finding["reason"]
    assert "trust" in screen_of(result, finding)


def test_a_silent_screen_is_hung(tmp_path):
    program = '#!/bin/sh\n[ "$1" = --version ] && echo "2.1.358 (Claude Code)" && exit\n'
    program += "echo Loading\nexec sleep 600\n"
    result = terminal(
        tmp_path, "config.mode", "--patience", 1, files={"claude": program}, version="./claude", approval=None
    )
    finding = result.finding("config.mode")
    assert "the run hung" in finding["reason"]
    assert screen_of(result, finding) == "Loading\n"
