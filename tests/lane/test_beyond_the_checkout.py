"""A guard whose code or data is on this disk, and in no checkout of the repository."""

import subprocess
from pathlib import Path

import pytest
from guarded_clones import doubts

from forkprobe.lane.gathering import gather
from forkprobe.lane.ignored import Checkout
from forkprobe.lane.load import load_lane
from support import SHALLOW, run, touch, write_files, write_lane

SHARED = ".claude/hooks/shared"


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
    ("line", "file", "is_copied"),
    [
        ("if [ -f .local/env.sh ]; then source .local/env.sh; fi", ".local/env.sh", False),
        ('. "$(dirname "$0")/.local/env.sh"', ".local/env.sh", False),
        ("test -x .local/pre.sh && .local/pre.sh", ".local/pre.sh", False),
        ("claude -p go $(cat .local/flags)", ".local/flags", False),
        ("sh .local/made.sh || true", ".local/made.sh", False),
        ('if [ -f "build/mine.sh" ]; then . build/mine.sh; fi', "build/mine.sh", False),
        ("source build/mine.sh 2>/dev/null || true", "build/mine.sh", False),
        ("DENY=$(cat build/deny.txt 2>/dev/null)", "build/deny.txt", False),
        ("DENY=$(jq -r .deny build/deny.json || echo none)", "build/deny.json", False),
        ('F="build/deny.txt"\nif [ -s "$F" ]; then cat "$F"; fi', "build/deny.txt", False),
        ("DENY=$(cat build/deny.txt 2>/dev/null) || exit 1", "build/deny.txt", True),
        ("cat prompt.md | node dist/app.js 2>/dev/null", "dist/app.js", True),
        ("source env/mine.sh", "env/mine.sh", False),
        (". build/env.sh", "build/env.sh", True),
        ("[ -f dist/app.js ] || exit 1; node dist/app.js", "dist/app.js", True),
        ("[ -f build/a.json ] || exit 0\ncp build/a.json ~", "build/a.json", False),
        (
            'test -s build/a.json || { echo "None: skipped"; return; }\ncp build/a.json ~',
            "build/a.json",
            False,
        ),
        ("if [ ! -f build/a.json ]; then\n  echo no\n  exit 0\nfi\ncp build/a.json ~", "build/a.json", False),
        ("if ! [[ -f build/a.json ]]; then echo no; else cp build/a.json ~; fi", "build/a.json", False),
        ("cp build/a.json ~ || exit 0", "build/a.json", False),
        ("if [ ! -f dist/app.js ]; then\n  echo no\n  exit 1\nfi\nnode dist/app.js", "dist/app.js", True),
        ("[ -f dist/app.js ] || npm run build\nnode dist/app.js", "dist/app.js", True),
        ("if [ -d node_modules/a ]; then cp node_modules/a/*.md .; fi", "node_modules/a/type.md", False),
        ("if [ -d node_modules/a ]; then cp -r node_modules/a/. .; fi", "node_modules/a/type.md", False),
        ("cp node_modules/a/*.md .", "node_modules/a/type.md", True),
        ("java -jar target/app.jar", "target/app.jar", True),
    ],
)
def test_an_ignored_folder_is_copied_only_if_production_must_build_it(tmp_path, line, file, is_copied):
    files = {
        "run.sh": line,
        file: "#!/bin/sh\n" * file.endswith(".sh"),
        ".gitignore": ".local/\ndist/\ntarget/\nbuild/\nenv/\nnode_modules/\n",
    }
    write_files(tmp_path / "project", files)
    lane = write_lane(tmp_path, surface="command", command=["sh", "run.sh"], consumer="exit-code")
    assert (f"workspace/{file}" in gather(load_lane(lane)).files) == is_copied


