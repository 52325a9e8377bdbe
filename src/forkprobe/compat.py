"""Keeps the names of earlier releases importable from their old paths.

Nothing in forkprobe itself uses an old path. To move or rename a released name, add a row to `MOVED`.
"""

import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec
from types import CodeType, ModuleType

MOVED = {
    "engine.division:NoWorker": "engine.plan:NoMachine",
    "engine.division:parse_shard": "engine.plan:parse_shard",
    "engine.division:parse_tx": "engine.plan:parse_tx",
    "engine.fleet:play": "engine.run:run_plan",
    "engine.leases": "builds.leases",
    "engine.reuse:Progress": "engine.specs:Progress",
    "engine.reuse:obtain": "engine.run:run_plan",
    "engine.runner:play": "engine.run:run_plan",
    "engine.scratch": "output.scratch",
    "engine.store": "output.store",
    "engine.store:Parcel": "output.store:TrialPayload",
    "engine.store:hold_output": "output.store:lock_output",
    "engine.stored": "output.stored",
    "engine.trials:Booking": "engine.specs:TrialSpec",
    "evidence.ledger_book": "evidence.ledger.facts",
    "evidence.ledger_fields": "evidence.ledger.fields",
    "evidence.ledger_records": "evidence.ledger.records",
    "evidence.ledger_stream": "evidence.ledger.stream",
    "evidence.ledger_stream:Stream": "evidence.ledger.stream:StreamReader",
    "evidence.observation:Seat": "evidence.observation:WorkerStart",
    "evidence.transcripts": "evidence.ledger.transcripts",
    "lane.configuration": "lane.config.settings",
    "lane.coverage": "lane.fingerprint.coverage",
    "lane.discovery": "discovery",
    "lane.discovery.entry": "discovery.entry",
    "lane.discovery.flags": "discovery.flags",
    "lane.discovery.launches": "discovery.launches",
    "lane.discovery.repository": "discovery.repository",
    "lane.discovery.sdk": "discovery.sdk",
    "lane.discovery.sdk:program_entries": "discovery.programs:program_entries",
    "lane.discovery.secrets": "discovery.secrets",
    "lane.discovery.shell:shell_entries": "discovery.scripts:script_entries",
    "lane.discovery.words": "lane.job.words",
    "lane.discovery.workflows": "discovery.workflows",
    "lane.discovery.writer": "discovery.writer",
    "lane.fingerprint": "lane.fingerprint.parts",
    "lane.first_rules": "lane.fingerprint.first_rules",
    "lane.flags": "lane.config.flags",
    "lane.hooks": "lane.config.hooks",
    "lane.inputs:gather": "lane.gathering:gather",
    "lane.inputs:shell_words": "lane.scripts:step_words",
    "lane.plugins": "lane.config.plugins",
    "lane.reading": "lane.config.reading",
    "lane.sources": "lane.config.sources",
    "model.script:Script.cast": "model.script:Script.add_actor",
    "probing.asking:Lineup": "probing.asking:WorkersAtDepths",
    "probing.casting": "probing.launching",
    "probing.casting:Spot": "probing.launching:PlannedWorker",
    "probing.casting:Spot.cast": "probing.launching:PlannedWorker.launched",
    "probing.casting:carrier_type": "probing.launching:plain_type",
    "probing.casting:refusal": "probing.unstarted:refusal",
    "probing.casting:take_roster": "probing.launching:record_workers",
    "probing.casting:was_turned_back": "probing.launching:has_failed_launch",
    "probing.consumer:Ruling": "probing.consumer:ConsumerAnswer",
    "probing.holds": "probing.pauses",
    "probing.holds:ModelHold": "probing.pauses:ModelPause",
    "probing.holds:ShellHold": "probing.pauses:ShellPause",
    "probing.hooks.recorder:Recorder": "probing.hooks.recorder:HookRecorder",
    "probing.hooks.runs:Run": "probing.hooks.runs:HookRun",
    "probing.hooks.staging": "probing.hooks.common",
    "probing.staging": "probing.preparing",
    "probing.staging:set_stage": "probing.preparing:prepare_trial",
    "probing.target:Materials": "probing.target:TargetFiles",
    "probing.trial:Trial.materials": "probing.trial:Trial.files",
    "probing.trial:Trial.roster": "probing.trial:Trial.worker_starts",
    "release.bisecting": "history.bisecting",
    "release.budget": "history.budget",
    "release.build_names": "signoff.build_names",
    "release.changes": "signoff.changes",
    "release.checking": "signoff.checking",
    "release.controls": "remedies.controls",
    "release.diffs": "remedies.diffs",
    "release.editing": "remedies.editing",
    "release.matrix": "history.matrix",
    "release.patches": "remedies.patches",
    "release.releases": "history.releases",
    "release.remedies": "remedies.attempts",
    "release.signature": "signoff.signature",
    "release.signing": "signoff.signing",
    "release.statement": "signoff.statement",
    "release.sweeping": "history.sweeping",
    "report.escaping": "output.report.escaping",
    "report.groups": "output.report.groups",
    "report.lanes": "output.report.lanes",
    "report.page": "output.report.page",
    "report.reference": "output.report.reference",
    "report.summary": "output.report.summary",
    "report.tables": "output.report.tables",
    "report.templating": "output.report.templating",
    "report.timing": "output.report.timing",
    "report.write": "output.report.write",
    "surfaces.base:Stage": "surfaces.base:PreparedTrial",
    "surfaces.base:Stage.jail": "surfaces.base:PreparedTrial.supervisor",
    "surfaces.base:Surface.stage": "surfaces.base:Surface.prepared",
    "surfaces.command": "surfaces.command.surface",
    "surfaces.command_launcher": "surfaces.command.launcher",
    "surfaces.command_tap": "surfaces.command.tap",
    "surfaces.desk": "surfaces.approver.proxy",
    "surfaces.desk:Desk": "surfaces.approver.proxy:ApproverProxy",
    "surfaces.prompt_tool": "surfaces.approver.prompt_tool",
    "surfaces.prompt_tool_relay": "surfaces.approver.relay",
    "surfaces.sdk": "surfaces.sdk.surface",
    "surfaces.sdk_host": "surfaces.sdk.host",
    "trial.builds": "builds.resolve",
    "trial.cache": "builds.cache",
    "trial.containment": "sandbox.containment",
    "trial.environment": "sandbox.environment",
    "trial.environment:PINNED": "sandbox.environment:OVERRIDDEN",
    "trial.environment:without_pinned": "sandbox.environment:without_overridden",
    "trial.jail": "sandbox.processes",
    "trial.jail:Jail": "sandbox.processes:Supervisor",
    "trial.jail:jailed": "sandbox.processes:supervised",
    "trial.pinning": "sandbox.overrides",
    "trial.pinning:pin_settings": "sandbox.overrides:override_settings",
    "trial.pipes": "sandbox.pipes",
    "trial.registry": "builds.registry",
    "trial.rig": "sandbox.rig",
    "trial.sandbox": "sandbox.files",
    "trial.sdks": "builds.sdks",
    "trial.warden": "sandbox.supervisor",
    "verdict.owed:Debt": "verdict.owed:RequiredFinding",
    "verdict.owed:HARMLESS": "boundaries:HARMLESS",
    "verdict.owed:Roster": "verdict.owed:LaneWorkers",
    "verdict.owed:debts": "verdict.owed:required_findings",
    "verdict.reconcile:Sighting": "verdict.reconcile:SourcedObservation",
    "verdict.rules:canonical_mode": "boundaries.table:canonical_mode",
}
"""Each old path and its new one: of a module, a `module:name` or a `module:Class.attribute`."""

