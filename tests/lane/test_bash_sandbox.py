import json

import pytest

from forkprobe.lane.config.bash_sandbox import names_bash_sandbox
from forkprobe.lane.gathering import gather
from forkprobe.lane.load import load_lane
from support import write_lane

ON = {"sandbox": {"enabled": True}}
SCRIPT = {"surface": "command", "command": ["./job.sh"]}


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({}, False),
        ({"files": {"project/CLAUDE.md": "sandbox: use one", "project/app.json": ON}}, False),
        ({"files": {"project/.claude/settings.json": ON}}, True),
        ({"env": {"CLAUDE_CODE_SUBPROCESS_ENV_SCRUB": "1"}}, True),
        ({"env": {"CLAUDE_CODE_SUBPROCESS_ENV_SCRUB": "0"}}, False),
        ({"args": ["--settings", json.dumps(ON)]}, True),
        (SCRIPT | {"files": {"project/job.sh": '#!/bin/sh\nclaude --settings "{\\"sandbox\\": {}}"'}}, True),
        (SCRIPT | {"files": {"project/job.sh": "#!/bin/sh\nclaude -p 'Use a sandbox'"}}, False),
    ],
)
def test_only_a_lane_that_has_the_key_may_mount_a_proc(tmp_path, keys, named):
    source = load_lane(write_lane(tmp_path, **keys))
    assert names_bash_sandbox(source.lane, gather(source)) == named
