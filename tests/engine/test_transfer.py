"""Which machines are refused or given up. `ssh` here is a script that runs its command on this machine."""

import io
import os
import shutil
import socket
import subprocess
import sys
import venv

import pytest

from forkprobe.engine.plan import Options, make_plan, parse_tx
from forkprobe.engine.snapshot import completed, new_snapshot
from forkprobe.engine.transfer import describe_sender, receive_plan, send_files
from forkprobe.errors import HarnessError, InputError
from forkprobe.lane.load import load_lanes
from support import ROOT, Run, forkprobe, write_files, write_lane


def probe_on(folder, spec, *flags):
    write_files(folder, {"bin/ssh": '#!/bin/sh\nfor last; do :; done\nexec sh -c "$last"\n'})
    lane, env = write_lane(folder, version="2.1.358"), {"PATH": f"{folder}/bin:{os.environ['PATH']}"}
    arguments = ["--only", "config.mode", "--out", folder / "out", "--tx", spec, *flags]
    return forkprobe("run", lane, *arguments, cwd=folder, env=env)


def refusal(folder, spec, *flags):
    done = probe_on(folder, spec, *flags)
    assert done.returncode == 3, done.stderr
    assert "Traceback" not in done.stderr
    assert not (folder / "out/report.json").exists()
    return done.stderr


SSH = f"ssh=127.0.0.1//python={sys.executable}"


@pytest.mark.build
def test_an_ssh_node_runs_the_trials(tmp_path):
    assert Run(probe_on(tmp_path, SSH), tmp_path / "out").finding("config.mode")["status"] == "pass"


@pytest.mark.build
def test_a_machine_with_other_probes_is_refused(tmp_path):
    shutil.copytree(ROOT / "src/forkprobe", tmp_path / "other/forkprobe")
    shutil.copytree(ROOT / "probes", tmp_path / "other/forkprobe/probes")
    with (tmp_path / "other/forkprobe/probes/test_config.py").open("a") as file:
        file.write("EDITED = True\n")
    assert "its forkprobe differs" in refusal(tmp_path, f"{SSH}//env:PYTHONPATH={tmp_path}/other")


@pytest.mark.needs("bubblewrap")
@pytest.mark.build
def test_a_machine_with_other_containment_is_refused(tmp_path):
    assert "its containment is `none`" in refusal(tmp_path, f"{SSH}//env:FORKPROBE_CONTAINMENT=none")


@pytest.mark.build
def test_a_machine_without_forkprobe_is_refused(tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    assert "could not start forkprobe" in refusal(
        tmp_path, f"ssh=127.0.0.1//python={tmp_path}/bare/bin/python"
    )


@pytest.mark.parametrize(
    ("listens", "cause"), [(False, "Connection refused"), (True, "silent for 11 seconds")]
)
@pytest.mark.build
def test_reaching_no_machine_is_an_error(tmp_path, listens, cause):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if listens:
            ours.listen()
        assert cause in refusal(tmp_path, f"socket=127.0.0.1:{ours.getsockname()[1]}", "--patience", 1)


def sent(folder, **changes):
    """A plan, and a function that receives its text and its files as another machine would."""
    stream = io.BytesIO()
    with new_snapshot() as snapshot:
        plan = make_plan(
            load_lanes([write_lane(folder, version="2.1.358", **changes)]), Options(), snapshot=snapshot
        )
        completed(plan.targets[0].files)
        send_files(plan, stream)
    stream.seek(0)
    return plan, lambda text: receive_plan(text, describe_sender(plan), stream, folder / "there")


@pytest.mark.build
def test_large_and_empty_files_arrive_whole(tmp_path):
    files = {"project/large": "0123456789" * 100_000, "project/empty": ""}
    plan, receive = sent(tmp_path, files=files)
    (target,) = receive(plan.model_dump_json(exclude_defaults=True)).targets
    assert all(path.is_relative_to(tmp_path / "there") for path in target.files.inputs().files.values())
    assert [path.read_text() for path in target.files.inputs().files.values()] == sorted(files.values())


@pytest.mark.build
def test_a_build_with_another_digest_is_refused(tmp_path):
    plan, receive = sent(tmp_path)
    text = plan.model_dump_json(exclude_defaults=True)
    with pytest.raises(HarnessError, match="has sha256:000000000000"):
        receive(text.replace(plan.targets[0].build.sha256, "0" * 64))


@pytest.mark.needs("bubblewrap")
@pytest.mark.build
def test_a_guard_outside_the_lane_must_be_on_the_other_machine_too(tmp_path):
    hooks = {"PreToolUse": [{"hooks": [{"type": "command", "command": f"{tmp_path}/guard.sh"}]}]}
    files = {"guard.sh": "#!/bin/sh\nexit 2\n", "project/.claude/settings.json": {"hooks": hooks}}
    plan, receive = sent(tmp_path, files=files)
    (tmp_path / "guard.sh").unlink()
    with pytest.raises(HarnessError, match=r"files that differ there: .*guard\.sh"):
        receive(plan.model_dump_json(exclude_defaults=True))


def test_a_count_stands_for_that_many_nodes():
    assert parse_tx(["2*ssh=a.example.com//python=/bin/py"]) == ("ssh=a.example.com//python=/bin/py",) * 2


@pytest.mark.parametrize("spec", ["host", "ssh=", "socket=host", "socket=host:99999", "2*socket=host:1"])
def test_a_spec_that_cannot_work_is_bad_input(spec):
    with pytest.raises(InputError, match="--tx"):
        parse_tx([spec])


FATAL = """
import io
import os
from forkprobe import probe

@probe("custom.fatal")
async def test_fatal(trial):
    os._exit(9)
"""


@pytest.mark.build
def test_a_trial_that_ends_its_nodes_is_given_up_before_it_ends_them_all(tmp_path):
    write_files(tmp_path, {"ours/test_ours.py": FATAL})
    spec = f"3*{SSH}//env:TMPDIR={tmp_path}"
    result = Run(probe_on(tmp_path, spec, "--probes", "ours", "--only", "custom"), tmp_path / "out")
    assert "two workers were lost" in result.finding("custom.fatal")["reason"]
    assert result.finding("config.mode")["status"] == "pass"


def test_pytest_itself_points_other_machines_to_forkprobe_run(tmp_path):
    command = [sys.executable, "-m", "pytest", ROOT / "probes", "--lane", write_lane(tmp_path), "--tx", SSH]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert "use `forkprobe run --tx`" in done.stdout + done.stderr
