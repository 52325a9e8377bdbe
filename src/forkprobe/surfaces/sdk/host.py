"""Hosts the real SDK inside a sandbox, with the application's own options.

It runs as a script, perhaps in another SDK version's environment, so it imports nothing of forkprobe.
Commands arrive on standard input. The build's frames and the application's responses go to descriptor 3,
raw, because the SDK's parser drops fields; what the host itself sees goes to descriptor 4.
"""

import asyncio
import dataclasses
import importlib
import inspect
import json
import os
import re
import sys
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, CLIConnectionError
from claude_agent_sdk._internal.transport.subprocess_cli import SubprocessCLITransport

Frame = dict[str, Any]

FRAMES, NOTES = 3, 4
GIVEN = dict(os.environ)
"""The trial's environment, before the application could change it."""


def emit(descriptor: int, value: object) -> None:
    with open(descriptor, "w", encoding="utf-8", closefd=False) as stream:
        stream.write(json.dumps(value, default=repr) + "\n")


def note(kind: str, **facts: object) -> None:
    emit(NOTES, {"kind": kind, **facts})


class Tap:
    """Copies the frames between the build and the SDK, and routes answers to approvals by way of the desk."""

    def __init__(self, unseen: str) -> None:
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
            frame = json.loads(data)
            if frame.get("type") != "control_response":
                await self._write(transport, data)
            elif frame["response"]["request_id"] in self._approvals:
                note("answer", frame=frame)
            else:
                await self.respond(transport, frame)

        SubprocessCLITransport.read_messages = read_messages  # type: ignore[method-assign, assignment]
        SubprocessCLITransport.write = write  # type: ignore[method-assign, assignment]

    async def respond(self, transport: Any, frame: Frame) -> None:
        with suppress(CLIConnectionError):
            await self._write(transport, json.dumps(frame) + "\n")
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
    if brief["factory"] is None:
        return ClaudeAgentOptions()
    file, function = Path(brief["factory"][0]).resolve(), brief["factory"][1]
    if not file.is_file():
        sys.exit(f"sdk.options: no such file: {file.name}")
    sys.path[:0] = [str(file.parent), str(Path.cwd())]
    try:
        made = getattr(importlib.import_module(module_name(file)), function)()
    except ModuleNotFoundError as error:
        sys.exit(f"sdk.options: {error}; put the application's modules in `project` or `watch`")
    options = await made if inspect.isawaitable(made) else made
    if not isinstance(options, ClaudeAgentOptions):
        sys.exit(f"sdk.options: {function}() returned {type(options).__name__}, not ClaudeAgentOptions")
    return options


def module_name(file: Path) -> str:
    """A module with relative imports can be imported only as part of its package, which goes on the path."""
    if not re.search(rb"(?m)^\s*from\s+\.", file.read_bytes()):
        return file.stem
    top = file.parent
    while (top.parent / "__init__.py").is_file():
        top = top.parent
    sys.path.append(str(top.parent))
    return ".".join(file.relative_to(top.parent).with_suffix("").parts)


def check_folders(options: ClaudeAgentOptions) -> None:
    """The trial's own folders replace the application's, which must not cost it any configuration."""
    cwd = Path(options.cwd or ".").resolve()
    if cwd != Path.cwd() and any((cwd / name).exists() for name in (".claude", ".mcp.json", "CLAUDE.md")):
        sys.exit(f"sdk.options: `cwd` is {cwd}, which has configuration of its own; make it the `project`")
    if moved := options.env.get("CLAUDE_CONFIG_DIR", os.environ.get("CLAUDE_CONFIG_DIR")):
        settings, trials = cwd / moved / "settings.json", Path(GIVEN["HOME"], ".claude/settings.json")
        if settings.is_file() and not trials.is_file():
            sys.exit(f"sdk.options: CLAUDE_CONFIG_DIR is {moved}; name that folder as `user_config`")


