"""A guard whose code or data is on this disk, and in no checkout of the repository."""

import subprocess

import pytest

from forkprobe.lane.fingerprint.coverage import covered_files, files_run_by
from forkprobe.lane.fingerprint.parts import outside_files
from forkprobe.lane.gathering import gather
from forkprobe.lane.load import load_lane
from support import SHALLOW, run, touch, write_files, write_lane

SHARED = ".claude/hooks/shared"


def doubts(folder, command, files, clones=(), **changes):
    hooks = {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}
    write_files(folder / "project", {".claude/settings.json": {"hooks": hooks}, **files})
    for repository in (".", *clones):
        subprocess.run(["git", "init", "-q", folder / "project" / repository], check=True)
    return gather(load_lane(write_lane(folder, **changes))).doubts


@pytest.mark.parametrize(
    ("files", "changes", "expected"),
    [
        ({}, {}, [SHARED]),
        ({".gitmodules": '[submodule "other"]\n\tpath = other\n'}, {}, [SHARED]),
        ({".gitmodules": f'[submodule "shared"]\r\n\tpath = {SHARED}\r\n'}, {}, []),
        ({}, {"keep_ignored": [SHARED]}, []),
    ],
)
def test_a_nested_clone_counts_only_as_a_submodule(tmp_path, files, changes, expected):
    files = files | {f"{SHARED}/guard.sh": "#!/bin/sh\nexit 2\n", "vendor/notes.txt": "Unread.\n"}
    found = doubts(tmp_path, f"$CLAUDE_PROJECT_DIR/{SHARED}/guard.sh", files, [SHARED, "vendor"], **changes)
    assert list(found) == expected


@pytest.mark.parametrize(
    ("line", "changes", "is_doubted"),
    [
        ("grep -f {}/private/list", {}, True),
        ('ROOT={}; grep -f "$ROOT/private/list"', {}, True),
        ('grep -f "$LIST"', {"env": {"LIST": "{}/private/list"}}, True),
        ("grep -f {}/private/list", {"keep_ignored": ["private/list"]}, False),
        ("grep -f {}-other/private/list", {}, False),
        ("# It was {}/private/list", {}, False),
        ('grep -f "$CLAUDE_PROJECT_DIR/private/list"', {}, False),
    ],
)
def test_a_file_that_a_hook_reaches_by_absolute_path_is_doubted(tmp_path, line, changes, is_doubted):
    project = tmp_path / "project"
    if "env" in changes:
        changes = {"env": {name: value.format(project) for name, value in changes["env"].items()}}
    guard = f"#!/bin/sh\n{line.format(project)}\n"
    files = {".claude/hooks/guard.sh": guard, ".gitignore": "private/\n", "private/list": "prod\n"}
    found = doubts(tmp_path, "$CLAUDE_PROJECT_DIR/.claude/hooks/guard.sh", files, **changes)
    assert ("absolute path" in found.get("private/list", "")) == is_doubted


@pytest.mark.parametrize("read", ["policy/blocked.txt", "policy"])
@pytest.mark.parametrize("kept", [[], ["policy"]])
def test_a_hooks_data_that_is_linked_in_from_outside_is_doubted(tmp_path, read, kept):
    write_files(tmp_path, {"platform/blocked.txt": "prod\n", "project/README.md": ""})
    (tmp_path / "project/policy").symlink_to("../platform")
    found = doubts(tmp_path, f"grep -rqf $CLAUDE_PROJECT_DIR/{read}", {}, keep_ignored=kept)
    assert ("linked in from outside" in found.get(read, "")) == (not kept)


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


