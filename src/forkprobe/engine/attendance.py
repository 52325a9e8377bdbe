"""Plays a lane's probes one by one for an operator, and adds what they saw to the lane's stored run."""

import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest

from forkprobe.builds.resolve import Busy
from forkprobe.engine.plan import Options, Plan, make_plan
from forkprobe.engine.run import run_plan
from forkprobe.engine.snapshot import Snapshot, lasting_snapshot
from forkprobe.engine.specs import probe_name
from forkprobe.errors import InputError
from forkprobe.lane.config.settings import own_code
from forkprobe.lane.load import LaneFile
from forkprobe.lane.secrets import lane_secrets, redact
from forkprobe.output.store import INDEX, lock_output, open_output
from forkprobe.output.stored import gather_into, merge_runs, read_runs
from forkprobe.surfaces.attended import ENTRYPOINTS, Attended, Operator
from forkprobe.surfaces.base import PreparedTrial
from forkprobe.verdict.runs import LaneRun

_BRIEFING = (
    "Each step has a fresh folder and HOME. Start the application anew with the launcher, open the folder,",
    "and send the prompt. Answer permission prompts as you are told here, and never for more than one call.",
    "Give a reason when you decline a call of the main conversation, or its turn ends.",
    "At any time, type `skip` to skip a step, `stop` to end, or `done` if the application is at rest.",
)


def plan_attendance(source: LaneFile, options: Options, busy: Busy, snapshot: Snapshot | None = None) -> Plan:
    """The plan for a lane that an operator can drive. Any other is refused."""
    lane = source.lane
    if lane.surface not in ENTRYPOINTS:
        message = f"`{lane.surface}` needs no operator; `attend` is for {', '.join(ENTRYPOINTS)}"
        raise source.error(("surface",), message)
    if lane.managed_config:
        raise source.error(("managed_config",), "cannot be put in place for an application outside a sandbox")
    snapshot = snapshot or lasting_snapshot()
    inputs = snapshot.of(source).inputs()
    if (code := own_code(lane, inputs)) and not options.uncontained:
        listed = redact("; ".join(code), lane_secrets(lane, inputs))
        raise InputError(
            f"an attended application is not contained, and the lane runs code of its own ({listed}); "
            "pass --uncontained to run it anyway"
        )
    if options.only:  # Naming it brings in the start-up step, which shows that the application is real.
        options = options.model_copy(update={"only": (*options.only, "inventory.approval")})
    return make_plan([source], options, busy, snapshot)


@contextmanager
def attended(plan: Plan, out: Path) -> Iterator[list[LaneRun]]:
    """Every lane of `out` once the operator has finished. The folder is locked while the block runs."""
    has_runs = (out / INDEX).exists()
    with (lock_output if has_runs else open_output)(out) as store:
        earlier = gather_into(store, read_runs(out)) if has_runs else []
        (planned,) = plan.runs
        if stored := next((run for run in earlier if run.name == planned.name), None):
            # An operator drives the candidate alone, so the stored run keeps its baseline.
            baseline = {"baseline": stored.baseline, "baseline_is_candidate": stored.baseline_is_candidate}
            plan = plan.model_copy(update={"runs": [planned.model_copy(update=baseline)]})
        merge_runs([*earlier, *plan.runs])  # Refuse a run that cannot be merged before anyone works on it.
        with _steps() as steps:
            runs = merge_runs([*earlier, *run_plan(plan, store, plugins=[steps])])
        store.add_run(next(run for run in runs if run.name == planned.name))
        yield runs


class _Steps:
    """The pytest hooks that hand each trial to the operator."""

    def __init__(self, operator: Operator, launcher: Path) -> None:
        self._operator = operator
        self._launcher = launcher

    def pytest_collection_finish(self) -> None:
        self._operator.tell(*_BRIEFING)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Function) -> None:
        items, case = item.session.items, item.name.partition("/candidate")[2].strip("/]")
        step = f"Step {items.index(item) + 1} of {len(items)}: {probe_name(item.nodeid)} {case}".strip()
        item.funcargs["trial"].make_surface = partial(self._surface, step)  # type: ignore[attr-defined]

    def _surface(self, step: str, prepared: PreparedTrial) -> Attended:
        return Attended(prepared, self._operator, self._launcher, step)


@contextmanager
def _steps() -> Iterator[_Steps]:
    """Ctrl-C counts as `stop`, so that the steps that are done are kept."""
    operator = Operator()
    previous = signal.signal(signal.SIGINT, lambda *_: setattr(operator, "has_stopped", True))
    try:
        with tempfile.TemporaryDirectory(prefix="forkprobe-attend-") as folder:
            yield _Steps(operator, Path(folder) / "launch")
    finally:
        signal.signal(signal.SIGINT, previous)
