"""Which of a project's files are copied, given its globs and what git ignores."""

import shutil
import subprocess

import pytest

from forkprobe.errors import InputError
from forkprobe.lane.fingerprint.parts import fingerprint_parts
from forkprobe.lane.gathering import gather
from forkprobe.lane.load import load_lane
from support import write_files, write_lane

LOCAL = ".claude/settings.local.json"


def hook(command):
    return {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}}


CONFIGURATION = {
    ".claude/settings.json": hook("./ci/guard.sh"),
    ".claude/agents/deployer.md": "",
    ".mcp.json": {"mcpServers": {"own": {"command": "node", "args": ["tools/server.js"]}}},
    "CLAUDE.md": "Follow @docs/rules.md",
    "app/CLAUDE.md": "",
    "docs/rules.md": "",
    "ci/guard.sh": "#!/bin/sh\npython3 ci/policy.py\n",
    "ci/policy.py": "from lib.hosts import HOSTS",
    "ci/lib/__init__.py": "",
    "ci/lib/hosts.py": "",
    "tools/server.js": "",
    "tools/kit/agents/auditor.md": "",
}
SOURCE = {"README.md": "", "docs/guide.md": "", "ci/other.py": "", "app/main.txt": ""}
PERSONAL = {
    LOCAL: hook("./ci/other.py"),
    "CLAUDE.local.md": "",
    ".claude/agents/mine.md": "",
    "ci/lib/hosts.py": "",
    ".mcp.json": {},
}
GITIGNORE = {".gitignore": "*.local.*\n/.mcp.json\nhosts.py\n", ".claude/.gitignore": "agents/mine.md\n"}


def lane_of(folder, files, **changes):
    return write_lane(folder, files={f"project/{name}": text for name, text in files.items()}, **changes)


def copied(lane):
    return {
        place.removeprefix("workspace/") for place in gather(load_lane(lane)).files if "/.git/" not in place
    }


def said(lane):
    return "\n".join(gather(load_lane(lane)).not_probed)


def parts(lane):
    source = load_lane(lane)
    return fingerprint_parts(source.lane, gather(source))


def git(folder, *words):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
    subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True)


def commit(folder, *forced):
    git(folder, "init", "-q")
    git(folder, "add", ".")
    if forced:
        git(folder, "add", "-f", *forced)
    git(folder, "commit", "-qm", "Start")


@pytest.fixture(autouse=True)
def no_git_configuration(monkeypatch, tmp_path):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "none"))


@pytest.mark.parametrize(
    ("globs", "source"),
    [
        ({"exclude": ["*.md"]}, {"ci/other.py", "app/main.txt"}),
        ({"exclude": [".*", "ci", "docs", "tools"]}, {"README.md", "app/main.txt"}),
        ({"exclude": ["agents", "*.py", "*.json", "*.sh"]}, {"README.md", "docs/guide.md", "app/main.txt"}),
        ({"include": ["app"]}, {"app/main.txt"}),
        ({"include": ["*.txt"], "exclude": ["ci/lib"]}, {"app/main.txt"}),
    ],
)
def test_no_glob_drops_configuration_or_what_it_loads(tmp_path, globs, source):
    lane = lane_of(tmp_path, CONFIGURATION | SOURCE, args=["--plugin-dir", "tools/kit"], **globs)
    assert copied(lane) == {*CONFIGURATION, *source}
    assert {f"workspace/{name}" for name in CONFIGURATION} <= parts(lane).keys()
    assert ("`exclude` does not apply" in said(lane)) == ("exclude" in globs)


def test_no_glob_drops_a_part_of_an_enabled_plugin(tmp_path):
    files = {
        ".claude/settings.json": {"enabledPlugins": {"kit@team": True}},
        "kit/.claude-plugin/plugin.json": {"name": "kit"},
        "kit/agents/deployer.md": "",
    }
    assert copied(lane_of(tmp_path, files, exclude=["agents"])) == set(files)
    whole = write_lane(tmp_path, project="project/kit", exclude=["agents"], args=["--plugin-dir", "."])
    assert "agents/deployer.md" in copied(whole)


def test_an_excluded_folder_takes_its_own_configuration_with_it(tmp_path):
    files = ["vendor/.claude/agents/a.md", ".claude/hooks/node_modules/x.js", ".claude/worktrees/a/CLAUDE.md"]
    lane = lane_of(tmp_path, dict.fromkeys(files, ""), exclude=["vendor", "node_modules", "worktrees", "up"])
    (tmp_path / "project/.claude/up").symlink_to("..")
    assert copied(lane) == set()
    assert "vendor/.claude: left out" in said(lane)


