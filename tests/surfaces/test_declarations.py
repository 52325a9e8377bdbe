"""A surface is one folder, which declares it."""

import shutil
import subprocess
import sys

import pytest

from forkprobe.errors import Inconclusive
from forkprobe.lane.surfaces import SURFACES
from forkprobe.surfaces import surface_named
from forkprobe.surfaces.base import Surface
from support import ROOT, write_files

USE = """\
import sys
from forkprobe.lane.schema import Lane, json_schema
lane = Lane(version="2.1.358", surface="kiosk")
assert "forkprobe.surfaces" not in sys.modules
from forkprobe.surfaces import surface_named
from forkprobe.surfaces.attended import ENTRYPOINTS
print(lane.stop_controls, surface_named("kiosk").__name__, ENTRYPOINTS["kiosk"])
print(*json_schema()["properties"]["surface"]["enum"])
"""


@pytest.mark.parametrize("name", SURFACES)
def test_each_declared_surface_can_be_driven(name):
    assert issubclass(surface_named(name), Surface)
    assert SURFACES[name].entrypoint or not SURFACES[name].has_person


def test_a_folder_that_declares_nothing_is_no_surface():
    with pytest.raises(Inconclusive, match="cannot drive `surface: approver`"):
        surface_named("approver")


def test_a_new_folder_is_a_new_surface(tmp_path):
    shutil.copytree(ROOT / "src/forkprobe", tmp_path / "forkprobe")
    declared = 'position = 7\nstop_controls = ["interrupt"]\nhas_person = true\nentrypoint = "claude-kiosk"\n'
    code = "from forkprobe.surfaces.editor import Editor as SURFACE\n"
    write_files(tmp_path / "forkprobe/surfaces/kiosk", {"surface.toml": declared, "__init__.py": code})
    done = subprocess.run(
        [sys.executable, "-c", USE], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert done.stdout.splitlines() == [
        "['interrupt'] Editor claude-kiosk",
        "print sdk command terminal vscode desktop action kiosk",
    ], done.stderr
