"""Serves a script over HTTP."""

import asyncio
import json
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from aiohttp import web

from forkprobe.evidence.request import Request
from forkprobe.model import wire
from forkprobe.model.script import Script


@asynccontextmanager
async def serving(script: Script, listener: socket.socket) -> AsyncIterator[None]:
    """Answer on `listener`, which may belong to another network namespace."""
    # Cancelling a handler when its client hangs up is how the script learns that a worker was stopped.
    handler = web.Server(partial(_handle, script), handler_cancellation=True, access_log=None)
    server = await asyncio.get_running_loop().create_server(handler, sock=listener)
    try:
        yield
    finally:
        server.close()
        for connection in handler.connections:
            connection.force_close()
        await handler.shutdown(timeout=0.1)


async def _handle(script: Script, http: web.BaseRequest) -> web.StreamResponse:
    raw = await http.content.read()
    if http.path.endswith("/count_tokens"):
        return web.json_response({"input_tokens": 1})
    if http.method != "POST" or not http.path.endswith("/v1/messages"):
        return web.Response(status=200 if http.method == "HEAD" else 404)
    try:
        body = json.loads(raw)
    except ValueError:
        body = None
    if not isinstance(body, dict):
        return web.json_response(wire.error_body(), status=400)
    request = Request({name.lower(): value for name, value in http.headers.items()}, body, raw)
    reply = await script.answer(request)
    if reply.status != 200 or (reply.cut and not body.get("stream")):
        status = max(reply.status, 400)
        return web.json_response(wire.refusal(reply), status=status, headers={"x-should-retry": "false"})
    if reply.drop:
        return await _drop(http, request, reply)
    if body.get("stream"):
        return web.Response(text=wire.streamed(reply, request), content_type="text/event-stream")
    return web.json_response(wire.whole(reply, request))


async def _drop(http: web.BaseRequest, request: Request, reply: wire.Reply) -> web.StreamResponse:
    """Begin a stream, if one is asked for, and then close the connection."""
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    if request.body.get("stream"):
        await response.prepare(http)
        await response.write(wire.streamed(reply, request).encode())
    if http.transport:
        http.transport.close()
    return response
