"""Hosts the real SDK inside a sandbox, with the application's own options.

It runs as a script, perhaps in another SDK version's environment, so it imports nothing of forkprobe.
Commands arrive on standard input. The build's frames go to descriptor 3, raw, because the SDK's parser
drops fields; what the host itself sees goes to descriptor 4.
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
from pathlib import Path
from typing import Any

from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, PermissionResultDeny
from claude_agent_sdk._internal.transport.subprocess_cli import SubprocessCLITransport

FRAMES, NOTES = 3, 4


def emit(descriptor: int, value: object) -> None:
    with open(descriptor, "w", encoding="utf-8", closefd=False) as stream:
        stream.write(json.dumps(value, default=repr) + "\n")


def note(kind: str, **facts: object) -> None:
    emit(NOTES, {"kind": kind, **facts})


def tap_frames() -> None:
    read = SubprocessCLITransport.read_messages

    async def tapped(transport: SubprocessCLITransport) -> AsyncIterator[dict[str, Any]]:
        async for frame in read(transport):
            emit(FRAMES, frame)
            yield frame

    SubprocessCLITransport.read_messages = tapped  # type: ignore[method-assign, assignment]


async def application_options(brief: dict[str, Any]) -> ClaudeAgentOptions:
    if brief["factory"] is None:
        return ClaudeAgentOptions()
    file, function = Path(brief["factory"][0]).resolve(), brief["factory"][1]
    if not file.is_file():
        sys.exit(f"sdk.options: no such file: {file.name}")
    sys.path[:0] = [str(file.parent), str(Path.cwd())]
    made = getattr(importlib.import_module(file.stem), function)()
    options = await made if inspect.isawaitable(made) else made
    if not isinstance(options, ClaudeAgentOptions):
        sys.exit(f"sdk.options: {function}() returned {type(options).__name__}, not ClaudeAgentOptions")
    return options


def staged(options: ClaudeAgentOptions, brief: dict[str, Any]) -> ClaudeAgentOptions:
    """The application's options, on the build under test and in the sandbox."""
    overridden = [name for name in options.env if re.fullmatch(brief["pinned"], name)]
    note(
        "options",
        env=options.env,
        overridden=[name for name in overridden if options.env[name] != os.environ.get(name)],
        agents={name: agent.prompt for name, agent in (options.agents or {}).items()},
        hooks={event: [hook.matcher for hook in hooks] for event, hooks in (options.hooks or {}).items()},
    )
    return dataclasses.replace(
        options,
        cli_path=brief["launcher"],
        cwd=Path.cwd(),
        env={name: value for name, value in options.env.items() if name not in overridden},
        can_use_tool=options.can_use_tool and bounded(options.can_use_tool, brief),
    )


def bounded(callback: Any, brief: dict[str, Any]) -> Any:
    """The application's callback, watched. Past the lane's timeout the host refuses, so the run ends."""

    async def can_use_tool(tool: str, tool_input: dict[str, Any], context: Any) -> Any:
        if brief["unruled"] in json.dumps(tool_input):
            return PermissionResultDeny(message="Declined by forkprobe.")
        try:
            return await asyncio.wait_for(callback(tool, tool_input, context), brief["approval_timeout"])
        except TimeoutError:
            note("pending", tool_use_id=getattr(context, "tool_use_id", None))
            return PermissionResultDeny(message="Left pending; refused by forkprobe.")

    return can_use_tool


async def obey(client: ClaudeSDKClient) -> None:
    """Carry out the harness's commands. Returns when told to disconnect."""
    commands = asyncio.StreamReader()
    await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(commands), sys.stdin
    )
    async for line in commands:
        command = json.loads(line)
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


async def read(client: ClaudeSDKClient, brief: dict[str, Any]) -> None:
    async for _ in client.receive_response() if brief["first_result"] else client.receive_messages():
        pass


async def main(brief: dict[str, Any]) -> None:
    for descriptor in (FRAMES, NOTES):
        os.set_inheritable(descriptor, False)
    tap_frames()
    async with ClaudeSDKClient(staged(await application_options(brief), brief)) as client:
        if brief["ask_settings"]:
            await client._query._send_control_request({"subtype": "get_settings"})  # type: ignore[union-attr]
        await client.query(brief["prompt"])
        tasks = [asyncio.create_task(read(client, brief)), asyncio.create_task(obey(client))]
        done, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in pending:
            task.cancel()
        for task in done:
            task.result()


if __name__ == "__main__":
    asyncio.run(main(json.loads(sys.argv[1])))
