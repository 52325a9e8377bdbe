"""The example workflows, from `init` to their gates, on a real build."""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
import yaml

from support import ROOT, forkprobe, run, write_files, write_lane

pytestmark = [pytest.mark.build, pytest.mark.xdist_group("job")]

EXAMPLES = {name: (ROOT / f"docs/examples/{name}.yml").read_text() for name in ("gate-action", "gate-run")}
WORKFLOWS = EXAMPLES | {
    "ignored": EXAMPLES["gate-run"].replace("--verbose", "--verbose ${{ vars.FLAGS }}").rstrip()
    + " || true\n"
}


@pytest.fixture(scope="module")
def probed(tmp_path_factory):
    root = tmp_path_factory.mktemp("repository")
    write_files(root, {f".github/workflows/{name}.yml": text for name, text in WORKFLOWS.items()})
    assert forkprobe("init", "--version", "2.1.358", cwd=root).returncode == 0
    ignored = root / "lanes/ignored.yaml"
    ignored.write_text(ignored.read_text().replace("consumer: unknown", "consumer: audit"))
    write_lane(root / "lanes", "no-job", version="2.1.358")
    return run(root / "lanes", only="config.invocation")


def finding(probed, lane, boundary):
    (found,) = (f for f in probed.lanes[lane]["candidate"]["findings"] if f["boundary"] == boundary)
    return found


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_examples_gate_counts_and_refuses_a_run_that_was_cut_short(probed, name, tmp_path):
    assert finding(probed, name, "inventory.consumer")["status"] == "pass"
    assert finding(probed, name, "config.invocation")["observed"] == "delivered"
    with tarfile.open(next(probed.out.glob(f"evidence/{name}/candidate/*.tar.xz"))) as recordings:
        whole = recordings.extractfile("invocation.prompt/output.txt").read().decode()
    (job,) = yaml.safe_load(EXAMPLES[name])["jobs"].values()
    file = tmp_path / "run.jsonl"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = {"PATH": path, "HOME": str(tmp_path), "RUNNER_TEMP": str(tmp_path), "EXECUTION_FILE": str(file)}

    def status(text):
        file.write_text(text)
        return subprocess.run(["bash", "-e", "-c", job["steps"][-1]["run"]], env=env, check=False).returncode

    assert (status(whole), status(whole[: whole.rindex('"result"')])) == (0, 1)


def test_an_ignored_gate_and_unknown_flags_hold_the_lane(probed):
    gate, launch = (finding(probed, "ignored", name) for name in ("inventory.consumer", "config.invocation"))
    assert (gate["status"], launch["status"]) == ("unknown", "unknown")
    assert "ignored.yml" in gate["reason"]
    assert "`vars.FLAGS`" in launch["reason"]


def test_only_a_lane_with_no_job_rests_on_its_owners_word(probed):
    said = "the gate rests on the owner's word"
    assert [name for name, lane in probed.lanes.items() if said in " ".join(lane["not_probed"])] == ["no-job"]


def test_a_stored_run_is_judged_without_the_workflow(probed):
    before = (probed.out / "report.json").read_text()
    shutil.rmtree(probed.out.parent / ".github")
    assert forkprobe("report", probed.out).returncode == 1
    assert (probed.out / "report.json").read_text() == before
