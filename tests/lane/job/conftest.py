from textwrap import dedent, indent

import pytest
import yaml

from forkprobe.lane.load import load_lane
from support import write_files


@pytest.fixture
def job_lane(tmp_path):
    """Writes a workflow with these steps and a lane that names its job, and loads the lane."""

    def job_lane(steps, top="", head="", files=None, job="a", **keys):
        body = indent(f"{head}\nsteps:\n- uses: actions/checkout@v4\n{dedent(steps)}", "    ")
        lane = {"job": f"../.github/workflows/ci.yml#{job}", "version": "2.1.358", **keys}
        write_files(tmp_path, {".github/workflows/ci.yml": f"{top}\njobs:\n  a:\n{body}", **(files or {})})
        write_files(tmp_path, {"lanes/lane.yaml": yaml.safe_dump(lane)})
        return load_lane(tmp_path / "lanes/lane.yaml").lane

    return job_lane
