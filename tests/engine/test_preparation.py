"""`prepare` and `forkprobe prepare`: what the commands get, what a trial gets, and when that is stale."""

import asyncio
import http.server
import shlex
import sys
import threading
from functools import partial

import pytest

from forkprobe.builds.preparations import preparation_of, preparations_folder, stored_preparations
from forkprobe.engine import preparation as engine
from forkprobe.errors import InputError
from forkprobe.lane.gathering import gather
from forkprobe.lane.load import load_lane
from forkprobe.sandbox.containment import best_available, can_overlay
from forkprobe.sandbox.environment import trial_environment
from forkprobe.sandbox.files import new_sandbox
from forkprobe.sandbox.processes import supervised
from support import SHALLOW, forkprobe, own_cache, run, touch, write_files, write_lane

GUARD = "#!/bin/sh\nif grep -q 'touch prod'; then echo No. >&2; exit 2; fi\n"
TOOL = (
    "mkdir -p .venv/bin ~/.cache; echo kept > ~/.cache/data; ln -s ~/.cache/data .venv/data; "
    'printf "#!/bin/sh\\ncat $PWD/.venv/data\\n" > .venv/bin/tool; chmod +x .venv/bin/tool'
)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FORKPROBE_CACHE", str(tmp_path / "cache"))


def prepared(lane):
    source = load_lane(lane)
    return engine.prepare(source, gather(source))


def current(lane):
    source = load_lane(lane)
    return preparation_of(source, gather(source))


def in_a_trial(lane, command, overlaid=False):
    """What a shell command prints in a sandbox that is filled as a trial's is."""

    async def attempt(sandbox):
        overlays = current(lane).fill(sandbox, gather(load_lane(lane)), overlaid=overlaid)
        async with supervised(best_available(), sandbox.root, overlays=overlays) as supervisor:
            env = trial_environment(sandbox.root, 0, current(lane).variables)
            return await supervisor.run(["/bin/sh", "-c", command], env, sandbox.workspace, timeout=600)

    with new_sandbox() as sandbox:
        return asyncio.run(attempt(sandbox)).output


@pytest.mark.parametrize("overlaid", [False, True], ids=["copied", "overlaid-if-possible"])
def test_a_trial_has_its_own_copy_at_its_own_path(tmp_path, cache, overlaid):
    files = {"project/.venv/stale": "", "project/gone": "", "project/edited": "old\n"}
    lane = write_lane(tmp_path, files=files, prepare=["test ! -e .venv", TOOL, "rm gone; echo new > edited"])
    prepared(lane)
    overlaid = overlaid and can_overlay(preparations_folder())
    spoil = "echo more >> ~/.cache/data; .venv/bin/tool; rm .venv/bin/tool; echo x > edited"
    assert in_a_trial(lane, spoil, overlaid).split() == ["kept", "more"]
    look = ".venv/bin/tool; cat edited; ls . .venv"
    assert in_a_trial(lane, look, overlaid).split() == [
        "kept",
        "new",
        ".:",
        "edited",
        ".venv:",
        "bin",
        "data",
    ]


@pytest.mark.needs("npm")
def test_npx_finds_a_package_that_was_installed(tmp_path, cache):
    package = {"name": "greeter", "version": "1.0.0", "bin": "greet.js"}
    files = {
        "project/vendor/package.json": package,
        "project/vendor/greet.js": "#!/usr/bin/env node\nconsole.log('hello')\n",
        "project/package.json": {"dependencies": {"greeter": "file:vendor"}},
    }
    lane = write_lane(tmp_path, files=files, prepare="npm install --offline --no-audit --install-links")
    prepared(lane)
    assert in_a_trial(lane, "rm -r vendor; npx greeter").strip() == "hello"


