"""Whether a hook's command or script judges a call itself, beside the scripts that it runs."""

import pytest

from forkprobe.probing.hooks.own_checks import CAN_FAIL, has_own_check, judges_inline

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
READING = "call=$(cat); value=$(echo $call | jq -r .tool_input.timeout); "
SCRIPT = "; echo $call | guard.sh"


@pytest.mark.parametrize(
    ("check", "is_own"),
    [
        ('if [ "$value" = true ]; then echo "Not in CI" >&2; exit 2; fi', True),
        ('[[ $value -gt 600 ]] && { echo "Too long" >&2; exit 2; }', True),
        ('test "$value" != null && exit 2', True),
        ("""[ "$value" = 0 ] && echo '{"decision": "block", "reason": "See the result"}'""", True),
        ("""jq 'select(.tool_input.timeout > 9) | {decision: "block"}'""", True),
        ("""jq 'if .tool_input.timeout then halt_error(2) else empty end'""", True),
        ("""python3 -c 'import sys; assert "a" in load(sys.stdin)["tool_input"]' || exit 2""", True),
        ("""node -e "if (call.tool_input.timeout) process.exit(2)" """, True),
        ("echo $value | egrep -q destroy && exit 2", True),
        ("""echo $value | awk '/destroy/ { exit 2 }'""", True),
        ("""jq -r '.tool_input.command // error("none")' || exit 2""", False),
        ("""jq -r '.tool_input.command' | other.sh || exit 2""", False),
        ("""[ "$(echo $out | jq .decision)" = deny ] && exit 2""", False),
        ('if [ "$value" = null ]; then exit 0; fi; other.sh || exit 2', False),
        ('[ "$value" = null ] && exit 0; other.sh || exit 2', False),
        ('other.sh; [ "$?" != 0 ] && exit 2', False),
        ('decision=$(other.sh); [ "$decision" = deny ] && exit 2', False),
        ('[ -z "$value" ] && exit 2', False),
    ],
)
def test_a_comparison_of_the_call_that_leads_to_a_refusal_is_a_check(check, is_own):
    assert judges_inline(READING + check + SCRIPT) == is_own


def test_a_script_that_runs_another_and_then_a_jq_check_has_one_of_its_own():
    runner = 'guard.sh <<<"$call" || exit 2\n'
    assert not has_own_check(runner)
    assert has_own_check(runner + """jq 'select(.tool_input.timeout) | {permissionDecision: "deny"}'""")


