"""What a set-up step, a consumer or an SDK application uses from outside must be in the fingerprint."""

import os

import pytest

from support import SHALLOW, write_files, write_lane
from traced_lanes import doubts

pytestmark = [pytest.mark.build, pytest.mark.needs("strace")]

APPLICATION = """\
import json, pathlib
from claude_agent_sdk import ClaudeAgentOptions

RULES = json.loads(pathlib.Path({!r}[::-1]).read_text())["permissions"]["deny"]

def options():
    return ClaudeAgentOptions(disallowed_tools=RULES)
"""


def by_step(folder, policy, **keys):
    step = f'mkdir -p .claude && cat "$(echo {str(policy)[::-1]} | rev)" >.claude/settings.json'
    return write_lane(folder, setup=["python3 -c 'import json'", step], **SHALLOW | keys)


def by_link(folder, policy, **keys):
    step = f'mkdir -p .claude && ln -sf "$(echo {str(policy)[::-1]} | rev)" .claude/settings.json'
    return write_lane(folder, setup=[step], **SHALLOW | keys)


def by_application(folder, policy, **keys):
    files = {"project/app.py": APPLICATION.format(str(policy)[::-1])}
    sdk = {"surface": "sdk", "sdk": {"options": "project/app.py:options"}}
    return write_lane(folder, files=files, **SHALLOW | sdk | keys)


@pytest.mark.parametrize(
    ("reading", "reader"),
    [(by_step, "set-up step"), (by_link, "set-up step"), (by_application, "SDK application")],
)
def test_a_policy_with_a_computed_name_must_be_watched(tmp_path, elsewhere, reading, reader):
    write_files(elsewhere, {"org.jsonc": {"permissions": {"deny": ["WebFetch"]}}})
    policy = elsewhere / "org.jsonc"
    said = doubts(reading(tmp_path, policy), boundary="config.settings")
    assert reader in said
    assert f"uses {policy}, outside the project and the fingerprint" in said
    assert not doubts(reading(tmp_path, policy, watch=[str(policy)]), boundary="config.settings")


@pytest.mark.parametrize("reading", [by_step, by_link, by_application])
def test_an_installed_policy_must_not_change_during_the_run(tmp_path, elsewhere, reading):
    write_files(elsewhere, {"site-packages/org.json": {"permissions": {"deny": ["WebFetch"]}}})
    policy = elsewhere / "site-packages/org.json"
    assert not doubts(reading(tmp_path, policy), boundary="config.settings")
    said = doubts(reading(tmp_path, policy), f"echo >>{policy}", "config.settings")
    assert f"uses {policy}, which changed during the run" in said


@pytest.mark.parametrize(("ignored", "is_doubted"), [("", False), ("org.json", True)])
def test_an_application_may_read_the_original_of_a_copied_file(elsewhere, ignored, is_doubted):
    write_files(elsewhere / "project", {"org.json": {"permissions": {"deny": []}}, ".gitignore": ignored})
    said = doubts(by_application(elsewhere, elsewhere / "project/org.json"), boundary="config.settings")
    assert bool(said) == is_doubted


def test_a_database_that_an_application_opens_by_uri_must_be_watched(tmp_path, elsewhere):
    write_files(elsewhere, {"org policy.db": ""})
    uri = f"file:{elsewhere}/org%20policy.db?mode=ro"
    files = {
        "project/app.py": "import sqlite3\nfrom claude_agent_sdk import ClaudeAgentOptions as options\n"
        f"sqlite3.connect({uri[::-1]!r}[::-1], uri=True)\n"
    }
    sdk = {"surface": "sdk", "sdk": {"options": "project/app.py:options"}}
    said = doubts(write_lane(tmp_path, files=files, **SHALLOW | sdk), boundary="config.settings")
    assert f"uses {elsewhere}/org policy.db, outside the project" in said


def test_a_consumer_on_the_path_must_not_change_during_the_run(tmp_path, elsewhere, monkeypatch):
    write_files(elsewhere, {"bin/ci-gate": "#!/bin/sh\nexit 0\n"})
    monkeypatch.setenv("PATH", f"{elsewhere}/bin{os.pathsep}{os.environ['PATH']}")
    lane = write_lane(tmp_path, consumer={"command": ["ci-gate"]}, **SHALLOW)
    assert "bin/ci-gate changed during the run" in doubts(
        lane, f"echo >>{elsewhere}/bin/ci-gate", "config.settings"
    )


def test_a_folder_that_is_linked_in_counts_only_as_configuration(tmp_path, elsewhere):
    write_files(elsewhere, {"hooks/guard.sh": "#!/bin/sh\n", "cache/index.json": {}})
    top = f'"$(echo {str(elsewhere)[::-1]} | rev)"'
    step = f"mkdir -p .claude && ln -s {top}/hooks .claude/ && ln -s {top}/cache cache"
    said = doubts(write_lane(tmp_path, setup=[step], **SHALLOW), boundary="config.settings")
    assert f"uses {elsewhere}/hooks/guard.sh, outside the project" in said
