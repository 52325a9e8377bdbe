import hashlib
import json
import os
import shutil
import subprocess
from datetime import date, timedelta

import pytest
from sign_offs import NO_AGENT, OWNER, new_key, problems, sign
from stored_runs import CANDIDATE, store_run

from forkprobe.evidence.observation import BuildInfo
from support import SOUND, forkprobe, write_files, write_lane

STATEMENT = "signoffs/lane.signoff.json"
OUTPUT = "reports/latest/evidence/lane/candidate/all/output.txt"
FILES = {
    "project/.claude/settings.json": {"hooks": {"Stop": [{"hooks": [{"command": "./ci/guard.sh"}]}]}},
    "project/.claude/agents/reviewer.md": "Review.",
    "project/ci/guard.sh": "#!/bin/sh\n",
    "project/src/app.py": "",
    "gate.sh": "#!/bin/sh\n",
}
PROBED = {"consumer": {"command": ["./gate.sh"]}, "upgrade": {"args": ["--verbose"], "env": {"A": "1"}}}
FOLDED = {"upgrade": None, "args": ["--verbose"], "env": {"A": 1, **SOUND["env"]}}


def prepare(folder, run=None, **changes):
    lane = write_lane(folder, files=FILES, **(PROBED | changes))
    store_run(folder / "reports/latest", lane, **({"candidate_spec": CANDIDATE.version} | (run or {})))
    (folder / "allowed_signers").write_text(f"{OWNER} {new_key(folder / 'key')}")
    return folder


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = prepare(tmp_path_factory.mktemp("signed"))
    done = sign(folder)
    assert (done.returncode, done.stderr) == (0, "")
    return folder


@pytest.fixture
def signed(original, tmp_path):
    return shutil.copytree(original, tmp_path / "checkout")


def test_the_statement_is_in_toto_and_ssh_keygen_alone_verifies_it(signed):
    text = (signed / STATEMENT).read_bytes()
    verify = f"ssh-keygen -Y verify -f allowed_signers -I {OWNER} -n forkprobe-sign-off -s {STATEMENT}.sig"
    subprocess.run(verify.split(), cwd=signed, input=text, capture_output=True, check=True)
    statement = json.loads(text)
    predicate = statement["predicate"]
    assert statement["_type"] == "https://in-toto.io/Statement/v1"
    assert statement["subject"][1] == {"name": "claude-code@2.1.358", "digest": {"sha256": CANDIDATE.sha256}}
    assert (predicate["decision"], predicate["depths"]) == ("accept-forks", [1, 2])
    assert (predicate["rollback"]["version"], predicate["rollback"]["args"]) == ("2.1.302", [])
    digest = hashlib.sha256((signed / OUTPUT).read_bytes()).hexdigest()
    assert predicate["evidence"]["files"][OUTPUT.removeprefix("reports/latest/")] == f"sha256:{digest}"


def test_check_is_light_and_survives_a_source_commit(signed):
    write_files(signed, {"project/src/app.py": "print()", "project/src/new.py": ""})
    done = forkprobe("check", ".", "--build", "v2.1.358", cwd=signed, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.returncode == 0
    assert "not yet promoted; evidence verified" in done.stdout
    assert not {"pytest", "aiohttp", "jinja2", "claude_agent_sdk"} & set(done.stderr.split())


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("project/.claude/settings.local.json", "settings: .claude/settings.local.json was added"),
        ("project/.claude/agents/reviewer.md", "agent definitions: .claude/agents/reviewer.md changed"),
        ("project/ci/guard.sh", "hook scripts: ci/guard.sh changed"),
        ("gate.sh", "consumer: gate.sh changed"),
    ],
)
def test_a_changed_file_is_named(signed, name, said):
    write_files(signed, {name: "{}"})
    assert problems(signed) == said


def test_a_clean_checkout_gets_the_same_answer_before_and_after_promotion(tmp_path):
    personal = {"project/.claude/settings.local.json": {}, "project/.gitignore": "*.local.json\nout/\n"}
    write_files(tmp_path, personal | {"project/out/a": ""})
    keys = {"include": ["out"], "upgrade": {"args": ["--output-format=json"]}}
    assert sign(prepare(tmp_path, **keys)).returncode == 0
    assert problems(tmp_path) == ""
    (tmp_path / "project/.claude/settings.local.json").unlink()
    shutil.rmtree(tmp_path / "project/out")
    assert problems(tmp_path) == ""
    write_lane(tmp_path, **PROBED | keys | {"upgrade": None, "version": "2.1.358", **keys["upgrade"]})
    assert problems(tmp_path) == ""


def test_a_removed_hook_is_refused_by_check_and_by_sign(signed):
    (signed / "project/ci/guard.sh").unlink()
    done = forkprobe("check", "lane.yaml", cwd=signed)
    assert (done.returncode, done.stdout) == (1, "lane: refused\n    hook scripts: ci/guard.sh was removed\n")
    done = sign(signed)
    assert (done.returncode, "ci/guard.sh was removed" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        (FOLDED | {"version": "2.1.358"}, ""),
        (FOLDED | {"version": "2.1.359"}, "build: the lane's `version` is 2.1.359"),
        (FOLDED | {"version": "latest"}, "build: the lane's `version` is latest"),
        ({"version": "2.1.301"}, "build: the lane's `version` is 2.1.301"),
        ({"version": "2.1.358"}, "settings: 2.1.358 was probed with `upgrade`"),
        ({"version": "2.1.358", "upgrade": None}, "settings: the lane's `args` was removed"),
        (FOLDED, "settings: the lane's `args` was added"),
        (FOLDED | {"version": "2.1.358", "consumer": "exit-code"}, "consumer: gate.sh was removed"),
        ({"owner": "other@example.com"}, f"signature: signed by {OWNER}, but the lane's owner is other@"),
        ({"owner": None}, "signature: the lane has no `owner`"),
    ],
)
def test_promotion_is_the_only_edit_that_a_sign_off_survives(signed, changes, said):
    write_lane(signed, **(PROBED | changes))
    found = problems(signed)
    assert found.startswith(said) if said else found == "", found


