"""The names of 6cba3f1 import from their old paths, and its own probes still run."""

import ast
import json
import pkgutil
import subprocess
import sys
from inspect import ismodule

import pytest

from forkprobe.boundaries import lookup
from forkprobe.boundaries.row import FAILURES
from forkprobe.compat import MOVED
from support import ROOT, write_lane

PROBES = ROOT / "tests/released/6cba3f1/probes"
IMPORTED = sorted(
    {
        (node.module, alias.name)
        for path in PROBES.glob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("forkprobe")
        for alias in node.names
    }
)


def resolved(path):
    return pkgutil.resolve_name(f"forkprobe.{path}")


def test_each_name_that_the_released_probes_import_is_there():
    assert len(IMPORTED) > 90
    for module, name in IMPORTED:
        assert hasattr(__import__(module, fromlist=[name]), name), (module, name)


@pytest.mark.parametrize(("old", "new"), MOVED.items())
def test_each_old_path_leads_to_its_new_one(old, new):
    if ":" not in old:
        names = [
            name for name, value in vars(resolved(new)).items() if name[0] != "_" and not ismodule(value)
        ]
        own = [name for name in names if name not in vars(resolved(old))]
        assert own
        assert all(getattr(resolved(old), name) is getattr(resolved(new), name) for name in own)
    elif "." in old.partition(":")[2]:
        holder = type("Holder", (), {new.rpartition(".")[2]: "value"})()
        assert resolved(old).fget(holder) == "value"
    else:
        assert resolved(old) is resolved(new)


def test_a_name_that_never_was_is_still_an_error():
    with pytest.raises(ImportError):
        from forkprobe.trial.rig import Nothing  # noqa: F401
    with pytest.raises(ModuleNotFoundError):
        import forkprobe.trial.nothing  # noqa: F401


def test_a_module_that_was_run_as_a_program_still_runs():
    done = subprocess.run(
        [sys.executable, "-m", "forkprobe.report.reference"], capture_output=True, text=True, check=True
    )
    assert "# Boundaries" in done.stdout


def test_the_source_uses_no_old_path():
    gone = {f"forkprobe.{old}" for old in MOVED if ":" not in old and resolved(old).__spec__.origin is None}
    for path in (*ROOT.glob("src/**/*.py"), *ROOT.glob("probes/*.py")):
        imports = (node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom))
        assert gone.isdisjoint(node.module for node in imports), path


@pytest.mark.build
@pytest.mark.parametrize(("lane", "only"), [("guarded", ""), ("sdk-approvals", "approval,config")])
def test_the_released_probes_find_an_example_lane_sound(tmp_path, lane, only):
    flags = [
        "--lane",
        ROOT / f"lanes/{lane}.yaml",
        "--candidate",
        "2.1.358",
        "--forkprobe-out",
        tmp_path / "out",
    ]
    flags += ["--forkprobe-no-baseline", "--forkprobe-uncontained", f"--forkprobe-only={only}"]
    flags += ["--rootdir", PROBES, "--config-file", "/dev/null", "-pno:cacheprovider"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", PROBES, *flags], capture_output=True, text=True, check=False
    )
    assert (tmp_path / "out/report.json").is_file(), done.stdout + done.stderr
    (report,) = json.loads((tmp_path / "out/report.json").read_text())["lanes"]
    findings = report["candidate"]["findings"]
    owed_then = [f for f in findings if lookup(f["boundary"]).since == 1 and f["case"] not in FAILURES]
    holding = [f for f in owed_then if f["status"] in ("fail", "unknown")]
    assert [f for f in holding if "left out by --only" not in f["reason"]] == []
    assert sum(finding["status"] == "pass" for finding in findings) > 15


@pytest.mark.build
def test_a_program_that_drove_the_released_engine_still_runs(tmp_path):
    from forkprobe.engine.plan import Options, make_plan
    from forkprobe.engine.reuse import obtain
    from forkprobe.engine.store import open_output
    from forkprobe.lane.load import load_lanes

    sources = load_lanes([write_lane(tmp_path, version="2.1.358")])
    plan = make_plan(sources, Options(only=("config.mode",), cache=False, jobs=2, uncontained=True))
    with open_output(tmp_path / "out") as store:
        (run,) = obtain(plan, store)
    assert "default" in [seen.observed for trial in run.trials for seen in trial.observations]
