"""Records each run of a lane's hooks, on any surface.

The stream's hook events name no call and no worker, and a terminal has no stream. So the build is told to
start its shell commands through a recorder, which reaches a hook wherever that was configured.
"""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from forkprobe.errors import Inconclusive
from forkprobe.evidence.frames import Frame, parse_frames
from forkprobe.lane.config.hooks import configured_hooks, plugin_hook_files
from forkprobe.lane.config.plugins import MANIFEST, plugin_name
from forkprobe.lane.config.reading import object_at, parse_object, read_text
from forkprobe.lane.config.settings import Hook, hooks_of, settings_files
from forkprobe.probing.core import TrialCore
from forkprobe.probing.hooks.common import traced_hooks
from forkprobe.probing.hooks.places import files_of
from forkprobe.probing.hooks.runs import HookRun
from forkprobe.probing.hooks.tracing.first_run import as_first_run
from forkprobe.probing.hooks.tracing.gate_scripts import lost_failure
from forkprobe.probing.hooks.tracing.on_a_runner import doubts_on_a_runner
from forkprobe.probing.hooks.tracing.replay import Replay, replay, worth_repeating
from forkprobe.probing.tracing.used_files import note_policy, note_scripts, note_settings
from forkprobe.sandbox.files import Sandbox

_PREFIX = "CLAUDE_CODE_SHELL_PREFIX"
_HERE = Path(__file__).parent
_OF_A_PLUGIN = (f"/{MANIFEST}", "/hooks/hooks.json")
_ASKS_FOR_EDITS = re.compile(
    r"(?m)(^\s*|[^\w\s,.:]\s*|=\S* |\b(if|then|do|else) +)git(\W+-[Cc]\W.*?|\W+-[\w-]+)*\W+(diff|status)\b"
)
"""Where a command starts, and not within a sentence."""
_NOTES_OF_FILES = {"PreToolUse": note_policy, "PermissionRequest": note_policy, "SubagentStop": note_settings}
FAULT = "forkprobe-fault"
"""In the command of each guard that a probe adds in order to see it fail."""
DEADLINE = 3
"""The timeout, in seconds, of a guard that is made to hang."""
OUT_OF_REACH = "out-of-reach"
"""The type of an SDK hook whose answers a trial cannot see."""
HOW_TO_REACH = "an SDK hook can be watched only with `surface: sdk` and a relative path in `sdk.options`"


