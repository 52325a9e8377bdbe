"""The pytest hooks that make one test of each probe, lane and build. They run wherever the tests do."""

import inspect
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import groupby

import pytest

from forkprobe.boundaries import is_selected
from forkprobe.engine.order import in_starting_order
from forkprobe.engine.payloads import make_payload
from forkprobe.engine.plan import Plan, as_probed, label
from forkprobe.engine.shared_launches import ProbeRun, folded, fresh_trial, probes_of
from forkprobe.engine.specs import TrialSpec, probe_name
from forkprobe.errors import Inconclusive
from forkprobe.probing.target import Target, TargetFiles
from forkprobe.probing.tracing.doubts import doubt_about_programs
from forkprobe.probing.trial import NoContact, Stalled, Trial
from forkprobe.sandbox.files import new_sandbox

NAME = "forkprobe-trials"
_FAILURES_ALLOWED = 2


@dataclass(frozen=True)
class _Slot:
    target: int
    repeat: int
    name: str
    """The probe's, with its case."""


class Trials:
    """The hooks and the `trial` fixture that run one plan."""

    def __init__(self, plan: Plan) -> None:
        self.send_partway: Callable[[tuple[str, int, int, float]], None] = lambda _: None
        """Takes the arguments of `TypesProgress.partway` to the controlling process."""
        self._plan = plan
        self._files: dict[int, TargetFiles] = {}
        self._given_up: dict[int, str] = {}
        self._failures: Counter[int] = Counter()

    @classmethod
    def join(cls, config: pytest.Config, plan: Plan) -> "Trials":
        """Have a pytest session run this plan."""
        config.pluginmanager.register(trials := cls(plan), NAME)
        return trials

    def specs(self, tests: list[pytest.Item]) -> dict[str, TrialSpec]:
        """The trial of each of these tests, by its id."""
        targets, only = self._plan.targets, self._plan.options.only
        return {
            test.nodeid: TrialSpec(
                lane=targets[slot.target].source.name,
                role=targets[slot.target].role,
                probe=slot.name,
                repeat=slot.repeat,
                boundaries=[boundary for boundary in _boundaries(test) if is_selected(boundary, only)],
            )
            for test in tests
            if (slot := _slot(test))
        }

    def pytest_configure(self, config: pytest.Config) -> None:
        config.addinivalue_line("markers", "probe(*boundaries, cases, shares, slow): set by forkprobe.probe")

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        marker = metafunc.definition.get_closest_marker("probe")
        if marker is None:
            if "trial" in metafunc.fixturenames:
                pytest.fail(f"{metafunc.definition.name} takes `trial` but has no @probe(...)", pytrace=False)
            return
        cases, options = marker.kwargs["cases"], self._plan.options
        wanted = _is_wanted(marker.args, options.only)
        origin, params = self._origin(metafunc.definition), []
        for index, target in enumerate(self._plan.targets if wanted else []):
            for case in cases(as_probed(target.source.lane)) if cases else [None]:
                shown = "-".join(map(str, case if isinstance(case, tuple) else [case])) if cases else ""
                name = ".".join(filter(None, (origin, probe_name(metafunc.definition.nodeid))))
                name += f"-{shown}" if shown else ""
                is_settled = name in self._plan.settled.get(label(target), ())
                for repeat in range(0 if is_settled else options.repeat):
                    parts = (label(target), origin, shown, f"repeat{repeat + 1}" if repeat else "")
                    values = (_Slot(index, repeat, name), *([case] if cases else []))
                    params.append(pytest.param(*values, id="/".join(filter(None, parts))))
        metafunc.parametrize(["trial", *(["case"] if cases else [])], params, indirect=["trial"])

    def _origin(self, test: pytest.Item) -> str:
        """Sets a team's probe apart from one of the same name in forkprobe, or in another of its folders."""
        for number, folder in enumerate(self._plan.options.probes):
            if test.path.is_relative_to(folder.resolve()):
                return f"custom{number + 1}" if number else "custom"
        return ""

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """Drop probes that have no case in this run, and keep each target's trials together.

        Other tests are dropped from a `--probes` folder, and left to a user's own pytest run.
        """
        kept = [i for i in items if _slot(i) or not (i.get_closest_marker("probe") or self._origin(i))]
        items.clear()
        for index, group in groupby(sorted(kept, key=_target_of), _target_of):
            tests = list(group)
            if index >= 0 and not self._plan.options.attended:  # An operator's steps keep their order.
                tests = in_starting_order(tests)
            if self._plan.shares_launches and index >= 0:
                tests = folded(self._plan.targets[index], tests, self._launch_of, _name_of)
            items += tests

    def _launch_of(self, test: pytest.Function) -> tuple[str, str, int] | None:
        """A team's probes never join a launch of forkprobe's own, and one that takes a fixture joins none."""
        slot, shares = _slot(test), next(test.iter_markers("probe")).kwargs.get("shares")
        if slot and callable(shares):
            shares = shares(as_probed(self._plan.targets[slot.target].source.lane))
        takes = inspect.signature(test.function).parameters.keys()
        return (
            (self._origin(test), shares, slot.repeat)
            if slot and shares and takes <= {"trial", "case"}
            else None
        )

    @pytest.fixture
    def trial(self, request: pytest.FixtureRequest) -> Iterator[Trial]:
        """A trial in a fresh sandbox."""
        index = request.param.target
        target = self._as_probed(index)
        if index in self._given_up:
            target = target.model_copy(update={"obstacle": self._given_up[index]})
        boundaries = _boundaries(request.node)
        with new_sandbox() as sandbox:
            trial = Trial(target, self._files_of(index), sandbox, boundaries, self._plan.options.patience)
            name = f"{target.source.name} ({target.role}): {request.param.name}"
            trial.session.on_types_done = lambda done, types, left: self.send_partway(
                (name, done, types, left)
            )
            yield trial

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        """Play a probe once more if it asks for that. The second launch gives the result and the evidence."""
        yield
        if not (isinstance(item, pytest.Function) and _slot(item)):
            return
        if isinstance(trial := item.funcargs["trial"], Trial) and trial.wants_relaunch:
            sandboxes = ExitStack()
            item.addfinalizer(sandboxes.close)
            item.funcargs["trial"] = second = fresh_trial(trial, sandboxes)
            second.is_relaunch = True
            item.runtest()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Attach the trial's result and evidence to its report, which carries them to the controller."""
        error = call.excinfo.value if call.excinfo else None
        if isinstance(error, Inconclusive):
            call.excinfo = None
        report = yield
        slot = _slot(item)
        if slot is None or (call.when != "call" and error is None) or call.when == "teardown":
            return report
        target, trial = self._plan.targets[slot.target], getattr(item, "funcargs", {}).get("trial")
        if changed := self._changed_outside(slot.target):
            error = Inconclusive(f"{', '.join(changed)} changed during the run; run it again")
        elif trial and (doubt := doubt_about_programs(trial)):
            error = Inconclusive(doubt)
        probes = probes_of(item, ProbeRun(slot.name, _boundaries(item), trial, error))
        self._learn_from(slot.target, probes[0].error)
        payload = make_payload(target, probes, trial, slot.repeat, self._plan.options.only)
        report.forkprobe = payload  # type: ignore[attr-defined]
        if trial:  # Sending the payload copies it several times.
            trial.recording.events.clear()
            trial.recording.notes.clear()
        return report

    def _changed_outside(self, index: int) -> list[str]:
        """Following a large repository's scripts takes a second, so only some lanes do it each time."""
        target = self._plan.targets[index]
        is_reached = target.files.outside or self._files_of(index).reaches_outside
        return target.changed_outside() if is_reached else target.changed_known()

    def _as_probed(self, index: int) -> Target:
        target = self._plan.targets[index]
        return target.model_copy(update={"source": target.source.with_lane(as_probed(target.source.lane))})

    def _files_of(self, index: int) -> TargetFiles:
        """Only the latest target's are kept."""
        if index not in self._files:
            self._files = {index: TargetFiles(self._as_probed(index))}
        return self._files[index]

    def _learn_from(self, target: int, error: BaseException | None) -> None:
        """A broken build would otherwise cost its whole deadline in every trial. Once may be the machine."""
        if isinstance(error, NoContact | Stalled):
            self._failures[target] += 1
            if self._failures[target] >= _FAILURES_ALLOWED:
                self._given_up[target] = f"not launched, after two trials went wrong; in the last, {error}"


def _is_wanted(boundaries: tuple[str, ...], only: tuple[str, ...]) -> bool:
    """Whether `--only` calls for a probe. The inventory always stays in, but no build is launched for it."""
    is_named = any(boundary.startswith(only) for boundary in boundaries)
    return is_named or all(is_selected(boundary, only) for boundary in boundaries)


def _boundaries(test: pytest.Item) -> tuple[str, ...]:
    return next(test.iter_markers("probe")).args


def _slot(item: pytest.Item) -> _Slot | None:
    slot = getattr(getattr(item, "callspec", None), "params", {}).get("trial")
    return slot if isinstance(slot, _Slot) else None


def _target_of(item: pytest.Item) -> int:
    return slot.target if (slot := _slot(item)) else -1


def _name_of(item: pytest.Item) -> str:
    return slot.name if (slot := _slot(item)) else item.name