def test_another_deployed_build_is_refused(signed):
    assert problems(signed, deployed="2.1.302").startswith("build: the deployed build is 2.1.302")
    assert forkprobe("check", ".", "--candidate", "latest", cwd=signed).returncode == 2


def test_a_build_given_by_path_is_known_by_its_digest(tmp_path, monkeypatch):
    monkeypatch.setenv("FORKPROBE_CACHE", str(tmp_path / "cache"))
    write_files(tmp_path, {"bin/claude": "probed"})
    build = BuildInfo(version="2.1.358", sha256=hashlib.sha256(b"probed").hexdigest())
    prepare(tmp_path, {"candidate": build, "baseline": None, "candidate_spec": None}, version="bin/claude")
    assert sign(tmp_path).returncode == 0
    assert problems(tmp_path, deployed=str(tmp_path / "bin/claude")) == ""
    assert "forkprobe fetch 2.1.358" in problems(tmp_path, deployed="2.1.358")
    write_files(tmp_path, {"bin/claude": "updated"})
    assert "build: the lane's `version` is bin/claude" in forkprobe("check", tmp_path).stdout
    assert sign(tmp_path).returncode == 1


def test_another_sdk_is_another_build(tmp_path):
    prepare(tmp_path, {"candidate": CANDIDATE.model_copy(update={"sdk_version": "0.0.1"})}, surface="sdk")
    assert sign(tmp_path).returncode == 0
    assert problems(tmp_path).endswith("but 0.0.1 was signed off")


def test_a_sign_off_ends_with_the_waiver_that_it_relies_on(tmp_path):
    last = date.today() + timedelta(days=2)
    waiver = {"boundary": "wait.main", "observed": "foreground", "reason": "known", "owner": OWNER}
    unused = waiver | {"observed": "background", "expires": date.today()}
    prepare(tmp_path, expect={"wait.main": "background"}, waivers=[unused, waiver | {"expires": last}])
    assert f"Waived until {last}" in sign(tmp_path).stdout
    assert problems(tmp_path, today=last) == ""
    assert problems(tmp_path, today=last + timedelta(days=1)).startswith("waiver expiry:")


def test_a_held_lane_is_not_signed(tmp_path):
    done = sign(prepare(tmp_path, expect={"wait.main": "background"}))
    assert (done.returncode, "wait.main fails" in done.stderr) == (1, True)
    assert problems(tmp_path).startswith("no sign-off")


def test_a_key_that_cannot_sign_leaves_the_sign_off_alone(signed):
    assert [sign(signed, key).returncode for key in ("gate.sh", "absent")] == [2, 2]
    assert problems(signed) == ""


def test_only_the_owners_listed_key_counts(signed):
    public = new_key(signed / "stranger")
    assert "will not accept" in sign(signed, "stranger").stderr
    assert "does not list" in problems(signed)
    (signed / "others").write_text(f"intern@example.com {public}")
    assert "signed by intern@example.com" in problems(signed, allowed_signers=signed / "others")
    (signed / "allowed_signers").unlink()
    assert "allowed_signers is missing" in problems(signed)


def test_an_altered_statement_or_a_signature_for_git_is_refused(signed):
    path = signed / STATEMENT
    path.write_text(path.read_text().replace("2.1.358", "2.1.359"))
    assert "was altered" in problems(signed)
    (signed / f"{STATEMENT}.sig").unlink()
    assert ".sig is missing" in problems(signed)
    subprocess.run(
        ["ssh-keygen", "-qY", "sign", "-n", "git", "-f", signed / "key", path],
        env=os.environ | NO_AGENT,
        check=True,
    )
    assert "does not match its signature" in problems(signed)


def test_a_twin_lane_cannot_borrow_a_sign_off(signed):
    for name in ("lane.yaml", STATEMENT, f"{STATEMENT}.sig"):
        shutil.copy(signed / name, signed / name.replace("lane", "twin"))
    assert "another lane, `lane`" in problems(signed, "twin")


def test_files_saved_on_windows_still_verify(signed):
    for path in (signed / name for name in ("allowed_signers", STATEMENT, f"{STATEMENT}.sig")):
        path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert problems(signed) == ""


@pytest.mark.parametrize("name", [OUTPUT, "reports/latest/evidence/lane/run.json"])
def test_altered_evidence_is_refused(signed, name):
    write_files(signed, {name: "forged"})
    assert "was altered" in problems(signed)
    assert sign(signed).returncode == 1
    (signed / name).unlink()
    assert "is missing" in problems(signed)


def test_evidence_is_followed_and_can_be_required(signed):
    archive = shutil.copytree(signed / "reports/latest", signed / "archive")
    store_run(signed / "reports/latest", signed / "lane.yaml", observed={"wait.main": "background"})
    assert problems(signed, require_evidence=True) == ""
    shutil.rmtree(signed / "reports/latest/previous")
    assert problems(signed) == ""
    assert "not at hand" in problems(signed, require_evidence=True)
    assert problems(signed, require_evidence=True, runs=[archive]) == ""


def test_a_sign_off_says_when_no_baseline_was_probed(tmp_path):
    assert "No baseline was probed" in sign(prepare(tmp_path, run={"baseline": None})).stdout
    assert json.loads((tmp_path / STATEMENT).read_text())["predicate"]["compared_with_baseline"] is False
