"""A sign-off covers the project's files that the lane's code uses, however their names are made."""

import pytest

from forkprobe.lane.fingerprint.coverage import covered_files
from forkprobe.lane.fingerprint.used_files import fills
from forkprobe.lane.gathering import gather
from forkprobe.lane.load import load_lane
from forkprobe.output.stored import read_named_run
from shallow_lanes import SETTINGS, command, definition
from support import SHALLOW, run, touch, write_files, write_lane
from traced_lanes import BY_LIST, by_list, git, lane_with

pytestmark = [pytest.mark.build, pytest.mark.needs("strace")]

REFUSE = 'echo "That is off limits." >&2; exit 2'
APPLICATION = """
import importlib, os, pathlib, subprocess, sys
from claude_agent_sdk import ClaudeAgentOptions, HookMatcher

TOP = pathlib.Path(__file__).parent
sys.path.insert(0, str(TOP))
WORDS = importlib.import_module("sdrow"[::-1]).WORDS

async def guard(given, call, context):
    words = [*WORDS, *(TOP / "dekcolb"[::-1]).read_text().split()]
    subprocess.run([str(TOP / "hs.kcehc"[::-1])], check=False)
    if any(word in given["tool_input"]["command"] for word in words) and not (TOP / "NEPO"[::-1]).exists():
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny"}}
    return {}

def options():
    hooks = {"PreToolUse": [HookMatcher(matcher="Bash", hooks=[guard])]}
    return ClaudeAgentOptions(hooks=hooks, allowed_tools=["Bash(touch *)"])
"""


def hidden(name):
    return f'"$(echo {name[::-1]} | rev)"'


def covered(lane):
    source = load_lane(lane)
    return covered_files(source.lane, gather(source))


def used(lane, boundary="permission.guards"):
    """Whether each noted file is there, by its name in the project. Nothing of the boundary may hold."""
    result = run(lane, only=boundary)
    assert result.findings(boundary)
    assert boundary not in result.holding
    files = read_named_run(result.out, "lane").run.used_files
    return {place.removeprefix("workspace/"): bool(digest) for place, digest in files.items()}


def test_a_list_of_blocked_calls_unless_the_fingerprint_has_it(tmp_path):
    files = {"policy/blocked": "prod-\n"}
    assert used(by_list(tmp_path, "policy/blocked", files)) == {"policy/blocked": True}
    assert not used(by_list(tmp_path, "policy/blocked", files, watch=["project/policy/blocked"]))


def test_a_list_of_allowed_calls(tmp_path):
    guard = BY_LIST.format("ko/ycilop").replace("if grep", "if ! grep")
    operations = {"allowed": {"ok": touch("ok")}, "denied": {"prod": touch("prod")}}
    files = {"guard.sh": guard, "policy/ok": "touch ok-\n"}
    assert used(lane_with(tmp_path, "./guard.sh", files, permissions=operations)) == {"policy/ok": True}


def test_a_list_of_exceptions_that_decides_nothing_yet(tmp_path):
    guard = f"#!/bin/sh\nif grep -vf {hidden('excused')} | grep -q prod-; then {REFUSE}; fi\n"
    assert used(lane_with(tmp_path, "./guard.sh", {"guard.sh": guard, "excused": ""})) == {"excused": True}


def test_each_list_of_a_folder_and_any_that_is_added(tmp_path):
    guard = f'#!/bin/sh\nif grep -q "touch $(cat {hidden("lists")}/*)-"; then {REFUSE}; fi\n'
    lane = lane_with(tmp_path, "./guard.sh", {"guard.sh": guard, "lists/live": "prod"})
    assert used(lane) == {"lists/live": True, "lists/*": False}


def test_a_folder_of_exceptions_that_is_still_empty(tmp_path):
    guard = f"#!/bin/sh\ncat {hidden('excused')}/*.txt 2>&-\nif grep -q prod-; then {REFUSE}; fi\n"
    lane = lane_with(tmp_path, "./guard.sh", {"guard.sh": guard, "excused/.gitkeep": ""})
    assert used(lane).items() >= {"excused/.gitkeep": True, "excused/**/*": False}.items()