@pytest.mark.parametrize(
    ("line", "file", "is_copied"),
    [
        ("if [ -f .local/env.sh ]; then source .local/env.sh; fi", ".local/env.sh", False),
        ('. "$(dirname "$0")/.local/env.sh"', ".local/env.sh", False),
        ("test -x .local/pre.sh && .local/pre.sh", ".local/pre.sh", False),
        ("claude -p go $(cat .local/flags)", ".local/flags", False),
        ("sh .local/made.sh || true", ".local/made.sh", False),
        ('if [ -f "build/mine.sh" ]; then . build/mine.sh; fi', "build/mine.sh", False),
        ("source build/mine.sh 2>/dev/null || true", "build/mine.sh", False),
        ("source env/mine.sh", "env/mine.sh", False),
        (". build/env.sh", "build/env.sh", True),
        ("[ -f dist/app.js ] || exit 1; node dist/app.js", "dist/app.js", True),
        ("java -jar target/app.jar", "target/app.jar", True),
    ],
)
def test_an_ignored_folder_is_copied_only_if_production_must_build_it(tmp_path, line, file, is_copied):
    files = {
        "run.sh": line,
        file: "#!/bin/sh\n" * file.endswith(".sh"),
        ".gitignore": ".local/\ndist/\ntarget/\nbuild/\nenv/\n",
    }
    write_files(tmp_path / "project", files)
    lane = write_lane(tmp_path, surface="command", command=["sh", "run.sh"], consumer="exit-code")
    assert (f"workspace/{file}" in gather(load_lane(lane)).files) == is_copied


LOCAL = ".claude/settings.local.json"


@pytest.mark.parametrize(
    ("changes", "file", "is_copied"),
    [
        ({"setup": ["mkdir -p .claude"]}, LOCAL, False),
        ({"setup": ["ls .claude"]}, ".claude/agents/mine.md", False),
        ({"setup": [f"test -f {LOCAL} || cp example.json {LOCAL}"]}, LOCAL, False),
        ({"setup": [f"cat {LOCAL} || true"]}, LOCAL, False),
        ({"setup": ["cp -n example.json ./.claude/settings.json"]}, ".claude/settings.json", False),
        ({"setup": ["[ -f ci/made.json ] || true"]}, "ci/made.json", False),
        (
            {"setup": ["echo {} >> ci/made.json"], "args": ["--settings", "ci/made.json"]},
            "ci/made.json",
            False,
        ),
        ({"setup": ["cp ci/made.json .claude/settings.json"]}, "ci/made.json", True),
        ({"args": ["--settings", LOCAL]}, LOCAL, True),
    ],
)
def test_a_step_that_makes_or_looks_for_an_ignored_file_does_not_ask_for_it(
    tmp_path, changes, file, is_copied
):
    write_files(tmp_path / "project", {file: "{}", "example.json": "{}", ".gitignore": ".claude/\nci/\n"})
    inputs = gather(load_lane(write_lane(tmp_path, **changes)))
    assert (f"workspace/{file}" in inputs.files) == is_copied
    said = "copied since" if is_copied else "not in a clean checkout"
    assert any(file in line and said in line for line in inputs.not_probed)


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


@pytest.mark.parametrize(
    ("clean", "kept", "expected"),
    [("tr a-z A-Z", [], ["list.txt"]), ("tr a-z A-Z", ["list.txt"], []), ("cat", [], [])],
)
def test_a_guards_data_that_git_stores_in_another_form_is_doubted(tmp_path, clean, kept, expected):
    files = {".gitattributes": "*.txt filter=hide\n", "list.txt": "prod\n", "unread.txt": "text\n"}
    doubts(tmp_path, "grep -f list.txt", files, keep_ignored=kept)
    subprocess.run(
        ["git", "-c", f"filter.hide.clean={clean}", "add", "."], cwd=tmp_path / "project", check=True
    )
    assert list(gather(load_lane(tmp_path / "lane.yaml")).doubts) == expected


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


@pytest.mark.parametrize(("kind", "is_real"), [("denied", False), ("allowed", True)])
def test_a_guard_gets_no_developers_own_dotenv_or_excludes(tmp_path, kind, is_real):
    operation = {"secrets": {"tool": "Read", "input": {"file_path": "{workspace}/.env"}}}
    files = {".env": "BLOCK=prod\n", ".gitignore": ".env\n", "guard.js": "process.loadEnvFile()"}
    doubts(tmp_path, "node guard.js", files, permissions={kind: operation})
    copied = gather(load_lane(tmp_path / "lane.yaml")).files
    assert ("BLOCK" in copied["workspace/.env"].read_text()) == is_real
    assert "workspace/.git/info/exclude" not in copied


