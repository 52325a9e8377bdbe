from datetime import date
from pathlib import Path

import pytest

from forkprobe.errors import InputError
from forkprobe.lane.load import load_lane, load_lanes

WAIVER = "waivers:\n  - reason: torn down\n    owner: release@example.com\n"
OPERATION = "permissions:\n  allowed:\n    notes:\n      tool: Bash\n"


@pytest.fixture
def load(tmp_path):
    """Loads a lane whose first line gives the version."""

    def load(text):
        (tmp_path / "lane.yaml").write_text(f"version: 2.1.302\n{text}\n")
        return load_lane(tmp_path / "lane.yaml").lane

    return load


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("surfce: print", 2, "surfce: unknown key; did you mean `surface`?"),
        ("ownr:", 2, "did you mean `owner`?"),
        ("delegation:\n  forks: accept\n  maxdepth: 2", 4, "did you mean `max_depth`?"),
        (OPERATION + "      create: x", 6, "did you mean `creates`?"),
        ("consumer:\n  comand: [./gate]", 3, "did you mean `command`?"),
        ("owner: a\nowner: b", 3, "repeated key `owner`, first given on line 2"),
        ("env:\n  A: 1\n  A: 2", 4, "repeated key `A`"),
        ("trusted: maybe", 2, "trusted: expected a valid boolean"),
        ("env: [A]", 2, "env: expected a mapping"),
        ("args:\n  - -x\n  - a: b", 4, "args[1]: expected text"),
        ("args: --model 'x", 2, "No closing quotation"),
        ("delegation:\n  max_depth: two", 3, "expected a valid integer"),
        ("delegation:\n  max_depth: -1", 3, "greater than or equal to 0"),
        ("approval: {timeout: .nan}", 2, "approval.timeout: expected"),
        ("permission_mode: acceptedits", 2, "did you mean `acceptEdits`?"),
        ("consumer: audti", 2, "did you mean `audit`?"),
        ("delegation:\n  forks: no", 3, "expected one of accept, forbid, got 'no'"),
        ("approval:\n  operations:\n    grantd: {tool: Bash}", 4, "did you mean `granted`?"),
        ("stop:\n  - SIGTERM\n  - esc", 4, "`print` has no control `esc`"),
        ("surface: command", 2, "needs a `command` key"),
        ("command: [./run]", 2, "needs `surface: command`"),
        ("surface: sdk\nsdk:\n  options: app", 4, "expected `file.py:function`"),
        (OPERATION + "      creates: ok", 6, "needs `{id}`"),
        ("expect:\n  wait.man: background", 3, "did you mean `wait.main`?"),
        ("expect:\n  wait.main@fork: later", 3, "one of foreground, background"),
        ("expect:\n  wait.main@: background", 3, "needs a worker"),
        ("expect:\n  context.model:", 3, "needs a value"),
        ("expect:\n  depth.limit: deep", 3, "whole number"),
        (WAIVER + "    boundary: interupt.child", 5, "did you mean `interrupt.child`?"),
        (WAIVER + "    boundary: interrupt.child\n    observed: unknown", 6, "is never `unknown`"),
        (WAIVER + "    boundary: interrupt.child\n    observed: running", 3, "expires: this key is required"),
        (WAIVER + "    expires: 01/02/2027", 5, "YYYY-MM-DD"),
        (WAIVER + "    expires: 4102444800", 5, "YYYY-MM-DD"),
        (WAIVER + "    expires: 2027-02-30", 5, "expected a valid date"),
        ("documentation:\n  read:", 3, "documentation.read: this key is required"),
        ("project: nowhere", 2, "project: no such folder"),
        ("user_config: ~no-such-user/x", 2, "user_config: no such folder"),
        (f"managed_config: {'x' * 300}", 2, "managed_config: no such folder"),
    ],
)
def test_an_error_names_file_line_and_cause(load, tmp_path, text, line, cause):
    with pytest.raises(InputError) as raised:
        load(text)
    at_line = [m for m in str(raised.value).split("\n") if m.startswith(f"{tmp_path}/lane.yaml:{line}: ")]
    assert cause in "\n".join(at_line), raised.value


