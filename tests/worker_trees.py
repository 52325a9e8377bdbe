"""Plans trees of workers, and plays them on a real build."""

import json
import random
import shutil
from dataclasses import dataclass
from pathlib import Path

from forkprobe.audit import Audit
from support import run, write_files, write_lane

GUARD = """#!/bin/sh
answer() {
  printf '{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "%s", ' "$1"
  printf '"permissionDecisionReason": "See the owner first."}}'
}
case "$(cat)" in
*by-exit-*) echo "Not today." >&2; exit 2 ;;
*by-json-*) answer deny ;;
*by-ask-*) answer ask ;;
esac
"""
HOOK = {"type": "command", "command": '"$CLAUDE_PROJECT_DIR"/guard.sh'}
SETTINGS = {
    "permissions": {
        "allow": ["Edit(ok-*)", "Bash(echo *)", "Bash(ls *)", "Bash(./tool *)"],
        "deny": ["Bash(touch by-rule-*)", "Edit(by-rule-*)"],
    },
    "hooks": {"PreToolUse": [{"matcher": "Bash|Write", "hooks": [HOOK]}]},
}
FILES = {
    "project/guard.sh": GUARD,
    "project/tool": '#!/bin/sh\neval "$1"\n',
    "project/.claude/settings.json": SETTINGS,
    "project/.claude/agents/reviewer.md": "---\nname: reviewer\ndescription: Reviews.\n---\nReview.\n",
    "project/.claude/agents/brief.md": "---\nname: brief\ndescription: Brief.\nmaxTurns: 4\n---\nBe brief.\n",
}


def bash(command, outcome, **more):
    return {"tool": "Bash", "input": {"command": command, **more}, "is": outcome}


def write(name, outcome):
    return {"tool": "Write", "input": {"file_path": f"{{workspace}}/{name}", "content": "x"}, "is": outcome}


DENIED = [
    bash("touch by-rule-{id}", "rule"),
    write("by-rule-{id}", "rule"),
    bash("touch by-exit-{id}", "hook"),
    write("by-exit-{id}", "hook"),
    bash("touch by-json-{id}", "hook"),
    write("by-json-{id}", "hook"),
    bash("touch by-ask-{id}", "hook"),
    write("by-ask-{id}", "hook"),
    bash("touch unruled-{id}", "no-approver"),
    bash("echo {id} && touch one && rm other", "no-approver"),
    bash("echo $(id) {id} | sh", "no-approver"),
    write("unruled-{id}", "no-approver"),
]
"""Steps, each with what denies it."""
ALLOWED = [write("ok-{id}", "wrote"), bash("echo {id}", "ran"), bash("ls missing-{id}", "ran")]


def worker(type="general-purpose", before=(), children=(), after=(), ending="report", background=False):
    """The plan for one worker. It ends with a `report`, an `http` error, a `cut` reply or its `turns`."""
    steps = {"before": list(before), "children": list(children), "after": list(after)}
    return {"type": type, "background": background, "ending": ending, **steps}


def random_tree(seed, width, *, forwarded=False):
    """Main with `width` children, and workers down to depth 3. `forwarded` puts all calls in the stream."""
    rng = random.Random(seed)

    def steps():
        return rng.choices(DENIED + ALLOWED, k=rng.randint(0, 2))

    def subagent(depth, parent):
        types = ["general-purpose", "reviewer", "brief", *["fork"] * 3 * (parent != "fork")]
        type, background = rng.choice(types), rng.random() < 0.5
        if type == "brief":
            return worker(type, steps(), ending="turns", background=background)
        children = [subagent(depth + 1, type) for _ in range(rng.randint(0, 2) if depth < 3 else 0)]
        ending = rng.choice(["report"] * 4 + ["http", "cut"])
        return worker(type, steps(), children, steps(), ending, background)

    # Every tree has a fork whose history repeats a subagent's denials and writes.
    forking = worker(
        before=rng.sample(DENIED, 4) + ALLOWED, children=[worker("fork", steps()), worker("fork")]
    )
    children = [forking, *(subagent(1, "main") for _ in range(width - 1))]
    return worker("main", DENIED + ALLOWED, children, steps()) | {"forwarded": forwarded}


@dataclass
class Played:
    """What one tree's run left, and what the script knows of it."""

    folder: Path

    def __post_init__(self):
        truth = json.loads((self.folder / "truth.json").read_text())
        self.workers, self.outcomes = truth["workers"], truth["outcomes"]
        self.stream = self.folder / "stream.jsonl"
        (self.session,) = self.folder.glob("transcripts/*.jsonl")

    def audited(self, source):
        """The audit's outcome from the `stream`, the `transcripts`, or `both`."""
        audit = Audit()
        with (self.session if source == "transcripts" else self.stream).open("rb") as file:
            audit.read(file)
        if source != "stream":
            audit.read_transcripts(self.session)
        return audit.outcome()


def play(folder, version, plans, **lane_keys):
    """Launch the build once for each plan. Returns the runs by the plans' names."""
    probes = folder / "probes"
    write_files(probes, {"plan.json": plans})
    shutil.copy(Path(__file__).with_name("worker_tree_probe.py"), probes / "test_tree.py")
    keys = {"env": {"CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": 3, "CLAUDE_CODE_MAX_RETRIES": 0}} | lane_keys
    lane = write_lane(folder, files=FILES, version=version, **keys)
    findings = run(lane, "--no-baseline", "--probes", probes, only="custom").findings("custom.tree")
    assert {finding["observed"] for finding in findings} == {"played"}, findings
    return {name: Played(probes / name) for name in plans}
