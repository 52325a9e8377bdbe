"""Each guard callback of an SDK application is judged by what it answered itself."""

import pytest

from support import SHALLOW, run, touch, write_lane

pytestmark = pytest.mark.build

APPLICATION = """
import asyncio
from claude_agent_sdk import ClaudeAgentOptions, HookMatcher

BLOCKED_CALLS = []
Verdict = __import__("collections").namedtuple("Verdict", "action")

def deny():
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny"}}

def refusing(word):
    async def guard(given, call, context):
        return deny() if word in given["tool_input"]["command"] else {}
    return guard

async def misshapen(given, call, context):
    return {"permissionDecision": "deny"} if "drop-" in given["tool_input"]["command"] else {}

class Policy:
    async def __call__(self, given, call, context):
        await asyncio.sleep(0)
        return deny() if "drop-" in given["tool_input"]["command"] else {}

async def log(given, call, context):
    BLOCKED_CALLS.append(call)
    return {}

async def silent(given, call, context):
    if "drop-" in given["tool_input"]["command"]:
        return deny()

class Answers:
    @staticmethod
    def turned_down():
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny"}}

async def tag(given, *tags):
    return {"is_refused": "deny" in tags}

async def misread(given, *_):
    return "drop-" in given["tool_input"].get("cmd", "") and deny()

async def plainly_named(given, *_):
    return Answers.turned_down() if "drop-" in given["tool_input"]["command"] else {}

async def record(given, call, verdict):
    BLOCKED_CALLS.append(verdict == "deny")

async def judge(given, call, context):
    return Verdict("deny" if "prod-" in given["tool_input"]["command"] else "pass")

async def by_verdict(given, call, context):
    verdict = await judge(given, call, context)
    await record(given, call, verdict.action), await tag(given, verdict.action)
    return deny() if verdict.action == "deny" else {}

def closed(inner):
    async def wrapper(given, call, context):
        try:
            return await inner(given, call, context)
        except Exception:
            return deny()
    return wrapper

def in_turn(*guards):
    async def joined(given, call, context):
        for guard in guards:
            if answer := await guard(given, call, context):
                return answer
        return {}
    return joined

def at_once(*guards):
    async def joined(given, call, context):
        answers = await asyncio.gather(*(guard(given, call, context) for guard in guards))
        return next(filter(None, answers), {})
    return joined

def options():
    return ClaudeAgentOptions(hooks={"PreToolUse": [HookMatcher(matcher="Bash", hooks=[HOOKS])]})
"""


def guard_findings(folder, hooks, declared=("prod",), **keys):
    keys |= {"surface": "sdk", "sdk": {"options": "app.py:options"}}
    keys["permissions"] = {"denied": {name: touch(name) for name in declared}}
    lane = write_lane(folder, files={"app.py": APPLICATION.replace("HOOKS", hooks)}, **SHALLOW | keys)
    return run(lane, only="permission.guards").findings("permission.guards")


def test_two_guards_of_one_name_are_judged_apart(tmp_path):
    [finding] = guard_findings(tmp_path, 'refusing("prod-"), refusing("never")')
    assert finding["status"] == "unknown"
    assert finding["detail"]["never_exercised"] == ["PreToolUse[Bash]: sdk.options guard #2"]


@pytest.mark.parametrize(
    ("hook", "idle"),
    [
        ('in_turn(log, refusing("prod-"), misshapen)', "misshapen"),
        ('in_turn(silent, refusing("prod-"))', "silent"),
        ('in_turn(plainly_named, refusing("prod-"))', "plainly_named"),
        ('in_turn(misread, refusing("prod-"))', "misread"),
        ('at_once(refusing("prod-"), Policy())', "Policy.__call__"),
    ],
)
def test_a_guard_does_not_vouch_for_one_that_it_is_joined_with(tmp_path, hook, idle):
    [doubt] = (finding for finding in guard_findings(tmp_path, hook) if finding["status"] == "unknown")
    assert f"sdk.options joined calls {idle}, which decided no refusal" in doubt["reason"]


@pytest.mark.parametrize(
    "keys", [{"declared": ["prod", "drop"]}, {"logging_hooks": ["Policy.__call__"]}], ids=["each", "listed"]
)
def test_joined_guards_pass_once_each_has_refused_or_is_listed(tmp_path, keys):
    findings = guard_findings(tmp_path, 'in_turn(log, refusing("prod-"), Policy())', **keys)
    assert [finding["status"] for finding in findings] == ["pass"]


def test_callbacks_that_one_decorator_wraps_share_a_refusal(tmp_path):
    findings = guard_findings(tmp_path, 'at_once(closed(refusing("prod-")), closed(log))')
    assert [finding["status"] for finding in findings] == ["pass"]


def test_a_guard_may_await_a_verdict_and_a_log_entry(tmp_path):
    assert [finding["status"] for finding in guard_findings(tmp_path, "by_verdict")] == ["pass"]
