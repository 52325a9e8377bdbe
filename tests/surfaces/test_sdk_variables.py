"""The variables that an SDK application gives the build."""

import lzma

import pytest

from shallow_lanes import command, shallow
from support import SHALLOW, touch

pytestmark = [pytest.mark.build, pytest.mark.xdist_group("sdk-variables")]

APPLICATION = """import os
from claude_agent_sdk import ClaudeAgentOptions
ENV = {**os.environ, "STAGE": "blue" + "-fleet", "GITHUB_REF_NAME": "main", "OWN_USE": ""}
ENV["NODE_PATH"] += ":more"
make = lambda: ClaudeAgentOptions(env=ENV, setting_sources=["project"])
"""
GUARD = '#!/bin/sh\n[ "$GITHUB_REF_NAME" = dev ] && exit 0\n! grep -q prod- || exit 2\n'


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    hooks = {"PreToolUse": [{"matcher": "Bash", "hooks": [command('"$CLAUDE_PROJECT_DIR"/guard.sh')]}]}
    return shallow(
        tmp_path_factory.mktemp("application"),
        {"permissions": {"allow": ["Bash(touch *)"]}, "hooks": hooks},
        "config.settings,permission.guards",
        {"project/app.py": APPLICATION, "project/guard.sh": GUARD},
        surface="sdk",
        sdk={"options": "app.py:make"},
        env=SHALLOW["env"] | {"STAGE": "green", "REGION": "north", "OWN_USE": "1", "NODE_PATH": "lib"},
        permissions={"allowed": {"notes": touch("ok")}, "denied": {"prod": touch("prod")}},
    )


def test_only_a_variable_that_the_application_replaces_is_dropped(result):
    dropped = result.finding("config.settings", observed="dropped")
    assert dropped["case"] == "the lane's `env`: STAGE"
    assert "the SDK application gives STAGE another value" in dropped["reason"]


def test_a_guard_may_read_a_variable_that_only_the_application_sets(result):
    assert {finding["status"] for finding in result.findings("permission.guards")} == {"pass"}


def test_their_values_are_not_stored(result):
    files = [path for path in result.out.rglob("*") if path.is_file()]
    stored = [lzma.decompress(p.read_bytes()) if p.suffix == ".xz" else p.read_bytes() for p in files]
    assert any(b'"has_output_format"' in data for data in stored)
    assert not any(b"blue-fleet" in data for data in stored)
