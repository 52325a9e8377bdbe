"""Hosts the real SDK inside a sandbox, with the application's own options.

It runs as a script, perhaps in the application's own Python (3.10 on), so it imports nothing of forkprobe.
Commands arrive on standard input. The build's frames and the application's responses go to descriptor 3,
raw, because the SDK's parser drops fields; what the host itself sees goes to descriptor 4.
"""

import asyncio
import dataclasses
import gc
import importlib
import inspect
import json
import os
import re
import sys
import traceback
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

gc.disable()  # Collecting among the SDK's modules, now and at exit, would double the cost of a trial's host.
try:
    from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, CLIConnectionError, ResultMessage, query
    from claude_agent_sdk._internal.transport.subprocess_cli import SubprocessCLITransport
finally:
    gc.freeze()
    gc.enable()

Frame = dict[str, Any]

FRAMES, NOTES = 3, 4
GIVEN = dict(os.environ)
"""The trial's environment, before the application could change it."""


def emit(descriptor: int, value: object) -> None:
    """Write one JSON line to the harness."""
    with open(descriptor, "w", encoding="utf-8", closefd=False) as stream:
        stream.write(json.dumps(value, default=repr) + "\n")


def note(kind: str, **facts: object) -> None:
    """Tell the harness of something that the host saw."""
    emit(NOTES, {"kind": kind, **facts})


def note_reads() -> None:
    """From now on, tell the harness of each file that is opened or sought, but its own and this Python's."""
    own = (Path(GIVEN["HOME"]).parent, sys.prefix, sys.base_prefix, Path(__file__).parents[2])
    skipped, seen = tuple(f"{os.path.realpath(folder)}/" for folder in own), set[tuple[str, str]]()
    project = f"{skipped[0]}workspace/"

    def tell(kind: str, name: str) -> None:
        path = os.path.realpath(name)
        is_wanted = "/node_modules/" in path or path.startswith(project) or not path.startswith(skipped)
        if is_wanted and (kind, path) not in seen:
            seen.add((kind, path))
            note(kind, path=path)

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        is_read = event == "sqlite3.connect" or (event == "open" and not arguments[2] & os.O_WRONLY)
        if is_read and isinstance(arguments[0], str | bytes | os.PathLike):
            name = os.fsdecode(arguments[0])
            is_uri = event == "sqlite3.connect" and name.startswith("file:")
            tell("opened", unquote(urlsplit(name).path) if is_uri else name)
        elif event in ("os.listdir", "os.scandir") and isinstance(arguments[0], str | os.PathLike):
            files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe(1)))
            caller = next(
                (file for file in files if file.startswith(f"{own[0]}/") or "importlib" in file), ""
            )
            if caller.startswith(f"{own[0]}/") and not caller.startswith(skipped[1:]):
                tell("listed", os.fsdecode(arguments[0]))

    sys.addaudithook(on_event)
    _note_tests_for_files(f"{own[0]}/", tell)


def _note_tests_for_files(sandbox: str, tell: Callable[[str, str], None]) -> None:
    """Such a test raises no audit event. Only those by code in the sandbox are noted."""

    def noting(test: Callable[..., bool]) -> Callable[..., bool]:
        @wraps(test)
        def noted(path: Any, **options: Any) -> bool:
            is_there = test(path, **options)
            if not isinstance(path, int) and sys._getframe(1).f_code.co_filename.startswith(sandbox):
                tell("found" if is_there else "missed", os.fsdecode(path))
            return is_there

        return noted

    for owner, name in ((os.path, "exists"), (os.path, "isfile"), (Path, "exists"), (Path, "is_file")):
        setattr(owner, name, noting(getattr(owner, name)))


