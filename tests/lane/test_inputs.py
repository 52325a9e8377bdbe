import os
from pathlib import Path

import pytest

from forkprobe.errors import InputError
from forkprobe.lane import tree
from forkprobe.lane.gathering import gather
from forkprobe.lane.load import load_lane
from forkprobe.lane.tree import OUTPUT_MARK, list_files
from support import write_files, write_lane

FILES = ["CLAUDE.md", "a.py", "app/[id]/b.pyc", "src/a.py", "src/deep/c.txt"]


@pytest.mark.parametrize(
    ("include", "exclude", "left_out"),
    [
        ([], ["a.py"], ["a.py", "src/a.py"]),
        ([], ["/a.py"], ["a.py"]),
        ([], ["./src/deep/"], ["src/deep/c.txt"]),
        ([], ["*.py[cod]"], ["app/[id]/b.pyc"]),
        ([], ["app/[id]"], ["app/[id]/b.pyc"]),
        (["src/*.py"], [], ["a.py", "app/[id]/b.pyc", "src/deep/c.txt"]),
        (["src/**"], ["**/*.txt"], ["a.py", "app/[id]/b.pyc", "src/deep/c.txt"]),
    ],
)
def test_globs_narrow_a_project(tmp_path, include, exclude, left_out):
    write_files(tmp_path, dict.fromkeys(FILES, ""))
    assert sorted(set(FILES) - set(list_files(tmp_path, include, exclude))) == left_out


def test_links_are_followed_and_what_is_no_file_is_left(tmp_path):
    write_files(tmp_path, {"shared/a.md": "", f"project/evidence/{OUTPUT_MARK}": ""})
    project = tmp_path / "project"
    for name, target in {"agents": "../shared", "broken": "nowhere", "itself": "itself"}.items():
        (project / name).symlink_to(target)
    os.mkfifo(project / "pipe")
    assert list(list_files(project)) == ["agents/a.md"]
    (project / "up").symlink_to("..")
    with pytest.raises(InputError, match="symlink loop"):
        list_files(project)


@pytest.mark.parametrize(
    ("limit", "value", "parts"),
    [
        ("MAX_FILES", 5, r"web/node_modules \(20 files\), data \(2 files\), a \(1 files?\); .*`include`"),
        ("MAX_FILES", 2, r"web/node_modules \(20 files\).*; narrow it with `exclude`"),
        ("MAX_BYTES", 10**6, r"data/big \(2 MB\)"),
    ],
)
def test_a_huge_project_is_refused_with_its_line_and_largest_parts(
    tmp_path, monkeypatch, limit, value, parts
):
    monkeypatch.setattr(tree, limit, value)
    files = {f"web/node_modules/{n}": "" for n in range(20)} | {
        "a": "",
        "data/a": "",
        "data/big": "x" * 2_000_000,
    }
    write_files(tmp_path / "project", files)
    with pytest.raises(InputError, match=rf"lane.yaml:4: project: {tmp_path}/project holds .* in {parts}"):
        gather(load_lane(write_lane(tmp_path)))


@pytest.mark.parametrize(
    ("step", "pointed"),
    [
        ('echo "é $(cat ./a.txt)" > b # ./a.txt', 'echo "é $(cat /box/lane/a.txt)" > b # ./a.txt'),
        (r"cp ./my\ file.txt .", "cp '/box/lane/my file.txt' ."),
        ("for f in ./a.txt; do cp $f .; done", "for f in /box/lane/a.txt; do cp $f .; done"),
        ('cp "$HOME"/a.txt "$X"./a.txt', 'cp "$HOME"/a.txt "$X"./a.txt'),
    ],
)
def test_a_set_up_step_is_read_as_a_shell_reads_it(tmp_path, step, pointed):
    lane = write_lane(tmp_path, files={"a.txt": "", "my file.txt": ""}, setup=[step])
    assert gather(load_lane(lane)).point_shell(step, Path("/box")) == pointed


def test_named_files_are_pointed_at_their_copies(tmp_path):
    files = {"../ci/my gate.sh": "", "project/strict.json": ""}
    args = ["--settings=project/strict.json", "--model", "project"]
    lane = write_lane(
        tmp_path / "lanes", files=files, args=args, setup=["sh '../ci/my gate.sh' && ls"], include="*.json"
    )
    inputs, root = gather(load_lane(lane)), Path("/box")
    assert list(inputs.files) == ["workspace/strict.json", "lane/ci/my gate.sh"]
    assert [inputs.point(word, root) for word in args] == ["--settings=/box/workspace/strict.json", *args[1:]]
    assert inputs.point_shell("sh '../ci/my gate.sh' && ls", root) == "sh '/box/lane/ci/my gate.sh' && ls"


def test_the_users_credentials_and_history_are_not_copied(tmp_path):
    names = [".credentials.json", "history.jsonl", "projects/x/session.jsonl", "projects/x/memory/MEMORY.md"]
    lane = write_lane(tmp_path, files={f"home/{name}": "" for name in names}, user_config="home")
    assert list(gather(load_lane(lane)).files) == ["home/.claude/projects/x/memory/MEMORY.md"]


def test_a_watch_must_match_and_passes_over_broken_links(tmp_path):
    with pytest.raises(InputError, match=r"watch\[0\].*matches nothing"):
        gather(load_lane(write_lane(tmp_path, watch=["rules/*"])))
    lane = write_lane(tmp_path, files={"rules/a": ""}, watch=["rules/*"])
    (tmp_path / "rules/broken").symlink_to("nowhere")
    assert gather(load_lane(lane)).watched == ["lane/rules/a"]


@pytest.mark.parametrize(
    ("key", "names", "message"),
    [
        (
            "user_config",
            [".claude/settings.json"],
            "reads `settings.json` there, and never `.claude/settings",
        ),
        ("user_config", [".claude/agents/a.md", "notes.txt"], "reads `agents` there"),
        ("user_config", [".claude/settings.json", "settings.json"], None),
        ("user_config", ["scripts/guard.sh"], None),
        ("managed_config", ["settings.json"], "reads `managed-settings.json` there"),
        ("managed_config", ["managed-settings.json", "settings.json"], None),
    ],
)
def test_configuration_that_lies_where_the_build_never_looks_is_refused(tmp_path, key, names, message):
    source = load_lane(write_lane(tmp_path, files={f"own/{name}": "{}" for name in names}, **{key: "own"}))
    if message is None:
        assert len(gather(source).files) == len(names)
    else:
        with pytest.raises(InputError, match=message):
            gather(source)


def test_a_runs_own_reports_are_no_part_of_a_user_folder_that_holds_them(tmp_path):
    kept = {"user/settings.json": {}, "user/commands/report.md": "Report."}
    output = ("report.md", "junit.xml", ".forkprobe-files", ".forkprobe.lock", f"evidence/{OUTPUT_MARK}")
    files = kept | {f"user/reports/latest/{name}": "" for name in output}
    inputs = gather(load_lane(write_lane(tmp_path, files=files, user_config="user")))
    copied = {place for place in inputs.files if place.startswith("home/")}
    assert copied == {"home/.claude/settings.json", "home/.claude/commands/report.md"}
