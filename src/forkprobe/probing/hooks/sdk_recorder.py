"""Keeps a copy of what passes through an application's SDK hooks, in the files that `recorder.sh` writes.

It runs in the application's process, so it imports nothing of forkprobe.
"""

import asyncio
import dataclasses
import dis
import inspect
import json
import os
import re
import shlex
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import pairwise
from pathlib import Path
from types import FrameType
from typing import Any
from uuid import uuid4

_AWAIT = dis.opmap["GET_AWAITABLE"]
_HELPER = re.compile(r"(?i)_?(deny|denial|block|refuse|reject)(_(?!.*(list|[^s]s$))\w+)?")
"""The name of a function or a constant that gives a refusal, and not of a list of what is refused."""
_REFUSAL = re.compile(r"'(deny|block|ask)'|\.(DENY|BLOCK|ASK)\b|'continue_?': False")
_ANSWERS: dict[int, dict[str, bool]] = {}
"""For the id of each input that a hook has in hand: what `_guards_called` gives."""
_RUN: ContextVar[Path | None] = ContextVar("run", default=None)
"""In a hook: what the files of its run are named after."""


def watched(factory: Any, folder: str, faults: dict[str, tuple[str, bool]], deadline: float) -> Any:
    """The options factory, with its hooks recorded. `faults` are guards to add, by their marker."""
    sys.addaudithook(_note_program)

    async def make() -> Any:
        made = factory()
        options = await made if inspect.isawaitable(made) else made
        if not getattr(options, "hooks", None):
            return options
        hooks = {event: list(matchers) for event, matchers in options.hooks.items()}
        names = {event: _names(matchers) for event, matchers in hooks.items()}
        listing = {event: [_entry(m, names[event]) for m in matchers] for event, matchers in hooks.items()}
        Path(folder, "sdk.json").write_text(json.dumps({"hooks": listing}), encoding="utf-8")
        for marker, (case, blocks) in faults.items():
            if like := next((m for m in hooks.get("PreToolUse", []) if _blocks(m) == blocks), None):
                timeout = deadline if case == "timeout" else None
                guard = dataclasses.replace(
                    like, matcher=None, hooks=[_faulty(marker, case)], timeout=timeout
                )
                hooks["PreToolUse"].append(guard)
        for matchers in hooks.values():
            name = _names(matchers)
            matchers[:] = [
                dataclasses.replace(m, hooks=[_recorded(h, name[id(h)], m.timeout, folder) for h in m.hooks])
                for m in matchers
            ]
        return dataclasses.replace(options, hooks=hooks)

    return make


def _names(matchers: list[Any]) -> dict[int, str]:
    """A name for each callback, by its id. Those that one factory made share theirs, and are numbered."""
    names: dict[int, str] = {}
    counts: Counter[str] = Counter()
    for key, callback in {id(hook): hook for matcher in matchers for hook in matcher.hooks}.items():
        name = f"sdk.options {getattr(callback, '__name__', type(callback).__name__)}"
        counts[name] += 1
        names[key] = name if counts[name] == 1 else f"{name} #{counts[name]}"
    return names


def _blocks(matcher: Any) -> bool:
    return getattr(matcher, "on_failure", None) not in (None, "continue")


def _entry(matcher: Any, names: dict[int, str]) -> dict[str, Any]:
    on_failure = "block" if _blocks(matcher) else "continue"
    hooks = [{"type": "callback", "command": names[id(h)], "onFailure": on_failure} for h in matcher.hooks]
    return {"matcher": matcher.matcher, "hooks": hooks}


def _faulty(marker: str, case: str) -> Any:
    async def guard(given: Any, *_: Any) -> dict[str, Any]:
        if marker not in json.dumps(given.get("tool_input")):
            return {}
        if case == "timeout":
            await asyncio.Event().wait()
        raise RuntimeError("fault injected by forkprobe")

    guard.__name__ = marker
    return guard


def _recorded(callback: Any, name: str, timeout: float | None, folder: str) -> Any:
    async def hook(given: Any, *more: Any) -> Any:
        run, began = uuid4().hex, time.monotonic()

        def keep(**parts: str) -> None:
            for part, text in parts.items():
                Path(folder, f"{run}.{part}").write_text(text, encoding="utf-8", errors="replace")

        _RUN.set(Path(folder, run))
        keep(command=name, input=json.dumps(given))
        try:
            with _guards_called(callback, given) as guards:
                answer = await callback(given, *more)
            said = json.dumps({**answer})
        except Exception as error:
            keep(stderr=f"{type(error).__name__}: {error}", status="1")
            raise
        # A callback that blocks the event loop is never cancelled, though the build has given up on it.
        if timeout is None or time.monotonic() - began < timeout:
            keep(stdout=said, guards=json.dumps(guards), status="0")
        return answer

    return hook


