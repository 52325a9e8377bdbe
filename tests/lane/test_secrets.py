import json

import pytest

from forkprobe.lane.gathering import gather
from forkprobe.lane.load import load_lane
from forkprobe.lane.secrets import (
    REDACTED,
    is_secret_name,
    lane_secrets,
    redact,
    redact_case,
    redact_lane,
    redact_values,
    repeats,
)
from support import touch, write_lane

SECRET = "hunter2hunter2"
SETTINGS = "project/.claude/settings.json"


def secrets(folder, **changes):
    source = load_lane(write_lane(folder, **changes))
    return lane_secrets(source.lane, gather(source))


def test_names_that_give_a_secret_away():
    secret = ["GH_TOKEN", "accessKey", "PGPASSWORD", "x-api-key", "DB_PASS", "secretValue", "API_KEYS"]
    plain = ["MAX_THINKING_TOKENS", "GIT_AUTHOR_NAME", "PATH", "BYPASS", "apiKeyHelper"]
    assert list(filter(is_secret_name, secret + plain)) == secret


@pytest.mark.parametrize(
    "changes",
    [
        {"env": {"NPM_TOKEN": SECRET}},
        {"upgrade": {"env": {"DATABASE": f"postgres://app:{SECRET}@db.example.com/x"}}},
        {"args": ["--settings", json.dumps({"env": {"NPM_TOKEN": SECRET}})]},
        {"setup": [f"NPM_TOKEN='{SECRET}' npm ci"]},
        {"consumer": {"command": ["gate", "--api-key", SECRET]}},
        {"files": {SETTINGS: '{"env": {"NPM_TOKEN": "hunter\\u0032hunter2"}, broken'}},
        {"files": {SETTINGS: {"statusLine": {"command": f"curl -H 'X: Bearer {SECRET}' example.com"}}}},
        {"files": {"project/.mcp.json": {"mcpServers": {"x": {"args": ["--token", SECRET]}}}}},
        {"files": {"project/.claude/agents/a.md": f"---\nenv:\n  NPM_TOKEN: {SECRET}\n---\n"}},
    ],
)
def test_a_secret_is_found_wherever_a_lane_can_hold_one(tmp_path, changes):
    assert secrets(tmp_path, **changes) == {SECRET}


def test_switches_and_references_are_no_secrets(tmp_path):
    env = {"AUTH_MODE": "default", "USE_KEY": "true", "TOKEN_REFRESH": "background"}
    assert secrets(tmp_path, env=env, setup=["login --token $NPM_TOKEN --no-auth --verbose"]) == set()


def test_a_secret_is_blanked_however_deep_in_json_it_stands():
    secret = 'pä"ss\\word'
    nested = json.dumps({"text": json.dumps({"value": secret})})
    assert json.loads(json.loads(redact(nested, {secret}))["text"]) == {"value": REDACTED}
    assert redact_values({"a": [f"is {secret}", 1]}, {secret}) == {"a": [f"is {REDACTED}", 1]}


def test_a_name_is_blanked_alike_in_the_lane_and_in_a_finding_and_only_if_it_is_no_plain_word(tmp_path):
    waiver = {"boundary": "permission.denied", "observed": "ran", "reason": "r", "owner": "o"}
    waiver |= {"expires": "2030-01-01", "case": "production", "worker": "production-deployer"}
    keys = {
        "env": {"AUTH_ENV": "production", "NPM_TOKEN": SECRET},
        "delegation": {"types": ["production-deployer", f"{SECRET}-type"]},
        "permissions": {"denied": {"production": touch("a"), f"use-{SECRET}": touch("b")}},
        "waivers": [waiver],
    }
    found, lane = secrets(tmp_path, **keys), load_lane(tmp_path / "lane.yaml").lane
    stored = redact_lane(lane, found)
    cases = [redact_case(case, "permission.denied", lane, found) for case in lane.permissions.denied]
    assert list(stored.permissions.denied) == cases == ["production", f"use-{REDACTED}"]
    assert stored.declared_types == ["production-deployer", f"{REDACTED}-type"]
    assert (stored.waivers[0].case, stored.waivers[0].worker) == ("production", "production-deployer")
    assert stored.env == {"AUTH_ENV": REDACTED, "NPM_TOKEN": REDACTED}
    assert SECRET not in stored.model_dump_json()
    assert redact_case("Stop: log --auth production", "hook.health", lane, found).endswith(REDACTED)


@pytest.mark.parametrize(
    "text", ["it's 4 p&ss", r"it\'s 4 p\&ss", "it%27s%204%20p%26ss", "'it'\"'\"'s 4 p&ss'"]
)
def test_a_secret_is_repeated_however_it_is_quoted(text):
    assert repeats(f"Refused: {text}.", "it's 4 p&ss")
    assert not repeats(f"Refused: {text}.", "it's 5 p&ss")
