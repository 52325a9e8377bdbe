"""Finds the scripts that code starts by a name which it puts together, as in `"$here/$check.sh"`."""

import glob
import os
import re
from collections.abc import Collection, Iterable, Iterator
from fnmatch import filter as matching

from forkprobe.lane.inputs import WORKSPACE
from forkprobe.lane.scripts import remembered
from forkprobe.lane.tree import INSTALLED

SCRIPT_ENDING = r"\.(?:(?:ba|z)?sh|py|[mc]?js|ts|rb)\b"
_COMPUTED = re.compile(
    rf"""(?:\$\w+"?|\}}"?|%s|\+ *["'])[\w-]*{SCRIPT_ENDING}|\b(?:import_module|__import__|run_module)\("""
    r"""|/"?\$\{?\w+\}?"?(?=[ \t]*(?:$|[|;&]|<<<|"\$@"))|\b(?:require|import)\([^\n)]*(?:\$\{|\+|join\()""",
    re.MULTILINE,
)
_PROSE = re.compile(r'(?m)^\s*(#|//|\* |from |import ).*|"""(?s:.*?)"""')
_STEM = re.compile(r"(?<![\w$./-])[\w-]+(?![\w.(/-])")
_FOLDER = re.compile(
    r"""(?<![\w.-])([\w.-]+)["']?[/.](?=["']?[${`%])|/([\w.-]+)["']?$|["']([\w.-]+)["']""", re.MULTILINE
)
_BY_VARIABLE = re.compile(
    rf"""(?:(?<![\w$.{{-])([\w.-]+)["']?)?(?:/["']?|["']? */ *f")"""
    rf"""(?:\$\{{?|\{{)([A-Za-z_]\w*)\}}?"?({SCRIPT_ENDING})"""
)
"""Its groups are the folder, if that is spelt out, the variable and the ending."""
_LOOP = re.compile(r"""\bfor +(\w+) +in [^\n;]*?([\w.-]+)["']?/["']?(\*[\w.*-]*)""")
"""Its groups are the variable, the folder and the pattern."""
_RUNS = (
    r"""(?:(?:^|[;&|]|\$\(|\b(?:do|then|if))[\s(]*(?:(?:\.|source|(?:ba)?sh|python3?|node) +)?)"?\$\{{?{}\b"""
)
_SCRIPT = re.compile(rf"{SCRIPT_ENDING}$|/[^./]+$")


@remembered
def computes_a_name(code: str) -> bool:
    """Whether this code may start or import a script whose name it does not spell out."""
    return bool(_COMPUTED.search(code))


def stems_in(*texts: str) -> set[str]:
    """The words of some code that could be a script's name without its ending."""
    return {word for text in texts for word in _STEM.findall(_PROSE.sub(" ", text))}


def computed_scripts(code: str, folder: str | None, places: Iterable[str]) -> Iterator[str]:
    """The scripts whose stem is a word of the code, in the code's own folder or in one that it names."""
    words = stems_in(code) if computes_a_name(code) else set()
    folders = {"".join(names) for names in _FOLDER.findall(code)} if words else set()
    for place in places if words else ():
        parent, _, name = place.rpartition("/")
        if os.path.splitext(name)[0] not in words or not _SCRIPT.search(place):  # noqa: PTH122
            continue
        is_near = parent == folder or parent.rpartition("/")[2] in folders
        if is_near and {*INSTALLED}.isdisjoint(place.split("/")):
            yield place


def scripts_chosen_at_run_time(code: str, folder: str, places: Collection[str]) -> Iterator[str]:
    """Each script that a variable may name, if no list or argument gives its values, as in `$tool.sh`."""
    for name, variable, ending in _BY_VARIABLE.findall(_PROSE.sub(" ", code)):
        if re.search(
            rf"\bfor[ (]+(?:const )?{variable}\b|\b{variable} *= *\W*(?:\d|(?:sys|process)\.argv)", code
        ):
            continue
        own = os.path.normpath(f"{folder}/{name}")
        yield from (place for place in places if place.endswith(ending) and place.rpartition("/")[0] == own)


def scripts_of_a_loop(code: str, folder: str, places: Collection[str]) -> Iterator[str]:
    """Each script that a shell loop runs or sources, from a folder beside it or at the project's top."""
    for variable, name, pattern in _LOOP.findall(code):
        if re.search(_RUNS.format(variable), code, re.MULTILINE):
            for own in {f"{folder}/{name}", f"{WORKSPACE}/{name}"}:
                found = matching(places, f"{glob.escape(own)}/{pattern}")
                yield from (place for place in found if place.rpartition("/")[0] == own)
