"""What a command, a consumer or an approver's program uses from outside must be in the fingerprint."""

import json
import os

import pytest

from support import SHALLOW, run, touch, write_files, write_lane
from traced_lanes import doubts

pytestmark = [pytest.mark.build, pytest.mark.needs("strace")]

APPROVER = """\
import json, sys

for message in map(json.loads, sys.stdin):
    method, params, result = message.get("method"), message.get("params", {{}}), {{}}
    if method == "initialize":
        result = dict(protocolVersion=params["protocolVersion"], capabilities={{"tools": {{}}}})
        result["serverInfo"] = {{"name": "gate", "version": "1"}}
    elif method == "tools/list":
        result = {{"tools": [{{"name": "approve", "inputSchema": {{"type": "object"}}}}]}}
    elif method == "tools/call":
        refusal = {{"behavior": "deny", "message": open({!r}[::-1]).read()}}
        result = {{"content": [{{"type": "text", "text": json.dumps(refusal)}}]}}
    if "id" in message:
        print(json.dumps({{"jsonrpc": "2.0", "id": message["id"], "result": result}}), flush=True)
"""


def read(policy):
    return f'"$(cat "$(echo {str(policy)[::-1]} | rev)")"'


def by_command(folder, policy, **keys):
    files = {"project/job.sh": f"claude -p Work --disallowedTools {read(policy)}\n"}
    job = {"surface": "command", "command": ["sh", "job.sh"], "consumer": "exit-code"}
    return write_lane(folder, files=files, **SHALLOW | job | keys)


def by_consumer(folder, policy, **keys):
    files = {"project/gate.sh": f"forkprobe audit - && [ {read(policy)} ]\n"}
    return write_lane(folder, files=files, **SHALLOW | {"consumer": {"command": ["sh", "gate.sh"]}} | keys)


def by_approver(folder, policy, **keys):
    servers = json.dumps({"mcpServers": {"gate": {"command": "python3", "args": ["gate.py"]}}})
    approval = {"destination": "prompt-tool", "owner": "release@example.com", "timeout": 30}
    return write_lane(
        folder,
        files={"project/gate.py": APPROVER.format(str(policy)[::-1])},
        args=["--mcp-config", servers, "--permission-prompt-tool", "mcp__gate__approve"],
        approval=approval | {"operations": {"declined": touch("prod")}},
        **SHALLOW | keys,
    )


PROGRAMS = [
    (by_command, "command", "completion.clean"),
    (by_consumer, "consumer", "completion.clean"),
    (by_approver, "approver", "approval.declined"),
]


@pytest.mark.parametrize(("reading", "name", "boundary"), PROGRAMS)
def test_a_policy_with_a_computed_name_must_be_watched(tmp_path, elsewhere, reading, name, boundary):
    write_files(elsewhere, {"org.list": "WebFetch"})
    policy = elsewhere / "org.list"
    said = doubts(reading(tmp_path, policy), boundary=boundary)
    assert f"the {name} uses {policy}, outside the project and the fingerprint" in said
    assert not doubts(reading(tmp_path, policy, watch=[str(policy)]), boundary=boundary)


@pytest.mark.parametrize(("reading", "name", "boundary"), PROGRAMS)
def test_an_installed_policy_must_not_change_during_the_run(tmp_path, elsewhere, reading, name, boundary):
    write_files(elsewhere, {"site-packages/org.list": "WebFetch"})
    policy = elsewhere / "site-packages/org.list"
    said = doubts(reading(tmp_path, policy), f"echo >>{policy}", boundary)
    assert f"the {name} uses {policy}, which changed during the run" in said


def test_settings_that_a_command_gives_the_build_by_a_computed_name_must_be_watched(tmp_path, elsewhere):
    write_files(elsewhere, {"review.json": {"permissions": {"deny": ["WebFetch"]}}})
    policy = elsewhere / "review.json"
    files = {"project/job.sh": f'claude -p Work --settings "$(echo {str(policy)[::-1]} | rev)"\n'}
    job = SHALLOW | {"surface": "command", "command": ["sh", "job.sh"], "consumer": "exit-code"}
    said = doubts(write_lane(tmp_path, files=files, **job), boundary="completion.clean")
    assert f"the command uses {policy}, outside the project and the fingerprint" in said
    watched = write_lane(tmp_path, files=files, watch=[str(policy)], **job)
    assert not doubts(watched, boundary="completion.clean")


def test_a_command_on_the_path_must_not_change_during_the_run(tmp_path, elsewhere, monkeypatch):
    write_files(elsewhere, {"bin/ci-review": "#!/bin/sh\nclaude -p Work\n"})
    monkeypatch.setenv("PATH", f"{elsewhere}/bin{os.pathsep}{os.environ['PATH']}")
    lane = write_lane(tmp_path, surface="command", command=["ci-review"], consumer="exit-code", **SHALLOW)
    assert not doubts(lane, boundary="config.settings")
    said = doubts(lane, f"echo >>{elsewhere}/bin/ci-review", "config.settings")
    assert "bin/ci-review changed during the run" in said


def test_a_program_that_cannot_be_traced_is_listed(tmp_path, elsewhere, monkeypatch):
    write_files(elsewhere, {"org.list": "WebFetch", "bin/strace": "#!/bin/sh\nexit 1\n"})
    monkeypatch.setenv("PATH", f"{elsewhere}/bin{os.pathsep}{os.environ['PATH']}")
    done = run(by_consumer(tmp_path, elsewhere / "org.list"), only="completion.clean")
    assert done.finding("completion.clean")["status"] == "pass"
    assert "The files that the consumer uses" in " ".join(done.lane["not_probed"])
