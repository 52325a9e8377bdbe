"""The part of a file that can change a verdict. Wherever that is in doubt, it is every byte."""

import json
import re
from collections.abc import Iterator
from typing import Literal

import yaml

Form = Literal["bytes", "json", "settings", "workflow", "definition", "without-prose"]

_JSON_SPACE = re.compile(r'("(?:[^"\\]|\\.)*")|[ \t\r\n]+')
_FRONTMATTER = re.compile(r"(?s)---\r?\n(.*?\n)---\r?\n")
_READ_DIFFERENTLY = re.compile(r"""[\t\x85\u2028\u2029\ufeff]|\r(?!\n)|---|["'\]}|>]#|(?m:^(%|\.\.\.))""")
"""What YAML parsers disagree on. The build also ends a frontmatter at any `---`, even in a comment."""
_ACTS = re.compile(r"(?s)(?<![A-Za-z0-9])@(?:\\ |\S)+|!`[^`]*`|```!.*?(?:```|\Z)")
"""An import, or a command that runs when the text is loaded."""
_MOST_TOKENS = 50_000


def significant(content: bytes, form: Form) -> bytes:
    """What a digest is taken of. Two files give the same only if they mean the same to their reader."""
    try:
        text = content.decode("utf-8-sig" if form in ("settings", "workflow") else "utf-8")
    except UnicodeDecodeError:
        return content
    kept: object = None
    if form in ("json", "settings"):
        kept = compact_json(text)
    elif form == "workflow":
        kept = _yaml_tokens(text)
    elif form != "bytes":
        kept = _markdown(text, keeps_prose=form == "definition")
    # No UTF-8 text starts with this byte, so a file that is taken whole never passes for one that is not.
    return content if kept is None else b"\xff" + json.dumps([form, kept]).encode()


def compact_json(text: str) -> str | None:
    """Strict JSON without the space between its tokens. None for other text, such as JSON with a comment."""
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return None
    return _JSON_SPACE.sub(r"\1", text)


def _yaml_tokens(text: str, *, on_one_line: bool = False) -> list[str] | None:
    """The structure and values of YAML, with each value's quoting. None if it is not valid."""
    tokens: list[str] = []
    try:
        for event in yaml.parse(text, yaml.SafeLoader):
            parts = (getattr(event, key, None) for key in ("anchor", "tag", "style", "flow_style", "value"))
            tokens.append(json.dumps([type(event).__name__, *parts]))
        if on_one_line and not _is_plain(yaml.compose(text, yaml.SafeLoader), iter(range(_MOST_TOKENS))):
            return None
    except (yaml.YAMLError, RecursionError, ValueError):
        return None
    return tokens


def _is_plain(node: yaml.Node | None, budget: Iterator[int]) -> bool:
    """Whether no key is repeated, and only blocks span lines: the build's parser may refuse the rest."""
    if node is None or next(budget, None) is None:
        return False
    is_block = getattr(node, "style", None) in ("|", ">") or getattr(node, "flow_style", True) in (
        False,
        None,
    )
    if not is_block and node.start_mark.line != node.end_mark.line:
        return False
    if isinstance(node, yaml.MappingNode):
        keys = {str(key.value) for key, _ in node.value}
        return len(keys) == len(node.value) and all(_is_plain(value, budget) for _, value in node.value)
    return isinstance(node, yaml.ScalarNode) or all(_is_plain(item, budget) for item in node.value)


def _markdown(text: str, keeps_prose: bool) -> list[object] | None:
    front = _FRONTMATTER.match(text)
    if front is None and text.lstrip("\ufeff \t\r\n").startswith("---"):
        return None
    head, body = (front[1], text[front.end() :]) if front else ("", text)
    tokens = None if _READ_DIFFERENTLY.search(head) else _yaml_tokens(head, on_one_line=True)
    return [tokens or head, body.rstrip(" \t\r\n") if keeps_prose else [bool(body.strip()), *_acts(body)]]


def _acts(body: str) -> Iterator[object]:
    """Each import and command, with whatever around it decides whether it is code, and so is not followed."""
    for act in _ACTS.finditer(body):
        before = body[: act.start()]
        line = before.rpartition("\n")[2]
        fence = ""
        for mark, rest in re.findall(r"(?m)^[ \t>]*(`{3,}|~{3,})(.*)", before):
            fence = mark if not fence else "" if mark.startswith(fence) and not rest.strip() else fence
        yield [
            act[0],
            line[-1:].strip(),
            re.findall(r"^[ \t>]*", line)[0],
            fence,
            re.split(r"\n\s*\n", before)[-1].count("`") % 2,
            before.rfind("<!--") > before.rfind("-->"),
        ]
