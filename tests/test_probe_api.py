"""The built-in probes use only the public API, and docs/reference/probe-api.md lists exactly that."""

import ast
import inspect
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest
from pydantic import BaseModel

import forkprobe
from forkprobe.evidence.approvals import ApprovalRequest
from forkprobe.evidence.calls import Outcome
from forkprobe.evidence.recording import Recording
from forkprobe.model.script import Script
from forkprobe.probing.configuration import Configuration, SettingsSource
from forkprobe.probing.harmless import HarmlessCalls
from forkprobe.probing.servers import McpServer
from forkprobe.probing.topics import Approvals, Hooks, Operations, Workers
from forkprobe.sandbox.rig import Rig
from forkprobe.surfaces.base import Surface
from support import ROOT, run, write_lane

PROBES = sorted(ROOT.glob("probes/test_*.py"))
PAGE = (ROOT / "docs/reference/probe-api.md").read_text()
EXAMPLES = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/how-to/writing-probes.md").read_text())
HANDED_OUT = (
    *(ApprovalRequest, Approvals, Configuration, HarmlessCalls, Hooks, Operations, Outcome),
    *(McpServer, Recording, Rig, Script, SettingsSource, Surface, Workers),
)
CLASSES = {cls.__name__: cls for cls in HANDED_OUT} | {n: getattr(forkprobe, n) for n in forkprobe.__all__}
NOT_OURS = {name for cls in (str, bytes, list, dict, Path) for name in dir(cls)} | {
    "model_dump",
    "st_mode",
    "dumps",
}


def listed():
    """The names in the tables' first columns, by the class that heads them. Exports are under None."""
    names = {}
    for heading, body in re.findall(r"(?ms)^##+ ([^\n]*)(.*?)(?=^#|\Z)", PAGE):
        owner = re.match(r"`(\w+)`", heading)
        cells = " ".join(re.findall(r"(?m)^\| (`.*?) \|", body))
        found = re.findall(r"`(?:await |async with )?([\w.]+)[^`]*`", cells)
        names.setdefault(owner and owner[1], []).extend(found)
    return names


MEMBERS = listed()
NAMES = MEMBERS.pop(None)


def has_member(cls, dotted):
    name, _, rest = dotted.partition(".")
    if issubclass(cls, BaseModel) and name in cls.model_fields:
        kind = cls.model_fields[name].annotation
        return not rest or any(has_member(k, rest) for k in (kind, *get_args(kind)) if inspect.isclass(k))
    source = "".join(inspect.getsource(base) for base in cls.__mro__ if "forkprobe" in base.__module__)
    return not rest and bool(hasattr(cls, name) or re.search(rf"(?m)^    {name}:|self\.{name}(:| =)", source))


def not_public(source):
    """What a probe imports or touches beyond the page. Attributes are compared by name alone."""
    nodes = list(ast.walk(ast.parse(source)))
    classes = [node for node in nodes if isinstance(node, ast.ClassDef)]
    own = {getattr(item, "name", None) for cls in classes for item in cls.body}
    own |= {item.target.id for cls in classes for item in cls.body if isinstance(item, ast.AnnAssign)}
    known = (
        NOT_OURS | own | {part for names in MEMBERS.values() for name in names for part in name.split(".")}
    )
    for node in nodes:
        match node:
            case ast.ImportFrom(module="forkprobe"):
                yield from (alias.name for alias in node.names if alias.name not in forkprobe.__all__)
            case ast.ImportFrom(module=module) if str(module).split(".")[0] not in sys.stdlib_module_names:
                yield module
            case ast.Import():
                yield from (a.name for a in node.names if a.name.split(".")[0] not in sys.stdlib_module_names)
            case ast.Attribute(value=ast.Name(id=module)) if module in sys.stdlib_module_names:
                pass
            case ast.Attribute(attr=name) if name.startswith("_") or name not in known:
                yield name


@pytest.mark.parametrize("path", PROBES, ids=lambda path: path.stem)
def test_a_built_in_probe_uses_only_what_the_page_lists(path):
    assert list(not_public(path.read_text())) == []


def test_the_examples_use_only_what_the_page_lists():
    assert [list(not_public(example)) for example in EXAMPLES] == [[], []]


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("from forkprobe.probing.launching import reached", "forkprobe.probing.launching"),
        ("import forkprobe.probing", "forkprobe.probing"),
        ("from forkprobe import Trial, probing", "probing"),
        ("trial.rig._changes", "_changes"),
        ("trial.__dict__", "__dict__"),
        ("trial.surface.prepared", "prepared"),
    ],
)
def test_a_use_of_something_inner_is_noticed(source, name):
    assert list(not_public(source)) == [name]


def test_the_page_lists_each_public_name_once_and_no_other():
    assert sorted(NAMES) == sorted(forkprobe.__all__)


@pytest.mark.parametrize("owner", MEMBERS)
def test_each_member_on_the_page_exists(owner):
    assert MEMBERS[owner]
    assert [name for name in MEMBERS[owner] if not has_member(CLASSES[owner], name)] == []


@pytest.mark.parametrize(
    ("owner", "name"), [("Trial", "plays"), ("Actor", "body"), ("Lane", "approval.files")]
)
def test_a_member_that_does_not_exist_is_noticed(owner, name):
    assert not has_member(CLASSES[owner], name)


@pytest.mark.parametrize("cls", [Workers, Operations, Approvals, Hooks, Configuration, forkprobe.Absence])
def test_the_page_has_all_of_each_topic_and_every_absence(cls):
    assert set(MEMBERS[cls.__name__]) == {n for n in getattr(cls, "__members__", vars(cls)) if n[0] != "_"}


def test_importing_the_package_loads_none_of_the_api():
    code = "import sys, forkprobe; print([m for m in sys.modules if m.startswith(('forkprobe.', 'pytest'))])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "['forkprobe.compat']"


@pytest.mark.build
@pytest.mark.parametrize(
    ("args", "finding"),
    [([], ("pass", "remembers")), (["--disallowedTools=SendMessage"], ("not-applicable", None))],
)
def test_the_follow_up_example_runs(tmp_path, args, finding):
    files = {"team-probes/test_follow_up.py": EXAMPLES[1]}
    lane = write_lane(tmp_path, files=files, version="2.1.358", args=args)
    found = run(lane, "--probes", "team-probes", only="custom").finding("custom.follow-up")
    assert (found["status"], found["observed"]) == finding