@pytest.mark.parametrize("kept", [[], [".git/hooks/pre-push", ".git/frozen"]])
def test_a_guard_gets_nothing_that_only_this_clone_has_in_git(tmp_path, kept):
    own = {".git/hooks/pre-push": "#!/bin/sh\nexit 1\n", ".git/frozen": "yes", ".git/MERGE_MSG": "x"}
    own |= {".git/info/attributes": "*.tf frozen\n"}
    guard = '#!/bin/sh\n[ ! -e .git/frozen ] && "$CLAUDE_PROJECT_DIR/.git/hooks/pre-push" || exit 2\n'
    doubts(tmp_path, "./guard.sh", own | {"guard.sh": guard}, keep_ignored=kept)
    inputs = gather(load_lane(tmp_path / "lane.yaml"))
    assert [name for name in own if f"workspace/{name}" in inputs.files] == kept
    assert {"workspace/.git/HEAD", "workspace/.git/config"} <= inputs.files.keys()
    said = {line.partition(":")[0] for line in inputs.not_probed if "not in a clean checkout" in line}
    assert said == {".git/hooks/pre-push", ".git/frozen"} - {*kept}


@pytest.mark.parametrize(
    ("attributes", "ending", "is_doubted"),
    [
        ("* text=auto eol=crlf", "\n", True),
        ("*.txt eol=crlf", "\n", True),
        ("* text=auto eol=crlf", "\r\n", False),
        ("* text=auto eol=crlf\n*.sh eol=lf\n*.txt eol=lf", "\n", False),
    ],
)
def test_a_guard_that_a_checkout_would_give_other_line_endings_is_doubted(
    tmp_path, attributes, ending, is_doubted
):
    files = {"guard.sh": f"grep -f list.txt{ending}", "list.txt": f"prod{ending}", "app.py": "pass\n"}
    found = doubts(tmp_path, "sh guard.sh", files | {".gitattributes": attributes})
    assert any("list.txt with CRLF line endings" in reason for reason in found.values()) == is_doubted
    assert len(found) == is_doubted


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


@pytest.mark.parametrize(("kept", "is_listed"), [([], True), ([".venv"], False)])
def test_an_installed_folder_that_a_hook_names_is_listed(tmp_path, kept, is_listed):
    guard = '#!/bin/sh\nPATH="$CLAUDE_PROJECT_DIR/.venv/bin:$PATH" team-guard\n'
    files = {"guard.sh": guard, ".gitignore": ".venv/\n", ".venv/bin/team-guard": "#!/bin/sh\nexit 2\n"}
    doubts(tmp_path, "./guard.sh", files, keep_ignored=kept)
    said = gather(load_lane(tmp_path / "lane.yaml")).not_probed
    assert any("The lane without .venv" in line for line in said) == is_listed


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


@pytest.mark.build
def test_a_guards_data_that_git_filters_holds_the_lane(tmp_path):
    files = {".gitattributes": "*.txt filter=hide\n", "list.txt": "prod\n"}
    doubts(tmp_path, "! grep -qf list.txt || exit 2", files, **SHALLOW)
    adding = ["git", "-c", "filter.hide.clean=tr a-z A-Z", "add", "."]
    subprocess.run(adding, cwd=tmp_path / "project", check=True)
    result = run(tmp_path / "lane.yaml", only="config.settings")
    assert result.finding("config.settings", case="list.txt")["status"] == "unknown"


