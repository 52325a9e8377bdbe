"""Entry points in Python and Node programs that spawn `claude` or use the TypeScript SDK."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from forkprobe.discovery.entry import EntryPoint
from forkprobe.discovery.imports import starting_files
from forkprobe.discovery.launches import find_launches
from forkprobe.discovery.repository import NODE_SUFFIXES, Repository
from forkprobe.discovery.sdk import uses_python_sdk
from forkprobe.lane.job.commands import NOT_SESSIONS

_NODE_IMPORT = re.compile(
    r"""(?:from|require\(|import\()\s*["']@anthropic-ai/claude-(?:agent-sdk|code)["']"""
)
_NODE_CALL = re.compile(r"\b(?:query|unstable_v2_\w+)\s*\(|\bquery as \w")
_SPAWN = re.compile(
    r"""[\[(]\s*["']claude["']\s*,[^\])]{0,400}?["'](?:-p|--print|--output-format)["']"""
    r"""|\b(?:spawn|exec)\w*\(\s*(?:["']claude["']\s*,\s*[a-z]|["'`]claude [^\n]*?(?<= )(?:-p|--print)\b)"""
)
_SPAWNERS = re.compile(
    r"(?:subprocess\.)?(?:Popen|check_output|check_call)|subprocess\.\w+|os\.(?:system|popen)"
    r"|(?:asyncio\.)?create_subprocess_\w+"
)
_RUN_WHOLE = "Each trial runs the program whole, in a sandbox. Check that `command` is how it is started."
_OWN_BUILD = (
    "The SDK starts its own build unless told otherwise. In the program's options, set "
    "`pathToClaudeCodeExecutable: process.env.FORKPROBE_CLAUDE`."
)


def program_entries(repository: Repository) -> Iterator[EntryPoint]:
    """One entry for each program that starts a session, itself or through a file that it imports."""
    entries: dict[Path, EntryPoint] = {}
    for path, line, notes in _launching_files(repository):
        for start in starting_files(repository, path):
            entry = entries.setdefault(start, _whole_program(repository, start))
            entry.notes += notes
            if start == path:
                entry.line = line
            else:
                entry.watch.append(path)
    yield from entries.values()


def _launching_files(repository: Repository) -> Iterator[tuple[Path, int, list[str]]]:
    """Each file with a launch in it, that launch's line, and what its lane's owner must check."""
    for path in repository.programs:
        text = repository.texts.get(path, "")
        if path.suffix in NODE_SUFFIXES and _NODE_IMPORT.search(text) and (call := _NODE_CALL.search(text)):
            yield path, text.count("\n", 0, call.start()) + 1, [_OWN_BUILD]
        elif path.suffix == ".py" and (not text or uses_python_sdk(text)):
            continue
        elif path.suffix == ".py" and (tree := repository.syntax_tree(path)):
            if lines := [
                node.lineno for node in ast.walk(tree) if isinstance(node, ast.expr) and _spawns(node)
            ]:
                yield path, min(lines), []
        elif call := _SPAWN.search(text):
            yield path, text.count("\n", 0, call.start()) + 1, []


def _spawns(node: ast.expr) -> bool:
    """Whether this is a command line that starts a session, or a call that runs one."""
    match node:
        case ast.List(items) | ast.Tuple(items):
            return _is_session(items) and any(_text(item).startswith("-") for item in items)
        case ast.Call(function, [first, *rest]) if _SPAWNERS.fullmatch(ast.unparse(function)):
            if isinstance(first, ast.List | ast.Tuple):
                return _is_session(first.elts)
            source = _text(first)
            return _is_session([first, *rest]) or any(find_launches(source, EntryPoint("", Path())))
        case ast.Call(_, items):
            return _is_session(items) and any(_text(item) in ("-p", "--print") for item in items)
    return False


def _is_session(items: list[ast.expr]) -> bool:
    program, first, *_ = [*map(_text, items[:2]), "", ""]
    return bool(re.fullmatch(r"(?:/\S*bin/)?claude", program)) and first not in NOT_SESSIONS


def _text(node: ast.expr) -> str:
    """A string as the program has it, with a shell variable for each part that is computed."""
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.JoinedStr(parts):
            return "".join(map(_text, parts))
    return "$_"


def _whole_program(repository: Repository, path: Path) -> EntryPoint:
    runner = {"py": ["python3"], "ts": ["npx", "tsx"], "js": ["node"]}[path.suffix[-2:]]
    return EntryPoint(
        path.stem,
        path,
        surface="command",
        folder=repository.configured_folder(path),
        command=[*runner, path],
        needs_node_modules=path.suffix in NODE_SUFFIXES,
        notes=[_RUN_WHOLE],
    )
