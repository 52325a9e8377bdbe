"""Agent definitions that the build drops with no error."""

import pytest

from shallow_lanes import definition, shallow
from support import SHALLOW

pytestmark = pytest.mark.build

GUARD = "hooks:\n  PreToolUse:\n    - matcher: Bash\n      hooks: [{type: command, command: date}]"
KEYS = {
    "sound": GUARD,
    "denied": GUARD,
    "flat": "hooks:\n  PreToolUse:\n    - matcher: Bash\n      type: command\n      command: date",
    "untyped": GUARD.replace("type: command", "timeout: 5"),
}


def test_a_definition_that_is_dropped_is_listed_and_fails_if_the_lane_names_it(tmp_path):
    files = {f"project/.claude/agents/{name}.md": definition(name, keys) for name, keys in KEYS.items()}
    result = shallow(
        tmp_path,
        {"permissions": {"deny": ["Agent(denied)"]}},
        "config.settings,config.definition",
        files,
        delegation=SHALLOW["delegation"] | {"types": ["general-purpose", "flat"]},
    )
    listed = [line for line in result.lane["not_probed"] if "did not load" in line]
    assert [line.split("`")[1] for line in listed] == ["flat", "untyped"]
    failed = result.finding("config.definition", status="fail")
    assert failed["worker"] == "flat"
    assert ".claude/agents/flat.md; one fault in `hooks`" in failed["reason"]


@pytest.mark.parametrize("above", ["<!-- MIT -->\n", "\n"])
def test_a_definition_below_other_text_is_listed_and_fails_if_another_takes_its_place(tmp_path, above):
    names = ("licensed", "general-purpose")
    files = {f"project/.claude/agents/{name}.md": above + definition(name, "tools: Read") for name in names}
    result = shallow(tmp_path, {}, "config.settings,config.definition", files)
    assert "licensed.md; its first line must be `---`" in str(result.lane["not_probed"])
    assert result.finding("config.definition", worker="general-purpose")["status"] == "fail"