def staged(options: ClaudeAgentOptions, brief: Frame) -> ClaudeAgentOptions:
    """The application's options, on the build under test and in the sandbox."""
    check_folders(options)
    overridden: set[str] = set()

    def pinned(variables: Frame) -> Frame:
        """Variables that would redirect the build go back to what the trial gave."""
        names = {name for name in variables if re.fullmatch(brief["pinned"], name)}
        overridden.update(name for name in names if variables[name] != GIVEN.get(name))
        return {name: value for name, value in variables.items() if name not in names}

    own = pinned(dict(os.environ))
    os.environ.clear()
    os.environ.update(GIVEN | own)
    env, settings = pinned(options.env), settings_of(options)
    kept = pinned(settings.get("env", {}))
    note(
        "options",
        env=dict(own.items() - GIVEN.items()) | options.env | settings.get("env", {}),
        overridden=sorted(overridden),
        agents={name: agent.prompt for name, agent in (options.agents or {}).items()},
        hooks={event: [hook.matcher for hook in hooks] for event, hooks in (options.hooks or {}).items()},
    )
    if kept != settings.get("env", {}):
        options = with_settings(options, json.dumps(settings | {"env": kept}))
    return dataclasses.replace(
        options, cli_path=brief["launcher"], cwd=Path.cwd(), env=env, mcp_servers=relayed(options, brief)
    )


def given_settings(options: ClaudeAgentOptions) -> str:
    """A path, or JSON."""
    return str(options.extra_args.get("settings") or options.settings or "{}")


def with_settings(options: ClaudeAgentOptions, text: str) -> ClaudeAgentOptions:
    """A file in the sandbox is rewritten where it lies: its rules' paths start from its folder."""
    given = given_settings(options)
    if not given.lstrip().startswith("{") and Path(given).resolve().is_relative_to(Path.cwd().parent):
        Path(given).write_text(text, encoding="utf-8")
        return options
    extra = {flag: value for flag, value in options.extra_args.items() if flag != "settings"}
    return dataclasses.replace(options, settings=text, extra_args=extra)


def settings_of(options: ClaudeAgentOptions) -> Frame:
    """Settings that cannot be read are left for the build to complain of."""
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
            words = [*relay, tool, server["command"], *server.get("args", [])]
            servers[name] = server | {"command": python, "args": words}
    return servers


async def obey(client: ClaudeSDKClient, tap: Tap) -> None:
    """Carry out the harness's commands. Returns when told to disconnect."""
    commands = asyncio.StreamReader(limit=sys.maxsize)
    await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(commands), sys.stdin
    )
    async for line in commands:
        command = json.loads(line)
        if command["do"] == "respond":
            await tap.respond(client._transport, command["frame"])
            continue
        if command["do"] == "end":
            await client._transport.end_input()  # type: ignore[union-attr]
            continue
        if command["do"] == "interrupt":
            await client.interrupt()
        for task in command["tasks"] if command["do"] == "stop_task" else ():
            await client.stop_task(task)
        note("taken")
        if command["do"] == "disconnect":
            return


async def read(client: ClaudeSDKClient, brief: Frame) -> None:
    async for _ in client.receive_response() if brief["first_result"] else client.receive_messages():
        pass


async def main(brief: Frame) -> None:
    for descriptor in (FRAMES, NOTES):
        os.set_inheritable(descriptor, False)
    tap = Tap(brief["unseen"])
    options = staged(await application_options(brief), brief)
    tap.prompt_tool = options.permission_prompt_tool_name or brief["prompt_tool"]
    async with ClaudeSDKClient(options) as client:
        if brief["ask_settings"]:
            await client._query._send_control_request({"subtype": "get_settings"})  # type: ignore[union-attr]
        await client.query(brief["prompt"])
        tasks = [asyncio.create_task(read(client, brief)), asyncio.create_task(obey(client, tap))]
        done, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in pending:
            task.cancel()
        for task in done:
            task.result()


if __name__ == "__main__":
    asyncio.run(main(json.loads(sys.argv[1])))
