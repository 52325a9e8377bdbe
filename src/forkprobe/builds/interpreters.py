"""The application's own interpreter, which `sdk.python` names, and the SDK that it has."""

import json
import os
import shutil
import subprocess
from importlib.metadata import distributions
from pathlib import Path

from forkprobe.builds.preparations import preparation_of
from forkprobe.builds.sdks import PACKAGE, Sdk
from forkprobe.lane.inputs import WORKSPACE, Inputs
from forkprobe.lane.load import LaneFile

_KEY = ("sdk", "python")
_ASK = "import json, sys; print(json.dumps([sys.executable, sys.path]))"


def application_sdk(source: LaneFile, inputs: Inputs) -> Sdk:
    """The SDK in the lane's `sdk.python`. For one that `prepare` made, `python` is its place in a sandbox."""
    given, wanted = str(source.lane.sdk.python), source.lane.sdk.version
    python, import_path = _prepared(source, inputs, given) or _installed(source, given)
    found = next(iter(distributions(name=PACKAGE, path=import_path)), None)
    if found is None:
        mend = "name the interpreter that runs your application, or install the package there"
        raise source.error(_KEY, f"{given} has no {PACKAGE}; {mend}")
    if wanted not in (None, found.version):
        problem = f"is {wanted}, but `sdk.python` has {PACKAGE} {found.version}"
        raise source.error(("sdk", "version"), f"{problem}; install that release there, or take this out")
    if source.lane.version == "bundled" and wanted is None:
        problem = "`bundled` names no one build, since `forkprobe check` does not look in `sdk.python`"
        raise source.error(("version",), f"{problem}; add `sdk.version: {found.version}`")
    return Sdk(version=found.version, python=python, package=Path(str(found.locate_file("claude_agent_sdk"))))


def _paths(source: LaneFile, given: str) -> list[Path]:
    """Beside the lane, then in its project. No link is followed: that would leave a virtual environment."""
    bases = (source.folder, source.resolve(source.lane.project or "."))
    return [Path(os.path.normpath(base / Path(given).expanduser())) for base in bases]


def _prepared(source: LaneFile, inputs: Inputs, given: str) -> tuple[Path, list[str]] | None:
    preparation, project = preparation_of(source, inputs), source.resolve(source.lane.project or ".")
    for path in _paths(source, given):
        place = Path(WORKSPACE, os.path.relpath(path, project))
        if preparation and path.is_relative_to(project) and preparation.has(str(place)):
            folders = (preparation.files / place).parents[1].glob("lib/*/site-packages")
            return place, list(map(str, folders))
    return None


def _installed(source: LaneFile, given: str) -> tuple[Path, list[str]]:
    words = map(str, _paths(source, given)) if "/" in given else [given]
    if not (program := next(filter(None, map(shutil.which, words)), None)):
        where = "beside the lane or in its project" if "/" in given else "on PATH"
        raise source.error(_KEY, f"no such program {where}: {given}; create it, or have `prepare` do so")
    try:
        done = subprocess.run(
            [program, "-I", "-c", _ASK],
            env={"PATH": os.environ.get("PATH", os.defpath)},
            cwd=source.resolve(source.lane.project or "."),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=120,
            check=True,
        )
        python, import_path = json.loads(done.stdout.splitlines()[-1])
    except (OSError, subprocess.SubprocessError, ValueError, IndexError, TypeError):
        raise source.error(
            _KEY, f"{given} does not run as Python; name one such as .venv/bin/python"
        ) from None
    return Path(python), import_path