class Tap:
    """Copies frames between the build and the SDK, and routes answers to approvals through the harness."""

    def __init__(self, unseen: str, settings_request: Frame | None) -> None:
        self.transport: Any = None
        self.prompt_tool: str | None = None
        self._unseen = unseen
        self._approvals: set[str] = set()
        self._write = SubprocessCLITransport.write
        read = SubprocessCLITransport.read_messages

        async def read_messages(transport: SubprocessCLITransport) -> AsyncIterator[Frame]:
            async for frame in read(transport):
                emit(FRAMES, frame)
                if self._is_for_the_application(frame):
                    yield frame

        async def write(transport: SubprocessCLITransport, data: str) -> None:
            self.transport, frame = transport, json.loads(data)
            if settings_request and frame.get("type") == "user":
                await self._write(transport, json.dumps(settings_request) + "\n")
            if frame.get("type") != "control_response":
                await self._write(transport, data)
            elif frame["response"]["request_id"] in self._approvals:
                note("answer", frame=frame)
            else:
                await self.respond(frame)

        SubprocessCLITransport.read_messages = read_messages  # type: ignore[method-assign, assignment]
        SubprocessCLITransport.write = write  # type: ignore[method-assign, assignment]

    async def respond(self, frame: Frame) -> None:
        """Send a response to the build, unless its input is closed."""
        with suppress(CLIConnectionError):
            await self._write(self.transport, json.dumps(frame) + "\n")
            emit(FRAMES, frame)

    def _is_for_the_application(self, frame: Frame) -> bool:
        if frame.get("type") == "control_cancel_request":
            note("withdrawal", frame=frame)
        request: Frame = frame["request"] if frame.get("type") == "control_request" else {}
        called: Frame = (request.get("message") or {}).get("params") or {}
        tool = f"mcp__{request.get('server_name')}__{called.get('name')}"
        if request.get("subtype") != "can_use_tool" and tool != self.prompt_tool:
            return True
        self._approvals.add(frame["request_id"])
        note("question", frame=frame)
        return not re.search(self._unseen, json.dumps(called.get("arguments", request).get("input")))


async def application_options(brief: Frame) -> ClaudeAgentOptions:
    """What the lane's `sdk.options` function returns, or the SDK's defaults."""
    if brief["factory"] is None:
        return ClaudeAgentOptions()
    file, function = Path(brief["factory"][0]).resolve(), brief["factory"][1]
    if not file.is_file():
        sys.exit(f"sdk.options: no such file: {file.name}")
    others = [folder for folder in sys.path if Path(folder).resolve() != Path(__file__).resolve().parent]
    sys.path[:] = [str(file.parent), str(Path.cwd()), *others]
    try:
        made = getattr(importlib.import_module(module_name(file)), function)()
    except ImportError as error:
        mend = (
            f"install it for {brief['python']}, which `sdk.python` names"
            if brief["python"]
            else "name the interpreter that has the application's packages as `sdk.python`"
        )
        sys.exit(f"sdk.options: {error}; {mend}, or put the application's modules in `project` or `watch`")
    options = await made if inspect.isawaitable(made) else made
    if not isinstance(options, ClaudeAgentOptions):
        sys.exit(f"sdk.options: {function}() returned {type(options).__name__}, not ClaudeAgentOptions")
    return options


def module_name(file: Path) -> str:
    """The name to import a file by. With relative imports it has its package, which is put on the path."""
    if not re.search(rb"(?m)^\s*from\s+\.", file.read_bytes()):
        return file.stem
    top = file.parent
    while (top.parent / "__init__.py").is_file():
        top = top.parent
    sys.path.append(str(top.parent))
    return ".".join(file.relative_to(top.parent).with_suffix("").parts)


def check_folders(options: ClaudeAgentOptions) -> None:
    """Exit if the trial's own folders, which replace the application's, would cost it any configuration."""
    cwd = Path(options.cwd or ".").resolve()
    if cwd != Path.cwd() and any((cwd / name).exists() for name in (".claude", ".mcp.json", "CLAUDE.md")):
        sys.exit(f"sdk.options: `cwd` is {cwd}, which has configuration of its own; make it the `project`")
    if moved := options.env.get("CLAUDE_CONFIG_DIR", os.environ.get("CLAUDE_CONFIG_DIR")):
        settings, trials = cwd / moved / "settings.json", Path(GIVEN["HOME"], ".claude/settings.json")
        if settings.is_file() and not trials.is_file():
            sys.exit(f"sdk.options: CLAUDE_CONFIG_DIR is {moved}; name that folder as `user_config`")


def for_trial(options: ClaudeAgentOptions, brief: Frame) -> ClaudeAgentOptions:
    """The application's options, on the build under test and in the sandbox."""
    check_folders(options)
    overridden: set[str] = set()

    def without_overridden(variables: Frame) -> Frame:
        """Leave out variables that would redirect the build, so that the trial's own apply."""
        names = {name for name in variables if re.fullmatch(brief["overridden"], name)}
        overridden.update(name for name in names if variables[name] != GIVEN.get(name))
        return {name: value for name, value in variables.items() if name not in names}

    own = without_overridden(dict(os.environ))
    os.environ.clear()
    os.environ.update(GIVEN | own)
    env, settings = without_overridden(options.env), settings_of(options)
    kept = without_overridden(settings.get("env", {}))
    note(
        "options",
        env=dict(own.items() - GIVEN.items()) | options.env | settings.get("env", {}),
        overridden=sorted(overridden),
        has_output_format=options.output_format is not None,
        agents={name: agent.prompt for name, agent in (options.agents or {}).items()},
        hooks={event: [hook.matcher for hook in hooks] for event, hooks in (options.hooks or {}).items()},
    )
    if kept != settings.get("env", {}):
        options = with_settings(options, json.dumps(settings | {"env": kept}))
    return dataclasses.replace(
        options, cli_path=brief["launcher"], cwd=Path.cwd(), env=env, mcp_servers=relayed(options, brief)
    )


