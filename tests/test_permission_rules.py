"""Claude Code's rule syntax, as a deny rule (`meets`) and as an allow rule (`covers`)."""

import pytest

from forkprobe.errors import InputError
from forkprobe.permission_rules import Folders, Rule, covers

FOLDERS = Folders("/work/app", home="/home/me", root="/work")


def senses(text, tool, **tool_input):
    """`both`, `deny` if it only meets the call, `allow` if it only covers it, or `neither`."""
    rule = Rule.parse(text)
    found = rule.meets(tool, tool_input, FOLDERS), covers([rule], tool, tool_input, FOLDERS)
    return {(True, True): "both", (True, False): "deny", (False, True): "allow"}.get(found, "neither")


@pytest.mark.parametrize(
    ("rule", "command", "expected"),
    [
        ("Bash(ls)", "ls", "both"),
        ("Bash(ls)", "ls -l", "neither"),
        ("Bash(ls *)", "ls", "both"),
        ("Bash(ls *)", "lsof", "neither"),
        ("Bash(ls:*)", "lsof", "neither"),
        ("Bash(ls*)", "lsof", "both"),
        ("Bash(git * main)", "git  push 'origin' \"main\"", "both"),
        ("Bash(git:* push)", "git x push", "neither"),
        ("Bash(ls [a]?)", "ls ab", "neither"),
        ("Bash(git push *)", "'git push' x", "neither"),
        ("Bash(git push *)", "echo 'a; git push x'", "neither"),
        ("Bash(git push *)", "sh -c 'git push x'", "neither"),
        ("Bash(git push *)", "timeout -k 1 5m nohup git push x >/dev/null 2>&1", "both"),
        ("Bash(git push *)", "git push 'a; b' # c; d", "both"),
        ("Bash(git push *)", "GIT_SSH=x git push", "deny"),
        ("Bash(CI=1 npm test)", "CI=1 npm test", "both"),
        ("Bash(git push *)", "PATH=.; git push", "deny"),
        ("Bash(git push *)", "ls | git push", "deny"),
        ("Bash(git push *)", "git push & ls", "deny"),
        ("Bash(git push *)", "git push\nls", "deny"),
        ("Bash(git push *)", 'echo "$(git push)"', "deny"),
        ("Bash(git push *)", "git push <(ls)", "deny"),
        ("Bash(git push *)", "git push ${x:-`ls`}", "deny"),
        ("Bash(git push *)", "git push <<END\n`ls`\nEND", "deny"),
        ("Bash(git push *)", "git push <<'END'\n`ls`\nEND", "both"),
        ("Bash(git push *)", "(git push) > x", "deny"),
        ("Bash(git push *)", "git push >& x", "deny"),
        ("Bash(git push *)", "git push < x", "deny"),
        ("Bash(git push)", "git push >/dev/null --force", "neither"),
        ("Bash(git push *)", "git push &&", "deny"),
        (r"Bash(python -c 'f\(\)')", "python -c 'f()'", "both"),
        ("Bash(command:rm *)", "rm x", "neither"),
        ("Read(./.env)", "cat .env", "deny"),
        ("Edit(*.lock)", "echo > a.lock", "deny"),
        ("Edit(*.lock)", "wc < a.lock", "neither"),
    ],
)
def test_command_rules(rule, command, expected):
    assert senses(rule, "Bash", command=command) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("echo a > out/b < in", True),
        ("echo a > in", False),
        ("echo a > out/../b", False),
        ("echo a > out/$B", False),
        ("cd /etc; echo a > out/b", False),
    ],
)
def test_a_redirected_file_needs_a_path_rule(command, expected):
    rules = map(Rule.parse, ["Bash(echo *)", "Bash(cd *)", "Edit(out/**)", "Read(in)"])
    assert covers(rules, "Bash", {"command": command}, FOLDERS) is expected


@pytest.mark.parametrize(
    ("rule", "tool", "path", "expected"),
    [
        ("Read(.env)", "Read", "/work/app/a/.env", "both"),
        ("Read(./.env)", "Read", ".env", "both"),
        ("Read(.env)", "Read", "/work/.env", "neither"),
        ("Read(/.env)", "Read", "../.env", "both"),
        ("Read(/.env)", "Read", "/.env", "neither"),
        ("Read(//etc/**)", "Read", "/etc/a/b", "both"),
        ("Read(~/.ssh/*)", "Read", "/home/me/.ssh/id", "both"),
        ("Read(~/.ssh/*)", "Read", "~/.ssh/id", "both"),
        ("Read(src/*.py)", "Read", "src/a/b.py", "neither"),
        ("Read(keys/**)", "Read", "a/keys/b", "deny"),
        ("Read(.env)", "Write", ".env", "deny"),
        ("Edit(*.md)", "Write", "a.md", "both"),
        ("Edit(*.md)", "Read", "a.md", "neither"),
        ("Write(*.md)", "Write", "a.md", "allow"),
        ("Read(a\\)", "Read", "a", "neither"),
    ],
)
def test_path_rules(rule, tool, path, expected):
    assert senses(rule, tool, file_path=path) == expected


@pytest.mark.parametrize(
    ("rule", "tool", "tool_input", "expected"),
    [
        ("WebFetch(domain:example.com)", "WebFetch", {"url": "https://Example.com:8/a"}, "both"),
        ("WebFetch(domain:example.com)", "WebFetch", {"url": "https://a.example.com"}, "neither"),
        ("WebFetch(domain:example.com)", "WebFetch", {"url": "https://example.com@a.test"}, "neither"),
        ("WebFetch(domain:*.example.com)", "WebFetch", {"url": "https://a.b.example.com"}, "both"),
        ("WebFetch(domain:*.example.com)", "WebFetch", {"url": "https://example.com"}, "neither"),
        ("WebFetch(domain:example.*)", "WebFetch", {"url": "https://example.a.test"}, "neither"),
        ("mcp__git", "mcp__git__push", {}, "both"),
        ("mcp__git", "mcp__github__push", {}, "neither"),
        ("mcp__git__*", "mcp__git__push", {}, "both"),
        ("mcp__git__pull", "mcp__git__push", {}, "neither"),
        ("Task(Explore)", "Agent", {"subagent_type": "Explore"}, "both"),
        ("Agent(kit:review)", "Task", {"subagent_type": "kit:review"}, "both"),
        ("Agent(Explore)", "Agent", {"subagent_type": "Plan", "prompt": "Explore"}, "neither"),
        ("Agent(model:op*)", "Agent", {"model": "opus"}, "deny"),
        ("Agent(model:*)", "Agent", {"subagent_type": "Plan"}, "neither"),
        ("Bash(run_in_background:true)", "Bash", {"command": "ls", "run_in_background": True}, "deny"),
        ("Bash(ls *)", "Monitor", {"command": "ls"}, "both"),
        ("Skill(deploy *)", "Skill", {"skill": "deploy", "args": "now"}, "both"),
    ],
)
def test_other_rules(rule, tool, tool_input, expected):
    assert senses(rule, tool, **tool_input) == expected


@pytest.mark.parametrize("text", ["", "Bash(ls", "Bash()", "Bash (ls)", "(ls)"])
def test_what_is_no_rule_is_refused(text):
    with pytest.raises(InputError, match="not a permission rule"):
        Rule.parse(text)
