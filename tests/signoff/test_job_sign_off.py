import subprocess
from datetime import date

import pytest
import yaml
from stored_runs import CANDIDATE, store_run

from forkprobe.lane.load import load_lane
from forkprobe.remedies.controls import Control
from forkprobe.remedies.patches import make_patch
from forkprobe.signoff.checking import Terms, check_lanes
from support import SOUND, forkprobe, write_lane

WORKFLOW = ".github/workflows/ci.yml"
TEXT = """\
env: {STAGE: dev}
jobs:
  lint:
    steps:
      - run: make lint
  review:
    steps:
      - uses: actions/checkout@v4
      - id: claude
        uses: anthropics/claude-code-action@v1.0.1
        with:
          prompt: Review it.
          settings: '{"permissions": {"deny": ["WebFetch"]}}'
          claude_args: --model ${{ vars.MODEL }} --max-turns 5
      - run: forkprobe audit ${{ steps.claude.outputs.execution_file }}
"""
OF_THE_JOB = dict.fromkeys(("surface", "permission_mode", "env", "trusted"))


def write(folder, text=TEXT, **keys):
    keys = OF_THE_JOB | {"job": f"project/{WORKFLOW}#review"} | keys
    return write_lane(folder, files={f"project/{WORKFLOW}": text}, **keys)


def sign(folder, **keys):
    store_run(folder / "reports/latest", write(folder, **keys), candidate_spec=CANDIDATE.version)
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key"], check=True)
    (folder / "allowed_signers").write_text(f"{SOUND['owner']} {(folder / 'key.pub').read_text()}")
    done = forkprobe("sign", "lane.yaml", "--key", "key", cwd=folder, env={"SSH_AUTH_SOCK": ""})
    assert done.returncode == 0, done.stderr
    return folder


def problems(lane):
    (checked,) = check_lanes([load_lane(lane)], Terms(date.today()))
    return "\n".join(checked.problems)


@pytest.fixture(scope="module")
def signed(tmp_path_factory):
    return sign(tmp_path_factory.mktemp("job"))


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("make lint", "make test", ""),
        ("      - id", "      # Why.\n\n      - run: npm ci\n      - name: Review\n        id", ""),
        ('{"deny"', '{   "deny"', ""),
        (
            "--model ${{ vars.MODEL }} ",
            "|\n            # Why.\n            --model  ${{ vars.MODEL }}\n            ",
            "",
        ),
        ("turns 5", "turns 6", "`args` changed"),
        ("dev", "prod", "`env` changed"),
        ("Review it", "Merge it", "`prompt` changed"),
        ("WebFetch", "WebSearch", "~/.claude/settings.json changed"),
        ("vars.MODEL", "vars.OTHER", "a part of the job's step"),
        ("file }}", "file }} || true", "consumer: whether the job has the lane's gate"),
        ("v1.0.1", "v1.0.2", "build: the step's `uses` changed"),
    ],
)
def test_a_sign_off_covers_the_step_and_not_the_rest_of_the_workflow(signed, old, new, said):
    found = problems(write(signed, TEXT.replace(old, new)))
    assert said in found
    assert bool(found) == bool(said)


def test_a_job_is_promoted_in_its_workflow(tmp_path):
    upgrade = {"args": ["--bare"], "env": {"A": "1"}}
    sign(tmp_path, upgrade=upgrade)
    moved = TEXT.replace("v1.0.1", "v1.0.2")
    assert "fold it into the job's step" in problems(
        write(tmp_path, moved, version="2.1.358", upgrade=upgrade)
    )
    assert "`args` changed" in problems(write(tmp_path, moved, version="2.1.358"))
    folded = moved.replace("turns 5", "turns 5 --bare").replace("dev", "dev, A: 1")
    assert problems(write(tmp_path, folded, version="2.1.358")) == ""


def test_waivers_and_remedies_write_none_of_the_jobs_values(tmp_path):
    lane = write(tmp_path, consumer="exit-code")
    before = yaml.safe_load(lane.read_text())
    control = Control("both", "", args=["--bare"], keys={"consumer": "audit", "output_format": "stream-json"})
    patch = make_patch(load_lane(lane), control, is_upgrade=False)
    added = [line for line in patch.diff.splitlines()[2:] if line.startswith("+")]
    assert added == ["+consumer: audit", "+upgrade:", "+  args: [--bare]"]
    assert patch.lane.upgraded().args == ["--max-turns", "5", "--bare"]

    store_run(tmp_path / "reports/latest", lane, observed={"config.settings": "dropped"})
    done = forkprobe("waive", "lane.yaml", "--reason", "Known.", "--expires", "2999-01-01", cwd=tmp_path)
    after = yaml.safe_load(lane.read_text())
    assert after.pop("waivers"), done.stderr
    assert after == before