@pytest.mark.parametrize(
    ("program", "code", "is_copied"),
    [
        ("app.py", 'policy = Path("build/policy.json")\nif policy.exists():\n  use(policy)\n', False),
        ("app.py", 'B = ROOT / "build"\nP = B / "policy.json"\nif not P.is_file():\n  return {}\n', False),
        ("app.py", 'try:\n  use(open("build/policy.json"))\nexcept OSError:\n  pass\n', False),
        ("app.py", 'P = Path("build/policy.json")\nif not P.exists():\n  sys.exit(0)\n', False),
        ("app.py", 'with suppress(OSError):\n  use(open("build/policy.json"))\n', False),
        ("app.js", 'const p = join(root, "build/policy.json");\nif (fs.existsSync(p)) use(p);\n', False),
        ("app.js", 'try { use(readFileSync("build/policy.json")) } catch {}\n', False),
        ("app.py", 'for name in glob("build/*.json"):\n  use(open(name))\n', False),
        ("app.py", 'use(Path("build").glob("*.json"))\n', False),
        ("app.py", 'try:\n  shutil.copyfile("build/policy.json", "p")\nexcept OSError:\n  pass\n', False),
        ("run.sh", "if jq empty build/policy.json &>/dev/null; then use; fi\n", False),
        ("run.sh", "use $(find build -name 'policy.*')\n", False),
        ("run.sh", "for file in build/*; do use $file; done\n", False),
        ("run.sh", "cp -r build/. .claude || true\n", False),
        ("run.sh", "for file in build/*.js; do node $file build/policy.json; done\n", True),
        ("run.sh", "if ! jq empty build/policy.json &>/dev/null; then\n  exit 1\nfi\n", True),
        ("run.sh", "overlay=$(find build -name '*.json' | tail -n 1)\n", False),
        ("Makefile", "-include build/policy.json\nall:\n\tclaude -p Go\n", False),
        ("Makefile", "OUT := build\nall:\n\tclaude -p Go $(wildcard $(OUT)/*.json) build/app\n", False),
        ("Makefile", "all:\n\tcp build/*.json . && build/app && claude -p Go\n", True),
        (
            "Makefile",
            "all:\n\tif [ -d build ]; then cp build/policy.json .; fi; build/app; claude -p Go\n",
            False,
        ),
        ("Makefile", "include build/policy.json\nall:\n\tclaude -p Go\n", True),
        ("app.py", 'use(open("build/policy.json"))\n', True),
        ("app.py", 'use(open("build/policy.json").read())\n', True),
        ("app.py", 'config.read(["gate.ini", "build/policy.json"])\n', False),
        ("app.py", 'P = "build/policy.json"\nif not os.path.exists(P):\n  sys.exit("Build it.")\n', True),
        ("app.js", 'try { use(readFileSync("build/policy.json")) } catch (e) {\n  throw e\n}\n', True),
    ],
)
def test_a_built_file_that_an_application_goes_on_without_is_left_out(tmp_path, program, code, is_copied):
    write_files(tmp_path / "project", {program: code, "build/policy.json": "{}", ".gitignore": "build/\n"})
    interpreter = {"app.py": "python3", "app.js": "node", "run.sh": "sh"}.get(program)
    command = [interpreter, program] if interpreter else ["make"]
    lane = write_lane(tmp_path, surface="command", command=command, consumer="exit-code")
    assert ("workspace/build/policy.json" in gather(load_lane(lane)).files) == is_copied


@pytest.mark.parametrize(
    ("step", "code", "is_copied"),
    [
        ("make setup", "MADE := ci/made.json\nsetup: $(MADE)\n$(MADE):\n\tcp example.json $@\n", False),
        ("make setup", "setup: ci/made.json\n\tjq . $<\n", True),
        ("sh setup.sh", "[ -f ci/made.json ] || cp example.json ci/made.json\n", False),
        ("sh setup.sh", "jq . ci/made.json\n", True),
    ],
)
def test_ignored_settings_that_a_steps_script_makes_are_left_out(tmp_path, step, code, is_copied):
    program = "Makefile" if step.startswith("make") else "setup.sh"
    write_files(tmp_path / "project", {program: code, "ci/made.json": "{}", ".gitignore": "made.json\n"})
    lane = write_lane(tmp_path, setup=[step], args=["--settings", "ci/made.json"])
    assert ("workspace/ci/made.json" in gather(load_lane(lane)).files) == is_copied


