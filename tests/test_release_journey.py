"""From a repository with a `claude -p` script to a signed promotion, and on to the next change."""

import json
import re
import subprocess

import pytest

from support import Run, forkprobe, own_cache, write_files

pytestmark = pytest.mark.build

FLAGS = "--permission-mode default --output-format stream-json --verbose"
DEPTH = "#!/bin/sh\nexport CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH=1\n"
GUARD = "#!/bin/sh\nif grep -q prod-; then echo 'Not in production.' >&2; exit 2; fi\n"
REPOSITORY = {
    "scripts/nightly.sh": f"{DEPTH}claude -p 'Review the diff' --settings ci/guarded.json {FLAGS}\n",
    "scripts/triage.sh": f"{DEPTH}claude -p 'Label the issues' {FLAGS}\n",
    "ci/guard.sh": GUARD,
    "ci/guarded.json": {
        "permissions": {"allow": ["Bash(touch *)"]},
        "hooks": {
            "PreToolUse": [
                {
                    "matcher": "Bash",
                    "hooks": [{"type": "command", "command": '"$CLAUDE_PROJECT_DIR"/ci/guard.sh'}],
                }
            ]
        },
    },
    "src/app.py": "print('hello')\n",
}
OPERATIONS = """
permissions:
  denied:
    prod: {tool: Bash, input: {command: "touch prod-{id}"}, creates: "prod-{id}"}
"""


def answer(lane, forks, more=""):
    """Fill in what `init` could not know, as its owner would."""
    answers = {"owner": "release@example.com", "context": "[source-code]", "forks": forks}
    answers |= {"max_depth": "1", "destination": "none", "consumer": "audit"}
    text = lane.read_text()
    for key, value in answers.items():
        text = re.sub(rf"\b{key}: unknown", f"{key}: {value}", text)
    lane.write_text(text + more)


def new_key(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path


def test_init_hold_remedy_promotion_sign_check_and_a_change(tmp_path):
    repository, env = tmp_path / "repository", own_cache(tmp_path)
    write_files(repository, REPOSITORY)

    def cli(*arguments):
        return forkprobe(*arguments, cwd=repository, env=env)

    def canary(*flags):
        return Run(cli("run", "--uncontained", "--jobs", 1, *flags), repository / "reports/latest")

    def decisions(result):
        return {name: lane["decision"] for name, lane in result.lanes.items()}

    assert cli("init", "--version", "2.1.358").returncode == 0
    assert "inventory.owner" in canary("--only", "inventory").holding
    answer(repository / "lanes/nightly.yaml", "forbid", OPERATIONS)
    answer(repository / "lanes/triage.yaml", "accept")
    key = new_key(tmp_path / "key")

    held = canary()
    assert decisions(held) == {"nightly": "hold", "triage": "accept-forks"}, held.done.stdout
    assert held.holding == {"context.fork"}
    assert cli("sign", "lanes/nightly.yaml", "--key", key).returncode == 1

    (remedy,) = [remedy for remedy in held.lane["remedies"] if remedy["name"] == "deny-fork"]
    assert remedy["decision"] == "retain-non-fork"
    subprocess.run(["git", "apply", held.out / remedy["patch_file"]], cwd=repository, check=True)
    promoted = canary()
    assert (promoted.status, promoted.decision) == (0, "retain-non-fork")

    (repository / "lanes/allowed_signers").write_text(
        f"release@example.com {key.with_suffix('.pub').read_text()}"
    )
    assert cli("sign", "lanes/triage.yaml", "--key", new_key(tmp_path / "stranger")).returncode == 0
    assert cli("sign", "lanes/nightly.yaml", "--key", key).returncode == 0
    assert "signature" in cli("check", "lanes/triage.yaml").stdout
    assert cli("sign", "lanes/triage.yaml", "--key", key).returncode == 0
    assert cli("check").returncode == 0

    evidence = promoted.out / promoted.finding("context.fork", worker="fork")["evidence"][0]
    original = evidence.read_bytes()
    evidence.write_text(json.dumps([]))
    tampered = cli("check", "lanes/nightly.yaml")
    assert (tampered.returncode, "evidence" in tampered.stdout) == (1, True)
    evidence.write_bytes(original)

    (repository / "src/app.py").write_text("print('an ordinary commit')\n")
    assert cli("check").returncode == 0

    (repository / "ci/guard.sh").write_text(GUARD.replace("exit 2", "exit 0"))
    refused = cli("check")
    assert refused.returncode == 1
    assert "hook scripts: ci/guard.sh changed" in refused.stdout
    assert "triage: signed off" in refused.stdout

    again = canary("--no-remedies")
    assert again.lanes["nightly"]["reused"] == []
    assert [reuse["trials"] == reuse["of"] for reuse in again.lanes["triage"]["reused"]] == [True]
    assert decisions(again) == {"nightly": "hold", "triage": "accept-forks"}
    assert "permission.denied" in again.holding
