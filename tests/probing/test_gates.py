"""Which SubagentStop hooks are taken for loggers. A gate that is taken for one would never be tested."""

import pytest

from forkprobe.lane.config.settings import Hook
from forkprobe.probing.hooks.gates import only_logs


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('echo `date` "it\'s done" >> log  # never blocks', True),
        ("cat >> log <<END\nstopped; really\nEND\n", True),
        ('echo "it\'s"; make check; echo "that\'s all"', False),
        ("echo \\'; make check; echo \\'", False),
        ("cat <(make check)", False),
        ("jq -r -e .ok", False),
        ("cat verdict.json", False),
        ("cat verdict.json 2>/dev/null || true", False),
        ("cat < verdict.json", False),
        ("cat notes.txt >> log", True),
        ("jq -c .answer verdict.json 2>/dev/null", False),
        ("jq -cf verdict.jq", False),
        ("""echo '{"ok": false, "reason": "Tests fail."}'""", False),
        ("jq -c .summary status.json | tee -a log > /dev/null", True),
        ("jq -c --arg at now '{at: $at, agent_id}' | tee -a log", True),
        ("""echo '{"continue": false}'""", False),
        ("(( failures == 0 ))", False),
        ("echo 'unclosed", False),
    ],
)
def test_each_command_of_the_hook_must_only_write(tmp_path, source, expected):
    (tmp_path / "stop.sh").write_bytes(b"\xef\xbb\xbf" + source.replace("\n", "\r\n").encode())
    for command in (source, '"${CLAUDE_PROJECT_DIR}"/stop.sh', "bash ./stop.sh"):
        assert only_logs(Hook("SubagentStop", "", command), tmp_path) is expected