@pytest.mark.parametrize(
    ("key", "glob", "mend"),
    [
        ("include", "scr", "mend it"),
        ("keep_ignored", "settings.locl.json", "mend it"),
        ("exclude", "!README.md", "does not negate"),
        ("exclude", "*.{md,txt}", "one glob for each"),
        ("exclude", "../project/docs", "relative to the project"),
        ("exclude", "docs\\guide.md", "with `/`"),
    ],
)
def test_a_glob_that_matches_nothing_is_refused(tmp_path, key, glob, mend):
    with pytest.raises(InputError, match=rf"lane.yaml:\d+: {key}\[1\]: .* matches no file .*{mend}"):
        gather(load_lane(lane_of(tmp_path, SOURCE, **{key: ["docs", glob]})))


def test_an_exclude_that_only_this_checkout_lacks_is_reported(tmp_path):
    assert said(lane_of(tmp_path, SOURCE, exclude=["docs", "README.md", "node_modules"])) == (
        "`exclude` has `node_modules`, which matches nothing in the project."
    )


@pytest.mark.parametrize("where", ["repository", "no repository", "no git"])
def test_a_headless_lane_is_what_a_clean_checkout_has(tmp_path, monkeypatch, where):
    lane = lane_of(tmp_path / "mine", CONFIGURATION | SOURCE | PERSONAL | GITIGNORE)
    commit(lane.parent)
    git(tmp_path, "clone", "-q", "mine", "clean")
    if where == "no repository":
        shutil.rmtree(lane.parent / ".git")
    if where == "no git":
        monkeypatch.setenv("PATH", str(tmp_path / "nowhere"))
    clean = tmp_path / "clean/lane.yaml"
    assert (copied(lane), parts(lane)) == (copied(clean), parts(clean))
    assert sorted(line.partition(":")[0] for line in said(lane).splitlines()) == sorted(PERSONAL)
    assert said(clean) == ""


def test_a_tracked_file_stays_and_an_untracked_personal_one_goes(tmp_path):
    lane = lane_of(tmp_path, {LOCAL: {}, ".gitignore": ".claude/\n"}, exclude=["*.json"])
    commit(tmp_path, f"project/{LOCAL}")
    write_files(tmp_path / "project", {"CLAUDE.local.md": "", "CLAUDE.md": "", ".claude/agents/a.md": ""})
    assert copied(lane) == {LOCAL, ".gitignore", "CLAUDE.md"}


@pytest.mark.parametrize(
    ("changes", "left_out"),
    [
        ({"keep_ignored": ["*"]}, set()),
        ({"keep_ignored": [".claude", "ci"]}, {"CLAUDE.local.md", ".mcp.json"}),
        ({"args": ["--mcp-config", ".mcp.json"]}, set(PERSONAL) - {".mcp.json"}),
        ({"watch": ["project/.claude/**"]}, set(PERSONAL)),
        ({"surface": "terminal"}, set()),
        ({"surface": "vscode", "exclude": ["*.md", LOCAL]}, {LOCAL, "CLAUDE.local.md"}),
    ],
)
def test_a_lane_can_ask_for_ignored_files_and_an_interactive_one_has_them(tmp_path, changes, left_out):
    lane = lane_of(tmp_path, CONFIGURATION | PERSONAL | GITIGNORE, **changes)
    git(tmp_path, "init", "-q")
    assert set(PERSONAL) - copied(lane) == left_out


def test_a_built_program_stays_but_not_a_file_of_ones_own_that_it_sources(tmp_path):
    files = {
        "job.sh": "#!/bin/sh\n[ -f .env ] && . ./.env\nnode dist/app.js\n",
        "dist/app.js": "require('./lib')",
        "dist/lib.js": "",
        ".env": "",
        ".gitignore": "dist/\n.env\n",
    }
    assert set(files) - copied(lane_of(tmp_path, files, surface="command", command=["./job.sh"])) == {".env"}


def test_links_and_repositories_within_the_project_are_asked_about(tmp_path):
    files = {"shared/a.md": "", "shared/mine.md": "", "sub/CLAUDE.md": "", "sub/.mcp.json": ""}
    lane = lane_of(tmp_path, files | {".gitignore": "/shared/mine.md\n", "sub/.gitignore": ".mcp.json\n"})
    (tmp_path / "project/.claude").mkdir()
    (tmp_path / "project/.claude/agents").symlink_to("../shared")
    commit(tmp_path / "project/sub")
    commit(tmp_path)
    assert {place for place in parts(lane) if "/" in place} == {
        "workspace/.claude/agents/a.md",
        "workspace/sub/CLAUDE.md",
    }


