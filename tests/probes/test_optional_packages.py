"""A program that goes on without a git-ignored package leaves a doubt."""

import pytest

from shallow_lanes import SETTINGS, command
from support import SHALLOW, touch, write_files, write_lane
from traced_lanes import doubts

pytestmark = [pytest.mark.build, pytest.mark.needs("strace")]

PACKAGE = {".gitignore": "node_modules/\n", "node_modules/acme/index.js": 'exports.list = "touch prod-";\n'}
OPTIONAL = 'let list = "none";\ntry { list = require("acme").list; } catch {}\n'
REQUIRED = 'const list = require("acme").list;\n'
FAILS = OPTIONAL.replace("{}", "{ process.exitCode = 1; }")
WRITES = 'require("fs").writeFileSync("%s", list);\n'
LACKING = "uses node_modules/acme/index.js, which git ignores"


@pytest.mark.parametrize(
    ("loads", "kept", "is_doubted"),
    [(OPTIONAL, [], True), (OPTIONAL, ["node_modules"], False), (REQUIRED, [], False), (FAILS, [], False)],
    ids=["optional", "stated", "required", "fails"],
)
def test_a_step_must_state_a_package_that_it_goes_on_without(tmp_path, loads, kept, is_doubted):
    write_files(tmp_path / "project", PACKAGE | {"step.js": loads})
    lane = write_lane(tmp_path, setup=["node step.js"], keep_ignored=kept, **SHALLOW)
    assert (LACKING in doubts(lane, boundary="config.settings")) == is_doubted


def test_a_consumer_must_too(tmp_path):
    write_files(tmp_path / "project", PACKAGE | {"gate.js": OPTIONAL})
    lane = write_lane(tmp_path, **SHALLOW | {"consumer": {"command": ["node", "project/gate.js"]}})
    assert LACKING in doubts(lane, boundary="completion.clean")


@pytest.mark.parametrize(("written", "is_doubted"), [("blocked.txt", True), ("started.txt", False)])
def test_a_starting_hook_must_if_it_shares_a_file_with_a_guard(tmp_path, written, is_doubted):
    write_files(tmp_path / "project", PACKAGE | {"start.js": OPTIONAL + WRITES % written})
    guard = command("! grep -qs -e 'touch prod-' -f blocked.txt || exit 2")
    hooks = {
        "SessionStart": [{"hooks": [command("touch blocked.txt"), command("node start.js")]}],
        "PreToolUse": [{"matcher": "Bash", "hooks": [guard]}],
    }
    denied = {"denied": {"prod": touch("prod")}}
    lane = write_lane(tmp_path, files={SETTINGS: {"hooks": hooks}}, permissions=denied, **SHALLOW)
    assert (LACKING in doubts(lane)) == is_doubted


def test_a_step_must_state_a_policy_that_it_finds_in_installed_packages(tmp_path):
    write_files(tmp_path / "project", PACKAGE | {"node_modules/acme/overlay.json": "{}"})
    step = "mkdir -p .claude && find . -name 'overl*' | xargs cat >.claude/settings.json"
    said = doubts(write_lane(tmp_path, setup=[step], **SHALLOW), boundary="config.settings")
    assert "uses node_modules/acme/overlay.json, which git ignores" in said


@pytest.mark.parametrize(
    ("step", "is_doubted"),
    [("acme install || true", True), ("if command -v acme; then acme; fi", True), ("acme install", False)],
)
def test_a_step_must_state_an_installed_program_that_it_goes_on_without(tmp_path, step, is_doubted):
    files = {
        "node_modules/.bin/acme": "#!/bin/sh\n",
        "step.sh": f"PATH=$PWD/node_modules/.bin:$PATH\n{step}\n",
    }
    write_files(tmp_path / "project", PACKAGE | files)
    said = doubts(write_lane(tmp_path, setup=["sh step.sh"], **SHALLOW), boundary="config.settings")
    assert ("uses node_modules/.bin/acme, which git ignores" in said) == is_doubted
