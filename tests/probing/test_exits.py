"""A script that ends with status 1 is seen to, however it spells that."""

import pytest

from forkprobe.probing.hooks.exits import with_plain_exits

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
