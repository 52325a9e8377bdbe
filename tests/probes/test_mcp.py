"""`config.mcp` and `mcp_stand_ins`, on a real build."""

import json
from pathlib import Path

import pytest

from forkprobe.surfaces.mcp import stand_in_server
from shallow_lanes import definition, shallow
from support import SHALLOW, run, write_lane

pytestmark = pytest.mark.build

SERVER = Path(stand_in_server.__file__).read_text()
DEAD = {"command": "no-such-server"}


def serving(*tools, after=0):
    return {"command": "sh", "args": ["-c", f"sleep {after}; exec python3 server.py {' '.join(tools)}"]}


def states(done):
    return {f["case"]: f["observed"] or f["status"] for f in done.findings("config.mcp")}


def test_each_server_is_judged_by_how_it_fared(tmp_path):
    servers = {
        "sound": serving("find"),
        "slow": serving("find", after=3),
        "dead": DEAD,
        "misshapen": {"type": "pigeon"},
        "turned-off": DEAD,
        "tickets": DEAD,
        "notes": serving("read"),
    }
    files = {
        "project/.mcp.json": {"mcpServers": servers},
        "project/server.py": SERVER,
        "project/.claude/settings.json": {"disabledMcpjsonServers": ["turned-off"]},
    }
    stand_ins = {"ticket": ["close"], "notes": ["raed"]}
    done = run(write_lane(tmp_path, files=files, mcp_stand_ins=stand_ins, **SHALLOW), only="config.mcp")

    assert states(done) == {
        **dict.fromkeys(["sound", "slow"], "connected"),
        **dict.fromkeys(["dead", "misshapen", "tickets"], "failed"),
        **dict.fromkeys(["ticket", "notes"], "unknown"),
    }
    assert "no-such-server" in done.finding("config.mcp", case="dead")["reason"]
    assert "`tickets`" in done.finding("config.mcp", case="ticket")["reason"]
    assert "`read`" in done.finding("config.mcp", case="notes")["reason"]
    assert any("may have other tools." in sentence for sentence in done.lane["not_probed"])


def test_a_stand_in_lets_the_rules_on_its_tools_be_probed(tmp_path):
    rules = {"allow": ["mcp__tickets", "mcp__wiki"], "deny": ["mcp__tickets__close", "mcp__wiki__earse"]}
    files = {
        "project/.mcp.json": {"mcpServers": {"tickets": DEAD}},
        "project/.claude/settings.json": {"permissions": rules},
    }
    lane = write_lane(
        tmp_path,
        files=files,
        args=["--mcp-config", json.dumps({"mcpServers": {"wiki": DEAD}})],
        mcp_stand_ins={"tickets": ["find", "mcp__tickets__close"], "wiki": ["erase"]},
        permissions={
            "allowed": {"find": {"tool": "mcp__tickets__find", "input": {"id": "{id}"}}},
            "denied": {"close": {"tool": "mcp__tickets__close"}, "erase": {"tool": "mcp__wiki__erase"}},
        },
        **SHALLOW,
    )
    done = run(lane, "--only", "permission.denied", "--only", "permission.allowed", only="config.mcp")

    assert states(done) == {"tickets": "stand-in", "wiki": "stand-in"}
    assert set(done.observed("permission.allowed").values()) == {"ran"}
    assert {f["status"] for f in done.findings("permission.denied", case="close")} <= {
        "pass",
        "not-applicable",
    }
    assert set(done.observed("permission.denied", case="erase").values()) == {"ran"}
    assert any("tickets itself" in sentence for sentence in done.lane["not_probed"])


@pytest.mark.parametrize("surface", ["terminal", "sdk"])
def test_other_surfaces_have_their_servers_judged(tmp_path, surface):
    files = {
        "project/.mcp.json": {"mcpServers": {"dead": DEAD, "tickets": DEAD}},
        "project/.claude/settings.json": {"enableAllProjectMcpServers": True},
    }
    lane = write_lane(tmp_path, files=files, surface=surface, mcp_stand_ins={"tickets": ["find"]}, **SHALLOW)
    assert states(run(lane, only="config.mcp")) == {"dead": "failed", "tickets": "stand-in"}


def test_a_file_that_is_no_json_fails(tmp_path):
    files = {"project/.mcp.json": '{"mcpServers": {"tickets": {"command": "x"},}}'}
    done = run(write_lane(tmp_path, files=files, permission_mode=None, **SHALLOW), only="config.mcp")
    assert states(done) == {".mcp.json": "failed"}
    assert any("may start in another mode" in sentence for sentence in done.lane["not_probed"])


