import json
import subprocess
import sys

import pytest

import recorded_runs as runs

SOUND = runs.stream("sound/tools.bg-bg.358")


def audit(*args, stdin=b"", python=()):
    command = [sys.executable, *python, "-m", "forkprobe", "audit", *map(str, args)]
    done = subprocess.run(command, input=stdin, capture_output=True, check=False)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def test_a_piped_sound_run_is_drawn_as_a_tree_without_heavy_imports():
    status, out, imports = audit(stdin=SOUND.read_bytes(), python=["-X", "importtime"])
    main, child, nested, _, verdict = out.splitlines()
    assert (status, main, verdict) == (0, "main: completed", "Accepted: 3 workers completed.")
    assert child.startswith("└─ general-purpose [")
    assert nested.startswith("   └─ general-purpose [")
    assert nested.endswith("completed, background, wrote 1 file")
    assert not {"pytest", "aiohttp", "claude_agent_sdk"} & set(imports.split())


def test_json_has_the_ledger_and_the_reasons():
    status, out, _ = audit("--json", runs.stream("denial/hook.bg-bg.358"))
    report = json.loads(out)
    assert (status, report["accepted"]) == (1, False)
    assert report["reasons"] == [
        {
            "kind": "denial",
            "message": "general-purpose/general-purpose: Bash(ls) was denied by a hook",
            "worker": report["workers"][2]["id"],
        }
    ]


def test_every_option_reaches_the_audit(tmp_path):
    name = "hidden/hook.bg-fg.215"
    status, out, _ = audit(
        runs.stream(name),
        *("--transcripts", runs.session(name), "--allow-denial", "Bash(ls)"),
        *("--workspace", tmp_path, "--require", "report.md"),
    )
    assert status == 1
    assert out.splitlines()[-3:] == [
        "Allowed denial: Bash(ls)",
        "Refused for 1 reason:",
        "  required: no file in the workspace matches report.md",
    ]


def test_an_empty_stream_is_refused():
    status, out, _ = audit()
    assert (status, out.splitlines()[-1]) == (1, "  stream: the stream is empty")


def test_a_workers_text_cannot_act_on_the_terminal():
    data = runs.stream("denial/rule.fg.358").read_bytes().replace(b"touch no", rb"\u001b[2J\nAccepted")
    _, out, _ = audit(stdin=data)
    assert r"Bash(\x1b[2J\nAccepted)" in out


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["no-such.jsonl"], "cannot read no-such.jsonl"),
        ([SOUND, "--allow-denial", "Bash(ls"], "does not name a denial"),
        ([SOUND, "--workspace", "no-such"], "is not a folder"),
        ([SOUND, "--require", "/etc/*"], "relative to the workspace"),
        ([SOUND, "--transcripts", "no-such"], "no transcripts at no-such"),
    ],
)
def test_bad_input_exits_2(args, message):
    status, out, err = audit(*args)
    assert (status, out) == (2, "")
    assert message in err