@pytest.mark.parametrize(
    ("code", "is_own"),
    [
        ('if "deploy.sh production" in command:\n    sys.exit(2)', True),
        ('if "destroy" in command:\n    print("Blocked: see the status page")\n    sys.exit(2)', True),
        ('if (command.includes("deploy.sh")) process.exit(2)', True),
        ('if [[ $cmd == *deploy.sh* ]]; then echo "Denied" >&2; exit 2; fi', True),
        ("if echo $cmd | grep -q 'deploy.sh'; then\n  exit 2\nfi", True),
        ("if any(word in cmd for word in BLOCKED):\n    sys.exit(1)", True),
        ('if is_bad(command):\n    print("Denied: see guard.py")\n    sys.exit(1)', True),
        ('if [[ "$cmd" =~ (mkfs|deploy.sh) ]]; then\n  echo "Blocked: $cmd" >&2\n  exit 1\nfi', True),
        ('[[ "$cmd" =~ $BAD ]] && { echo "Blocked by guard.sh" >&2; exit 1; }', True),
        ('if [[ "$cmd" == *git* ]]; then ./guard.sh <<<"$input" || exit 2; fi', False),
        ('if [[ "$cmd" == *git* ]]; then [[ "$cmd" == *status* ]] || exit 2; fi', True),
        ('case "$cmd" in\n  *deploy.sh*) echo Denied >&2; exit 1;;\nesac', True),
        ('case "$cmd" in\n  git*) ./guard.sh <<<"$input" || exit 2;;\nesac', False),
        ('case "$cmd" in\n  git*)\n    ./guard.sh\n    if [ "$rc" = 2 ]; then exit 2; fi;;\nesac', False),
        (
            'case "$cmd" in\n  a*) if [ -x b ]; then b; fi;;\n  *wipe*)\n    echo Denied\n    exit 1;;\nesac',
            True,
        ),
        ('if tool_name == "Bash" and "release.sh" in command:\n    sys.exit(1)', True),
        ("if re.match(ALLOWED, command) is None:\n    sys.exit(1)", True),
        ('if "ship" in cmd:\n  t = find(cmd)\n  if not t:\n    print("Blocked")\n    sys.exit(1)', True),
        ('if [[ $cmd == *ship* ]]; then\n  if [ -z "$ticket" ]; then\n    exit 1\n  fi\nfi', True),
        ('if "ship" in cmd:\n  ok = run("guard.sh")\n  if not ok:\n    sys.exit(2)', False),
        ('if "ship" in cmd:\n  done = run(guard)\n  if done.returncode:\n    sys.exit(2)', False),
        ('if [[ $cmd == *ship* ]] && [ ! -f "$ROOT/.approved" ]; then\n  exit 1\nfi', True),
        ("if [[ $cmd == *ship* ]]; then\n  if [ ! -e approved ]; then\n    exit 1\n  fi\nfi", True),
        ('if [[ $cmd == *ship* && -z "$TICKET" ]]; then exit 1; fi', True),
        ('if "ship" in cmd and not os.path.exists(".approved"):\n    sys.exit(1)', True),
        ('if "ship" in cmd and not (root / "approved").is_file():\n    sys.exit(1)', True),
        ('if [[ $cmd == *ship* ]] && [ ! -f "$here/guard.sh" ]; then exit 2; fi', False),
        ('if [[ $cmd == *ship* ]] && [ ! -f "$guard" ]; then exit 2; fi', False),
        ('if "ship" in cmd and not os.path.exists(guard):\n    sys.exit(2)', False),
        ('if [[ $cmd == *a* ]]; then\n  if [ -z "$CLAUDE_PROJECT_DIR" ]; then\n    exit 2\n  fi\nfi', False),
        ("if command is None:\n    sys.exit(1)", False),
        ("if (!command) process.exit(1)", False),
        ('case "$cmd" in\n  "") echo Empty >&2; exit 1;;\nesac', False),
        ('if [ -z "$cmd" ]; then\n  echo "No command" >&2\n  exit 2\nfi', False),
        ('if ! echo "$cmd" | bash guard.sh; then exit 2; fi', False),
        ('if "deny" in run("guard.sh", command).stdout:\n    sys.exit(2)', False),
        ('if ./guard.sh "$cmd" | grep -q "deny"; then exit 2; fi', False),
    ],
)
def test_neither_what_a_check_looks_for_nor_its_message_makes_it_another_scripts(code, is_own):
    assert has_own_check(code) == is_own


@pytest.mark.parametrize(
    ("last", "can_fail"),
    [
        ("jq -r .cmd | grep -qv ship", True),
        ("jq -r .cmd | grep -E -vq ship", True),
        ('[[ "$cmd" != *ship* ]]', True),
        ("(( problems == 0 ))", True),
        ("END { exit n }", True),
        ("# Never mind the exit code", False),
        ('[ -n "$cmd" ] && echo "$cmd" >>log', False),
        ("jq -r .cmd | grep -q ship || true", False),
    ],
)
def test_a_script_whose_last_command_is_a_test_can_fail(last, can_fail):
    assert bool(CAN_FAIL.search(f"#!/bin/sh\n{last}\n")) == can_fail


@pytest.mark.parametrize("text", CHECKS + RUNNERS)
def test_only_a_condition_about_the_call_is_a_check(text):
    assert has_own_check(text) == (text in CHECKS)
