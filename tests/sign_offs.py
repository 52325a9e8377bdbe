"""Signs a lane, and checks its sign-off."""

import subprocess
from datetime import date

from forkprobe.lane.load import load_lane
from forkprobe.signoff.checking import Terms, check_lanes
from support import SOUND, forkprobe

OWNER = SOUND["owner"]
NO_AGENT = {"SSH_AUTH_SOCK": ""}


def new_key(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", path], check=True)
    return path.with_suffix(".pub").read_text()


def sign(folder, key="key"):
    return forkprobe("sign", "lane.yaml", "--key", key, cwd=folder, env=NO_AGENT)


def problems(folder, stem="lane", today=None, **terms):
    (checked,) = check_lanes([load_lane(folder / f"{stem}.yaml")], Terms(today or date.today(), **terms))
    return "\n".join(checked.problems)