def given_settings(options: ClaudeAgentOptions) -> str:
    """The application's `--settings`: a path, or JSON."""
    return str(options.extra_args.get("settings") or options.settings or "{}")


def with_settings(options: ClaudeAgentOptions, text: str) -> ClaudeAgentOptions:
    """The options with other settings. A file is rewritten in place: its rules' paths start there."""
    given = given_settings(options)
    if not given.lstrip().startswith("{") and Path(given).resolve().is_relative_to(Path.cwd().parent):
        Path(given).write_text(text, encoding="utf-8")
        return options
    extra = {flag: value for flag, value in options.extra_args.items() if flag != "settings"}
    return dataclasses.replace(options, settings=text, extra_args=extra)


def settings_of(options: ClaudeAgentOptions) -> Frame:
    """The application's settings. Any that cannot be read are left for the build to complain of."""
    given = given_settings(options)
    try:
        return dict(json.loads(given if given.lstrip().startswith("{") else Path(given).read_bytes()))
    except (OSError, TypeError, ValueError):
        return {}


def relayed(options: ClaudeAgentOptions, brief: Frame) -> Any:
    """The application's MCP servers, with the relay before a program that serves the prompt tool."""
    tool = options.permission_prompt_tool_name or brief["prompt_tool"] or ""
    if not isinstance(options.mcp_servers, dict):
        return options.mcp_servers
    servers: dict[str, Any] = dict(options.mcp_servers)
    for name, server in servers.items():
        if tool.startswith(f"mcp__{name}__") and "command" in server:
            python, *relay = brief["relay"]
            words = [*relay, tool, *brief["tracing"], server["command"], *server.get("args", [])]
            servers[name] = server | {"command": python, "args": words}
    return servers


async def obey(tap: Tap, client: ClaudeSDKClient | None) -> None:
    """Carry out the harness's commands, and return when told to disconnect. `query()` has no client."""
    commands = asyncio.StreamReader(limit=sys.maxsize)
    await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(commands), sys.stdin
    )
    async for line in commands:
        match json.loads(line), client:
            case {"do": "respond", "frame": frame}, _:
                await tap.respond(frame)
            case {"do": "end"}, ClaudeSDKClient():
                await tap.transport.end_input()
            case {"do": "interrupt"}, ClaudeSDKClient() as connected:
                await connected.interrupt()
                note("taken")
            case {"do": "stop_task", "tasks": tasks}, ClaudeSDKClient() as connected:
                for task in tasks:
                    await connected.stop_task(task)
                note("taken")
            case {"do": "disconnect"}, _:
                note("taken")
                return


async def read(messages: AsyncIterator[object], *, stops_at_result: bool = False) -> None:
    """Take the SDK's messages as the application does."""
    async for message in messages:
        if stops_at_result and isinstance(message, ResultMessage):
            return


async def until_either(*work: Coroutine[None, None, None]) -> None:
    """Run both until one ends. The other is cancelled, and may clean up."""
    done, pending = await asyncio.wait(map(asyncio.create_task, work), return_when=asyncio.FIRST_COMPLETED)
    for task in pending:
        task.cancel()
    await asyncio.gather(*pending, return_exceptions=True)
    for task in done:
        task.result()


async def main(brief: Frame) -> None:
    """Run one prompt. With a string, the SDK alone decides when the build's input closes."""
    for descriptor in (FRAMES, NOTES):
        os.set_inheritable(descriptor, False)
    if brief["factory"]:
        note_reads()
    tap = Tap(brief["unseen"], brief["settings_request"])
    options = for_trial(await application_options(brief), brief)
    tap.prompt_tool = options.permission_prompt_tool_name or brief["prompt_tool"]
    if brief["is_string"]:
        messages = query(prompt=brief["prompt"], options=options)
        await until_either(read(messages, stops_at_result=brief["first_result"]), obey(tap, None))
        return
    async with ClaudeSDKClient(options) as client:
        await client.query(brief["prompt"])
        messages = client.receive_response() if brief["first_result"] else client.receive_messages()
        await until_either(read(messages), obey(tap, client))


if __name__ == "__main__":
    asyncio.run(main(json.loads(sys.argv[1])))