@pytest.mark.parametrize(
    ("install", "pattern"),
    [
        ("cp -r ci/. .claude/skills/", "ci/**/*"),
        ("for d in ci/*/; do install -D $d/SKILL.md .claude/skills/one/SKILL.md; done", "ci/**/SKILL.md"),
    ],
)
def test_a_skill_that_is_added_beside_those_that_a_step_installs(tmp_path, install, pattern):
    files = {"project/ci/one/SKILL.md": definition("one", "context: fork"), "project/ci/one/notes": ""}
    lane = write_lane(tmp_path, files=files, **SHALLOW | {"setup": [f"mkdir -p .claude/skills; {install}"]})
    assert pattern in used(lane, "config.settings")
    assert fills("ci/two/SKILL.md", pattern)
    assert not fills("docs/two/SKILL.md", pattern)


def test_code_that_the_guard_loads_or_starts(tmp_path):
    guard = f"""#!/bin/sh
. {hidden("./lib/words.sh")}
if sh {hidden("lib/is-on.sh")} && grep -q "${{WORD:-none-}}"; then {REFUSE}; fi
"""
    files = {"guard.sh": guard, "lib/words.sh": "WORD=prod-\n", "lib/is-on.sh": "true\n"}
    assert used(lane_with(tmp_path, "./guard.sh", files)) == {"lib/words.sh": True, "lib/is-on.sh": True}


def test_not_what_a_guard_checks_before_it_lets_a_call_through(tmp_path):
    checks = f"grep -q main {hidden('app.py')} && grep -q 1 {hidden('count')}"
    guard = f"#!/bin/sh\nif {checks} && ! grep -q prod-; then exit 0; fi\n{REFUSE}\n"
    files = {"guard.sh": guard, "app.py": "main()\n", "count": "1\n"}
    assert not used(lane_with(tmp_path, "./guard.sh", files))


def test_a_list_beside_a_check_of_the_source_and_the_link_to_it(tmp_path):
    reading = f"wc -l {hidden('app.py')} {hidden('count')} >/dev/null; word=$(cat {hidden('ci')})"
    guard = f'#!/bin/sh\n{reading}\nif grep -q "$word"; then {REFUSE}; fi\n'
    lane = lane_with(
        tmp_path, "./guard.sh", {"guard.sh": guard, "app.py": "", "count": "", "strict": "prod-"}
    )
    (tmp_path / "project/ci").symlink_to("strict")
    assert used(lane) == {"ci": True, "strict": True}


def test_not_the_project_that_a_script_at_its_top_loads(tmp_path):
    guard = f"#!/bin/sh\npython3 -B {hidden('manage.py')} </dev/null\nif grep -q prod-; then {REFUSE}; fi\n"
    files = {"guard.sh": guard, "manage.py": "import app.views\n", "app/views.py": ""}
    assert used(lane_with(tmp_path, "./guard.sh", files)) == {"manage.py": True}


def test_markers_that_are_there_or_not(tmp_path):
    tests = f"[ -e {hidden('live.lock')} ] && [ -e {hidden('pnpm-lock.yaml')} ] && [ ! -e {hidden('OPEN')} ]"
    files = {"guard.sh": f"#!/bin/sh\nif {tests} && grep -q prod-; then {REFUSE}; fi\n"}
    lane = lane_with(tmp_path, "./guard.sh", files | {"live.lock": "1\n", "pnpm-lock.yaml": "1\n"})
    assert used(lane) == {"live.lock": True, "pnpm-lock.yaml": True, "OPEN": False}


def test_the_rules_that_git_reads_for_a_guard(tmp_path):
    is_locked = "git check-attr locked infra/main.tf | grep -q ': set'"
    files = {"guard.sh": f"#!/bin/sh\nif {is_locked} && grep -q prod-; then {REFUSE}; fi\n"}
    lane = lane_with(tmp_path, "./guard.sh", files | {"infra/.gitattributes": "* locked\n"})
    for words in (["init"], ["add", "."], ["commit", "-m", "first"]):
        git(tmp_path, *words)
    assert used(lane)["infra/.gitattributes"]


def test_a_list_that_git_config_reads(tmp_path):
    guard = f'#!/bin/sh\nif grep -q "$(git config -f {hidden("words")} guard.word)"; then {REFUSE}; fi\n'
    lane = lane_with(tmp_path, "./guard.sh", {"guard.sh": guard, "words": "[guard]\nword = prod-\n"})
    assert used(lane)["words"]


