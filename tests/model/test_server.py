"""The scripted API, asked directly as a build would ask it."""

import asyncio
import json
import socket
from contextlib import asynccontextmanager

import aiohttp
import pytest

from forkprobe.model.script import Script
from forkprobe.model.server import serving
from forkprobe.model.wire import Call

TOOLS = [{"name": "Agent"}, {"name": "Read"}]
HELLO = [{"role": "user", "content": "hello"}]


@asynccontextmanager
async def api(lead):
    script, listener = Script(lead), socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    async with serving(script, listener), aiohttp.ClientSession(url) as session:

        async def ask(messages, agent=None, path="/v1/messages", **body):
            headers = {"x-claude-code-agent-id": agent} if agent else {}
            body = {"model": "m", "messages": messages, "tools": TOOLS} | body
            async with session.post(path, json=body, headers=headers) as response:
                text = await response.text()
                return (response.status, text) if body.get("stream") or not response.ok else json.loads(text)

        yield script, ask
    await script.close()


def after(messages, reply, *more):
    results = [{"type": "tool_result", "tool_use_id": b["id"]} for b in reply["content"] if "id" in b]
    said = {"role": "assistant", "content": reply["content"]}
    return [*messages, said, {"role": "user", "content": [*results, *more]}]


async def read_twice(actor):
    await actor.call(Call("Read", {"n": 1}))
    await actor.call(Call("Read", {"n": 2}))


async def test_a_retry_gets_the_same_turn_whether_streamed_or_not():
    async with api(read_twice) as (_, ask):
        first = await ask(HELLO)
        _, stream = await ask(HELLO, stream=True)
        assert first["content"][0]["id"] in stream
        assert stream.rstrip().endswith('{"type": "message_stop"}')
        assert (await ask(after(HELLO, first)))["content"][0]["input"] == {"n": 2}


async def test_side_requests_use_up_no_turn():
    verdict = {"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}
    async with api(read_twice) as (script, ask):
        title = await ask(HELLO, tools=[])
        prompt_hook = await ask(HELLO, tools=[], output_config={"format": {"schema": verdict}})
        agent_hook = await ask(HELLO, tools=[{"name": "StructuredOutput", "input_schema": verdict}])
        assert title["stop_reason"] == "end_turn"
        assert (
            json.loads(prompt_hook["content"][0]["text"]) == agent_hook["content"][0]["input"] == {"ok": True}
        )
        assert await ask(HELLO, path="/v1/messages/count_tokens") == {"input_tokens": 1}
        assert not script.main.started


async def test_a_progress_summary_with_the_childs_id_is_not_its_turn():
    async def lead(main):
        await main.delegate(main.child("general-purpose", read_twice))

    async with api(lead) as (script, ask):
        handoff = [{"role": "user", "content": (await ask(HELLO))["content"][0]["input"]["prompt"]}]
        first = await ask(handoff, agent="a1")
        summary = await ask([*handoff, {"role": "user", "content": "Sum up."}], agent="a1")
        assert summary["stop_reason"] == "end_turn"
        assert (await ask(after(handoff, first), agent="a1"))["content"][0]["input"] == {"n": 2}
        assert len(script.main.children[0].requests) == 2


async def test_auto_mode_gets_a_verdict_for_each_call():
    async with api(read_twice) as (_, ask):
        reply = await ask(HELLO, safeguards=[{}])
        verdicts = reply["safeguard_results"][0]["status"]["tool_uses"]
        assert verdicts[reply["content"][0]["id"]]["outcome"] == "not_flagged"


async def test_a_fault_meets_every_retry():
    async with api(lambda main: main.fail(500)) as (_, ask):
        assert [(await ask(HELLO))[0] for _ in range(3)] == [500] * 3
    async with api(lambda main: main.cut_off("half")) as (_, ask):
        _, stream = await ask(HELLO, stream=True)
        assert "half" in stream
        assert "event: error" in stream
        assert "message_stop" not in stream


async def test_a_barrier_holds_a_reply_and_a_hang_up_is_seen():
    async with api(lambda main: main.script.until(lambda: False)) as (script, ask):
        asking = asyncio.create_task(ask(HELLO))
        await script.until(lambda: script.main.started)
        asking.cancel()
        with pytest.raises(asyncio.CancelledError):
            await asking
        await asyncio.wait_for(script.until(lambda: script.main.dropped), 30)
        assert not script.main.finished


async def test_a_call_that_is_put_off_is_made_again():
    async with api(read_twice) as (_, ask):
        first = await ask(HELLO)
        history = after(HELLO, first)
        history[-1]["content"][0]["content"] = "This call has not run, because a message for you came first."
        again = await ask(history)
        following = await ask(after(history, again))
        assert [reply["content"][0]["input"]["n"] for reply in (first, again, following)] == [1, 1, 2]
        assert first["content"][0]["id"] != again["content"][0]["id"]
