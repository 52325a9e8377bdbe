"""The user's settings file, as the action leaves it on the runner."""

import atexit
import hashlib
import json
import shutil
import tempfile
from functools import cache
from pathlib import Path

from forkprobe.lane.config.reading import read_object
from forkprobe.lane.inputs import USER_CONFIG, Inputs
from forkprobe.lane.schema import Lane

_PLACE = f"{USER_CONFIG}/settings.json"


def add_job_settings(lane: Lane, inputs: Inputs) -> None:
    """Give the lane the settings of its step. Each top-level key replaces that of `user_config`."""
    if lane.job_facts and lane.job_facts.user_settings:
        earlier = read_object(inputs.files[_PLACE]) if _PLACE in inputs.files else {}
        content = json.dumps(earlier | json.loads(lane.job_facts.user_settings)).encode()
        path = _folder() / f"{hashlib.sha256(content).hexdigest()}.json"
        path.write_bytes(content)
        inputs.files[_PLACE] = path


@cache
def _folder() -> Path:
    """A folder that lasts until the process ends."""
    folder = Path(tempfile.mkdtemp(prefix="forkprobe-job-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
