"""Entry points in Python and TypeScript programs that use an SDK or spawn `claude`."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from forkprobe.discovery.entry import EntryPoint
from forkprobe.discovery.flags import apply_flags
from forkprobe.discovery.repository import Repository
from forkprobe.discovery.words import Word

_PACKAGES = ("claude_agent_sdk", "claude_code_sdk")
_RUNNERS = {"query", "ClaudeSDKClient"}
_OPTIONS = {"ClaudeAgentOptions", "ClaudeCodeOptions"}
_OPTION_FLAGS = {
    "permission_mode": "--permission-mode",
    "allowed_tools": "--allowedTools",
    "disallowed_tools": "--disallowedTools",
    "model": "--model",
    "max_turns": "--max-turns",
    "settings": "--settings",
}
_NODE_RUNNERS = dict.fromkeys((".js", ".mjs", ".cjs"), ("node",)) | dict.fromkeys(
    (".ts", ".mts", ".cts"), ("npx", "tsx")
)
_NODE_IMPORT = re.compile(
    r"""(?:from|require\(|import\()\s*["']@anthropic-ai/claude-(?:agent-sdk|code)["']"""
)
_NODE_CALL = re.compile(r"\b(?:query|unstable_v2_\w+)\s*\(|\bquery as \w")
_SPAWN = re.compile(r"""[\[(]\s*["']claude["']\s*,[^\])]{0,400}?["'](?:-p|--print)["']""")
_TEST_FILE = re.compile(r"^test_|^conftest\.|[._](?:test|spec|d)\.\w+$")
_RUN_WHOLE = "Each trial runs the program whole, in a sandbox. Check that `command` is how it is started."


@dataclass
class _Module:
    """A Python file that imports the SDK."""

    path: Path
    tree: ast.Module
    imported: dict[str, str]
    """The SDK's name for each name that the file takes from it."""

    def calls(self, names: set[str], within: ast.AST | None = None) -> list[ast.Call]:
        nodes = ast.walk(within or self.tree)
        return [node for node in nodes if isinstance(node, ast.Call) and self._callee(node) in names]

    def mentions(self, name: str) -> bool:
        return any(name in (getattr(n, "id", ""), getattr(n, "attr", "")) for n in ast.walk(self.tree))

    def factories(self) -> list[ast.FunctionDef]:
        """Functions that can be called with no arguments, and return options."""
        functions = (node for node in self.tree.body if isinstance(node, ast.FunctionDef))
        return [node for node in functions if _needs_no_arguments(node) and self._returns_options(node)]

    def _returns_options(self, function: ast.FunctionDef) -> bool:
        built: list[ast.AST] = [*self.calls(_OPTIONS, function)]
        nodes = list(ast.walk(function))
        names = {ast.unparse(n.targets[0]) for n in nodes if isinstance(n, ast.Assign) and n.value in built}
        returned = [node.value for node in nodes if isinstance(node, ast.Return) and node.value]
        annotated = function.returns and ast.unparse(function.returns).rpartition(".")[2] in _OPTIONS
        return bool(annotated) or any(value in built or ast.unparse(value) in names for value in returned)

    def _callee(self, call: ast.Call) -> str | None:
        match call.func:
            case ast.Name(name):
                return self.imported.get(name)
            case ast.Attribute(ast.Name(owner), name) if self.imported.get(owner) in _PACKAGES:
                return name
        return None


def program_entries(repository: Repository) -> Iterator[EntryPoint]:
    modules = []
    for path, text in repository.texts.items():
        if _TEST_FILE.search(path.name):
            continue
        if path.suffix == ".py" and any(package in text for package in _PACKAGES):
            try:
                modules.append(_parse(path, text))
            except (SyntaxError, RecursionError):
                repository.skipped[path] = "not Python that this interpreter can parse"
        elif path.suffix in _NODE_RUNNERS and _NODE_IMPORT.search(text) and (call := _NODE_CALL.search(text)):
            entry = _whole_program(path, text, call)
            entry.notes.append(
                "The SDK starts its own build unless told otherwise. In the program's options, set "
                "`pathToClaudeCodeExecutable: process.env.FORKPROBE_CLAUDE`."
            )
            yield entry
        elif path.suffix in (".py", *_NODE_RUNNERS) and (call := _SPAWN.search(text)):
            yield _whole_program(path, text, call)
    yield from _python_entries(modules)


def _whole_program(path: Path, text: str, call: re.Match[str]) -> EntryPoint:
    return EntryPoint(
        path.stem,
        path,
        text.count("\n", 0, call.start()) + 1,
        surface="command",
        command=[*_NODE_RUNNERS.get(path.suffix, ["python3"]), path],
        needs_node_modules=path.suffix in _NODE_RUNNERS,
        notes=[_RUN_WHOLE],
    )


def _parse(path: Path, text: str) -> _Module:
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(text)
    imported: dict[str, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and (node.module or "").partition(".")[0] in _PACKAGES:
            imported |= {alias.asname or alias.name: alias.name for alias in node.names}
        elif isinstance(node, ast.Import):
            imported |= {a.asname or a.name: a.name for a in node.names if a.name in _PACKAGES}
    return _Module(path, tree, imported)


def _needs_no_arguments(function: ast.FunctionDef) -> bool:
    given = function.args
    return len(given.posonlyargs + given.args) == len(given.defaults) and all(given.kw_defaults)


def _python_entries(modules: list[_Module]) -> Iterator[EntryPoint]:
    """One entry for each options factory, and one for each file that starts a session without one."""
    runners = [module for module in modules if module.calls(_RUNNERS)]
    served = set()
    for module in modules:
        factories = module.factories()
        for factory in factories:
            users = [runner for runner in runners if runner.mentions(factory.name)]
            users = [module] if module in users else [user for user in users if not user.factories()]
            served |= {user.path for user in users}
            name = module.path.stem if len(factories) == 1 else f"{module.path.stem}-{factory.name}"
            entry = EntryPoint(name, module.path, factory.lineno, "sdk", factory=(module.path, factory.name))
            given = {keyword.arg for call in module.calls(_OPTIONS, factory) for keyword in call.keywords}
            entry.approver = "callback" if "can_use_tool" in given else None
            entry.sdk_read = _how_far(users)
            yield entry
    yield from (_without_factory(runner) for runner in runners if runner.path not in served)


def _how_far(runners: list[_Module]) -> str:
    return "first-result" if any(runner.mentions("receive_response") for runner in runners) else "drain"


def _without_factory(module: _Module) -> EntryPoint:
    line = module.calls(_RUNNERS)[0].lineno
    entry = EntryPoint(module.path.stem, module.path, line, "sdk", sdk_read=_how_far([module]))
    entry.notes.append(
        "Only plain options are copied here, without callbacks or hooks. Have a function with no arguments "
        "return the program's ClaudeAgentOptions, and name it as `sdk.options` in place of `args`."
    )
    for keyword in (keyword for call in module.calls(_OPTIONS)[:1] for keyword in call.keywords):
        if flag := _OPTION_FLAGS.get(keyword.arg or ""):
            apply_flags(entry, [Word(flag), _option_value(keyword.value)])
    return entry


def _option_value(node: ast.expr) -> Word:
    items = node.elts if isinstance(node, ast.List) else [node]
    texts = [str(item.value) for item in items if isinstance(item, ast.Constant) and item.value is not None]
    return Word(",".join(texts), len(texts) == len(items))
