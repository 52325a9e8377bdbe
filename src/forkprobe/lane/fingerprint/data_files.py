"""Finds the data that a guard's or gate's code reads, such as a list of blocked commands."""

import os
import re
from collections.abc import Iterator, Mapping
from fnmatch import filter as matching
from pathlib import Path

from forkprobe.lane.fingerprint.loading import place_of
from forkprobe.lane.scripts import remembered, with_defaults, with_joined_paths, without_unread

_DATA = re.compile(
    r"\.(txt|li?st|json[c5]?|ya?ml|toml|ini|csv|tsv|conf|cfg|properties|xml|hcl|rego|rules|patterns|regex)$"
)
_READING_LINE = re.compile(
    r"""(?m)^(?!.*["'][awx][bt+]?["']).*\b(?:open|read_text|read_bytes|readFile(?:Sync)?|readlines)\(.*"""
)
"""In Python, JavaScript or Ruby. One with a mode such as "a" writes."""
SOURCE = re.compile(
    r"\.(py|[mc]?[jt]sx?|rb|go|rs|java|kt|swift|cs|php|[ch](pp)?|cc|exs?|erl|scala|clj|hs|dart|vue|svelte"
    r"|sql|s?css|html|md)$"
)
"""What a hook works on. An ordinary commit must not change the fingerprint."""
_WORD = re.compile(r"((?:(?<!<)<|\bcat | -\w*f )\s*)?([\w.@*/~-]+)")
"""A word, with whatever before it shows that it is read."""
_WITH_A_VARIABLE = re.compile(
    r"(?<![\w.$-])((?:[\w.-]+/)*)([\w.-]*)(?:\$\{\w[^}\n]*\}|\$\w+|\{\w+\})([\w.-]*)(?![\w/${])"
)
"""Its groups are a file's folder, and the parts of its name before and after the variable."""
_READ_BY_GIT = {"check-attr": ".gitattributes", "check-ignore": ".gitignore"}
_FOR_OUTPUT = re.compile(r"(?i)\b(logs?|state|tmp|cache|audit|sessions?)\b")


def data_named_in(code: str, folder: str, files: Mapping[str, Path]) -> Iterator[str]:
    """The places of the data files that code in this folder names, or matches with a pattern."""
    for word in _data_words(code):
        for place in {place_of(word), os.path.normpath(f"{folder}/{word}")}:
            yield from matching(files, place) if "*" in place else [place] * (place in files)
    yield from data_chosen_by_a_variable(code, folder, files)


def data_chosen_by_a_variable(code: str, folder: str, files: Mapping[str, Path]) -> Iterator[str]:
    """The places that a name such as `policy.$STAGE.json` or `rules/$tool.txt` may stand for."""
    for pattern in _data_patterns(code):
        for place in {place_of(pattern), os.path.normpath(f"{folder}/{pattern}")}:
            yield from (found for found in matching(files, place) if found.count("/") == place.count("/"))


@remembered
def _data_patterns(code: str) -> frozenset[str]:
    return frozenset(
        f"{folder}{start}*{end}"
        for folder, start, end in _WITH_A_VARIABLE.findall(without_unread(code))
        if start.startswith(".env") or (_DATA.search(end) and re.search(r"\w{3}", folder + start))
        if not _FOR_OUTPUT.search(folder + start)
    )


@remembered
def _data_words(code: str) -> frozenset[str]:
    reading = "\n".join(_READING_LINE.findall(without_unread(code)))
    opened = re.findall(r"""["'`]([\w./@-]+)["'`]""", with_joined_paths(reading))
    # A path may follow a variable.
    code = re.sub(r"""\$\{[^}\n]*\}|\$\w+|["']""", "", with_joined_paths(with_defaults(without_unread(code))))
    named = (word for reader, word in {*_WORD.findall(code)} if _is_data(word, is_read=bool(reader)))
    of_git = (file for command, file in _READ_BY_GIT.items() if command in code)
    return frozenset([*named, *of_git, *(word for word in opened if not SOURCE.search(word))])


def _is_data(word: str, *, is_read: bool) -> bool:
    """A bare name, or a pattern that may begin anywhere, is more likely of what the guard protects."""
    folder, slash, name = word.rpartition("/")
    if "*" in word:
        has_folder = bool(folder) and "*" not in folder
        return has_folder and (is_read or (folder.startswith("/") and bool(_DATA.search(name))))
    return is_read or bool(slash and ("." not in name or _DATA.search(name)))
