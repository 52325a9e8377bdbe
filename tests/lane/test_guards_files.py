"""Which files a guard or a step is followed to, within the project and outside it."""

import pytest
from guarded_clones import doubts

from forkprobe.lane.fingerprint.coverage import covered_files, files_run_by
from forkprobe.lane.fingerprint.parts import outside_files
from forkprobe.lane.gathering import gather
from forkprobe.lane.load import load_lane
from support import write_files, write_lane


@pytest.mark.parametrize(
    ("guard", "code", "expected"),
    [
        ("org/guard.sh", "grep -f {}/list.txt", ["list.txt"]),
        ("org/guard.sh", '. "$(dirname "$0")/lib.sh"', ["lib.sh", "list.txt"]),
        ("org/guard.sh", 'cat "$here"/rules/*', ["a.txt"]),
        ("org/guard.py", 'import helper\nopen(HERE / "rules" / "a.txt")', ["a.txt", "helper.py"]),
        ("project/guard.sh", "grep -f {}/list.txt", ["list.txt"]),
        ("project/guard.sh", "grep -f {0}/blocked; {0}/binary", ["blocked"]),
        ("project/guard.sh", 'python3 -c "import helper"; cd {}/rules/ && cat a.txt', ["a.txt"]),
        ("org/rules/guard.py", 'import sys\nsys.path.insert(0, "{}")\nfrom helper import NO', ["helper.py"]),
        ("org/guard.js", "require('./checks')", ["index.js"]),
        ("project/guard.sh", "node -e 'const list = () => \"{}/list.txt\"'", ["list.txt"]),
        ("project/guard.sh", 'cat list.txt "$(pwd)"{}/list.txt', []),
        ("org/guard.sh", "date >> {}/list.txt; cat run.log /etc/resolv.conf\n# rules/a.txt", []),
    ],
)
def test_what_a_guard_reads_outside_the_project_is_covered(tmp_path, guard, code, expected):
    org = tmp_path / "org"
    files = {"list.txt": "x", "lib.sh": "cat list.txt", "helper.py": "", "rules/a.txt": "x", "run.log": "x"}
    write_files(org, files | {"blocked": "x", "binary": "\0", "checks/index.js": ""})
    write_files(tmp_path, {guard: code.format(org)})
    doubts(tmp_path, str(tmp_path / guard) if guard.startswith("org") else "sh guard.sh", {})
    source = load_lane(tmp_path / "lane.yaml")
    names = [path.name for path in outside_files(source.lane, gather(source))]
    assert sorted(name for name in names if not name.startswith("guard")) == expected


def test_a_guard_that_the_lanes_own_path_leads_to_is_covered(tmp_path):
    write_files(tmp_path / "bin", {"org-guard": "#!/bin/sh\nexit 2\n", "unused": "#!/bin/sh\n"})
    doubts(tmp_path, "org-guard | gunzip", {}, env={"PATH": f"{tmp_path}/bin:/usr/bin:/bin"})
    source = load_lane(tmp_path / "lane.yaml")
    assert outside_files(source.lane, gather(source)) == [tmp_path / "bin/org-guard"]


@pytest.mark.parametrize("command", ["org-guard", "launcher && org-guard --strict", "./guard.sh"])
def test_a_guard_on_the_machines_path_is_covered_and_no_other_program(tmp_path, monkeypatch, command):
    guard = "#!/bin/sh\njq -e .tool_input\n"
    write_files(tmp_path / "bin", {"org-guard": guard, "unused": guard, "launcher": "#!/bin/sh\n"})
    monkeypatch.setenv("PATH", f"{tmp_path}/bin", prepend=":")
    doubts(tmp_path, command, {"guard.sh": "#!/bin/sh\nlauncher unused\nexec org-guard\n"})
    source = load_lane(tmp_path / "lane.yaml")
    assert outside_files(source.lane, gather(source)) == [tmp_path / "bin/org-guard"]


@pytest.mark.parametrize("step", ["cp -r {}/agents .claude/", 'cp "{}"/agents/*.md .', "ln -s {}/agents/ a"])
def test_what_a_setup_step_copies_in_by_absolute_path_is_covered(tmp_path, step):
    write_files(tmp_path / "org", {"agents/a.md": "x", "other.md": "x"})
    source = load_lane(write_lane(tmp_path, setup=[step.format(tmp_path / "org")]))
    assert outside_files(source.lane, gather(source)) == [tmp_path / "org/agents/a.md"]