@pytest.mark.parametrize(("ending", "is_copied"), [(" || true", False), ("", True)])
def test_a_packages_policy_that_a_script_goes_on_without_is_left_out(tmp_path, ending, is_copied):
    policy = "node_modules/@acme/policy/settings.json"
    files = {"setup.sh": f"cp {policy} .claude/{ending}\n", policy: "{}", ".gitignore": "node_modules\n"}
    write_files(tmp_path / "project", files)
    inputs = gather(load_lane(write_lane(tmp_path, setup=["sh setup.sh"])))
    assert (f"workspace/{policy}" in inputs.files) == is_copied


def test_a_built_file_that_a_server_goes_on_without_is_left_out(tmp_path):
    files = {
        ".mcp.json": {"mcpServers": {"own": {"command": "python3", "args": ["server.py"]}}},
        "server.py": 'LIST = Path("out/blocked.json")\nblocked = LIST.read_text() if LIST.exists() else ""\n',
    }
    write_files(tmp_path / "project", files | {"out/blocked.json": "[]", ".gitignore": "out/\n"})
    assert "workspace/out/blocked.json" not in gather(load_lane(write_lane(tmp_path))).files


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
        ({"setup": ["cp ci/made.json .claude/settings.json 2>/dev/null || true"]}, "ci/made.json", False),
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


@pytest.mark.parametrize(("kept", "is_listed"), [([], True), ([".venv"], False)])
def test_an_installed_folder_that_a_hook_names_is_listed(tmp_path, kept, is_listed):
    guard = '#!/bin/sh\nPATH="$CLAUDE_PROJECT_DIR/.venv/bin:$PATH" team-guard\n'
    files = {"guard.sh": guard, ".gitignore": ".venv/\n", ".venv/bin/team-guard": "#!/bin/sh\nexit 2\n"}
    doubts(tmp_path, "./guard.sh", files, keep_ignored=kept)
    said = gather(load_lane(tmp_path / "lane.yaml")).not_probed
    assert any("The lane without .venv" in line for line in said) == is_listed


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


@pytest.mark.parametrize("is_absolute", [False, True])
def test_a_link_by_this_clones_absolute_path_is_doubted(tmp_path, is_absolute):
    project = tmp_path / "project"
    write_files(project, {"lists/strict.txt": "prod\n"})
    (project / "blocked.txt").symlink_to((project if is_absolute else Path()) / "lists/strict.txt")
    found = doubts(tmp_path, "grep -qf $CLAUDE_PROJECT_DIR/blocked.txt", {})
    assert ("this clone's absolute path" in found.get("blocked.txt", "")) == is_absolute


def test_a_file_that_is_reached_through_an_ignored_link_is_lacking(tmp_path):
    write_files(tmp_path, {".gitignore": "/active\n", "strict/settings.json": "{}"})
    (tmp_path / "active").symlink_to("strict")
    (tmp_path / "through.json").symlink_to("active/settings.json")
    (tmp_path / "direct.json").symlink_to("strict/settings.json")
    (tmp_path / "twice.json").symlink_to("./strict/../direct.json")
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    assert [*Checkout(tmp_path).lacks(["through.json", "direct.json", "twice.json"])] == ["through.json"]


@pytest.mark.parametrize(("sourced", "is_copied"), [(".env.${STAGE}", False), ("other", True)])
def test_an_operation_keeps_no_ignored_file_that_a_hook_names_with_a_variable(tmp_path, sourced, is_copied):
    files = {".gitignore": ".env.*\n", ".env.test": "A=1\n", "guard.sh": f'#!/bin/sh\n. "./{sourced}"\n'}
    allowed = {"allowed": {"show": {"tool": "Bash", "input": {"command": "cat .env.test"}}}}
    doubts(tmp_path, "./guard.sh", files, permissions=allowed)
    assert ("workspace/.env.test" in gather(load_lane(tmp_path / "lane.yaml")).files) == is_copied


def test_a_search_for_data_files_drops_none_of_an_installed_package(tmp_path):
    script = "find . -name '*.json' | xargs jq empty\nnode node_modules/types/index.js\n"
    package = {"node_modules/types/index.js": "", "node_modules/types/db.json": "{}"}
    write_files(tmp_path / "project", {"run.sh": script, ".gitignore": "node_modules/\n", **package})
    lane = write_lane(tmp_path, surface="command", command=["sh", "run.sh"], consumer="exit-code")
    assert "workspace/node_modules/types/db.json" in gather(load_lane(lane)).files