def test_a_repository_that_ignores_the_whole_project_takes_nothing_from_it(tmp_path):
    lane = lane_of(tmp_path / "scratch", CONFIGURATION | {LOCAL: {}})
    write_files(tmp_path, {".gitignore": "*\n"})
    git(tmp_path, "init", "-q")
    assert copied(lane) == {*CONFIGURATION, LOCAL}
    assert f"The lane without {LOCAL}: git cannot say" in said(lane)


def test_a_gitignore_as_windows_saves_it_is_read_without_git(tmp_path):
    lane = lane_of(tmp_path, {LOCAL: {}, ".gitignore": "\ufeff*.local.json\r\nbad\\\r\n[z-a]\r\n"})
    assert copied(lane) == {".gitignore"}


@pytest.mark.parametrize(("keys", "kept"), [({}, False), ({"keep_ignored": ["policy/*.local.txt"]}, True)])
def test_ignored_data_that_a_hook_might_read_is_left_out_or_listed(tmp_path, keys, kept):
    hook = {"type": "command", "command": "cat policy/*.txt"}
    files = {
        "project/.claude/settings.json": {"hooks": {"PreToolUse": [{"hooks": [hook]}]}},
        "project/.gitignore": "*.local.txt\nbuilt/\n",
        **dict.fromkeys(("project/policy/team.txt", "project/policy/my.local.txt", "project/built/app"), ""),
    }
    inputs = gather(load_lane(write_lane(tmp_path, files=files, **keys)))
    assert {"workspace/policy/team.txt", "workspace/built/app"} & inputs.files.keys() == {
        "workspace/policy/team.txt"
    }
    assert ("workspace/policy/my.local.txt" in inputs.files) == kept
    said = {line.partition(":")[0] for line in inputs.not_probed if "not in a clean checkout" in line}
    assert said == ({"built"} if kept else {"built", "policy/my.local.txt"})


GUARDED = {
    ".claude/settings.json": hook("python3 guard.py"),
    "guard.py": 'words = [f.read_text() for f in (ROOT / "data" / "policy").glob("*")]',
    "data/policy/deny.txt": "",
}
POLICY = "data/policy/deny.txt"


@pytest.mark.parametrize(
    ("keys", "is_copied", "is_doubted"),
    [
        ({}, False, False),
        ({"keep_ignored": ["data"]}, True, False),
        ({"watch": ["project/data/policy"]}, True, True),
        ({"surface": "command", "command": ["node", "data/app.js"]}, True, True),
        ({"surface": "terminal"}, True, False),
    ],
)
def test_a_guard_gets_no_data_from_an_ignored_folder_unasked(tmp_path, keys, is_copied, is_doubted):
    lane = lane_of(tmp_path, GUARDED | {".gitignore": "data/\n", "data/app.js": ""}, **keys)
    assert (POLICY in copied(lane), "data" in gather(load_lane(lane)).doubts) == (is_copied, is_doubted)


@pytest.mark.parametrize(
    "globs", [{"exclude": ["data", "docs"]}, {"exclude": ["*.txt"]}, {"include": ["*.py"]}]
)
def test_no_glob_drops_the_data_that_a_guard_names(tmp_path, globs):
    assert copied(lane_of(tmp_path, GUARDED | {"docs/guide.txt": ""}, **globs)) == set(GUARDED)


@pytest.mark.parametrize("mark", ["--skip-worktree", "--assume-unchanged"])
def test_an_edit_that_git_hides_is_doubted_if_the_lane_reads_the_file(tmp_path, mark):
    files = GUARDED | dict.fromkeys(("README.md", "CLAUDE.md", ".claude/agents/gone.md", ".mcp.json"), "")
    lane = lane_of(tmp_path, files)
    commit(tmp_path)
    git(tmp_path / "project", "update-index", mark, *(set(files) - {"CLAUDE.md"}))
    write_files(tmp_path / "project", dict.fromkeys((POLICY, "README.md", "CLAUDE.md", ".mcp.json"), "{}"))
    (tmp_path / "project/.claude/agents/gone.md").unlink()
    assert set(gather(load_lane(lane)).doubts) == {POLICY, ".mcp.json", ".claude/agents/gone.md"}
    kept = write_lane(tmp_path, keep_ignored=[".mcp.json", "data", ".claude"])
    assert gather(load_lane(kept)).doubts == {}