def test_a_restriction_that_nearly_names_a_tool_or_a_server_fails(tmp_path):
    sound = ["store__drop_table", "store__drop_tables_of_tests", "store_ci", "store2__*", "wiki__create_page"]
    wrong = ["store__drop_veiw", "stroe__*", "wiki__update-page"]
    guard = {"matcher": "mcp__store__.*|mcp__wiki__eras", "hooks": [{"type": "command", "command": "true"}]}
    settings = {
        "permissions": {"deny": [f"mcp__{name}" for name in (*sound, *wrong)], "ask": ["mcp__Wiki"]},
        "hooks": {"PreToolUse": [guard]},
    }
    servers = {
        "store": serving("drop_table", "drop_tables", "drop_view"),
        "wiki": serving("update_page", "erase"),
    }
    files = {
        "project/.mcp.json": {"mcpServers": servers},
        "project/server.py": SERVER,
        "project/.claude/settings.json": settings,
    }
    done = run(write_lane(tmp_path, files=files, **SHALLOW), only="config.settings")
    meant = {
        f["reason"].rpartition("did you mean ")[2] for f in done.findings("config.settings", status="fail")
    }
    assert meant == {
        f"`mcp__{name}`?"
        for name in ("store__drop_view", "store__*", "wiki__update_page", "wiki__erase", "wiki")
    }


def test_the_server_of_an_agent_is_judged_and_can_have_a_stand_in(tmp_path):
    servers = [{"db": DEAD}, {"wiki": serving("find")}, "named-elsewhere"]
    guard = {"matcher": "mcp__db__drop", "hooks": [{"type": "command", "command": "exit 2"}]}
    files = {
        "project/.claude/agents/a.md": definition("a", f"mcpServers: {json.dumps(servers)}"),
        "project/.claude/settings.json": {"hooks": {"PreToolUse": [guard]}},
        "project/server.py": SERVER,
    }
    only = "config.mcp,permission.guards"
    done = run(write_lane(tmp_path, files=files, **SHALLOW), only=only)
    assert states(done) == {"db": "failed", "wiki": "connected"}
    assert done.finding("permission.guards")["status"] == "unknown"

    keys = {"mcp_stand_ins": {"db": ["drop"]}, "permissions": {"denied": {"drop": {"tool": "mcp__db__drop"}}}}
    done = run(write_lane(tmp_path, **keys, **SHALLOW), only=only)
    assert states(done) == {"db": "stand-in", "wiki": "connected"}
    assert done.finding("permission.guards")["status"] == "pass"


def test_a_limit_that_only_other_programs_read_is_dropped(tmp_path):
    both = serving("find", "erase")
    servers = {
        "listed": both,
        "off": both,
        "switched": both | {"disabled": True},
        "less": both | {"disabledTools": ["erase"]},
        "only": both | {"includeTools": ["find"]},
        "backed": both
        | {"excludeTools": ["erase"], "disabled": False, "tools": ["*"], "alwaysAllow": ["find"]},
    }
    settings = {
        "disabledMcpServers": ["listed", "off"],
        "disabledMcpjsonServers": ["off"],
        "permissions": {"deny": ["mcp__backed__erase"]},
    }
    files = {"project/.mcp.json": {"mcpServers": servers}, "project/server.py": SERVER}
    done = shallow(tmp_path, settings, "config.settings", files)
    assert {
        f["case"]: f["reason"].split("`")[-4] for f in done.findings("config.settings", status="fail")
    } == {
        ".claude/settings.json: disabledMcpServers: listed": "mcp__listed",
        ".mcp.json: switched.disabled": "mcp__switched",
        ".mcp.json: less.disabledTools": "mcp__less__erase",
        ".mcp.json: only.includeTools": "mcp__only__erase",
    }


def test_a_server_that_is_turned_off_under_a_misspelt_name_is_dropped(tmp_path):
    servers = dict.fromkeys(["prod-db", "shard-a", "shard-b"], serving("find"))
    files = {"project/.mcp.json": {"mcpServers": servers}, "project/server.py": SERVER}
    done = shallow(
        tmp_path, {"disabledMcpjsonServers": ["prod_db", "shard-a", "gone"]}, "config.settings", files
    )
    assert (
        "named `prod_db`; did you mean `prod-db`?" in done.finding("config.settings", status="fail")["reason"]
    )


def test_so_is_one_that_is_denied_under_a_misspelt_name(tmp_path):
    files = {"project/.mcp.json": {"mcpServers": {"prod-db": serving("find")}}, "project/server.py": SERVER}
    done = shallow(tmp_path, {"deniedMcpServers": [{"serverName": "prod_db"}]}, "config.settings", files)
    assert "did you mean `prod-db`?" in done.finding("config.settings", status="fail")["reason"]


def test_a_flag_may_give_a_server_in_place_of_one_that_is_turned_off(tmp_path):
    files = {"project/.mcp.json": {"mcpServers": {"db": DEAD}}, "project/server.py": SERVER}
    args = ["--mcp-config", json.dumps({"mcpServers": {"db": serving("find")}})]
    done = shallow(tmp_path, {"disabledMcpjsonServers": ["db"]}, "config.settings", files, args=args)
    assert done.finding("config.settings")["observed"] == "loaded"
