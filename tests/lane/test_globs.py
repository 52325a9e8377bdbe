import random
import re
from fnmatch import translate

import pytest

from forkprobe.lane.globs import matcher, paths_matching
from support import write_files

WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def released(glob):
    """What a glob has meant since the first release. Sign-offs rest on it."""

    def pattern(piece):
        if piece.startswith("[") and piece.endswith("]"):
            return f"(?:{translate(piece)[:-2]}|{re.escape(piece)})"
        return WILDCARDS.get(piece, re.escape(piece))

    anywhere = "" if "/" in glob.rstrip("/") else "(?:.*/)?"
    pieces = re.findall(r"\*\*/|\*\*|\[\w[\w-]*\]|.", glob.removeprefix("./").strip("/"))
    return re.compile(f"{anywhere}{''.join(map(pattern, pieces))}(?:/.*)?", re.DOTALL).fullmatch


def test_globs_mean_what_they_always_did():
    dice = random.Random(1)
    names = ["a", "b", "ab", "a.b", "[ab]", "[b-a]", "!a", "#a", "a b", "a ", "é", "a\\b", "[!a]", "-", "["]
    pieces = [*names, "*", "**", "?", "[a-c]", "[a-]", "a", "b"]
    paths = ["/".join(dice.choices(names[: dice.choice([3, 99])], k=dice.randint(1, 4))) for _ in range(120)]
    matches = 0
    for _ in range(600):
        segments = ("".join(dice.choices(pieces, k=dice.randint(1, 2))) for _ in range(dice.randint(1, 3)))
        glob = dice.choice(["", "", "/", "./"]) + "/".join(segments) + dice.choice(["", "", "/"])
        expected = list(filter(released(glob), paths))
        assert list(filter(matcher([glob]), paths)) == expected, glob
        matches += bool(expected)
    assert matches > 100


@pytest.mark.parametrize("glob", ["", ".", "/", "./", "a//b", "\\"])
def test_a_glob_that_is_no_path_matches_nothing(glob):
    assert not any(map(matcher([glob]), ["a", "a/b", ".a"]))


@pytest.mark.parametrize(
    ("glob", "expected"),
    [
        ("rules/**.txt", ["rules/a.txt", "rules/web/b.txt", "rules/web/deep/c.txt"]),
        ("rules/**/*.txt", ["rules/a.txt", "rules/web/b.txt", "rules/web/deep/c.txt"]),
        ("rules/w**.txt", ["rules/web/b.txt", "rules/web/deep/c.txt"]),
        ("rules/*.txt", ["rules/a.txt"]),
    ],
)
def test_two_stars_cross_folders_in_a_watched_glob_too(tmp_path, glob, expected):
    names = ["rules/a.txt", "rules/a.md", "rules/web/b.txt", "rules/web/deep/c.txt"]
    write_files(tmp_path, dict.fromkeys(names, ""))
    assert paths_matching(glob, tmp_path) == expected == [*filter(matcher([glob]), names)]
    assert paths_matching("rules/**.txt", tmp_path, is_plain=True) == ["rules/a.txt"]
