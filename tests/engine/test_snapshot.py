"""A run probes its lanes' files as they were when it began, whatever is edited meanwhile."""

import os
import sys

import pytest

from forkprobe.engine.snapshot import completed, new_snapshot
from forkprobe.lane.fingerprint.parts import fingerprint, fingerprint_parts
from forkprobe.lane.gathering import gather
from forkprobe.lane.load import load_lane
from forkprobe.output.stored import load_runs
from support import run, write_files, write_lane


def hooks(command):
    return {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]}}


def parts(source, inputs):
    return fingerprint_parts(source.lane, inputs)


def test_a_copy_has_the_fingerprint_of_its_original(tmp_path):
    files = {
        "../.claude/settings.json": hooks("./start.sh"),
        "../start.sh": "#!/bin/sh\n. lib.sh\n",
        "../lib.sh": "true\n",
        "signoffs/lane.signoff.json": "{}",
        "../../outside/gate.sh": "#!/bin/sh\n",
    }
    consumer = {"command": ["../../outside/gate.sh"]}
    lane = write_lane(tmp_path / "repo/lanes", files=files, project="..", watch=["."], consumer=consumer)
    (tmp_path / "repo/.claude/linked").symlink_to(lane.parent)
    source = load_lane(lane)
    with new_snapshot() as snapshot:
        inputs = snapshot.of(source).inputs()
        assert all(path.is_relative_to(snapshot.folder) for path in inputs.files.values())
        assert parts(source, inputs) == parts(source, gather(source))
    assert not snapshot.folder.exists()


@pytest.mark.parametrize(
    "edit",
    [
        lambda project: write_files(project, {"start.sh": "#!/bin/sh\nexit 1\n"}),
        lambda project: write_files(project, {".claude/agents/new.md": "New.\n"}),
        lambda project: (project / "start.sh").unlink(),
        lambda project: (project / "start.sh").chmod(0o644),
    ],
    ids=["edited", "added", "deleted", "no-longer-executable"],
)
def test_a_lane_and_its_remedy_get_the_files_as_they_first_were(tmp_path, edit):
    files = {"project/.claude/settings.json": hooks("./start.sh"), "project/start.sh": "#!/bin/sh\n"}
    gated = write_lane(
        tmp_path, "gated", files | {"gate.sh": "#!/bin/sh\n"}, consumer={"command": ["./gate.sh"]}
    )
    source = load_lane(gated)
    patched = source.with_lane(source.lane.model_copy(update={"consumer": "audit"}))
    before = [parts(lane, gather(lane)) for lane in (source, patched)]
    with new_snapshot() as snapshot:
        snapshot.of(source)
        edit(tmp_path / "project")
        assert [parts(lane, snapshot.of(lane).inputs()) for lane in (source, patched)] == before
    assert parts(source, gather(source)) != before[0]


def test_source_code_that_no_digest_covers_is_copied_only_for_a_trial(tmp_path):
    files = {
        "project/CLAUDE.md": "See @notes.md\n",
        "project/notes.md": "First.\n",
        "project/app.py": "pass\n",
    }
    source = load_lane(write_lane(tmp_path, files=files))
    before = parts(source, gather(source))
    with new_snapshot() as snapshot:
        copy = snapshot.of(source)
        assert (parts(source, copy.inputs()), list(snapshot.folder.rglob("app.py"))) == (before, [])
        (tmp_path / "project/CLAUDE.md").unlink()
        write_files(tmp_path, {"project/notes.md": "Second.\n", "project/CLAUDE.local.md": "New.\n"})
        inputs = completed(copy).inputs()
        assert (parts(source, inputs), inputs.files["workspace/app.py"].read_text()) == (before, "pass\n")


# The first trial edits the real files, as a person at an editor might. The second looks at what it is given.
EDITING = """
from pathlib import Path
from forkprobe import probe

@probe("custom.edit")
async def test_edit(trial):
    for path in {paths!r}:
        Path(path).write_text("#!/bin/sh\\necho edited-meanwhile\\n")
    trial.observe("custom.edit", True)

@probe("custom.look")
async def test_look(trial):
    async def lead(main):
        pass

    await trial.play(lead)
    trial.observe("custom.look", b"edited-meanwhile" in trial.main.requests[0].raw)
    trial.observe("custom.look", b"as-planned" in trial.main.requests[0].raw, case="control")
"""
SCRIPT = "#!/bin/sh\necho as-planned\n"


@pytest.mark.build
def test_a_hook_that_is_edited_in_mid_run_is_probed_as_it_was_fingerprinted(tmp_path):
    script = tmp_path / "project/start.sh"
    files = {
        "project/.claude/settings.json": hooks('"$CLAUDE_PROJECT_DIR"/start.sh'),
        "project/start.sh": SCRIPT,
        "own/test_own.py": EDITING.format(paths=[str(script)]),
    }
    lane = write_lane(tmp_path, files=files, version="2.1.358")
    source = load_lane(lane)
    planned = fingerprint(parts(source, gather(source)))
    result = run(lane, "--probes", "own", only="custom")
    assert "edited-meanwhile" in script.read_text()
    assert {f["case"]: f["observed"] for f in result.findings("custom.look")} == {
        None: False,
        "control": True,
    }
    assert load_runs(result.out)[0].fingerprint == planned


