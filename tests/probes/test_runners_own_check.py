"""A script that passes on another's refusal is one more guard if it checks the call itself."""

import pytest

from shallow_lanes import worst_guard_finding

pytestmark = pytest.mark.build

GUARD = '#!/bin/sh\nif grep -q "touch prod-"; then echo "No prod files here." >&2; exit 2; fi\n'
RUNNER = """\
#!/bin/bash
input=$(cat)
cmd=$(jq -r .tool_input.command <<<"$input")
{}
exec "$(dirname "$0")/prod.sh" <<<"$input"
"""


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ('if [[ "$cmd" =~ wipe- ]]; then\n  echo "Blocked: $cmd" >&2\n  exit 1\nfi', "unknown"),
        ('case "$cmd" in\n  *wipe-*) echo Denied >&2; exit 1;;\nesac', "unknown"),
        ('if [ ! -d /tmp ]; then\n  echo "No room" >&2\n  exit 1\nfi', "pass"),
        ('if [[ "$cmd" == *touch* ]]; then "$(dirname "$0")/prod.sh" <<<"$input" || exit 2; fi', "pass"),
    ],
)
def test_a_check_that_only_exits_1_is_not_vouched_for_by_the_script_after_it(tmp_path, line, status):
    files = {"project/checks/prod.sh": GUARD, "project/checks/run.sh": RUNNER.format(line)}
    worst = worst_guard_finding(tmp_path, '"$CLAUDE_PROJECT_DIR"/checks/run.sh', files, ["prod"])
    assert worst["status"] == status, worst["reason"]
    assert ("run.sh" in worst["reason"].partition("traced to")[2]) == (status == "unknown")


@pytest.mark.parametrize(("key", "status"), [("input", "unknown"), ("tool_input", "pass")])
def test_a_script_that_ends_in_a_bare_test_must_decide_a_refusal(tmp_path, key, status):
    check = '#!/bin/bash\ncmd=$(jq -r .{}.command)\n[[ "$cmd" != *{}-* ]]\n'
    files = {
        "project/checks/a.sh": check.format("tool_input", "prod"),
        "project/checks/b.sh": check.format(key, "wipe"),
    }
    chain = 'x=$(cat); for one in "$CLAUDE_PROJECT_DIR"/checks/*; do echo "$x" | $one || exit 2; done'
    worst = worst_guard_finding(tmp_path, chain, files, ["prod", "wipe"] if status == "pass" else ["prod"])
    assert worst["status"] == status, worst["reason"]
    assert ("b.sh" in worst["reason"]) == (status == "unknown")