_PREFIX = "forkprobe."
_OLD_MODULES = {old.partition(":")[0] for old in MOVED}
_NEW_MODULES = {new.partition(":")[0] for new in MOVED.values() if "." in new.partition(":")[2]}
_OLD_PACKAGES = {module.rpartition(".")[0] for module in _OLD_MODULES}


def install() -> None:
    """Have `import` know the old paths."""
    sys.meta_path.insert(0, _Finder())


def _old_name(module: str, name: str) -> object:
    """What `name` in an old module is today."""
    if moved := MOVED.get(f"{module}:{name}"):
        home, _, new_name = moved.partition(":")
        return getattr(import_module(_PREFIX + home), new_name)
    if f"{module}.{name}" in _OLD_MODULES:
        return import_module(f"{_PREFIX}{module}.{name}")
    if module in MOVED and (name == "__all__" or not name.startswith("__")):
        return getattr(import_module(_PREFIX + MOVED[module]), name)
    raise AttributeError(f"module {_PREFIX + module!r} has no attribute {name!r}")


def _add_old_names(module: ModuleType) -> None:
    path = module.__name__.removeprefix(_PREFIX)
    vars(module).setdefault("__getattr__", partial(_old_name, path))
    for old, new in MOVED.items():
        home, _, name = new.partition(":")
        owner, dot, attribute = name.partition(".")
        if dot and home == path:
            setattr(getattr(module, owner), old.rpartition(".")[2], _alias(attribute))


def _alias(attribute: str) -> property:
    return property(
        lambda self: getattr(self, attribute), lambda self, value: setattr(self, attribute, value)
    )


class _PresentModule(SourceFileLoader):
    """Loads a module that still exists, and adds the names that it has lost."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _add_old_names(module)


class _FormerModule(SourceFileLoader):
    """Makes a module that exists no more. `python -m` runs its successor."""

    def exec_module(self, module: ModuleType) -> None:
        _add_old_names(module)

    def get_code(self, fullname: str) -> CodeType | None:
        successor = find_spec(_PREFIX + MOVED[fullname.removeprefix(_PREFIX)])
        assert successor
        return SourceFileLoader(successor.name, str(successor.origin)).get_code(successor.name)


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        module = name.removeprefix(_PREFIX)
        if module == name or module not in _OLD_MODULES | _NEW_MODULES | _OLD_PACKAGES:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin:  # A folder that holds only stale bytecode has no origin.
            spec.loader = _PresentModule(name, spec.origin)
            return spec
        return ModuleSpec(name, _FormerModule(name, __file__), is_package=module in _OLD_PACKAGES)
