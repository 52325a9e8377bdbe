"""Which edits leave a lane's fingerprint as it is. None of them leaves its exact parts so."""

import pytest

from forkprobe.lane.fingerprint.coverage import covered_files
from forkprobe.lane.fingerprint.parts import exact_parts, file_parts, fingerprint_parts
from forkprobe.lane.gathering import gather
from forkprobe.lane.load import load_lane
from support import write_lane

SETTINGS, AGENT, MEMORY = ".claude/settings.json", ".claude/agents/a.md", "CLAUDE.md"
FILES = {
    SETTINGS: '{"hooks": {"Stop": [{"hooks": [{"command": "sh g.sh .claude/rules/read.md"}]}]}}',
    AGENT: "---\nname: a\ntools: Read\n---\nReview it.\nRun !`git diff` first.\n",
    MEMORY: "Be brief.\n\nSee @notes.md now.\n",
    "notes.md": "Notes.\n",
    "g.sh": "exit 0\n",
    ".claude/rules/read.md": "A hook reads this.\n",
    ".claude/commands/c.md": "Do it.\n",
    ".mcp.json": '{"mcpServers": {}}',
}


@pytest.fixture
def survives(tmp_path):
    def survives(name, old, new, **keys):
        def parts(text):
            files = {f"project/{place}": content for place, content in (FILES | {name: text}).items()}
            source = load_lane(write_lane(tmp_path, files=files, **keys))
            lane, inputs = source.lane, gather(source)
            earlier = file_parts(covered_files(lane, inputs, 2))
            return fingerprint_parts(lane, inputs), exact_parts(lane, inputs), earlier

        before, after = parts(FILES[name]), parts(FILES[name].replace(old, new, 1))
        assert before[1] != after[1]
        assert before[2] != after[2]
        return before[0] == after[0]

    return survives


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        (SETTINGS, '{"hooks": ', '\ufeff{\r\n\t"hooks":\n', True),
        (".mcp.json", "{}", "{\n}", True),
        (AGENT, "tools: Read", "# Why.\n\ntools:   Read  # Enough.", True),
        (SETTINGS, "{", "{ // Why.\n", False),
        (SETTINGS, "{", "{\xa0", False),
        (SETTINGS, "sh g.sh", "sh  g.sh", False),
        (AGENT, "tools", "# --- Tools ---\ntools", False),
        (AGENT, "tools: ", "tools:\t", False),
        (AGENT, "tools", "  tools", False),
        (AGENT, "Read", "Read#x", False),
        (AGENT, "---", "\n---", False),
        (AGENT, "Review", "Skip", False),
        (MEMORY, "brief", "long", False),
        ("g.sh", "exit 0", "exit  0", False),
    ],
)
def test_layout_is_disregarded_only_where_no_reader_sees_it(survives, name, old, new, expected):
    assert survives(name, old, new) == expected


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        (MEMORY, "Be brief.", "# Style\n\n```\nsample\n```\n\nWrite to a@b.c at length.", True),
        (AGENT, "Review it.", "Read it.\n\nTwice.", True),
        (AGENT, "Read", "Bash", False),
        (AGENT, "git diff", "git push", False),
        (MEMORY, "Be", "---\npaths: [a]\n---\nBe", False),
        (MEMORY, "now", "and @g.sh", False),
        (MEMORY, "See @notes.md", "See `a @notes.md `", False),
        (MEMORY, "Be brief.", "```", False),
        (MEMORY, "Be brief.", "<!--", False),
        ("notes.md", "Notes", "More", False),
        (".claude/rules/read.md", "this", "that", False),
        (".claude/commands/c.md", "Do", "Undo", False),
    ],
)
def test_an_owner_may_leave_prose_unsigned(survives, name, old, new, expected):
    assert survives(name, old, new, sign_prose=False) == expected


def test_a_watched_file_counts_whole(survives):
    assert not survives(SETTINGS, "{", "{ ", watch=[f"project/{SETTINGS}"])
