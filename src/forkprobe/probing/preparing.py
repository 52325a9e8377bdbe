"""Takes an empty sandbox to the point where the build can start."""

from contextlib import AsyncExitStack, ExitStack
from pathlib import Path

from forkprobe.builds.preparations import preparation_of, preparations_folder
from forkprobe.errors import Inconclusive, InputError
from forkprobe.evidence.recording import Recording
from forkprobe.lane.inputs import Inputs
from forkprobe.model.script import Script
from forkprobe.probing.target import Target, TargetFiles
from forkprobe.probing.tracing.own_programs import programs_to_trace, step_name, tracing_words
from forkprobe.sandbox.containment import SHORT_TMP, best_available, can_overlay
from forkprobe.sandbox.environment import OVERRIDDEN, search_path, trial_environment
from forkprobe.sandbox.files import Sandbox
from forkprobe.sandbox.overrides import override, override_settings
from forkprobe.sandbox.processes import supervised
from forkprobe.sandbox.rig import Rig
from forkprobe.sandbox.runner import runner_places
from forkprobe.sandbox.step_exports import StepExports
from forkprobe.surfaces.approver.prompt_tool import watching_prompt_tool
from forkprobe.surfaces.base import PreparedTrial
from forkprobe.surfaces.bash_sandbox import checking_bash_sandbox, is_too_long_for_sockets
from forkprobe.surfaces.mcp import watching_servers

_SETUP_TIMEOUT = 600


async def prepare_trial(
    stack: AsyncExitStack,
    target: Target,
    files: TargetFiles,
    sandbox: Sandbox,
    rig: Rig,
    script: Script,
    recording: Recording,
    additions: list[str],
) -> PreparedTrial:
    """Copy the lane in, shut the sandbox, run the lane's set-up, add the rig and serve the script."""
    from forkprobe.model.server import serving  # A process that only schedules trials need not load aiohttp.

    lane, inputs, containment = target.source.lane, files.inputs, best_available()
    if lane.managed_config and containment != "bubblewrap":
        raise Inconclusive("`managed_config` can be put in place only with bubblewrap")
    overlays, offline = _fill(sandbox, target, inputs, additions)
    sandbox.remove(rig.left_out)
    sandbox.install_launcher(target.build.path)
    readable = [target.build.path, *files.outside, *search_path()]
    readable += (
        [sandbox.root / target.sdk.python, sandbox.root / target.sdk.environment] if target.sdk else []
    )
    readable += [typescript.node, typescript.package] if (typescript := target.typescript_sdk) else []
    cleanup = stack.enter_context(ExitStack())
    supervisor = await stack.enter_async_context(
        supervised(containment, sandbox.root, readable, files.names_bash_sandbox, overlays=overlays)
    )
    env = trial_environment(sandbox.root, supervisor.port, offline | lane.env | rig.env)
    if lane.surface == "action" or env.get("GITHUB_ACTIONS") == "true":
        env |= runner_places(sandbox, env)
    if containment == "none":
        # With no network namespace behind it, the endpoint must also win over settings that we cannot see.
        env["CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST"] = "1"
    if containment == "bubblewrap" and is_too_long_for_sockets(env["TMPDIR"]):
        env["TMPDIR"] = env["CLAUDE_CODE_TMPDIR"] = SHORT_TMP
    if not rig.for_consumer:
        env["CLAUDE_CODE_FORWARD_SUBAGENT_TEXT"] = "1"
    steps, programs = range(len(lane.setup) if rig.trace_setup else 0), programs_to_trace(lane, rig)
    tracing = await tracing_words(supervisor, sandbox, [*map(step_name, steps), *programs])
    additions += ["runs the set-up steps under strace"] if tracing and steps else []
    additions += ["gives the set-up steps files for GITHUB_ENV and GITHUB_PATH"] if lane.setup else []
    additions += [f"runs the {name} under strace" for name in programs if tracing]
    for number, step in enumerate(lane.setup):
        text, record = inputs.point_shell(step, sandbox.root), StepExports(sandbox, number)
        command = ["/bin/sh", "-c", record.recording(text) if rig.trace_setup else text]
        given, before = env | record.runner_files(), tracing.get(step_name(number), ())
        done = await supervisor.run(command, given, sandbox.workspace, timeout=_SETUP_TIMEOUT, before=before)
        if done.status:
            raise Inconclusive(f"the set-up step `{step}` exited {done.status}: {done.output.strip()[-500:]}")
    (sandbox.kit / "invocations").unlink(missing_ok=True)
    if lane.trusted:
        sandbox.trust()
    arguments, overrides = override_settings(
        sandbox, [inputs.point(word, sandbox.root) for word in lane.args]
    )
    if lane.permission_mode:
        arguments = ["--permission-mode", lane.permission_mode, *arguments]
    added_flags = rig.install(sandbox)
    additions += [
        *(override(name, "the lane's `env`") for name in lane.env if OVERRIDDEN.fullmatch(name)),
        *overrides,
    ]
    additions += rig.describe()
    if lane.final_text:
        script.final_text = lane.final_text
        additions.append("has main end each turn with the lane's `final_text`")
    await stack.enter_async_context(serving(script, supervisor.listener))
    prepared = PreparedTrial(
        lane=lane,
        inputs=inputs,
        build=target.build,
        sdk=target.sdk,
        sandbox=sandbox,
        supervisor=supervisor,
        rig=rig,
        script=script,
        recording=recording,
        env=env,
        arguments=arguments,
        added_flags=added_flags,
        additions=additions,
        cleanup=cleanup,
        typescript_sdk=typescript,
        tracing=tracing,
    )
    if lane.approval_destination == "prompt-tool":
        await stack.enter_async_context(watching_prompt_tool(prepared))
    await stack.enter_async_context(watching_servers(prepared))
    await stack.enter_async_context(checking_bash_sandbox(prepared))
    return prepared


def _fill(
    sandbox: Sandbox, target: Target, inputs: Inputs, additions: list[str]
) -> tuple[dict[Path, Path], dict[str, str]]:
    """Copy in the lane's files and its preparation. Returns the overlays and the variables for it."""
    try:
        preparation = preparation_of(target.source, inputs)
    except InputError as error:  # The plan found one, but perhaps on another machine.
        raise Inconclusive(str(error)) from None
    if preparation is None:
        sandbox.fill(inputs)
        return {}, {}
    additions.append(f"has what `forkprobe prepare` installed, and sets {', '.join(preparation.variables)}")
    return preparation.fill(
        sandbox, inputs, overlaid=can_overlay(preparations_folder())
    ), preparation.variables
