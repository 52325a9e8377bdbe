"""A stored run names the forkprobe that made it."""

import json
import subprocess
from importlib.metadata import PathDistribution

import pytest

from forkprobe.output import provenance
from forkprobe.verdict.runs import Maker
from support import write_files


def committed(folder, files):
    write_files(folder, files)
    git = ["git", "-C", folder, "-c", "user.name=A", "-c", "user.email=a@example.com"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "First"], ["tag", "-am", "One", "v1"]):
        subprocess.run([*git, *words], check=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()


def test_a_checkout_gives_its_commit_and_says_if_it_was_edited(tmp_path):
    commit = committed(tmp_path, {"src/forkprobe/__init__.py": ""})
    assert provenance.checkout_commit(tmp_path) == commit
    write_files(tmp_path, {"src/forkprobe/__init__.py": "EDITED = True"})
    assert provenance.checkout_commit(tmp_path) == f"{commit}-dirty"


@pytest.mark.parametrize(
    ("origin", "commit"),
    [({"vcs_info": {"vcs": "git", "commit_id": "abc"}}, "abc"), ({"archive_info": {}}, None), (None, None)],
)
def test_an_install_gives_pips_commit_and_never_that_of_the_repository_around_it(
    tmp_path, monkeypatch, origin, commit
):
    files = {"info/METADATA": "Name: forkprobe\nVersion: 1.2.3\n"}
    committed(tmp_path, files | ({"info/direct_url.json": json.dumps(origin)} if origin else {}))
    monkeypatch.setattr(provenance, "__file__", str(tmp_path / "site/forkprobe/output/provenance.py"))
    monkeypatch.setattr(provenance, "distribution", lambda name: PathDistribution(tmp_path / "info"))
    assert provenance.this_forkprobe.__wrapped__() == Maker(version="1.2.3", commit=commit)
