"""A set-up step cannot set a variable for the build, and a lane that relies on one is held."""

import pytest

from forkprobe.lane.gathering import gather
from forkprobe.lane.load import load_lane
from support import write_lane

FILES = {
    "project/env.sh": 'export TZ=UTC MODE="warn only"\nlocal=1\n',
    "project/plain.env": "MODE=warn\n",
    "project/install.sh": 'cp a b\n# echo "A=1" >> "$GITHUB_ENV"\n',
    "project/zone.env": "# The runner's\nTZ=UTC\n",
    "project/ci/configure.sh": 'if [ -n "$GITHUB_ACTIONS" ]; then\n  echo "MODE=warn" >> "$GITHUB_ENV"\nfi\n',
}


@pytest.mark.parametrize(
    ("step", "lost"),
    [
        ("export MODE=warn", "MODE"),
        ("make; MODE=warn; export MODE", "MODE"),
        (". ./env.sh", "MODE"),
        ('. ./env.sh && echo "Loaded $MODE"', "MODE"),
        ('. ./env.sh && echo "$MODE" >mode', None),
        ("set -a; . ./plain.env; set +a", "MODE"),
        ("python3 -m venv .venv && . .venv/bin/activate", "PATH"),
        ('echo "MODE=warn" >> "$GITHUB_ENV"', "MODE"),
        ('echo "$PWD/bin" >> "$GITHUB_PATH"', "PATH"),
        ("export $(grep -v '^#' plain.env | xargs)", "MODE"),
        ("export MODE=$(cat mode | tr a b)", "MODE"),
        ('eval "$(direnv export bash)"', "variables that it does not name"),
        ("bash ci/configure.sh", "MODE"),
        ('cat plain.env >> "$GITHUB_ENV"', "MODE"),
        ('{\necho "MODE=warn"\necho "TZ=UTC"\n} >> "$GITHUB_ENV"', "MODE"),
        ('cat >> "$GITHUB_ENV" <<END\nMODE=warn\nEND', "MODE"),
        ('echo MODE=warn | tee -a "$GITHUB_ENV"', "MODE"),
        ("export $(xargs <zone.env)", None),
        ("export $(cat plain.env) && make", None),
        ('eval "$(ssh-agent)"; ssh-add key', None),
        ("export TZ=UTC", None),
        ("export MODE=warn; make", None),
        (". ./env.sh && make", None),
        (". ./install.sh", None),
    ],
)
def test_what_no_program_of_the_step_uses_and_env_lacks_is_lost(tmp_path, step, lost):
    lane = write_lane(tmp_path, files=FILES, setup=[step], env={"TZ": "UTC"})
    doubt = gather(load_lane(lane)).doubts.get("setup[0]", "")
    assert f"sets {lost} in a shell of its own" in doubt if lost else not doubt


@pytest.mark.parametrize(
    ("step", "is_lost"),
    [
        ("cd ci", True),
        ("make && cd ci && pwd", True),
        ("cd ci && make", False),
        ("cd ci; make; cd ..", False),
    ],
)
def test_a_folder_that_a_step_only_enters_is_lost(tmp_path, step, is_lost):
    doubts = gather(load_lane(write_lane(tmp_path, files=FILES, setup=[step]))).doubts
    assert ("changes folder in a shell of its own" in doubts.get("setup[0]", "")) == is_lost
