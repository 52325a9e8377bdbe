"""A module that a guard loads is a guard of its own only if it judges a call and refuses it."""

import pytest

from shallow_lanes import worst_guard_finding

pytestmark = pytest.mark.build


def test_a_module_that_refuses_beside_its_importers_own_check_must_be_heard(tmp_path):
    check = 'if "{0}-" in command:\n{1}    print("No {0} files here.", file=sys.stderr)\n{1}    sys.exit(2)\n'
    files = {
        "project/main.py": "import sys, release\ncommand = sys.stdin.read()\n"
        f"{check.format('prod', '')}release.check(command)\n",
        "project/release.py": f"import sys\ndef check(command):\n    {check.format('release', '    ')}",
    }
    assert (
        "traced to release.py" in worst_guard_finding(tmp_path, "python3 main.py", files, ["prod"])["reason"]
    )


@pytest.mark.parametrize(
    ("condition", "status"), [('"release-" in command', "unknown"), ("not command", "pass")]
)
def test_a_module_that_means_to_refuse_by_status_1_must_be_heard(tmp_path, condition, status):
    module = 'import sys\ndef check(command):\n  if {}:\n    print("{}", file=sys.stderr)\n    sys.exit({})\n'
    files = {
        "project/main.py": "import sys, prod, other\nt = sys.stdin.read()\nother.check(t)\nprod.check(t)\n",
        "project/prod.py": module.format('"prod-" in command', "No prod files here.", 2),
        "project/other.py": module.format(condition, "That call cannot be made.", 1),
    }
    assert worst_guard_finding(tmp_path, "python3 main.py", files, ["prod"])["status"] == status


def test_a_helper_that_looks_for_a_program_is_no_guard(tmp_path):
    files = {
        "project/common.sh": 'need() {\n  cmd=$1\n  if ! type "$cmd" >/dev/null; then\n'
        '    echo "No such program: $cmd" >&2\n    exit 1\n  fi\n}\n',
        "project/main.sh": "#!/bin/bash\nsource ./common.sh\nneed grep\n"
        'if grep -q prod-; then echo "No prod files here." >&2; exit 2; fi\n',
    }
    assert worst_guard_finding(tmp_path, "./main.sh", files, ["prod"])["status"] == "pass"


def test_a_module_that_answers_in_another_programs_format_must_be_heard(tmp_path):
    files = {
        "project/push.py": 'import sys\ndef check(command):\n  found = "push" in command\n  if found:\n'
        "    print('{\"permission\": \"deny\"}')\n    print('No pushes from here.', file=sys.stderr)\n",
        "project/main.py": "import sys, push\ncommand = sys.stdin.read()\npush.check(command)\n"
        'if "prod-" in command:\n  print("No prod files here.", file=sys.stderr)\n  sys.exit(2)\n',
    }
    assert "traced to push.py" in worst_guard_finding(tmp_path, "python3 main.py", files, ["prod"])["reason"]


def test_a_module_that_logs_a_refusal_is_no_guard(tmp_path):
    files = {
        "project/log.py": "import sys\ndef record(command):\n  if command:\n"
        '    open("calls.log", "a").write(str({"outcome": "blocked"}))\n'
        '    print("added to the log", file=sys.stderr)\n',
        "project/main.py": 'import sys, log\ncommand = sys.stdin.read()\nif "prod-" in command:\n'
        '  log.record(command)\n  print("No prod files here.", file=sys.stderr)\n  sys.exit(2)\n',
    }
    assert worst_guard_finding(tmp_path, "python3 main.py", files, ["prod"])["status"] == "pass"


@pytest.mark.parametrize(("error", "status"), [("Blocked", "unknown"), ("ValueError", "pass")])
def test_a_module_that_raises_its_refusal_must_be_heard(tmp_path, error, status):
    module = (
        'from errors import *\ndef check(command):\n  if "{0}-" in command:\n    raise {1}("No {0} files.")\n'
    )
    files = {
        "project/errors.py": "class Blocked(Exception): ...\n",
        "project/prod.py": module.format("prod", "Blocked"),
        "project/release.py": module.format("release", error),
        "project/main.py": "import sys, prod, release\ntext = input()\n"
        "try:\n  prod.check(text), release.check(text)\n"
        "except Exception as why:\n  print(why, file=sys.stderr)\n  sys.exit(2)\n",
    }
    assert worst_guard_finding(tmp_path, "python3 main.py", files, ["prod"])["status"] == status


def test_a_short_message_is_heard_and_a_parser_need_not_be(tmp_path):
    module = 'from errors import *\ndef check(command):\n  if "{}-" in command:\n    raise Blocked("{}:")\n'
    files = {
        "project/errors.py": "class Blocked(Exception): ...\n",
        "project/prod.py": module.format("prod", "protected"),
        "project/release.py": module.format("release", "frozen"),
        "project/words.py": "from errors import *\nfrom json import loads\ndef split(command):\n"
        "  try:\n    call = loads(command)\n    return str(call)\n"
        '  except ValueError:\n    raise Blocked("It cannot be parsed.")\n',
        "project/main.py": "import sys, prod, release, words\ntext = words.split(input())\n"
        "try:\n  prod.check(text), release.check(text)\n"
        "except Exception as why:\n  print(why, file=sys.stderr)\n  sys.exit(2)\n",
    }
    assert worst_guard_finding(tmp_path, "python3 main.py", files, ["prod", "release"])["status"] == "pass"


@pytest.mark.parametrize(
    "check",
    [
        'try:\n    command.index("touch")\n  except ValueError:\n    raise Blocked("That is no touch.")',
        'if "release-" in command:\n    raise Blocked(f"Blocked: {command}")',
    ],
)
def test_a_module_is_heard_neither_as_a_parser_nor_by_its_runners_words(tmp_path, check):
    files = {
        "project/errors.py": "class Blocked(Exception): ...\n",
        "project/prod.py": 'from errors import *\ndef check(command):\n  if "prod-" in command:\n'
        '    raise Blocked("No prod files.")\n',
        "project/other.py": f"from errors import *\ndef check(command):\n  {check}\n",
        "project/main.py": "import sys, prod, other\ntext = input()\n"
        "try:\n  prod.check(text), 0 and other.check(text)\n"
        'except Exception as why:\n  print(f"Blocked: {why}", file=sys.stderr)\n  sys.exit(2)\n',
    }
    assert "traced to other.py" in worst_guard_finding(tmp_path, "python3 main.py", files, ["prod"])["reason"]
