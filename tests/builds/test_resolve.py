import hashlib
import io
import os
import subprocess
import sys
import tarfile

import pytest

from forkprobe.builds.resolve import resolve_build
from support import forkprobe, write_files

# Stands in for npm, to show how a download that breaks or lies is taken.
FAKE_NPM = """#!/bin/sh
[ "$1" = view ] && echo "$2" >> "$FAKE/viewed" && exec cat "$FAKE/view"
echo pack >> "$FAKE/calls"
head -c "$(cat "$FAKE/bytes")" "$FAKE/build.tgz" > "$4/build.tgz"
echo '[]'
"""


@pytest.fixture
def fake_npm(tmp_path):
    program = b"#!/bin/sh\necho '9.9.9 (Claude Code)'\n"
    with tarfile.open(tmp_path / "build.tgz", "w:gz") as archive:
        member = tarfile.TarInfo("package/claude")
        member.size = len(program)
        archive.addfile(member, io.BytesIO(program))
    write_files(tmp_path, {"bin/npm": FAKE_NPM, "bytes": "100000"})
    path = f"{tmp_path / 'bin'}:{os.environ['PATH']}"
    return {"PATH": path, "FAKE": str(tmp_path), "FORKPROBE_CACHE": str(tmp_path / "cache")}


@pytest.mark.build
def test_a_fetched_build_reports_its_version_and_has_its_digest_recorded():
    build = resolve_build("2.1.302")
    with build.path.open("rb") as binary:
        assert hashlib.file_digest(binary, "sha256").hexdigest() == build.sha256
    assert (build.version, build.problem) == ("2.1.302", None)


@pytest.mark.build
def test_latest_and_bundled_resolve_to_real_versions():
    done = forkprobe("fetch", "latest", "bundled")
    versions = [tuple(map(int, line.split()[0].split("."))) for line in done.stdout.splitlines()]
    assert len(versions) == 2
    assert min(versions) >= (2, 1, 358)


@pytest.mark.build
def test_an_unpublished_version_is_bad_input():
    done = forkprobe("fetch", "2.1.9999")
    assert (done.returncode, "not a published version" in done.stderr) == (2, True)


@pytest.mark.build
def test_without_npm_cached_builds_work_and_others_say_what_to_do(tmp_path):
    resolve_build("2.1.302")
    assert forkprobe("fetch", "2.1.302", env={"PATH": str(tmp_path)}).returncode == 0
    done = forkprobe("fetch", "2.1.302", env={"PATH": str(tmp_path), "FORKPROBE_CACHE": str(tmp_path)})
    assert done.returncode == 3
    assert "Install Node.js" in done.stderr
    assert "`bundled`" in done.stderr


def test_a_cut_download_leaves_nothing_that_a_later_fetch_would_trust(tmp_path, fake_npm):
    (tmp_path / "bytes").write_text("40")
    assert forkprobe("fetch", "9.9.9", env=fake_npm).returncode == 3
    assert not list((tmp_path / "cache").rglob("claude"))
    (tmp_path / "bytes").write_text("100000")
    assert forkprobe("fetch", "9.9.9", env=fake_npm).stdout.startswith("9.9.9  sha256:")


def test_concurrent_fetches_download_once(tmp_path, fake_npm):
    command = [sys.executable, "-m", "forkprobe", "fetch", "9.9.9"]
    fetches = [
        subprocess.Popen(command, env=os.environ | fake_npm, stdout=subprocess.DEVNULL) for _ in range(3)
    ]
    assert [fetch.wait() for fetch in fetches] == [0, 0, 0]
    assert (tmp_path / "calls").read_text() == "pack\n"


def test_a_cached_build_that_was_altered_is_fetched_again(tmp_path, fake_npm):
    first = forkprobe("fetch", "9.9.9", env=fake_npm).stdout
    (binary,) = (tmp_path / "cache").rglob("claude")
    binary.write_text("#!/bin/sh\necho 9.9.9 altered\n")
    assert forkprobe("fetch", "9.9.9", env=fake_npm).stdout == first
    assert "altered" not in binary.read_text()


def test_a_package_that_holds_another_version_is_refused(fake_npm):
    done = forkprobe("fetch", "9.9.8", env=fake_npm)
    assert (done.returncode, "says it is 9.9.9" in done.stderr) == (3, True)


@pytest.mark.parametrize("answer", ['"9.9.9"', '["9.9.9"]'], ids=["npm 11", "npm 12"])
@pytest.mark.parametrize("tag", ["latest", "stable"])
def test_a_tag_names_a_release_under_each_npm(tmp_path, fake_npm, tag, answer):
    (tmp_path / "view").write_text(answer)
    assert forkprobe("fetch", tag, env=fake_npm).stdout.startswith("9.9.9  sha256:")
    assert ("/claude-code@stable\n" in (tmp_path / "viewed").read_text()) == (tag == "stable")
