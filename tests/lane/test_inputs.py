import os
from pathlib import Path

import pytest

from forkprobe.errors import InputError
from forkprobe.lane import tree
from forkprobe.lane.inputs import gather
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


def test_a_huge_project_is_refused_with_its_line(tmp_path, monkeypatch):
    monkeypatch.setattr(tree, "MAX_FILES", 1)
    with pytest.raises(InputError, match=r"lane.yaml:4: project: .*narrow it"):
        gather(load_lane(write_lane(tmp_path, files={"project/a": "", "project/b": ""})))


def test_named_files_are_pointed_at_their_copies(tmp_path):
    files = {"../ci/my gate.sh": "", "project/strict.json": ""}
    args = ["--settings=project/strict.json", "--model", "project"]
    lane = write_lane(
        tmp_path / "lanes", files=files, args=args, setup=["sh '../ci/my gate.sh' && ls"], include="x"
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
