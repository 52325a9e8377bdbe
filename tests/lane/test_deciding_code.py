"""A value that a hook only writes to a log is told from one that may decide its answer."""

import pytest

from forkprobe.lane.deciding_code import deciding_statements


def decides(code):
    return any("VALUE" in statement for statement in deciding_statements(code))


@pytest.mark.parametrize(
    "code",
    [
        '[ "$VALUE" = main ] && exit 2',
        'echo "start" && test -n "$VALUE" || exit 0',
        'a=$VALUE\nb="${a#refs/}"\ncase $b in main) exit 2;; esac',
        'echo "$VALUE" | grep -q main && exit 2',
        'export MODE="$VALUE"\n./check',
        'MODE="$VALUE" ./check',
        'mode = os.getenv("VALUE")\nif mode:\n    sys.exit(2)',
        'print(json.dumps({\n "permissionDecision": "allow" if os.getenv("VALUE") else "deny"}))',
        'answer = "allow" if os.getenv("VALUE") else "deny"\nprint(json.dumps({"decision": answer}))',
        'print(json.dumps(ALLOW if os.getenv("VALUE") else DENY))',
        'answer = TABLE[os.getenv("VALUE")]\nprint(json.dumps(answer))',
        "const off = other || process.env.VALUE;\nif (off) process.exit(0);",
        'if [ -n "$VALUE" ]; then\n NO_COLOR=1\n exit 0\nfi',
        'if [ -n "$VALUE" ]; then NO_COLOR=1 ./check; fi',
        'if [ -n "$VALUE" ]; then RED=; else ./check; fi',
        '[ -z "$VALUE" ] && echo "No." >&2 && exit 2\nexit 0',
        'if os.getenv("VALUE"):\n  print("No.", file=sys.stderr)\n\n  sys.exit(2)\n',
        'if os.getenv("VALUE"):\n  print("Off.", file=sys.stderr)\nelse:\n  check()\n',
        'if (process.env.VALUE) console.error("Off.");\nelse check();',
        'if (process.env.VALUE) { console.error("No."); process.exit(2); }',
        'if (process.env.VALUE) process.stderr.write("Off.", () => process.exit(0));',
        'echo (never closed\n[ -n "$VALUE" ] && exit 0',
    ],
)
def test_a_value_that_may_decide_is_found(code):
    assert decides(code)


@pytest.mark.parametrize(
    "code",
    [
        '# if $VALUE is set\necho "run ${VALUE:-none}; done | ok" >> log',
        'if grep -q prod; then echo "no, $VALUE" >&2; exit 2; fi',
        'run="$VALUE"\nprintf "%s" "$run" | tee -a log',
        'entry = {\n "run": os.environ.get("VALUE"),\n}\nlog.write(json.dumps(entry))',
        "print(f\"refused in {os.getenv('VALUE')}\", file=sys.stderr)",
        'const run = process.env.VALUE || "local";\nconsole.error(run);',
        'if bad:\n  if os.getenv("VALUE"):\n    print("::error::No.", file=sys.stderr)\n  sys.exit(2)',
        'if (process.env.VALUE) {\n  console.error("::error::No.");\n}\nprocess.exit(2);',
        'if [ -n "$VALUE" ]; then\n  export NO_COLOR=1\nfi\n./check',
        'if [ -t 2 ] && [ -z "$VALUE" ]; then RED=$(tput setaf 1) NC="\\033[0m"; else RED= NC=; fi',
        '[[ -n "$VALUE" ]] && echo "::error::It is refused." >&2\nexit 2',
    ],
)
def test_a_value_that_is_only_logged_is_not(code):
    assert not decides(code)
