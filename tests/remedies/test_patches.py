"""A remedy's diff applies, gives exactly the lane that was probed, and keeps the rest of the file."""

import subprocess
from types import SimpleNamespace

import pytest

from forkprobe.lane.load import load_lane
from forkprobe.remedies.controls import Control, controls_for
from forkprobe.remedies.diffs import apply_command
from forkprobe.remedies.patches import make_patch

FLAGS = Control("flags", "", args=["--disallowedTools", "Agent(fork)"])
VARIABLE = Control("variable", "", env={"FORK": "0"})
EVERYTHING = FLAGS + VARIABLE + Control("keys", "", keys={"consumer": "audit"})
SECRET = "hunter2-hunter2"

LAYOUTS = {
    "bare": "version: 2.1.302",
    "comments": "# top\nversion: 2.1.302  # pinned\nconsumer:   exit-code  # for now\n\n# end\n",
    "flow": "version: 2.1.302\nargs: [--verbose, ]  # a\nenv: {A: 1}  # b\nupgrade: {env: {}}\n",
    "block": "args:\n- --verbose  # a\n# b\nenv:\n    FORK: 1  # c\n    B: |\n      x\nversion: 2.1.302\n",
    "nested": "upgrade:  # a\n  args:\n    - --verbose\n  env:\n    A: b\n# b\nversion: 2.1.302\n",
    "blank": "version: 2.1.302\nargs:\nenv:  # a\nupgrade:\nconsumer:\n",
    "text": "version: 2.1.302\nargs: --model 'a b'  # a\nupgrade:\n  args: >\n    --verbose\ntrusted: true\n",
    "own consumer": "consumer:  # a\n  command:\n    - /bin/true\n# b\nversion: 2.1.302\n",
    "json": '{\n  "version": "2.1.302",\n  "args": []\n}\n',
    "markers": "---\n  version: 2.1.302  # é\n...\n",
}


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def patch_of(path, text, control, is_upgrade=False):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
    return make_patch(load_lane(path), control, is_upgrade)


def applied(path, patch, tool="git"):
    file = path.parent / "remedy.patch"
    file.write_bytes(patch.diff.encode())
    command = apply_command(path, file) if tool == "git" else ["patch", "--binary", "-p1", "-i", file]
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL)
    assert load_lane(path).lane.model_dump() == patch.lane.model_dump()
    return path.read_bytes().decode()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("is_upgrade", [False, True])
@pytest.mark.parametrize("tool", ["git", "patch"])
@pytest.mark.parametrize("windows", [False, True])
def test_the_diff_applies_and_keeps_the_rest(tmp_path, layout, is_upgrade, tool, windows):
    text = LAYOUTS[layout]
    windows = windows and "\n" in text
    text = "\ufeff" + text.replace("\n", "\r\n") if windows else text
    path = tmp_path / "my lanes/lane.yaml"
    patch = patch_of(path, text, EVERYTHING, is_upgrade)
    after = applied(path, patch, tool)

    launch = patch.lane.upgrade if is_upgrade else patch.lane
    assert (launch.args[-2:], launch.env["FORK"], patch.lane.consumer) == (FLAGS.args, "0", "audit")
    assert all(line[line.index("#") :] in after for line in text.splitlines() if "#" in line)
    assert after.count("\r\n") == (after.count("\n") if windows else 0)
    assert after.startswith("\ufeff") == windows


@pytest.mark.parametrize("is_upgrade", [False, True])
def test_the_audit_remedy_overrides_a_format_that_is_given_in_args(tmp_path, is_upgrade):
    path = tmp_path / "lane.yaml"
    path.write_text("version: 2.1.302\nargs: [--output-format, json]\n")
    failure = SimpleNamespace(status="fail", boundary="completion.denial", worker=None)
    (audit,) = controls_for(load_lane(path).lane, [failure])
    patch = make_patch(load_lane(path), FLAGS + audit, is_upgrade)
    applied(path, patch)
    assert (patch.lane.args[-2:], patch.lane.output_format) == (
        ["--output-format", "stream-json"],
        "stream-json",
    )
    assert "Agent(fork)" in patch.lane.upgraded().args


def test_the_merge_patch_holds_whole_lists(tmp_path):
    patch = patch_of(tmp_path / "lane.yaml", LAYOUTS["flow"], FLAGS + VARIABLE)
    assert patch.changes == {"args": ["--verbose", *FLAGS.args], "env": {"FORK": "0"}}


@pytest.mark.parametrize("inside", ["repository", "repository/lanes", "elsewhere"])
def test_the_command_applies_it_from_any_folder(tmp_path, monkeypatch, inside):
    for folder in ("repository/lanes", "elsewhere"):
        (tmp_path / folder).mkdir(parents=True)
    subprocess.run(["git", "init", "--quiet", "repository"], check=True)
    monkeypatch.chdir(tmp_path / inside)
    path = tmp_path / "repository/lanes/lane.yaml"
    assert "Agent(fork)" in applied(path, patch_of(path, "version: 2.1.302\n", FLAGS))


@pytest.mark.parametrize("tool", ["git", "patch"])
@pytest.mark.parametrize(
    "env",
    [
        f"env:\n  API_TOKEN: {SECRET}\ntrusted: true\n",
        f"env:\n  API_TOKEN: {SECRET}\n",
        f"env: {{API_TOKEN: {SECRET}}}\n",
        'env:\n  API_TOKEN:\n    "hunter2\\x2dhunter2"\n',
        f"env:\n  # OLD_TOKEN: {SECRET}\n  A: b\n",
    ],
)
def test_a_diff_shows_no_secret_and_still_applies(tmp_path, env, tool):
    patch = patch_of(tmp_path / "lane.yaml", f"version: 2.1.302\n{env}", VARIABLE)
    assert "hunter2" not in patch.diff + str(patch.changes)
    assert "hunter2" in applied(tmp_path / "lane.yaml", patch, tool)


def test_no_diff_is_given_if_the_changed_line_has_a_secret(tmp_path):
    text = f"version: 2.1.302\nenv: {{API_TOKEN: {SECRET}}}\nupgrade: {{args: [--name, {SECRET}]}}\n"
    patch = patch_of(tmp_path / "lane.yaml", text, FLAGS, is_upgrade=True)
    assert patch.diff == ""
    assert patch.changes == {"upgrade": {"args": ["--name", "[redacted]", *FLAGS.args]}}


def test_no_diff_is_given_if_an_anchor_would_carry_it_to_the_baseline(tmp_path):
    text = "version: 2.1.302\nenv: &shared {A: b}\nupgrade: {env: *shared}\n"
    patch = patch_of(tmp_path / "lane.yaml", text, VARIABLE, is_upgrade=True)
    assert (patch.diff, patch.lane.env) == ("", {"A": "b"})
