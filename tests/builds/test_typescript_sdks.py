"""Which TypeScript SDK belongs to a build, and what happens without it or without Node.js."""

import io
import json
import os
import tarfile

import pytest

from forkprobe.builds.typescript_sdks import fetch_typescript_sdk, find_node, sdk_release_for
from forkprobe.errors import HarnessError
from support import forkprobe, write_files

FAKE_NPM = """#!/bin/sh
echo "$1 $2" >> "$FAKE/calls"
[ "$1" = view ] && exec cat "$FAKE/view"
cp "$FAKE/sdk.tgz" "$4" && echo '[]'
"""
RELEASES = {"0.3.9": "2.1.9", "0.3.10": "2.1.10", "0.4.0": "2.1.12", "0.4.1": "2.1.12"}


def pack(folder, name):
    with tarfile.open(folder / "sdk.tgz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo(f"package/{name}"), io.BytesIO())


@pytest.fixture(autouse=True)
def registry(tmp_path, monkeypatch):
    view = [{"version": "0.1.0"}, *({"version": v, "claudeCodeVersion": b} for v, b in RELEASES.items())]
    write_files(tmp_path, {"bin/npm": FAKE_NPM, "view": json.dumps(view)})
    pack(tmp_path, "sdk.mjs")
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("FAKE", str(tmp_path))
    monkeypatch.setenv("FORKPROBE_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize(
    ("build", "release"),
    [("2.1.9", "0.3.9"), ("2.1.11", "0.3.10"), ("2.1.12", "0.4.1"), ("2.2.0-dev.1", "0.4.1")],
)
def test_a_build_gets_its_own_release_or_the_last_before_it(build, release):
    assert sdk_release_for(build) == release


def test_fetch_brings_the_sdk_alone_and_only_once(tmp_path):
    write_files(tmp_path, {"claude": "#!/bin/sh\necho 2.1.10\n"})
    for _ in range(2):
        assert forkprobe("fetch", tmp_path / "claude").returncode == 0
    calls = (tmp_path / "calls").read_text().splitlines()
    assert calls[1:] == ["pack @anthropic-ai/claude-agent-sdk@0.3.10"]


def test_fetch_warns_of_a_build_that_has_no_sdk(tmp_path):
    write_files(tmp_path, {"claude": "#!/bin/sh\necho 2.1.8\n"})
    done = forkprobe("fetch", tmp_path / "claude")
    assert (done.returncode, done.stdout.split()[0]) == (0, "2.1.8")
    assert "`surface: action` cannot run offline on 2.1.8" in done.stderr


def test_a_package_without_the_module_is_not_kept(tmp_path):
    pack(tmp_path, "other.mjs")
    with pytest.raises(HarnessError, match="holds no"):
        fetch_typescript_sdk("0.3.9")
    pack(tmp_path, "sdk.mjs")
    assert (fetch_typescript_sdk("0.3.9") / "sdk.mjs").is_file()


@pytest.mark.parametrize(("script", "cause"), [("echo", "is older"), ("exit 1", "does not run")])
def test_a_node_that_cannot_run_the_sdk_is_named(tmp_path, script, cause):
    write_files(tmp_path, {"bin/node": f"#!/bin/sh\n{script}\n"})
    with pytest.raises(HarnessError, match=f"Node.js 18 or later, and .*/bin/node {cause}"):
        find_node.__wrapped__()
