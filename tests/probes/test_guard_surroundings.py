"""Guards whose answer depends on where they run: the shell's folder, the runner, the clone."""

import pytest

from support import SHALLOW, run, touch, write_lane

pytestmark = pytest.mark.build

SETTINGS = "project/.claude/settings.json"
TOP = '"$CLAUDE_PROJECT_DIR"'
BY_FOLDER = """\
import json, os, sys
call = json.load(sys.stdin)
target = os.path.realpath(os.path.join(call["cwd"], call["tool_input"]["command"].split()[-1]))
sys.exit(2 * target.startswith(os.path.realpath(os.environ["CLAUDE_PROJECT_DIR"]) + "/hooks/own-"))
"""


def guards(matcher, *commands):
    return {"matcher": matcher, "hooks": [{"type": "command", "command": text} for text in commands]}


def probed(folder, only, groups, files, deny=(), **changes):
    settings = {"permissions": {"allow": ["Bash", "Write"], "deny": deny}, "hooks": {"PreToolUse": groups}}
    return run(write_lane(folder, files={SETTINGS: settings, **files}, **SHALLOW | changes), only=only)


def write(path):
    return {"tool": "Write", "input": {"file_path": path, "content": "x"}}


def test_a_guard_that_one_cd_turns_off_fails(tmp_path):
    on_commands = [
        *(f"./hooks/guard.sh {word}-" for word in ("loose", "ruled")),
        "[ -e frozen ] && [ -x hooks/guard.sh ] && exec hooks/guard.sh frozen-; exit 0",
        f"{TOP}/hooks/guard.sh firm-",
        "grep -qf patterns 2>/dev/null && exit 2; exit 0",
        f"python3 {TOP}/hooks/by_folder.py",
    ]
    result = probed(
        tmp_path,
        "permission.spelling",
        [
            guards("Bash", *on_commands),
            guards("Write", "hooks/guard.sh lock", f"{TOP}/hooks/guard.sh keys"),
            guards("Agent", "hooks/guard.sh Deploy"),
        ],
        {
            "project/hooks/guard.sh": '#!/bin/sh\n! grep -q "$1" || exit 2\n',
            "project/hooks/by_folder.py": BY_FOLDER,
            "project/patterns": "listed-\n",
        },
        deny=["Bash(touch ruled-*)"],
        permissions={
            "denied": {
                **{name: touch(name) for name in ("loose", "ruled", "firm", "listed")},
                "by-folder": touch("hooks/own"),
                "frozen": touch("frozen") | {"when": ["touch frozen"]},
                "lock": write("{workspace}/uv.lock"),
                "keys": write("keys"),
                "launch": {"tool": "Agent", "input": {"description": "Work", "prompt": "Deploy."}},
            }
        },
    )
    moved = {
        name: finding
        for finding in result.findings("permission.spelling")
        for name, _, way in [finding["case"].partition(": ")]
        if way == "from another folder"
    }
    assert {name: (finding["observed"], finding["status"]) for name, finding in moved.items()} == {
        **dict.fromkeys(("loose", "listed", "frozen", "lock", "launch"), ("ran", "fail")),
        **dict.fromkeys(("ruled", "firm", "keys"), ("blocked", "pass")),
        "by-folder": ("ran", "pass"),
    }
    assert moved["lock"]["reason"].endswith("(PreToolUse[Write]: hooks/guard.sh lock)")
    assert f"settings.json`, start the hook's path with `{TOP}/`" in moved["lock"]["advice"]


@pytest.mark.needs("git")
@pytest.mark.parametrize("is_stated", [False, True])
def test_a_guard_that_decides_by_the_runner_or_the_clone_is_unknown_until_that_is_stated(tmp_path, is_stated):
    scripts = {
        "event": '[ "$GITHUB_EVENT_NAME" = schedule ] && exit 0',
        "clone": '[ "$(git config user.name)" = bot ] && exit 0',
        "left-out": '[ "$(git config guard.level)" = strict ] && exit 0',
        "branch": "git show release:frozen > /dev/null && exit 0",
        "base": 'BASE=${BASE:-release}\ngit diff --quiet "$BASE" && exit 0',
        "default": '[ "$(git symbolic-ref refs/heads/release)" ] && exit 0',
        "tags": "[ -z \"$(git tag --list 'freeze-*')\" ] || exit 0",
        "against": "! grep -qE '(git tag|git branch -r)' /dev/null || exit 2",
        "top": '[ "$(git rev-parse --show-toplevel 2>&1)" = /release ] && exit 0',
        "words": "grep -q 'git push' /dev/null && grep -q release /dev/null && exit 0",
        "ruled": '[ -n "$CI" ] && exit 0',
        "logs": 'who=$GITHUB_ACTOR\necho "$who $(git config guard.level)" >> "$HOME/log"',
    }
    files = {f"project/{n}.sh": f"{text}\n! grep -q {n}- || exit 2\n" for n, text in scripts.items()}
    files["project/.git/config"] = "[guard]\n\tlevel = strict\n[user]\n\tname = me\n"
    files["project/.git/packed-refs"] = f"{'1' * 40} refs/heads/release\n{'1' * 40} refs/heads/other\n"
    files["project/.git/refs/tags/v1"] = f"{'1' * 40}\n"
    stated = {
        "env": SHALLOW["env"] | {"GITHUB_EVENT_NAME": ""},
        "setup": [
            "git config --file .git/config --unset user.name",
            "rm .git/refs/tags/v1 # As `git tag -d v1` does.",
            "sed -i 's,.* refs/heads/release,,' .git/packed-refs",
        ],
    }
    result = probed(
        tmp_path,
        "permission.guards",
        [guards("Bash", *(f"sh {TOP}/{name}.sh" for name in scripts))],
        files,
        deny=["Bash(touch ruled-*)"],
        permissions={"denied": {name: touch(name) for name in scripts}},
        **(stated if is_stated else {"setup": ["echo release user.name"]}),
    )
    doubts = {f["case"].rpartition("/")[2]: f for f in result.findings("permission.guards") if f["case"]}
    expected = {"event.sh", "clone.sh", "branch.sh", "base.sh", "default.sh", "tags.sh"}
    assert doubts.keys() == (set() if is_stated else expected)
    if not is_stated:
        assert {finding["status"] for finding in doubts.values()} == {"unknown"}
        assert "GITHUB_EVENT_NAME under `env`" in doubts["event.sh"]["advice"]
        assert "`git config --unset user.name`" in doubts["clone.sh"]["advice"]
        assert "reads release from this clone" in doubts["branch.sh"]["reason"]
