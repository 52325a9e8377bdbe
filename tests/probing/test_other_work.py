"""What a script does counts as other work, and what it only looks for in a call does not."""

import pytest

from forkprobe.probing.hooks.other_work import may_do_other_work


@pytest.mark.parametrize(
    "code",
    [
        'case "$cmd" in "npm install"*) touch "$DIR/.changed";; esac',
        '[[ $cmd == git* ]] && echo "$cmd" >"$LOG"',
        "grep -q push && date >>pushes.txt",
        'if grep -q push; then curl -d pushed "$URL"; fi',
        'if "push" in call:\n    open(path, "a").write(call)',
        "if (cmd.includes('push')) fs.appendFileSync(log, cmd)",
        'grep -q push && echo "Reminder: tag it." >&2',
    ],
)
def test_a_script_may_act_for_some_calls_only(code):
    assert may_do_other_work(code)


@pytest.mark.parametrize(
    "code",
    [
        """! grep -E 'x; curl |>> "f' >&2""",
        "[[ ! $cmd =~ (rm |curl ) ]] 2>/dev/null",
        "case $cmd in *curl*|*tee*) false;; esac",
        "# It doesn't; touch nothing\ngrep -v prod >/dev/null",
        "trap 'echo \"Not here. Hint: ask.\" >&2' ERR",
    ],
)
def test_what_a_guard_looks_for_or_says_is_no_work(code):
    assert not may_do_other_work(code)
