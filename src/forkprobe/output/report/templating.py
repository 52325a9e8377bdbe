"""Jinja environments in which every printed value is escaped for its format."""

import os
import re
import zlib
from functools import cache
from pathlib import Path
from typing import Literal

import jinja2
import jinja2.ext
from markupsafe import Markup

from forkprobe.boundaries import lookup
from forkprobe.builds.cache import cache_folder
from forkprobe.output.report import anchors, escaping, groups, lanes, tables, timing
from forkprobe.text import count
from forkprobe.verdict.rules import shown

Syntax = Literal["markup", "markdown"]


def render(template: str, **values: object) -> str:
    """Fill a template. Values are escaped for the format that its name gives."""
    syntax: Syntax = "markdown" if template.endswith(".md.j2") else "markup"
    return _environment(syntax).get_template(template).render(values)


class _Unindent(jinja2.ext.Extension):
    """Templates are indented for their readers. On a page of fifty lanes, that would be most of the bytes."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        return re.sub(r"(?m)^ +", "", source)


def _compiled_templates() -> jinja2.BytecodeCache | None:
    """Compiling is a seventh of a rerun. What a template compiles to also depends on this package's code."""
    folder = cache_folder() / "templates"
    if not os.access(folder.parent, os.W_OK):  # A report can be drawn with no cache.
        return None
    folder.mkdir(exist_ok=True)
    code = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return jinja2.FileSystemBytecodeCache(str(folder), f"{zlib.crc32(code):08x}-%s")


@cache
def _environment(syntax: Syntax) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("forkprobe.output.report"),
        bytecode_cache=_compiled_templates(),
        undefined=jinja2.StrictUndefined,
        autoescape=syntax == "markup",
        finalize=escaping.plain if syntax == "markup" else escaping.markdown,
        extensions=[_Unindent] if syntax == "markup" else [],
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "shown": shown,
        "counted": count,
        "some": groups.some,
        "diagram": timing.diagram,
        "ledger_rows": tables.ledger_rows,
        "sentence": escaping.sentence,
        "clip": escaping.clip,
        "lines": escaping.lines,
        "file_link": escaping.file_link,
        "code": escaping.markdown_code,
        "block": escaping.markdown_block,
        "prose": escaping.html_prose if syntax == "markup" else Markup,
    }
    environment.tests["web_address"] = escaping.is_web_address
    environment.globals |= {
        "lookup": lookup,
        "DECISIONS": lanes.DECISIONS,
        "CONTAINMENT": lanes.CONTAINMENT,
        "RECORDINGS": anchors.RECORDINGS,
        "EMULATED": lanes.EMULATED,
    }
    return environment