@pytest.mark.parametrize(
    ("command", "variable", "expected"),
    [
        ('grep -f "$POLICY_DIR/blocked.txt"', "POLICY_DIR", ["blocked.txt"]),
        ("python3 -m acme_guard", "PYTHONPATH", ["acme_guard.py", "rules.py"]),
    ],
)
def test_what_a_guard_names_in_a_variables_folder_is_covered(tmp_path, command, variable, expected):
    files = {"blocked.txt": "x", "acme_guard.py": "import rules", "rules.py": "", "other.txt": "x"}
    write_files(tmp_path / "org", files)
    doubts(tmp_path, command, {}, env={variable: str(tmp_path / "org")})
    source = load_lane(tmp_path / "lane.yaml")
    assert [path.name for path in outside_files(source.lane, gather(source))] == expected


@pytest.mark.parametrize(
    "step",
    ["git clone -q {}/team .claude", 'git clone "file://{}/team" a', "git -C {}/team archive HEAD | tar x"],
)
@pytest.mark.parametrize("in_script", [False, True])
def test_the_branches_of_a_repository_that_a_setup_step_clones_are_covered(tmp_path, step, in_script):
    own = {".git/HEAD": "ref: refs/heads/main\n", ".git/refs/heads/main": "1\n", ".git/index": "x"}
    write_files(tmp_path / "team", own)
    write_files(tmp_path / "project", {"prepare.sh": step.format(tmp_path)})
    source = load_lane(write_lane(tmp_path, setup=["sh prepare.sh" if in_script else step.format(tmp_path)]))
    assert [path.name for path in outside_files(source.lane, gather(source))] == ["HEAD", "main"]


def test_an_archive_that_a_setup_script_unpacks_is_covered(tmp_path):
    write_files(tmp_path, {"org/team.tgz": "\0", "project/prepare.sh": f"tar xzf {tmp_path}/org/team.tgz"})
    source = load_lane(write_lane(tmp_path, setup=["sh prepare.sh"]))
    assert outside_files(source.lane, gather(source)) == [tmp_path / "org/team.tgz"]


@pytest.mark.parametrize(
    ("command", "name", "recipe"),
    [
        ("make guards", "Makefile", "@tools/guard.sh"),
        ("make guards", "Makefile", "-@./tools/guard.sh"),
        ("make -f ci.mk guards", "ci.mk", "@bash $(CURDIR)/tools/guard.sh"),
        ("just guards", "justfile", "@sh tools/guard.sh"),
    ],
)
def test_the_script_of_a_recipe_is_covered(tmp_path, command, name, recipe):
    files = {name: f"guards:\n\t{recipe}\n", "tools/guard.sh": "exit 2\n", "tools/other.sh": "exit 2\n"}
    doubts(tmp_path, command, files)
    source = load_lane(tmp_path / "lane.yaml")
    scripts = [place for place in covered_files(source.lane, gather(source)) if place.endswith(".sh")]
    assert scripts == ["workspace/tools/guard.sh"]


@pytest.mark.parametrize(
    "root", ['"${CLAUDE_PLUGIN_ROOT}"', "${CLAUDE_PLUGIN_ROOT:-${CLAUDE_PROJECT_DIR:-.}}"]
)
def test_a_plugins_hook_runs_that_plugins_script(tmp_path, root):
    doubts(tmp_path, "true", {"one/guard.sh": "", "two/guard.sh": ""})
    inputs = gather(load_lane(tmp_path / "lane.yaml"))
    assert files_run_by(f"sh {root}/guard.sh", inputs, "workspace/two") == [tmp_path / "project/two/guard.sh"]


def test_an_application_in_src_is_covered_with_its_packages_data(tmp_path):
    files = {
        "app.py": "from bot.rules import DENY\nNOTES = 'notes.txt'\n",
        "src/bot/rules.py": "DENY = load(HERE / 'policy.json')\n",
        **dict.fromkeys(("src/bot/__init__.py", "src/bot/policy.json", "src/bot/other.py", "notes.txt"), ""),
    }
    doubts(tmp_path, "true", files, surface="sdk", sdk={"options": "app.py:make"})
    source = load_lane(tmp_path / "lane.yaml")
    covered = {place.removeprefix("workspace/") for place in covered_files(source.lane, gather(source))}
    assert files.keys() - covered == {"src/bot/other.py", "notes.txt"}