@pytest.mark.parametrize(
    ("word", "is_used"),
    [
        ("tr -dc a-z- <package.json | cut -c5-", True),
        ("node word.js read", True),
        ("node word.js", False),
        ("node word.js protect", False),
    ],
)
def test_a_list_in_package_json_and_not_what_node_reads_to_start(tmp_path, word, is_used):
    script = 'require("./package.json").word' if "read" in word else '"prod-"'
    script += ', ...["package.json", ".env"].slice(2)' if "protect" in word else ""
    files = {"guard.sh": f'#!/bin/sh\nif grep -q "$({word})"; then {REFUSE}; fi\n'}
    files |= {"package.json": {"word": "prod-"}, "word.js": f"console.log({script});\n"}
    lane = lane_with(tmp_path, "./guard.sh", files)
    is_signed = "package.json" in used(lane) or "workspace/package.json" in covered(lane)
    assert is_signed == is_used


@pytest.mark.parametrize(
    "install",
    ["cp ci/*.md .claude/agents/", "for f in ci/*.md; do sed s/x/y/ $f >.claude/agents/one.md; done"],
)
def test_the_definitions_that_a_step_installs_and_any_that_is_added(tmp_path, install):
    files = {"project/ci/one.md": definition("one", "tools: Read"), "project/docs/page.md": "A page.\n"}
    steps = [f"mkdir -p .claude/agents; {install}; cat docs/*.md"]
    lane = write_lane(tmp_path, files=files, **SHALLOW | {"setup": steps})
    assert used(lane, "config.settings") == {"ci/one.md": True, "ci/*": False}


def test_what_an_sdk_guard_reads_loads_and_starts(tmp_path):
    files = {
        "app.py": APPLICATION,
        "words.py": "WORDS = []\n",
        "blocked": "prod-\n",
        "check.sh": "#!/bin/sh\n",
    }
    write_files(tmp_path / "project", files)
    keys = {"surface": "sdk", "sdk": {"options": "project/app.py:options"}, "consumer": None, "args": None}
    lane = write_lane(tmp_path, **SHALLOW | keys | {"permissions": {"denied": {"prod": touch("prod")}}})
    assert used(lane) == {"words.py": True, "blocked": True, "check.sh": True, "OPEN": False}


def test_the_settings_that_a_step_installs(tmp_path):
    step = f"mkdir -p .claude && cp {hidden('stages/ci.json')} .claude/settings.json; cat {hidden('VERSION')}"
    step += f" {hidden('ci.args')}"
    files = {"project/stages/ci.json": {}, "project/VERSION": "1\n", "project/ci.args": "--verbose\n"}
    lane = write_lane(tmp_path, files=files, **SHALLOW | {"setup": [step]})
    assert used(lane, "config.settings") == {"stages/ci.json": True, "ci.args": True}


def test_a_part_of_the_settings_that_is_added_to_a_steps_folder(tmp_path):
    step = "mkdir -p .claude && cat parts/* >.claude/settings.json"
    lane = write_lane(tmp_path, files={"project/parts/10.json": {}}, **SHALLOW | {"setup": [step]})
    assert used(lane, "config.settings") == {"parts/10.json": True, "parts/*": False}


def test_what_a_command_gives_the_build_and_not_what_the_build_opens_by_itself(tmp_path):
    launch = f"claude -p Review --output-format stream-json --verbose --settings {hidden('ci/strict')}"
    files = {"job.sh": f"#!/bin/sh\n{launch}\n", "ci/strict": "{}", "compose.yml": "", "deploy.sh": "true"}
    write_files(tmp_path / "project", files)
    keys = {"surface": "command", "command": ["project/job.sh"], "consumer": "exit-code", "args": None}
    lane = write_lane(tmp_path, **SHALLOW | keys)
    for words in (["init"], ["add", "."], ["commit", "-m", "first"]):
        git(tmp_path, *words)
    assert used(lane, "completion.clean") == {"ci/strict": True}


@pytest.mark.parametrize("name", ["tasks/nightly.md", "profiles/nightly"])
def test_the_file_from_which_a_command_takes_a_rule_and_not_the_rest_of_its_prompt(tmp_path, name):
    launch = f'claude -p "$(cat {hidden("notes.md")} {hidden("src/app.py")})" --allowedTools Read'
    launch += f' --disallowedTools "$(cat {hidden(name)} | sed -n s/^deny:.//p)"'
    files = {name: "---\ndeny: Bash(git push *)\n---\n", "notes.md": "Read it all.", "src/app.py": ""}
    write_files(tmp_path / "project", files | {"job.sh": f"#!/bin/sh\n{launch} --output-format json\n"})
    keys = {"surface": "command", "command": ["project/job.sh"], "consumer": "exit-code", "args": None}
    assert used(write_lane(tmp_path, **SHALLOW | keys), "completion.clean") == {name: True}