@contextmanager
def _guards_called(callback: Any, given: Any) -> Iterator[dict[str, bool]]:
    """Each callback that gets this input and can refuse, and whether it did. One may call others.

    Following calls slows a hook, so it is left out for one that awaits nothing.
    """
    code = getattr(callback, "__code__", None)
    if code and code.co_flags & inspect.CO_COROUTINE and _AWAIT not in code.co_code[::2]:
        yield {}
        return
    _ANSWERS[id(given)] = {}
    sys.settrace(_note_call)
    try:
        yield _ANSWERS[id(given)]
    finally:
        del _ANSWERS[id(given)]
        if not _ANSWERS:
            sys.settrace(None)


def _note_call(frame: FrameType, *_: object) -> Any:
    code = frame.f_code
    takes_three = code.co_argcount >= 3 or (code.co_argcount and code.co_flags & inspect.CO_VARARGS)
    is_applications = code.co_filename != _note_call.__code__.co_filename
    if not (code.co_flags & inspect.CO_COROUTINE and takes_three and is_applications):
        return None
    first, second = (frame.f_locals.get(name) for name in code.co_varnames[:2])
    name = code.co_name if id(first) in _ANSWERS else f"{type(first).__name__}.{code.co_name}"
    answers = _ANSWERS.get(id(first), _ANSWERS.get(id(second)))
    if answers is None or _is_given_labels(frame) or not _can_refuse(frame):
        return None
    answers.setdefault(name, False)

    def note_answer(_: FrameType, event: str, answer: object) -> Any:
        if event == "return" and not asyncio.isfuture(answer) and _REFUSAL.search(repr(answer)):
            answers[name] = True
        return note_answer

    return note_answer


def _is_given_labels(frame: FrameType) -> bool:
    """Whether its `*args` have other text than a call's id, as a logger's do and a callback's do not."""
    given = inspect.getargvalues(frame)
    rest = given.locals.get(given.varargs or "", ())
    return any(isinstance(one, str) and not one.startswith("toolu_") for one in rest)


def _can_refuse(frame: FrameType) -> bool:
    """Whether a function returns a value, and spells out a refusal or names something that does."""
    code = frame.f_code
    names = [*code.co_names, *code.co_freevars]
    named = [*map(frame.f_locals.get, ("self", *code.co_freevars)), *map(frame.f_globals.get, names)]
    named += [inspect.getattr_static(owner, name, None) for owner in named for name in names]
    is_spelt = not {"deny", "block", "ask"}.isdisjoint(code.co_consts)
    return (is_spelt or any(map(_HELPER.fullmatch, names)) or any(map(_is_refusal, named))) and any(
        step.opname == "RETURN_VALUE" and (before.opname, before.argval) != ("LOAD_CONST", None)
        for before, step in pairwise(dis.get_instructions(code))
    )


def _is_refusal(value: object) -> bool:
    """Whether it is a hook's answer that refuses, or a function that spells one out."""
    value = value.__func__ if isinstance(value, staticmethod | classmethod) else value
    text = repr(value.__code__.co_consts if inspect.isfunction(value) else isinstance(value, dict) and value)
    return bool(_REFUSAL.search(text) and re.search("'(permissionDecision|decision)'", text))


def _note_program(event: str, details: tuple[Any, ...]) -> None:
    """Keep the variables and words of each program that a hook starts, so that it can be run again."""
    if event in ("subprocess.Popen", "os.system") and (run := _RUN.get()):
        _, words, folder, given = details if details[1:] else (None, ["sh", "-c", *details], None, None)
        pairs = [*(os.environ if given is None else given).items(), ("PWD", Path.cwd() / (folder or ""))]
        variables = {os.fsdecode(name): shlex.quote(os.fsdecode(value)) for name, value in pairs}
        exports = "".join(
            f"export {name}={variables[name]}\n" for name in filter(str.isidentifier, variables)
        )
        Path(f"{run}.{uuid4().hex}.start").write_bytes(b"\0".join(map(os.fsencode, [exports, *words])))
