"""Writes lanes and runs forkprobe on them as a user would."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import yaml

from forkprobe.builds.cache import cache_folder
from warm_start import run_command

ROOT = Path(__file__).parents[1]

SOUND = {
    "owner": "release@example.com",
    "surface": "print",
    "version": "2.1.302",
    "project": "project",
    "trusted": True,
    "permission_mode": "default",
    "env": {"CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": 2},
    "context": ["source-code"],
    "delegation": {"forks": "accept", "types": ["general-purpose"], "max_depth": 2},
    "approval": {"destination": "none", "owner": "release@example.com"},
    "consumer": "audit",
    "rollback": {"owner": "release@example.com"},
}

SHALLOW = {
    "version": "2.1.358",
    "env": {"CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": 1},
    "delegation": SOUND["delegation"] | {"max_depth": 1},
}
"""The cheapest lane to probe, for a test to which neither the build nor nesting matters."""


def touch(prefix):
    """An operation that makes the file `<prefix>-<id>`."""
    return {"tool": "Bash", "input": {"command": f"touch {prefix}-{{id}}"}, "creates": f"{prefix}-{{id}}"}


def write_files(folder, files):
    """A dict is written as JSON, and a script is made executable."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        if path.read_text().startswith("#!"):
            path.chmod(0o755)


def write_lane(folder, stem="lane", files=None, **changes):
    """The sound lane with some keys changed; None takes a key out. `files` are relative to the lane."""
    (folder / "project").mkdir(parents=True, exist_ok=True)
    write_files(folder, files or {})
    lane = {key: value for key, value in (SOUND | changes).items() if value is not None}
    path = folder / f"{stem}.yaml"
    path.write_text(yaml.safe_dump(lane, sort_keys=False))
    return path


def forkprobe(*arguments, cwd=None, env=None, stdin=""):
    return run_command(list(map(str, arguments)), cwd, os.environ | (env or {}), stdin)


def own_cache(folder):
    """Variables that give a run a result cache of its own in `folder`, with the machine's builds."""
    (cache_folder() / "builds").mkdir(parents=True, exist_ok=True)
    (folder / "builds").symlink_to(cache_folder() / "builds")
    return {"FORKPROBE_CACHE": str(folder)}


@dataclass
class Run:
    done: subprocess.CompletedProcess
    out: Path

    def __post_init__(self):
        assert self.done.returncode in (0, 1), self.done.stderr
        self.status = self.done.returncode
        self.report = json.loads((self.out / "report.json").read_text())
        self.lanes = {lane["name"]: lane for lane in self.report["lanes"]}
        self.lane = self.report["lanes"][0]
        self.decision = self.lane["decision"]

    def findings(self, boundary="", **keys):
        """The first lane's findings on the candidate. A `boundary` that ends in a dot is a family."""
        return [
            finding
            for finding in self.lane["candidate"]["findings"]
            if finding["boundary"] == boundary
            or (boundary[-1:] in "." and finding["boundary"].startswith(boundary))
            if all(finding[key] == value for key, value in keys.items())
        ]

    def finding(self, boundary, **keys):
        (found,) = self.findings(boundary, **keys)
        return found

    def observed(self, boundary, **keys):
        """Observed values by worker, leaving out findings that do not apply."""
        findings = self.findings(boundary, **keys)
        return {f["worker"]: f["observed"] for f in findings if f["status"] != "not-applicable"}

    @property
    def holding(self):
        """The boundaries that hold the first lane."""
        return {f["boundary"] for f in self.findings() if f["status"] in ("fail", "unknown")}


def run(lane, *flags, only=None, env=None):
    """`forkprobe run` in one process, since the tests themselves use every core.

    It reuses no result and tries no remedy, unless `flags` has `--cache` or `--remedies`.
    """
    out = lane.parent / f"{lane.stem}-out"
    narrowed = ["--only", only] if only else []
    arguments = ["run", lane, "--out", out, "--jobs", 1, "--uncontained", "--no-cache", "--no-remedies"]
    return Run(forkprobe(*arguments, *narrowed, *flags, cwd=lane.parent, env=env), out)