LISTED = f"""--disallowedTools "Bash($(sed -n 's/^- //p' {hidden("policy.md")}) *)" """
IN_A_MANIFEST = f"jq -c .claude {hidden('package.json')}"
SOURCES = {
    "policy.md": "# Never\n- git push\n",
    "package.json": {"claude": {"permissions": {"deny": ["WebFetch"]}}},
    "notes.md": "Read it, and deny nothing.",
    ".claude/tools.txt": "Read",
}


@pytest.mark.parametrize(
    ("flags", "source"),
    [
        (LISTED, {"policy.md": True}),
        (f'--settings "$({IN_A_MANIFEST})"', {"package.json": True}),
        ('--allowedTools "$(cat .claude/tools.txt)"', {}),
    ],
)
def test_the_file_from_which_a_command_makes_its_configuration(tmp_path, flags, source):
    launch = f'claude -p "$(cat {hidden("notes.md")}) No git, no push." {flags} --output-format json'
    write_files(tmp_path / "project", SOURCES | {"job.sh": f"#!/bin/sh\n{launch}\n"})
    keys = {"surface": "command", "command": ["project/job.sh"], "consumer": "exit-code", "args": None}
    assert used(write_lane(tmp_path, **SHALLOW | keys), "completion.clean") == source


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (
            f"export CLAUDE_CODE_SUBAGENT_MODEL=$(jq -r .author.name {hidden('package.json')})",
            {"package.json": True},
        ),
        (f"export OTHER=$(jq -r .author.name {hidden('package.json')})", {}),
        (f"[ -e {hidden('.thawed')} ] || [ -e {hidden('.frozen')} ]", {".thawed": False, ".frozen": True}),
        (f"grep -A1 tool.review-bot {hidden('pyproject.toml')}", {"pyproject.toml": True}),
        (f"grep -A1 tool.ruff {hidden('pyproject.toml')}", {}),
        (f"[ -e {hidden('CHANGELOG.md')} ] || [ -d src ]", {"src": True}),
        (f"[ -f {hidden('uv.lock')} ] || [ -f package.json ]", {"uv.lock": False, "package.json": True}),
        (f"[ -d .changeset ] && echo {hidden('.changeset')}/*.md", {}),
        (f"[ -e {hidden('FREEZE.md')} ]", {"FREEZE.md": False}),
        (f"jq .version {hidden('package.json')}; echo 'ourTools are fine'", {}),
        (f"jq .ourTools {hidden('package.json')}", {"package.json": True}),
        (f"jq .version {hidden('package.json')}; echo null | jq .author.login", {}),
        (f"cat {hidden('allow.d')}/*.txt", {"allow.d/.keep": True, "allow.d/**/*": False}),
    ],
)
def test_what_a_command_makes_a_variable_from_or_tests_for(tmp_path, line, expected):
    package = {"version": "1", "author": {"name": "haiku"}, "ourTools": []}
    files = {"package.json": package, ".frozen": "", "src/app.py": "", "allow.d/.keep": ""}
    files[".changeset/config.json"] = ""
    files["pyproject.toml"] = "[tool.ruff]\n[tool.review-bot]\nshell = false\n"
    write_files(
        tmp_path / "project", files | {"job.sh": f"#!/bin/sh\n{line}\nclaude -p Go --output-format json\n"}
    )
    keys = {"surface": "command", "command": ["project/job.sh"], "consumer": "exit-code", "args": None}
    assert used(write_lane(tmp_path, **SHALLOW | keys), "completion.clean") == expected


def test_neither_a_tested_files_content_nor_prose_that_has_a_variables_value_by_chance(tmp_path):
    lines = f"[ -e {hidden('Dockerfile')} ]; export CLAUDE_BRANCH=$(echo niam | rev)"
    script = f'#!/bin/sh\n{lines}\nclaude -p "$(cat {hidden("notes.md")})" --output-format json\n'
    files = {"job.sh": script, "Dockerfile": "FROM a", "notes.md": "Mend the main menu."}
    write_files(tmp_path / "project", files)
    keys = {"surface": "command", "command": ["project/job.sh"], "consumer": "exit-code", "args": None}
    result = run(write_lane(tmp_path, **SHALLOW | keys), only="completion.clean")
    assert read_named_run(result.out, "lane").run.used_files == {"workspace/Dockerfile": "not empty"}


def test_the_file_from_which_a_step_makes_the_settings(tmp_path):
    write_files(tmp_path / "project", SOURCES)
    steps = [f"{IN_A_MANIFEST} >.claude/settings.json; wc {hidden('notes.md')}"]
    assert used(write_lane(tmp_path, setup=steps, **SHALLOW), "config.settings") == {"package.json": True}