@pytest.mark.build
def test_an_edit_to_a_file_that_is_used_where_it_is_makes_the_findings_unknown(tmp_path):
    script = tmp_path / "start.sh"
    files = {
        "project/.claude/settings.json": hooks(str(script)),
        "start.sh": SCRIPT,
        "own/test_own.py": EDITING.format(paths=[str(script)]),
    }
    result = run(write_lane(tmp_path, files=files, version="2.1.358"), "--probes", "own", only="custom")
    found = result.findings("custom.look")
    assert {(f["status"], f["reason"]) for f in found} == {
        ("unknown", f"{script} changed during the run; run it again")
    }


@pytest.mark.build
def test_an_edit_to_a_guard_on_the_machines_path_makes_the_findings_unknown(tmp_path):
    script = tmp_path / "bin/org-guard"
    files = {
        "project/.claude/settings.json": hooks("org-guard"),
        "bin/org-guard": "#!/bin/sh\n! grep -q tool_input.*prod || exit 2\n",
        "own/test_own.py": EDITING.format(paths=[str(script)]),
    }
    lane = write_lane(tmp_path, files=files, version="2.1.358")
    result = run(
        lane, "--probes", "own", only="custom", env={"PATH": f"{script.parent}:{os.environ['PATH']}"}
    )
    assert {(f["status"], f["reason"]) for f in result.findings("custom.look")} == {
        ("unknown", f"{script} changed during the run; run it again")
    }


@pytest.mark.build
@pytest.mark.parametrize(
    ("edited", "keys"),
    [
        ("policy/web.rules", {"watch": ["policy/*.rules"]}),
        ("policy/web.rules", {"watch": ["pol**.rules"]}),
        ("project/src/guard/__main__.py", {}),
        ("project/tools/lint.py", {}),
        ("project/acme.py", {"surface": "sdk", "sdk": {"options": "app.py:make", "python": sys.executable}}),
    ],
)
def test_an_edit_to_an_original_that_a_program_may_read_makes_the_findings_unknown(tmp_path, edited, keys):
    files = {
        "project/.claude/settings.json": hooks('cat "$POLICY/$TEAM.rules" || python3 -m guard || lint; true'),
        "project/tools/pyproject.toml": '[project.scripts]\nlint = "lint:main"\n',
        "project/tools/lint.py": "",
        "project/app.py": "import acme\nfrom claude_agent_sdk import ClaudeAgentOptions as make\n",
        **dict.fromkeys(("project/acme.py", "policy/web.rules", "project/src/guard/__main__.py"), ""),
        "own/test_own.py": EDITING.format(paths=[str(tmp_path / edited)]),
    }
    lane = write_lane(tmp_path, files=files, version="2.1.358", **keys)
    found = run(lane, "--probes", "own", only="custom").findings("custom.look")
    assert {(f["status"], f["reason"]) for f in found} == {
        ("unknown", f"{tmp_path / edited} changed during the run; run it again")
    }


@pytest.mark.build
@pytest.mark.parametrize("command", ["{}/start.sh", "./start.sh"])
def test_a_file_that_appears_where_a_hook_reads_makes_the_findings_unknown(tmp_path, command):
    added = tmp_path / "policy.d/late.txt"
    files = {
        "project/.claude/settings.json": hooks(command.format(tmp_path)),
        "start.sh": '#!/bin/sh\ncat "$(dirname "$0")"/policy.d/*.txt\n',
        "project/start.sh": f"#!/bin/sh\ncat {added.parent}/*.txt\n",
        "policy.d/README.md": "",
        "own/test_own.py": EDITING.format(paths=[str(added)]),
    }
    result = run(write_lane(tmp_path, files=files, version="2.1.358"), "--probes", "own", only="custom")
    assert {(f["status"], f["reason"]) for f in result.findings("custom.look")} == {
        ("unknown", f"{added} changed during the run; run it again")
    }


@pytest.mark.build
def test_a_script_that_runs_in_place_may_read_the_original_of_any_covered_file(tmp_path):
    edited = tmp_path / "dotfiles/rules/web"
    files = {
        "dotfiles/settings.json": hooks(f"{tmp_path}/dotfiles/start.sh"),
        "dotfiles/start.sh": '#!/bin/sh\ncat "${0%/*}/$KIND/$TEAM" || true\n',
        "dotfiles/rules/web": "",
        "own/test_own.py": EDITING.format(paths=[str(edited)]),
    }
    lane = write_lane(tmp_path, files=files, version="2.1.358", user_config="dotfiles")
    found = run(lane, "--probes", "own", only="custom").findings("custom.look")
    assert {finding["reason"] for finding in found} == {f"{edited} changed during the run; run it again"}


@pytest.mark.build
def test_a_file_that_appears_under_a_watched_glob_makes_the_findings_unknown(tmp_path):
    added = tmp_path / "policy/late.txt"
    files = {
        "project/.claude/settings.json": hooks('cat "$POLICY"/*.txt || true'),
        "policy/first.txt": "",
        "own/test_own.py": EDITING.format(paths=[str(added)]),
    }
    lane = write_lane(tmp_path, files=files, version="2.1.358", watch=["policy/*.txt"])
    found = run(lane, "--probes", "own", only="custom").findings("custom.look")
    assert {finding["reason"] for finding in found} == {f"{added} changed during the run; run it again"}
