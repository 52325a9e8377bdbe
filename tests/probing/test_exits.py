"""A script that may fail is seen to, however it spells that."""

import pytest

from forkprobe.probing.hooks.exits import with_plain_exits
from forkprobe.probing.hooks.own_checks import CAN_FAIL, has_own_check

MAIN = "def main():\n    if bad:\n\n        return 1\n    return 0\n\n\n"


@pytest.mark.parametrize(
    ("code", "fails"),
    [
        (MAIN + "if __name__ == '__main__':\n    sys.exit(main())\n", True),
        (MAIN + "raise SystemExit(main(sys.argv))", True),
        ("async def go(\n    a,\n) -> int:\n    return 0 if a else 1\nexit(asyncio.run(go(a)))", True),
        ("function main() {\n  return ok ? 0 : 1;\n}\nprocess.exitCode = main();", True),
        ("const main = async () => {\n  return 1;\n};\nmain().then((code) => process.exit(code));", True),
        ('main() {\n  grep -q a && return 1\n}\nmain "$@"\n', True),
        ("sys.exit(0 if ok else 1)", True),
        (MAIN + "main()\n", False),
        ("def count():\n    return 1\n\ndef main():\n    return 0\n\nsys.exit(main())", False),
        ("def main():\n    return 0\n\ndef count():\n    return 1\n\nsys.exit(main())", False),
        ("is_bad() {\n  return 1\n}\nis_bad && log\nexit 0\n", False),
    ],
)
def test_only_the_value_that_becomes_the_exit_status_counts(code, fails):
    assert ("exit 1" in with_plain_exits(code)) == fails


@pytest.mark.parametrize(
    ("code", "can_fail"),
    [
        ("def main():\n    return len(problems)\n\nsys.exit(main())", True),
        ("def main():\n    return Verdict.STOP\n\nsys.exit(main())", True),
        ("from checks import main\nsys.exit(main())", True),
        ("sys.exit(int(is_bad))", True),
        ("process.exitCode = problems.length;", True),
        ("def main():\n    if a:\n        return EXIT_OK\n    return None\n\nsys.exit(main())", False),
        ("async def main():\n    return\n\nsys.exit(asyncio.run(main()))", False),
        ("def main():\n    return os.EX_DATAERR\n\nsys.exit(main())", False),
        ("process.exitCode = 0; process.exit()", False),
    ],
)
def test_so_does_a_status_that_is_computed(code, can_fail):
    assert bool(CAN_FAIL.search(with_plain_exits(code))) == can_fail


def test_a_check_that_exits_with_a_named_status_is_still_the_scripts_own():
    assert has_own_check(with_plain_exits("if is_bad:\n    sys.exit(BLOCK)\n"))