def test_every_problem_of_every_file_is_reported_in_order(tmp_path):
    (tmp_path / "a.yaml").write_text("version: bundled\nzzz: 1\ntrusted: maybe\n")
    (tmp_path / "b.yml").write_text("surface: print\n")
    with pytest.raises(InputError) as raised:
        load_lanes([tmp_path])
    places = [Path(line.split(": ")[0]).name for line in str(raised.value).split("\n")]
    assert places == ["a.yaml:2", "a.yaml:3", "b.yml:1"]


@pytest.mark.parametrize(("name", "cause"), [(".", "no .*yaml file"), ("gone", "no such file or folder")])
def test_no_lanes_is_an_error(tmp_path, name, cause):
    with pytest.raises(InputError, match=f"no lanes: {cause}"):
        load_lanes([tmp_path / name])


def test_a_folder_gives_each_lane_once_and_no_hidden_file(tmp_path):
    for name in ("b.yml", "a.yaml"):
        (tmp_path / name).write_text("version: bundled\n")
    (tmp_path / "._a.yaml").write_bytes(b"\0\5\26\7")
    assert [lane.name for lane in load_lanes([tmp_path, tmp_path / "a.yaml"])] == ["a", "b"]


def test_two_lanes_may_not_share_a_name(tmp_path):
    (tmp_path / "a.yaml").write_text("version: bundled\n")
    (tmp_path / "b.yaml").write_text("version: bundled\nname: a\n")
    with pytest.raises(InputError, match=r"b\.yaml:2: name: .*a\.yaml is also named `a`"):
        load_lanes([tmp_path])


@pytest.mark.parametrize("word", ["unknown", "Unknown", "'unknown'", ""])
def test_an_inventory_answer_may_be_unknown(load, word):
    keys = ("owner", "context", "delegation", "approval", "consumer", "rollback")
    assert load("\n".join(f"{key}: {word}" for key in keys)) == load("")
    lane = load(
        f"delegation:\n  forks: {word}\n  types: {word}\n  max_depth: {word}\n"
        f"approval:\n  destination: {word}\n  owner: {word}\nrollback:\n  owner: {word}"
    )
    assert (lane.delegation.forks, lane.declared_types, lane.max_depth) == (None, [], None)
    assert (lane.approval_destination, lane.approval.owner, lane.rollback.owner) == (None, None, None)


def test_a_context_with_an_unknown_class_is_no_answer(load):
    assert load("context: [source-code, unknown]").context is None
    assert load("context: source-code").context == ["source-code"]


def test_quoted_and_bare_values_read_the_same(load):
    text = (
        "name: <010>\ntrusted: <true>\nargs: [--max-turns, <5>, <null>]\nenv: {A: <1.10>, B: <no>}\n"
        "delegation: {max_depth: <2>}\napproval: {timeout: <1.5>}\nexpect: {depth.limit: <2>}\n"
        + WAIVER
        + "    boundary: depth.limit\n    observed: <3>\n    expires: <2027-03-31>"
    )
    lane = load(text.replace("<", "").replace(">", ""))
    assert lane == load(text.replace("<", '"').replace(">", '"'))
    assert (lane.name, lane.args, lane.env) == ("010", ["--max-turns", "5", "null"], {"A": "1.10", "B": "no"})
    assert (lane.trusted, lane.max_depth, lane.expect) == (True, 2, {"depth.limit": 2})
    assert (lane.waivers[0].observed, lane.waivers[0].expires) == (3, date(2027, 3, 31))


def test_a_command_line_given_as_text_is_split_into_words(load):
    lane = load("args: --allowedTools 'Bash(git log:*)'\nconsumer: {command: ./gate -q}\nsetup: make all")
    assert lane.args == ["--allowedTools", "Bash(git log:*)"]
    assert lane.consumer.command == ["./gate", "-q"]
    assert lane.setup == ["make all"]


def test_a_tool_input_has_the_types_of_json(load):
    lane = load(OPERATION + "      input: {a: 5, b: true, c: '5', d: no, e: 12:30, f: 010, g: null}")
    expected = {"a": 5, "b": True, "c": "5", "d": "no", "e": "12:30", "f": "010", "g": None}
    assert lane.permissions.allowed["notes"].input == expected


def test_the_candidate_alone_gets_the_upgrade(load):
    lane = load("args: [-a]\nenv: {A: 1, B: 1}\nupgrade: {args: [-b], env: {B: 2}}")
    assert (lane.args, lane.upgraded().args) == (["-a"], ["-a", "-b"])
    assert lane.upgraded().env == {"A": "1", "B": "2"}
