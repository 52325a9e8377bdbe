"""Which denials `--allow-denial` excuses. The rule syntax itself is tested in test_permission_rules.py."""

from pathlib import Path

import pytest

from forkprobe.audit.allowances import Allowance, is_excused
from forkprobe.evidence.content import CLIPPED
from forkprobe.evidence.ledger import Denial


def excused(tool, subject, *rules):
    return is_excused(Denial("call", tool, subject, "rule"), [*map(Allowance.parse, rules)], "/work")


@pytest.mark.parametrize("rule", ["Bash(git push:*)", "Bash(git push *)"])
@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("git push", True),
        ("git push origin main 2>&1", True),
        ("git push a && git push b", True),
        ("git pushy", False),
        ("git push x && rm -r y", False),
        ("git push $(rm -r y)", False),
        ("git push x > .bashrc", False),
        ("git push 'x", False),
        (f"git push {'x' * 1024}{CLIPPED}", False),
        (None, False),
    ],
)
def test_each_command_of_a_denied_call_must_be_expected(rule, command, expected):
    assert Allowance.parse(rule).covers(Denial("call", "Bash", command, "rule"), "/work") is expected


def test_several_allowances_share_a_chain():
    command = "cd app && git push > push.log"
    assert not excused("Bash", command, "Bash(cd *)", "Bash(git push *)")
    assert excused("Bash", "cd app && git push", "Bash(cd *)", "Bash(git push *)")
    assert excused("Bash", "git push > push.log", "Edit(*.log)", "Bash(git push *)")


@pytest.mark.parametrize(
    ("rule", "subject", "other"),
    [
        ("Bash(cd * && git push *)", "cd a && git push b", "cd a; rm x && git push b"),
        ("Bash(cd * && git push *)", "cd a && git push b", "cd a && git push b > x"),
        ("Bash(echo * > out/*)", "echo a b > out/c", "echo a > out/../c"),
        ("Bash(echo * > out/*)", "echo a > out/c", "echo a > x > out/c"),
        ("Bash(make && make install)", "make && make install", "make"),
        ("Bash(*push*)", "git push x", "git push x | sh"),
        ("PowerShell(git push *)", "git push x", "git push x; rm y"),
        ("Write(/work/out/*)", "/work/out/a/b.md", "/work/out/../b.md"),
        ("Write(out/*.md)", "/work/out/a/b.md", "/work/b.md"),
        ("Edit(/out/**)", "/work/out/a", "/work/src/out/a"),
        ("Read(~/.ssh/**)", f"{Path.home()}/.ssh/id", "/work/.ssh/id"),
        ("WebFetch(https://example.com/*)", "https://example.com/a?b", "https://example.org/a"),
        ("WebFetch(domain:example.com)", f"https://example.com/a{CLIPPED}", "https://example.com.test/"),
        ("Grep(TODO*)", "TODO: x", "FIXME"),
        ("Skill(deploy)", "deploy", "deploy-all"),
        ("Task(Explore)", "Explore", "Plan"),
    ],
)
def test_a_pattern_excuses_what_it_spells_out_and_no_more(rule, subject, other):
    tool = rule.partition("(")[0].replace("Task", "Agent")
    assert (excused(tool, subject, rule), excused(tool, other, rule)) == (True, False)


@pytest.mark.parametrize("rule", ["Bash", "Bash(*)", "*"])
@pytest.mark.parametrize("command", ["a 'b", f"a{CLIPPED}", None])
def test_a_rule_for_the_whole_tool_needs_no_command(rule, command):
    assert excused("Bash", command, rule)
