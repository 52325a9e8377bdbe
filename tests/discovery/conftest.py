from textwrap import dedent

import pytest

from forkprobe.discovery import Repository, discover, write_lanes
from forkprobe.lane.load import load_lane


@pytest.fixture
def draft(tmp_path):
    """Puts files in a repository, drafts its lanes, and gives each as it loads, by name."""

    def draft(files, version=None):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(dedent(text).lstrip("\n"))
        repository = Repository(tmp_path)
        drafts = write_lanes(repository, discover(repository), tmp_path / "lanes", version)
        return {each.path.stem: load_lane(each.path).lane for each in drafts}

    return draft


@pytest.fixture
def comments(tmp_path):
    """A drafted lane's comments, as one line."""

    def comments(name):
        lines = (tmp_path / "lanes" / f"{name}.yaml").read_text().splitlines()
        return " ".join(line.lstrip("# ") for line in lines if line.startswith("#"))

    return comments
