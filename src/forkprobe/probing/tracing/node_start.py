"""Tells the `package.json` that Node reads to start a script from one that the script reads."""

import re
from pathlib import Path

from forkprobe.probing.tracing.strace import Program
from forkprobe.probing.tracing.trace import Trace

_OF_NODE = re.compile(r"node[\d.]*|bun|deno|tsx|p?np[mx]|yarn")
"""These read `package.json` to start any script."""


def read_to_start(programs: list[Program], own: list[str]) -> set[str]:
    """Each `package.json` that only Node's programs read, unless `own` code names and opens it."""
    nodes = [program for program in programs if _starts_node(program)]
    if any("package.json" in text for text in (*own, *(word for one in nodes for word in one.arguments))):
        nodes = [program for program in nodes if _only_looks_up_types(program)]
    read = Trace(nodes).used - Trace([program for program in programs if program not in nodes]).used
    return {path for path in read if path.endswith("/package.json")}


def _only_looks_up_types(program: Program) -> bool:
    """Node opens the nearest `package.json` once, to learn what kind of module a `.js` file is."""
    packages = [path for path in program.read if path.endswith("/package.json")]
    nearest = {
        next((file for folder in Path(path).parents if (file := f"{folder}/package.json") in packages), "")
        for path in program.read
        if path.endswith(".js")
    }
    return program.name == "node" and sorted(packages) == sorted(nearest - {""})


def _starts_node(program: Program | None) -> bool:
    return program is not None and bool(_OF_NODE.fullmatch(program.name) or _starts_node(program.starter))
