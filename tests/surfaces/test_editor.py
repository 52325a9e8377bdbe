"""VS Code and Desktop, emulated on a real build."""

import pytest

from support import run, touch, write_lane

pytestmark = pytest.mark.build

PERSON = {"approval": {"destination": "person", "owner": "release@example.com"}, "consumer": "person"}


@pytest.mark.parametrize("surface", ["vscode", "desktop"])
def test_an_editor_backgrounds_mains_children_and_is_held_as_emulated(tmp_path, surface):
    lane = write_lane(tmp_path, surface=surface, version="2.1.301", **PERSON)
    result = run(lane, "--candidate", "2.1.302", only="wait.main,surface")
    assert result.finding("wait.main")["observed"] == "background"
    assert result.finding("wait.main-foreground")["observed"] == "background"
    assert [(c["boundary"], c["baseline"]) for c in result.lane["changes"]] == [
        ("wait.main-foreground", "foreground")
    ]
    fidelity = result.finding("surface.fidelity")
    assert (fidelity["status"], fidelity["observed"]) == ("fail", "emulated")
    assert result.finding("wait.main")["fidelity"] == "emulated"


def test_the_host_declines_what_no_rule_allows(tmp_path):
    permissions = {"denied": {"prod": touch("prod")}}
    lane = write_lane(tmp_path, surface="vscode", version="2.1.358", permissions=permissions, **PERSON)
    finding = run(lane, only="permission.denied").finding("permission.denied", worker="fork/general-purpose")
    assert (finding["observed"], finding["mechanism"]) == ("blocked", "approver")


def test_an_editors_controls_stop_every_worker(tmp_path):
    lane = write_lane(
        tmp_path, surface="vscode", version="2.1.358", stop=["interrupt", "stop_task"], **PERSON
    )
    findings = run(lane, only="interrupt").findings("interrupt.")
    assert [finding["observed"] for finding in findings] == [*["stopped"] * 4, None]
