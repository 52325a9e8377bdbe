"""Entry points in programs that use the Python SDK."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from forkprobe.discovery.entry import EntryPoint
from forkprobe.discovery.flags import apply_flags
from forkprobe.discovery.repository import Repository
from forkprobe.lane.job.words import Word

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
    "setting_sources": "--setting-sources",
}
_STRING_METHODS = {"format", "join", "strip", "replace", "read_text", "read", "dedent", "dumps", "render"}


@dataclass
class _Module:
    """A Python file that imports the SDK."""

    path: Path
    tree: ast.Module
    imported: dict[str, str]
    """The SDK's name for each name that the file takes from it."""

    def calls(self, names: set[str], within: ast.AST | None = None) -> list[ast.Call]:
        """The calls of what the SDK exports under these names."""
        nodes = ast.walk(within or self.tree)
        return [node for node in nodes if isinstance(node, ast.Call) and self._callee(node) in names]

    def mentions(self, name: str) -> bool:
        """Whether the file uses a variable or an attribute of this name."""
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


def uses_python_sdk(text: str) -> bool:
    """Whether Python source names the SDK's package."""
    return any(package in text for package in _PACKAGES)


def only_queries_with_string(path: Path, text: str) -> bool:
    """Whether a file plainly gives `query()` a string, and starts a session in no other way."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = _module(path, ast.parse(text))
    except (SyntaxError, RecursionError):
        return False
    entry = EntryPoint(path.stem, path)
    _describe_use(entry, [module])
    return entry.sdk_prompt == "string" and not entry.notes


def sdk_entries(repository: Repository) -> Iterator[EntryPoint]:
    """One entry for each options factory, and one for each file that starts a session without one."""
    modules = []
    for path in repository.programs:
        if path.suffix == ".py" and uses_python_sdk(repository.texts.get(path, "")):
            if tree := repository.syntax_tree(path):
                modules.append(_module(path, tree))
            else:
                repository.skipped[path] = "not Python that this interpreter can parse"
    for entry in _entries(modules):
        entry.folder = repository.configured_folder(entry.source)
        yield entry


def _module(path: Path, tree: ast.Module) -> _Module:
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


def _entries(modules: list[_Module]) -> Iterator[EntryPoint]:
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
            _describe_use(entry, users)
            yield entry
    yield from (_without_factory(runner) for runner in runners if runner.path not in served)


def _describe_use(entry: EntryPoint, runners: list[_Module]) -> None:
    """Say how far the programs read, and whether they give `query()` a string, which closes its input."""
    stops_early = any(runner.mentions("receive_response") for runner in runners)
    entry.sdk_read = "first-result" if stops_early else "drain"
    prompts = [
        _is_string(keyword.value, runner.tree)
        for runner in runners
        for call in runner.calls({"query"})
        for keyword in call.keywords
        if keyword.arg in ("prompt", None)
    ]
    if any(is_string is not False for is_string in prompts):
        entry.sdk_prompt = "string"
        if not all(prompts) or any(runner.calls({"ClaudeSDKClient"}) for runner in runners):
            entry.notes.append(
                "`sdk.prompt` says that `query()` gets a string. Where the program gives it a stream of "
                "messages, or uses ClaudeSDKClient, that needs a lane with `stream`."
            )


def _is_string(node: ast.expr, tree: ast.Module, names_left: int = 3) -> bool | None:
    """Whether a prompt is a string or a stream of messages. None if the file does not show which."""
    match node:
        case ast.Constant(str()) | ast.JoinedStr() | ast.BinOp():
            return True
        case ast.Call(ast.Attribute(_, name)) if name in _STRING_METHODS:
            return True
        case ast.GeneratorExp():
            return False
        case ast.Name(name) | ast.Attribute(_, name) | ast.Call(ast.Name(name) | ast.Attribute(_, name)) if (
            names_left
        ):
            kinds = {_binds_string(each, name, tree, names_left - 1) for each in ast.walk(tree)} - {None}
            return kinds.pop() if len(kinds) == 1 else None
    return None


def _binds_string(node: ast.AST, name: str, tree: ast.Module, names_left: int) -> bool | None:
    """Whether `node` makes `name` a string or a stream, or a function that returns one."""
    match node:
        case ast.AsyncFunctionDef(bound) if bound == name and any(
            isinstance(each, ast.Yield) for each in ast.walk(node)
        ):
            return False
        case (
            ast.arg(bound, ast.expr() as hint)
            | ast.AnnAssign(ast.Name(bound), hint)
            | ast.FunctionDef(bound, returns=ast.expr() as hint)
        ) if bound == name:
            text = ast.unparse(hint)
            return True if text == "str" else False if re.match(r"[\w.]*Async", text) else None
        case ast.Assign([ast.Name(bound)], value) if bound == name:
            return _is_string(value, tree, names_left)
    return None


def _without_factory(module: _Module) -> EntryPoint:
    line = module.calls(_RUNNERS)[0].lineno
    entry = EntryPoint(module.path.stem, module.path, line, "sdk")
    _describe_use(entry, [module])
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