@pytest.mark.parametrize("sees_modes", [True, False])
def test_a_file_gets_the_execute_bit_that_a_checkout_would_have(tmp_path, sees_modes):
    lane = lane_of(tmp_path, {"same.sh": "#!/bin/sh", "gained.sh": "", "lost.sh": "#!/bin/sh"})
    commit(tmp_path)
    git(tmp_path, "config", "core.fileMode", str(sees_modes))
    write_files(tmp_path / "project", {"new.sh": "#!/bin/sh"})
    (tmp_path / "project/gained.sh").chmod(0o755)
    (tmp_path / "project/lost.sh").chmod(0o644)
    expected = {} if sees_modes else {"gained.sh": False, "lost.sh": True, "new.sh": False}
    assert gather(load_lane(lane)).executable == {f"workspace/{name}": bit for name, bit in expected.items()}


def test_configuration_that_is_linked_in_from_outside_the_repository_is_doubted(tmp_path):
    lane = lane_of(tmp_path / "repository", {".claude/settings.json": {}})
    write_files(tmp_path, {"dotfiles/mine.md": "", "repository/shared/ours.md": ""})
    (lane.parent / "project/.claude/agents").symlink_to(tmp_path / "dotfiles")
    (lane.parent / "project/CLAUDE.md").symlink_to("../shared/ours.md")
    commit(lane.parent)
    assert set(gather(load_lane(lane)).doubts) == {".claude/agents/mine.md"}
    assert gather(load_lane(write_lane(lane.parent, keep_ignored=[".claude/agents"]))).doubts == {}


def test_agent_definitions_above_the_project_are_doubted_until_it_has_them(tmp_path):
    lane = write_lane(tmp_path, files={".claude/agents/deployer.md": "", "CLAUDE.md": ""})
    commit(tmp_path)
    assert "deployer.md" in gather(load_lane(lane)).doubts["../.claude/agents"]
    assert said(lane).startswith("../CLAUDE.md: it lies above the project")
    (tmp_path / "project/.claude").symlink_to("../.claude")
    assert gather(load_lane(lane)).doubts == {}


@pytest.mark.parametrize(("folder", "is_listed"), [("packages", True), ("node_modules", False)])
def test_a_packages_configuration_in_an_excluded_folder_is_listed(tmp_path, folder, is_listed):
    files = {f"project/{folder}/api/.claude/skills/apply/SKILL.md": "Apply.\n"}
    said = gather(load_lane(write_lane(tmp_path, files=files, exclude=[folder]))).not_probed
    assert any(line.startswith(f"{folder}/api/.claude: left out") for line in said) == is_listed


def test_a_new_file_that_git_status_is_told_to_hide_is_doubted(tmp_path):
    lane = lane_of(tmp_path, GUARDED)
    commit(tmp_path)
    write_files(tmp_path / "project", {".claude/agents/new.md": "", "notes.txt": ""})
    assert gather(load_lane(lane)).doubts == {}
    git(tmp_path / "project", "config", "status.showUntrackedFiles", "no")
    assert set(gather(load_lane(lane)).doubts) == {".claude/agents/new.md"}


def test_a_repository_that_tracks_nothing_of_the_project_hides_nothing(tmp_path):
    lane = lane_of(tmp_path, GUARDED)
    git(tmp_path, "init")
    git(tmp_path, "config", "status.showUntrackedFiles", "no")
    assert gather(load_lane(lane)).doubts == {}


def test_a_submodule_of_configuration_that_was_never_fetched_is_doubted(tmp_path):
    lane = lane_of(tmp_path, GUARDED)
    commit(tmp_path)
    submodules = (".claude/agents/shared", "vendor/library")
    listing = "".join(f'[submodule "{name}"]\n\tpath = project/{name}\n' for name in submodules)
    (tmp_path / ".gitmodules").write_text(listing)
    for name in (*submodules, ".claude/worktrees/committed-by-accident"):
        (tmp_path / "project" / name).mkdir(parents=True)
        git(tmp_path, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},project/{name}")
    assert set(gather(load_lane(lane)).doubts) == {".claude/agents/shared"}
    assert gather(load_lane(write_lane(tmp_path, exclude=[".claude/agents/shared"]))).doubts == {}
