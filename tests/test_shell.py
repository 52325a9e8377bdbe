"""The shell parser, on chosen scripts and against Bash itself."""

import random
import subprocess
import sys

import pytest

from forkprobe.shell import Redirect, Word, parse


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("a 1 && b | c; d &\n! e", [["a", "1"], ["b"], ["c"], ["d"], ["e"]]),
        ('a "$(b `c`)" <(d)', [["a", "$(b `c`)", "<(d)"], ["b", "`c`"], ["c"], ["d"]]),
        ("f() { (a); }; if b; then c; fi; for x in y; do d; done", [["a"], ["b"], ["c"], ["d"]]),
        ("a 'b c'\"d\\\"\\n\"\\ e f\\\ng '' # h", [["a", 'b cd"\\n e', "fg", ""]]),
        ("A=1 >x a 2>&1 b", [["a", "b"]]),
        ("export A='1 2'; [ -f x ]; B=1", [["export", "A=1 2"], ["[", "-f", "x", "]"], []]),
        ("", []),
    ],
)
def test_the_words_of_each_command(source, expected):
    script = parse(source)
    assert ([command.texts for command in script.commands], script.parsed) == (expected, True)


def test_a_word_knows_where_it_was_typed_and_whether_it_is_computed():
    source = "É=1\nA='é' run \"a b\" $c '$d' > out"
    typed = [(source[word.start : word.end], word.literal) for word in parse(source).words[1:]]
    assert [text for text, _ in typed] == ["'é'", "run", '"a b"', "$c", "'$d'", "out"]
    assert [text for text, literal in typed if not literal] == ["$c"]


def test_assignments_redirects_and_pipes():
    first, second, third = parse("\nA=1 B=$b a <<-'END' | { b 2>&1; c; } >> log\n\t$x\n\tEND\n").commands
    assert (first.line, first.assignments) == (2, {"A": Word("1"), "B": Word("$b", literal=False)})
    assert first.redirects == [Redirect("<<-", Word("$x"))]
    assert (first.piped_to, second.piped_from, third.piped_from) == (second, first, None)
    assert [each.target.text for each in second.redirects if each.names_file] == ["log"]
    assert third.redirects == [Redirect(">>", Word("log"))]


@pytest.mark.parametrize(
    "source", ["a 'b", "a &&", "if a; then", "a `b \\`c\\``", "a ${b:-`c`}", "a <<END\n`b`\nEND"]
)
def test_what_is_not_understood_is_not_parsed(source):
    assert not parse(source).parsed


def test_long_chains_and_deep_nesting():
    assert len(parse("a && " * 2000 + "a").commands) == 2001
    assert len(parse("( " * 2000 + "a" + " )" * 2000).commands) == 1


def test_the_grammar_is_loaded_only_when_needed():
    code = "import sys, forkprobe.audit; assert not {'tree_sitter', 'pathspec'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


PIECES = [
    *(
        "one",
        "two",
        "one ",
        " two ",
        " ",
        " ",
        "x",
        "é",
        "\n",
        ";",
        " && ",
        " | ",
        "#",
        "=",
        "\\",
        "\\ ",
        "\\\n",
    ),
    *(
        "'",
        '"',
        "`",
        "$",
        "(",
        ")",
        "{ ",
        "; }",
        "$(two)",
        "`two`",
        "${v:-",
        "}",
        "'a b'",
        '"a b"',
        "\r",
        "\t",
    ),
    *(" 2>&1", " <<<", " <<E\n", "\nE\n"),
]


def run_by_bash(sources, folder):
    """For each source, the words of each call of `one` or `two`. Bash can find no other program."""
    prelude = "PATH=/none; one() { IFS=$'\\1'; printf '%s\\2' \"$FUNCNAME${*+$IFS}$*\" >&9; }\n"
    prelude += prelude.replace("one()", "two()")
    loop = 'for source; do (set --; eval "$source") 9>&1 >/dev/null 2>&1 </dev/null; printf "\\3"; done'
    done = subprocess.run(["bash", "-c", prelude + loop, "bash", *sources], capture_output=True, cwd=folder)
    outputs = done.stdout.decode(errors="replace").split("\3")[:-1]
    return [[call.split("\1") for call in output.split("\2")[:-1]] for output in outputs]


def disagreements(seed, number, folder):
    rng = random.Random(seed)
    sources = ["one " + "".join(rng.choices(PIECES, k=rng.randint(1, 7))) for _ in range(number)]
    scripts = {source: script for source in sources if (script := parse(source)).parsed}
    assert len(scripts) > number / 5
    for (source, script), calls in zip(scripts.items(), run_by_bash(scripts, folder), strict=True):
        computed = [each.words[0] for each in script.commands if not all(w.literal for w in each.words)]
        for call in calls:
            is_computed = any(word.text == call[0] or not word.literal for word in computed)
            if not is_computed and call not in [command.texts for command in script.commands]:
                yield source, call, [command.texts for command in script.commands]


def test_a_parsed_script_hides_no_command_that_bash_runs(tmp_path):
    assert list(disagreements(1, 600, tmp_path)) == []
