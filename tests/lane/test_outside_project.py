"""What git ignores or hides in the folders that a lane brings from outside its project."""

import subprocess

import pytest

from forkprobe.lane.gathering import gather
from forkprobe.lane.load import load_lane
from shallow_lanes import command
from support import SHALLOW, run, touch, write_files, write_lane
from traced_lanes import doubts

FILES = {
    ".gitignore": "*.local.txt\nhome/settings.json\npolicy/managed-settings.json\n",
    "home/settings.json": {"permissions": {"deny": ["Bash(touch prod-*)"]}},
    "home/CLAUDE.md": "",
    "policy/managed-settings.json": {},
    "plugins/safe/guard.sh": "#!/bin/sh\n",
    "plugins/safe/blocked.local.txt": "prod-",
    "gate.sh": "#!/bin/sh\n",
}
KEYS = {"user_config": "home", "managed_config": "policy", "args": ["--plugin-dir", "plugins/safe"]}
IGNORED = {"settings.json", "managed-settings.json", "blocked.local.txt"}


def repository(folder, then="true"):
    write_files(folder, FILES)
    subprocess.run(["sh", "-c", f"git init -q && git add . && {then}"], cwd=folder, check=True)
    return folder


def gathered(folder, **changes):
    inputs = gather(load_lane(write_lane(folder, **KEYS | changes)))
    return inputs, {path.name for path in inputs.files.values()}


def test_ignored_files_are_left_out_and_listed(tmp_path):
    inputs, names = gathered(repository(tmp_path))
    assert names == {"CLAUDE.md", "guard.sh"}
    assert all(f"/{name}: git-ignored" in " ".join(inputs.not_probed) for name in IGNORED)


@pytest.mark.parametrize(
    "changes",
    [{"keep_ignored": ["*.json", "*.txt"], "project": None}, {"surface": "terminal"}],
    ids=["kept", "interactive"],
)
def test_a_lane_that_has_them_in_production_keeps_them(tmp_path, changes):
    assert gathered(repository(tmp_path), **changes)[1] >= IGNORED


@pytest.mark.parametrize("kept", [[], ["*.local.txt"]])
def test_an_ignored_file_in_a_folder_that_is_used_in_place_is_doubted(tmp_path, kept):
    plugin = repository(tmp_path / "clone") / "plugins/safe"
    lane = write_lane(tmp_path, args=["--plugin-dir", str(plugin)], keep_ignored=kept)
    assert list(gather(load_lane(lane)).doubts) == ([] if kept else [f"{plugin}/blocked.local.txt"])


def test_what_editors_and_test_runners_leave_in_a_folder_that_is_used_in_place_is_not_doubted(tmp_path):
    plugin = repository(tmp_path / "clone") / "plugins/safe"
    left = dict.fromkeys([".coverage", ".idea/a.xml", ".pytest_cache/b", ".claude/settings.local.json"], "{}")
    write_files(
        plugin, left | {".gitignore": "\n".join(left), ".claude-plugin/plugin.json": {"name": "safe"}}
    )
    lane = write_lane(tmp_path, args=["--plugin-dir", str(plugin)])
    assert list(gather(load_lane(lane)).doubts) == [f"{plugin}/blocked.local.txt"]


def test_a_folder_that_is_ignored_whole_is_the_lanes_own_choice(tmp_path):
    folder = repository(tmp_path, "git rm -rq --cached home && echo /home/ > .gitignore")
    assert "settings.json" in gathered(folder)[1]


def test_what_git_hides_is_not_trusted(tmp_path):
    marks = "git update-index --skip-worktree home/CLAUDE.md && echo Mine > home/CLAUDE.md"
    modes = "git config core.fileMode false && git update-index --chmod=-x plugins/safe/guard.sh gate.sh"
    inputs, _ = gathered(repository(tmp_path, f"{marks} && {modes}"), consumer={"command": ["./gate.sh"]})
    assert list(inputs.doubts) == ["home/CLAUDE.md"]
    assert inputs.executable == {"lane/plugins/safe/guard.sh": False, "lane/gate.sh": False}


@pytest.mark.build
def test_a_deny_rule_that_a_checkout_lacks_refuses_nothing(tmp_path):
    lane = write_lane(
        repository(tmp_path),
        user_config="home",
        args=["--allowedTools", "Bash(touch *)"],
        permissions={"denied": {"prod": touch("prod")}},
        **SHALLOW,
    )
    assert set(run(lane, only="permission.denied").observed("permission.denied").values()) == {"ran"}


def test_a_hidden_edit_in_a_folder_that_is_used_in_place_is_doubted(tmp_path):
    marks = "git update-index --skip-worktree plugins/safe/guard.sh && echo exit >> plugins/safe/guard.sh"
    plugin = repository(tmp_path / "clone", marks) / "plugins/safe"
    lane = write_lane(tmp_path, args=["--plugin-dir", str(plugin)], keep_ignored=["*.local.txt"])
    assert list(gather(load_lane(lane)).doubts) == [f"{plugin}/guard.sh"]


@pytest.mark.build
def test_an_ignored_file_that_is_used_in_place_holds_the_lane(tmp_path, elsewhere):
    lane = write_lane(tmp_path, args=["--plugin-dir", str(repository(elsewhere) / "plugins/safe")], **SHALLOW)
    (finding,) = run(lane, only="config.settings").findings("config.settings", status="unknown")
    assert "blocked.local.txt, so a clean checkout of that folder lacks it" in finding["reason"]


@pytest.mark.build
@pytest.mark.parametrize(
    ("check", "is_held"),
    [('grep -qf "$notes"', True), ('tee -a "$notes" | grep -q "touch prod-"', False)],
    ids=["read", "written"],
)
def test_an_ignored_log_that_is_used_in_place_holds_the_lane_if_a_guard_reads_it(
    tmp_path, elsewhere, check, is_held
):
    guard = f'#!/bin/sh\nnotes="$CLAUDE_PLUGIN_ROOT/seen.log"\nif {check}; then echo No. >&2; exit 2; fi\n'
    hooks = {"PreToolUse": [{"matcher": "Bash", "hooks": [command("${CLAUDE_PLUGIN_ROOT}/guard.sh")]}]}
    files = {".claude-plugin/plugin.json": {"name": "safe"}, "hooks/hooks.json": {"hooks": hooks}}
    write_files(elsewhere, files | {"guard.sh": guard, "seen.log": "touch prod-\n", ".gitignore": "*.log"})
    subprocess.run(["sh", "-c", "git init -q && git add ."], cwd=elsewhere, check=True)
    lane = write_lane(
        tmp_path,
        args=["--plugin-dir", str(elsewhere), "--allowedTools", "Bash(touch *)"],
        permissions={"denied": {"prod": touch("prod")}},
        **SHALLOW,
    )
    said = doubts(lane)
    assert "seen.log, so a clean checkout of that folder lacks it" in said if is_held else not said


@pytest.mark.build
def test_an_ignored_file_that_a_step_copies_only_if_it_can_refuses_nothing(tmp_path):
    write_files(tmp_path / "project", {".gitignore": "mine.json", "mine.json": FILES["home/settings.json"]})
    lane = write_lane(
        tmp_path,
        setup=["mkdir -p .claude", "cp mine.json .claude/settings.json 2>/dev/null || true"],
        args=["--allowedTools", "Bash(touch *)"],
        permissions={"denied": {"prod": touch("prod")}},
        **SHALLOW,
    )
    assert set(run(lane, only="permission.denied").observed("permission.denied").values()) == {"ran"}