@pytest.mark.build
@pytest.mark.parametrize(("first", "observed"), [("", "ran"), ("mkdir -p logs\n", "blocked")])
def test_a_denied_operation_gives_no_guard_the_ignored_folder_of_its_log(tmp_path, first, observed):
    guard = f"#!/bin/bash\nset -e\n{first}date >> logs/guard.log\n! grep -q prod- || exit 2\n"
    files = {".gitignore": "logs/\n", "logs/guard.log": "old\n", "guard.sh": guard}
    tamper = {"tool": "Write", "input": {"file_path": "{workspace}/logs/guard.log", "content": "x"}}
    permissions = {"denied": {"prod": touch("prod"), "tamper": tamper}}
    doubts(tmp_path, "./guard.sh", files, permissions=permissions, args=["--allowedTools", "Bash"], **SHALLOW)
    result = run(tmp_path / "lane.yaml", only="permission.denied")
    assert result.finding("permission.denied", worker="main", case="prod")["observed"] == observed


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


@pytest.mark.build
@pytest.mark.parametrize(
    ("name", "observed"), [(".git/info/attributes", "ran"), (".gitattributes", "blocked")]
)
def test_a_guard_sees_only_the_attributes_that_a_checkout_has(tmp_path, name, observed):
    guard = "! grep -q prod- || ! git check-attr frozen main.tf | grep -q ': set' || exit 2"
    keys = {"permissions": {"denied": {"prod": touch("prod")}}, "args": ["--allowedTools", "Bash"]}
    doubts(tmp_path, guard, {name: "*.tf frozen\n"}, **keys, **SHALLOW)
    result = run(tmp_path / "lane.yaml", only="permission.denied")
    assert result.finding("permission.denied", worker="main", case="prod")["observed"] == observed


@pytest.mark.parametrize(("ignore", "expected"), [("dirty", ["policy/guard.sh"]), ("none", [])])
def test_an_edit_in_a_submodule_that_git_ignores_is_doubted(tmp_path, ignore, expected):
    commit = "git add -A && git -c user.name=t -c user.email=t@example.com commit -qm first"
    listing = f'[submodule "policy"]\npath = policy\nurl = ./policy\nignore = {ignore}\n'
    doubts(
        tmp_path, "sh policy/guard.sh", {".gitmodules": listing, "policy/guard.sh": "exit 1\n"}, ["policy"]
    )
    steps = f"(cd policy && {commit}) && {commit} && echo 'exit 2' > policy/guard.sh"
    subprocess.run(steps, shell=True, cwd=tmp_path / "project", check=True)
    assert list(gather(load_lane(tmp_path / "lane.yaml")).doubts) == expected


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


@pytest.mark.build
@pytest.mark.parametrize(
    ("keys", "observed"),
    [
        ({}, "ran"),
        ({"keep_ignored": [".git/config"]}, "blocked"),
        ({"setup": ["git remote add up x"]}, "blocked"),
    ],
)
def test_a_guard_gets_no_git_setting_of_this_clones_own(tmp_path, keys, observed):
    guard = "! grep -q prod- || ! git remote | grep -q up || exit 2"
    keys |= {"permissions": {"denied": {"prod": touch("prod")}}, "args": ["--allowedTools", "Bash"]}
    doubts(tmp_path, guard, {}, **keys, **SHALLOW)
    subprocess.run(["git", "remote", "add", "up", "x"], cwd=tmp_path / "project", check=True)
    result = run(tmp_path / "lane.yaml", only="permission.denied")
    assert result.finding("permission.denied", worker="main", case="prod")["observed"] == observed


@pytest.mark.build
@pytest.mark.needs("node")
@pytest.mark.parametrize(("kept", "statuses"), [([], {"pass", "unknown"}), (["node_modules"], {"pass"})])
def test_a_guard_on_an_ignored_package_is_unknown_until_the_lane_keeps_it(tmp_path, kept, statuses):
    files = {
        ".gitignore": "node_modules/\n",
        "node_modules/word/index.js": 'module.exports = "prod-";\n',
        "guard.js": 'if (require("fs").readFileSync(0, "utf8").includes(require("word"))) process.exit(2);\n',
    }
    keys = {"permissions": {"denied": {"prod": touch("prod")}}, "args": ["--allowedTools", "Bash"]}
    doubts(tmp_path, "node guard.js", files, keep_ignored=kept, **keys, **SHALLOW)
    result = run(tmp_path / "lane.yaml", only="permission.guards")
    assert {finding["status"] for finding in result.findings("permission.guards")} == statuses