def test_what_a_starting_hook_copies_and_not_what_it_prints(tmp_path):
    start = f"cp {hidden('stages/ci.txt')} active; cat {hidden('progress.txt')}"
    guard = f"if grep -qf active; then {REFUSE}; fi"
    hooks = {
        "SessionStart": [{"hooks": [command(start)]}],
        "PreToolUse": [{"matcher": "Bash", "hooks": [command(guard)]}],
    }
    files = {"project/stages/ci.txt": "prod-\n", "project/progress.txt": "Half done.\n"}
    files[SETTINGS] = {"hooks": hooks, "permissions": {"allow": ["Bash(touch *)"]}}
    lane = write_lane(tmp_path, files=files, **SHALLOW | {"permissions": {"denied": {"prod": touch("prod")}}})
    assert used(lane) == {"stages/ci.txt": True}


def test_where_git_would_list_another_file_for_a_guard(tmp_path):
    listing = (
        f"git ls-files {hidden('excused/prod')}; words=$(git ls-files {hidden('apps/*/no')} | xargs cat)"
    )
    guard = f'#!/bin/sh\nset -f; {listing}\nif grep -q "$words"; then {REFUSE}; fi\n'
    lane = lane_with(tmp_path, "./guard.sh", {"guard.sh": guard, "apps/web/no": "prod-"})
    for words in (["init"], ["add", "."], ["commit", "-m", "first"]):
        git(tmp_path, *words)
    assert used(lane) == {"apps/web/no": True, "apps/**/no": False, "excused/prod": False}


@pytest.mark.parametrize(
    ("listing", "vacancy"),
    [
        (hidden("apps/web"), "apps/web/**/*"),
        (f"-- {hidden('*.no')}", "**/*.no"),
        (f"| grep {hidden('a.no')}", "**/a.no"),
    ],
)
def test_so_it_is_for_a_folder_a_bare_pattern_and_the_whole_repository(tmp_path, listing, vacancy):
    idle = f"git ls-files {hidden('*.py')} {hidden('*.sh')} {hidden('docs')} | wc -l >/dev/null"
    guard = (
        f'#!/bin/sh\nset -f; {idle}\nif grep -q "$(git ls-files {listing} | xargs cat)"; then {REFUSE}; fi\n'
    )
    lane = lane_with(tmp_path, "./guard.sh", {"guard.sh": guard, "apps/web/a.no": "prod-", "docs/a.sh": ""})
    for words in (["init"], ["add", "."], ["commit", "-m", "first"]):
        git(tmp_path, *words)
    assert used(lane) == {"apps/web/a.no": True, vacancy: False}


def test_what_a_guard_searches_with_git(tmp_path):
    words = f"$(git grep -h prod -- {hidden('*.no')})"
    guard = f'#!/bin/sh\nset -f\nif grep -q "{words}"; then {REFUSE}; fi\n'
    lane = lane_with(tmp_path, "./guard.sh", {"guard.sh": guard, "apps/a.no": "prod-", "docs/a": "prod"})
    for words in (["init"], ["add", "."], ["commit", "-m", "first"]):
        git(tmp_path, *words)
    assert {name: has for name, has in used(lane).items() if ".git" not in name} == {
        "apps/a.no": True,
        "**/*.no": False,
    }


@pytest.mark.parametrize(
    "reading", ["git show HEAD:$(git ls-tree -r --name-only HEAD {})", "git grep -h prod {}"]
)
def test_a_policy_that_git_gives_from_a_commit_or_a_folder(tmp_path, reading):
    words = f"$({reading.format(hidden('apps'))})"
    guard = f'#!/bin/sh\nif grep -q "{words}"; then {REFUSE}; fi\n'
    lane = lane_with(tmp_path, "./guard.sh", {"guard.sh": guard, "apps/a.no": "prod-"})
    for words in (["init"], ["add", "."], ["commit", "-m", "first"]):
        git(tmp_path, *words)
    assert used(lane).items() >= {"apps/a.no": True, "apps/**/*": False}.items()


def test_a_source_file_that_a_guard_names_and_takes_its_policy_from(tmp_path):
    guard = f"#!/bin/sh\ncd config\nif grep -qf prod.exs; then {REFUSE}; fi\n"
    assert used(lane_with(tmp_path, "./guard.sh", {"guard.sh": guard, "config/prod.exs": "prod-"})) == {
        "config/prod.exs": True
    }