SCRIPTS = '[project.scripts]\nteam-guard = "guard.cli:main"\n'


@pytest.mark.parametrize(
    ("command", "others", "root", "is_covered"),
    [
        ("python3 hook.py", {}, "tools/", True),
        ("python3 hook.py", {"app/__init__.py": ""}, "app/", False),
        (
            "python3 add.py",
            {"app/__init__.py": "", "add.py": "sys.path += x\nimport guard.cli"},
            "app/",
            True,
        ),
        ("python3 hook.py", {"guard.py": ""}, "tools/", False),
        ("python3 hook.py", {}, "env/lib/site-packages/", False),
        ("./run.sh", {}, "tools/src/", True),
        ('PYTHONPATH="$CLAUDE_PROJECT_DIR/lib" python3 -Im guard.cli', {}, "lib/", True),
        ("git commit -m guard.cli", {}, "lib/", False),
        ('uv run --directory "$CLAUDE_PROJECT_DIR/py" python guard/cli.py', {}, "py/", True),
        ('uv run -q --project "$PWD"/py team-guard', {"py/pyproject.toml": SCRIPTS}, "py/", True),
        ('cd x && A=1 "$HOME/env/bin/team-guard"', {"pyproject.toml": SCRIPTS}, "src/", True),
        ("team-guard", {"setup.py": 'setup(entry_points={"s": ["team-guard=guard.cli:main"]})'}, "", True),
        ("! grep -q 'team-guard deploy' || exit 2", {"pyproject.toml": SCRIPTS}, "", False),
    ],
)
def test_a_guard_in_a_python_project_is_covered(tmp_path, command, others, root, is_covered):
    package = {"guard/__init__.py": "", "guard/cli.py": "from . import rules\n", "guard/rules.py": ""}
    files = {root + name: text for name, text in (package | {"guard/other.py": ""}).items()}
    starters = {"hook.py": "import guard.cli\n", "run.sh": "#!/bin/sh\nexec python3 -m guard.cli\n"}
    doubts(tmp_path, command, files | others | starters)
    source = load_lane(tmp_path / "lane.yaml")
    inputs, start = gather(source), f"workspace/{root}"
    covered = {
        place.removeprefix(start) for place in covered_files(source.lane, inputs) if "/guard/" in place
    }
    assert covered == (package.keys() if is_covered else set())
    assert ("rules.py" in {path.name for path in files_run_by(command, inputs)}) == is_covered


def test_a_folder_that_a_script_outside_lists_beside_itself_is_covered(tmp_path):
    guard = 'for file in (Path(__file__).parent / "rules").iterdir(): pass\n'
    write_files(tmp_path, {"opt/guard.py": guard, "opt/rules/prod.txt": "", "opt/other/notes.txt": ""})
    doubts(tmp_path, f"python3 {tmp_path}/opt/guard.py", {})
    source = load_lane(tmp_path / "lane.yaml")
    assert [path.name for path in outside_files(source.lane, gather(source))] == ["guard.py", "prod.txt"]


def test_what_a_policy_extends_and_an_outside_script_requires_is_covered(tmp_path):
    outside = {
        "opt/cli.js": 'const rules = require("rules"), fs = require("fs");\n',
        "opt/node_modules/rules/package.json": {"main": "lib/all.js"},
        **dict.fromkeys(("opt/node_modules/rules/lib/all.js", "it/company.json", "it/protected.json"), "{}"),
    }
    write_files(tmp_path, outside)
    policy = {"extends": f"{tmp_path}/it/company.json", "deny": [f"{tmp_path}/it/protected.json"]}
    doubts(tmp_path, f"node {tmp_path}/opt/cli.js", {".claude/hooks/policy.json": policy})
    source = load_lane(tmp_path / "lane.yaml")
    covered = {str(path.relative_to(tmp_path)) for path in outside_files(source.lane, gather(source))}
    assert outside.keys() - covered == {"it/protected.json"}
