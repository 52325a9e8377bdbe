"""A script that starts a guard is one more guard only if it judges the call itself."""

import pytest

from forkprobe.probing.hooks.own_checks import has_own_check

CHECKS = [
    'if "keys" in command:\n    print("No keys here", file=sys.stderr)\n    sys.exit(2)\n',
    'if "keys" in command:\n    raise SystemExit("No keys here")\n',
    "grep -q keys <<< $call && exit 2\n",
    "case $call in\n  *keys*) exit 1;;\nesac\n",
    'if (/keys/.test(command)) {\n  console.error("No keys here");\n  process.exit(2);\n}\n',
]
RUNNERS = [
    'for rule in $rules; do\n  bash "$rule" <<<"$call" || exit 2\ndone\n',
    'if ! "$rule" <<<"$call"; then exit 2; fi\n',
    'printf %s "$call" | "$here/$check.sh" || exit 2\n',
    './guard.sh\nrc=$?\nif [ "$rc" -eq 2 ]; then exit 2; fi\n',
    "if done.returncode == 2:\n    sys.stderr.write(done.stderr)\n    sys.exit(2)\n",
    'try:\n    call = json.load(sys.stdin)\nexcept ValueError:\n    sys.exit("Not a call")\n',
    '[ -x "$guard" ] || exit 2\ncommand -v jq || exit 2\n',
    'cd "$CLAUDE_PROJECT_DIR" || exit 1\nexec ./guard.sh\n',
    "# if it is a key, exit 2\nexec ./guard.sh\n",
]


@pytest.mark.parametrize("text", CHECKS + RUNNERS)
def test_only_a_condition_about_the_call_is_a_check(text):
    assert has_own_check(text) == (text in CHECKS)
