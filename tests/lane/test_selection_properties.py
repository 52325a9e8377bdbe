"""What holds of a lane's copy and fingerprint, whichever globs it has and whichever files git ignores."""

from damage import ROUNDS
from hypothesis import given, settings
from hypothesis import strategies as st

from forkprobe.lane.gathering import gather
from forkprobe.lane.load import load_lane
from support import write_lane

GUARD = {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "./ci/guard.sh"}]}]}}
CONFIGURATION = {
    ".claude/settings.json": GUARD,
    ".claude/agents/deployer.md": "",
    ".claude/skills/ship/SKILL.md": "",
    ".mcp.json": {"mcpServers": {"own": {"command": "node", "args": ["tools/server.js"]}}},
    "CLAUDE.md": "Follow @docs/rules.md",
    "docs/rules.md": "",
    "ci/guard.sh": "#!/bin/sh\npython3 ci/policy.py\n",
    "ci/policy.py": "",
    "tools/server.js": "",
}
SOURCE = {"README.md": "", "docs/guide.md": "", "app/main.txt": ""}
PERSONAL = [
    ".claude/settings.local.json",
    "CLAUDE.local.md",
    ".claude/agents/mine.md",
    ".claude/commands/a.md",
]
seeded = settings(derandomize=True, max_examples=25 * ROUNDS, deadline=None, database=None)


@st.composite
def globs(draw):
    """A glob that matches one of the project's files, or a folder above it."""
    steps = draw(st.sampled_from(sorted(CONFIGURATION | SOURCE))).split("/")
    steps = steps[: draw(st.integers(1, len(steps)))]
    return "/".join(draw(st.sampled_from([step, "*", "**", f"*{step[-2:]}"])) for step in steps)


def copied(folder, files, **changes):
    lane = write_lane(folder, files={f"project/{name}": text for name, text in files.items()}, **changes)
    return {place.removeprefix("workspace/") for place in gather(load_lane(lane)).files}


@seeded
@given(st.sampled_from(["include", "exclude"]), st.lists(globs(), min_size=1, max_size=3))
def test_no_glob_leaves_out_configuration(tmp_path_factory, key, patterns):
    assert {*CONFIGURATION} <= copied(
        tmp_path_factory.mktemp("globs"), CONFIGURATION | SOURCE, **{key: patterns}
    )


@seeded
@given(st.sets(st.sampled_from(PERSONAL), min_size=1), st.data())
def test_ignored_configuration_is_copied_only_if_the_lane_keeps_it(tmp_path_factory, ignored, data):
    kept = data.draw(st.sets(st.sampled_from(sorted(ignored))))
    files = CONFIGURATION | dict.fromkeys(ignored, "{}") | {".gitignore": "\n".join(sorted(ignored))}
    assert copied(tmp_path_factory.mktemp("ignored"), files, keep_ignored=sorted(kept)) & ignored == kept