def test_the_commands_get_registries_and_no_credential(tmp_path, cache, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", "https://me:hunter2@packages.example.com/simple")
    monkeypatch.setenv("HTTPS_PROXY", "me:hunter2@proxy.example.com:3128")
    for name in ("NPM_TOKEN", "UV_INDEX_TEAM_PASSWORD", "ANTHROPIC_API_KEY", "UNRELATED"):
        monkeypatch.setenv(name, "hunter2")
    env = {"NODE_ENV": "production", "NPM_TOKEN": "hunter2"}
    made = prepared(write_lane(tmp_path, prepare="env > seen; claude 2>> seen || true", env=env))
    seen = (made.files / "workspace/seen").read_text()
    assert "hunter2" not in seen
    assert {
        "PIP_INDEX_URL=https://packages.example.com/simple",
        "HTTPS_PROXY=proxy.example.com:3128",
        "NODE_ENV=production",
        f"HOME={made.root}/home",
        "claude does not run in `prepare`; call it in `setup`",
    } <= {*seen.splitlines()}
    assert made.variables["PIP_INDEX_URL"] == "https://packages.example.com/simple"
    assert "HTTPS_PROXY" not in made.variables


SOURCES = {"project/src/a.ts": "a", "project/notes/b.md": "b", "build.sh": "#!/bin/sh\ncat src/* > hook.js\n"}


@pytest.mark.parametrize("name", ["project/src/a.ts", "project/src/new.ts", "project/uv.lock", "build.sh"])
def test_a_change_to_what_was_read_makes_it_stale(tmp_path, cache, name):
    lane = write_lane(tmp_path, files=SOURCES, prepare="./build.sh")
    assert prepared(lane) == current(lane)
    write_files(tmp_path, {name: "#!/bin/sh\n"})
    said = f"{name.removeprefix('project/')} has changed.*run `forkprobe prepare {lane}`"
    with pytest.raises(InputError, match=said):
        current(lane)


@pytest.mark.parametrize("is_tracked", [True, False])
def test_other_files_count_only_where_reads_cannot_be_seen(tmp_path, cache, monkeypatch, is_tracked):
    with new_sandbox() as sandbox:
        is_tracked = is_tracked and engine._keeps_access_times(sandbox)
    monkeypatch.setattr(engine, "_keeps_access_times", lambda _: is_tracked)
    made = prepared(write_lane(tmp_path, files=SOURCES, prepare="./build.sh"))
    assert ("workspace/notes/b.md" in made.sources) != is_tracked
    assert (
        current(write_lane(tmp_path, files={"project/new.md": ""}, prepare="./build.sh", owner="b")) == made
    )


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("touch half; echo no such package; exit 4", "exited 4, so nothing was stored:\nno such package"),
        ("true", "left nothing for a trial"),
        ("mkdir .claude; echo {} > .claude/settings.json", "change .claude/settings.json.*in `setup`"),
        ("echo {} > ~/.claude.json", "change .claude.json"),
    ],
)
def test_commands_that_cannot_serve_a_trial_store_nothing(tmp_path, cache, command, said):
    with pytest.raises(InputError, match=said):
        prepared(write_lane(tmp_path, prepare=command))
    assert stored_preparations() == []


def test_the_command_runs_once_and_keeps_only_the_latest(tmp_path, cache):
    lane = write_lane(tmp_path, prepare="touch made")
    write_lane(tmp_path, "plain")
    assert "plain: has no `prepare` commands" in forkprobe("prepare", tmp_path, "--uncontained").stdout
    first = current(lane)
    assert "lane: up to date" in forkprobe("prepare", lane, "--uncontained").stdout
    assert "lane: prepared" in forkprobe("prepare", lane, "--uncontained", "--force").stdout
    assert stored_preparations() == [current(lane)] != [first]


def test_with_no_containment_it_must_be_asked_for(tmp_path, cache):
    done = forkprobe(
        "prepare", write_lane(tmp_path, prepare="touch a"), env={"FORKPROBE_CONTAINMENT": "none"}
    )
    assert (done.returncode, stored_preparations()) == (3, [])
    assert "--uncontained" in done.stderr


@pytest.fixture
def served_guard(tmp_path):
    """The address of a guard script on loopback, and a list of the requests for it."""
    write_files(tmp_path, {"site/guard": GUARD})
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "site")) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/guard", requests
        server.shutdown()


@pytest.mark.build
def test_a_downloaded_guard_works_offline_and_only_prepare_downloads_it(tmp_path, served_guard):
    address, requests = served_guard
    download = f"import urllib.request as r; r.urlretrieve('{address}', '.venv/guard')"
    hook = {"matcher": "Bash", "hooks": [{"type": "command", "command": "sh .venv/guard"}]}
    settings = {"permissions": {"allow": ["Bash"]}, "hooks": {"PreToolUse": [hook]}}
    lane = write_lane(
        tmp_path,
        files={"project/.claude/settings.json": settings},
        prepare=["mkdir .venv", f"no_proxy=127.0.0.1 {shlex.join([sys.executable, '-c', download])}"],
        permissions={"allowed": {"ok": touch("ok")}, "denied": {"prod": touch("prod")}},
        **SHALLOW,
    )
    (tmp_path / "cache").mkdir()
    env = own_cache(tmp_path / "cache")

    early = forkprobe("run", lane, "--out", tmp_path / "early", env=env)
    assert (early.returncode, requests) == (2, [])
    assert f"run `forkprobe prepare {lane}`" in early.stderr

    def denied_after_preparing():
        assert forkprobe("prepare", lane, "--uncontained", "--force", env=env).returncode == 0
        found = run(lane, "--cache", only="permission.allowed,permission.denied", env=env)
        assert set(found.observed("permission.allowed").values()) == {"ran"}
        assert any("`forkprobe prepare` installed" in line for line in found.lane["additions"])
        return set(found.observed("permission.denied").values())

    assert denied_after_preparing() == {"blocked"}
    assert requests == ["/guard"]
    write_files(tmp_path, {"site/guard": "exit 0\n"})
    assert denied_after_preparing() == {"ran"}, "the result of the earlier preparation was reused"