@dataclass
class HookRecorder:
    """Finds a lane's hooks, and keeps each run of them. Make it before the trial is played."""

    trial: TrialCore
    sdk_faults: dict[str, tuple[str, bool]] = field(default_factory=dict)
    """Failing SDK guards to add: for each marker, the case and whether a failure is set to block."""

    def __post_init__(self) -> None:
        rig, lane = self.trial.rig, self.trial.lane
        self._final_runs: list[HookRun] | None = None
        self._replays: dict[Hook, list[Replay | None]] = {}
        self.further_replays: dict[Hook, list[Replay | None]] = {}
        """Once `trace_guards` has run: a run without what the hook cached, or an SDK hook's programs."""
        self.doubts_on_a_runner: dict[Hook, str] = {}
        """Once `trace_guards` has run: why a guard's refusals may not hold in production."""
        self.lost_failures: dict[Hook, str | None] = {}
        """Once `trace_guards` has run: why a SubagentStop gate would not pass a script's failure on."""
        self._script = self.trial.sandbox.kit / "recorder"
        self._folder = self.trial.sandbox.kit / "hook-runs"
        rig.env[_PREFIX] = str(self._script)
        if own := lane.env.get(_PREFIX):
            rig.env["FORKPROBE_SHELL_PREFIX"] = own
        rig.observe_hooks("UserPromptSubmit")
        rig.change("runs the lane's hooks through a recorder that only observes", self._install)

    def _install(self, sandbox: Sandbox) -> None:
        self._folder.mkdir()
        sandbox.write(self._script, read_text(_HERE / "recorder.sh"), executable=True)
        for path in self._files_with_hooks(sandbox):
            content = parse_object(read_text(path)) or {}
            if self._reroute(content):
                sandbox.write(path, json.dumps(content))
        file, _, function = (self.trial.lane.sdk.options or "").rpartition(":")
        if place := self.trial.files.inputs.named.get(file, file and f"workspace/{file}"):
            if not (sandbox.root / place).resolve().is_relative_to(sandbox.root):
                return
            module = sandbox.write("kit/sdk_recorder.py", read_text(_HERE / "sdk_recorder.py"))
            watched = f"__import__('runpy').run_path({str(module)!r})['watched']"
            arguments = f"{function}, {str(self._folder)!r}, {self.sdk_faults!r}, {DEADLINE}"
            sandbox.write(place, f"\n{function} = {watched}({arguments})\n", append=True)

    def _files_with_hooks(self, sandbox: Sandbox) -> Iterator[Path]:
        """The settings files, and each copied plugin's. One that asks git for edits would see its own."""
        yield from (sandbox.root / place for place in settings_files(sandbox.root))
        places = (Path(place) for place in self.trial.files.inputs.files if place.endswith(_OF_A_PLUGIN))
        plugins = {place.parents[1] for place in places}
        for place, file in self.trial.files.covered.items():
            own = plugins & {*Path(place).parents}
            if own and not place.endswith(".md") and _ASKS_FOR_EDITS.search(read_text(file.path)):
                plugins -= own
        files = (path for plugin in plugins for path in plugin_hook_files(sandbox.root / plugin))
        yield from (path for path in files if path.resolve().is_relative_to(sandbox.root))

    def _reroute(self, content: dict[str, Any]) -> bool:
        """Bring in what would pass the recorder by: hooks with `args`, and a prefix of the lane's own."""
        entries = [hook.options for hook in hooks_of(content) if isinstance(hook.options.get("args"), list)]
        for entry in entries:
            entry.update(command=str(self._script), args=["--", entry.get("command"), *entry["args"]])
        variables = content.get("env")
        if isinstance(variables, dict) and _PREFIX in variables:
            variables["FORKPROBE_SHELL_PREFIX"] = variables.pop(_PREFIX)
            return True
        return bool(entries)

    def plain(self, command: str) -> str:
        """A command as the lane wrote it."""
        return command.removeprefix(f"{self._script} -- ")

    def can_watch(self, hook: Hook) -> bool:
        """Whether this hook's runs pass through the recorder."""
        is_direct = "args" in hook.options and hook.options.get("command") != str(self._script)
        return hook.type in ("command", "callback") and not is_direct

    def files_of(self, hook: Hook) -> list[str]:
        """The files or flags in which the lane has this hook."""
        return files_of(hook, self.trial.lane, self.trial.files.inputs)

    def hooks(self) -> list[Hook]:
        """The lane's hooks: those that it configures, and any other that has run. Ask once it has started."""
        sandbox = self.trial.sandbox
        arguments = sandbox.arguments()
        hooks = [
            replace(hook, command=self.plain(hook.command))
            for hook in configured_hooks(sandbox.root, arguments)
        ]
        hooks += self._callbacks()
        for run in self.runs():
            if not any(run.is_of(hook) for hook in hooks):
                hooks.append(Hook(run.event, "", run.command, options={"if": "unknown"}))
        return [hook for hook in dict.fromkeys(hooks) if not self._is_added(hook.command)]

    def runs(self) -> list[HookRun]:
        """Every run so far, oldest first."""
        return [*self._final_runs] if self._final_runs is not None else [run for _, run in self._read_runs()]

    async def trace_guards(self) -> None:
        """Repeat runs of each hook that decides, under strace. Ask after `trial.end`, within `running`."""
        stems = {id(run): (stem, run) for stem, run in self._read_runs()}
        self._final_runs = [run for _, run in stems.values()]
        for hook in traced_hooks(self.trial, self.hooks()):
            runs = worth_repeating(self.trial, hook, self._final_runs)
            if hook.type == "callback":
                noted = (
                    (run, one) for run in runs for one in self._folder.glob(f"{stems[id(run)][0]}.*.start")
                )
                self.further_replays[hook] = [await replay(self.trial, run, start) for run, start in noted]
            elif hook.type == "command":
                starts = [(run, self._folder / f"{stems[id(run)][0]}.start") for run in runs]
                self._replays[hook] = [await replay(self.trial, run, start) for run, start in starts]
                traced = [one for one in self._replays[hook] if one]
                first = await as_first_run(self.trial, traced, self._script)
                self.further_replays[hook] = [first] if first else []
                if hook.event == "SubagentStop":
                    self.lost_failures[hook] = await lost_failure(self.trial, hook, traced)
            note = _NOTES_OF_FILES.get(hook.event, note_scripts)
            for one in filter(None, [*self.replays_of(hook), *self.further_replays.get(hook, [])]):
                note(self.trial, one)
        self.doubts_on_a_runner = await doubts_on_a_runner(self.trial, self._replays)

    def replays_of(self, hook: Hook) -> list[Replay | None]:
        """The runs of a guard that `trace_guards` repeated, with None for each that could not be traced."""
        return self._replays.get(hook, [])

    def _read_runs(self) -> Iterator[tuple[str, HookRun]]:
        words: dict[str, str] = {}
        variables = cache(
            lambda project, plugin: {"CLAUDE_PROJECT_DIR": project, "CLAUDE_PLUGIN_ROOT": plugin}
        )
        for stem in self._stems():
            command, given, out, err, status, project, plugin = (
                self._read(f"{stem}.{part}")
                for part in ("command", "input", "stdout", "stderr", "status", "project", "plugin")
            )
            command = words.setdefault(command, command)
            if frame := next(parse_frames([given.encode()], words), None):
                ending = int(status) if status.strip() else None
                name = plugin_name(Path(plugin)) if plugin else None
                inner = json.loads(self._read(f"{stem}.guards") or "{}")
                yield stem, HookRun(command, frame, out, err, ending, variables(project, plugin), name, inner)

    def finish(self) -> list[HookRun]:
        """The runs of a trial that has ended, which also go into its evidence."""
        runs, recording = self.runs(), self.trial.recording
        self._final_runs = [*runs]
        if recording.noted("hook") and not any(self._is_added(run.command) for run in runs):
            raise Inconclusive(f"hooks ran, but not through the recorder that {_PREFIX} names")
        lanes = [run for run in runs if str(self.trial.sandbox.kit) not in run.command]
        text = ""
        for run in lanes:  # A join would hold a large lane's 25 MB twice.
            text += json.dumps(vars(run)) + "\n"
        recording.attachments["hook-runs.jsonl"] = text
        return runs

    @cached_property
    def remarks(self) -> list[Frame]:
        """What the build wrote of hooks' runs in its transcripts. Ask once the run has ended."""
        entries = (entry for transcript in self.trial.recording.transcripts for entry in transcript.entries)
        return [note for entry in entries if "hookEvent" in (note := object_at(entry, "attachment"))]

    def _callbacks(self) -> list[Hook]:
        """An application's own process is within reach only where the lane names its options."""
        if listing := parse_object(self._read("sdk.json")):
            return hooks_of(listing)
        return [
            Hook(event, matcher or "", "the application's callback", options={"type": OUT_OF_REACH})
            for note in self.trial.recording.noted("options")
            for event, matchers in note["hooks"].items()
            for matcher in matchers
        ]

    def _is_added(self, command: str) -> bool:
        return FAULT in command or str(self.trial.sandbox.kit) in command

    def _stems(self) -> list[str]:
        """What the files of each run are named after, oldest first. `glob` would hold a path for each."""
        with os.scandir(self._folder) as entries:
            inputs = [(e.stat().st_mtime_ns, e.name) for e in entries if e.name.endswith(".input")]
        return [name.removesuffix(".input") for _, name in sorted(inputs)]

    def _read(self, name: str) -> str:
        path = self._folder / name
        if not path.is_file():
            return ""
        with path.open(encoding="utf-8", errors="replace") as file:
            return file.read(1_000_000)
