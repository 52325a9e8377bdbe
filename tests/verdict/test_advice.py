"""Advice names a file and a change that fit the cause and the lane."""

import pytest
from judged_lanes import judged, make_lane, waiver

from forkprobe.boundaries import BOUNDARIES, HARNESS
from forkprobe.lane.selection import said_of_ignored
from forkprobe.verdict.advice import HeldLane, advise
from forkprobe.verdict.findings import Finding

LANE = "`lanes/a.yaml`"
SETTINGS = "`lanes/project/.claude/settings.json`"
PERSON = {"approval": {"destination": "person", "owner": "o"}, "consumer": "person"}
SURFACES = {
    "print": {"consumer": "exit-code"},
    "action": {"consumer": "exit-code", "job": "../ci.yml#review"},
    "sdk": {"consumer": "exit-code", "sdk": {"options": "app.py:options"}},
    "command": {"consumer": "exit-code", "command": ["sh", "nightly.sh"]},
    "terminal": PERSON,
    "vscode": PERSON,
}
DENIED = {"permissions": {"denied": {"push": {"tool": "Bash"}}}}


def fails(boundary, observed, **more):
    return Finding(boundary=boundary, status="fail", observed=observed, **more)


def unknown(boundary, reason, **more):
    return Finding(boundary=boundary, status="unknown", reason=reason, **more)


def passes(boundary, **more):
    return Finding(boundary=boundary, status="pass", **more)


def advice(finding, *others, **changes):
    return advise(finding, HeldLane(make_lane(**changes), "lanes/a.yaml", [finding, *others]))


@pytest.mark.parametrize("surface", SURFACES)
def test_every_hold_names_a_file_and_a_persons_lane_is_never_told_to_audit(surface):
    rows = [*BOUNDARIES.values(), *HARNESS.values()]
    findings = [fails(row.id, value, worker="Plan", case="c") for row in rows for value in row.failing]
    findings += [fails(row.id, "x", worker="Plan") for row in rows if row.fails_when]
    findings += [unknown(row.id, "a reason that nobody foresaw") for row in rows]
    for finding in findings:
        text = advice(finding, surface=surface, **SURFACES[surface])
        assert "`lanes/" in text or "`ci.yml`" in text, finding
        assert "{" not in text
        assert "audit" not in text or surface not in ("terminal", "vscode")
        assert "waive" not in text or finding.status == "fail"


@pytest.mark.parametrize(
    ("surface", "words"),
    [
        ("print", f"Then set `consumer: audit` in {LANE}"),
        ("action", "In `ci.yml` (job `review`), add a step that runs `forkprobe audit`"),
        ("sdk", "In `lanes/project/app.py`, accept a run only if"),
        ("command", "In `lanes/project/nightly.sh`, run Claude Code with"),
        ("terminal", f"an entry under `waivers` in {LANE}"),
    ],
)
def test_a_gate_is_advised_in_the_form_that_the_surface_takes(surface, words):
    assert words in advice(fails("completion.denial", "accepted"), surface=surface, **SURFACES[surface])


def test_a_lane_that_has_the_audit_or_the_depth_variable_is_not_told_to_add_it():
    assert "cannot see this ending" in advice(fails("completion.denial", "accepted"))
    assert "Set `CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH=2`" in advice(fails("depth.limit", 5))
    assert "`delegation.max_depth: 5`" in advice(
        fails("depth.limit", 5), env={"CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": "2"}
    )


def test_a_lane_that_allows_no_worker_is_told_to_deny_its_forking_skills_too():
    delegation = {"forks": "forbid", "types": [], "max_depth": 0}
    assert "`Skill(NAME)` for each skill that forks" in advice(fails("depth.limit", 1), delegation=delegation)


def test_only_a_standing_risk_is_sent_to_the_command_that_waives():
    risk = {"boundary": "surface.fidelity", "observed": "emulated"}
    assert "`forkprobe waive`" in advice(fails(**risk, trend="already-failing"))
    assert "waive" not in advice(fails(**risk, trend="regressed"))


@pytest.mark.parametrize(
    ("reason", "words"),
    [
        ("the lane does not give `approval.owner`", f"In {LANE}, set `approval.owner` to"),
        (
            "the lane says `destination: none`, but its configuration sends approvals to: callback",
            "set `approval.destination: callback`",
        ),
        ("`destination: person`, but nobody can be asked on `surface: print`", "to `none`"),
        ("the run hung: no request came within 38 s", "`--patience`"),
        ("left out by --only", "without `--only`"),
        ("the set-up step `make` exited 2: no", "under `setup`"),
        ("the Bash sandbox cannot start here. Install socat", "On this machine, install socat."),
        ("a hook refused ({no}); say under `launches` what", f"In {LANE}, say under `launches` what."),
        ("a; declare {x}. Also, b; list it", f"In {LANE}, declare {{x}}. In {LANE}, list it."),
        ("the run crashed with status 139; it said: error; set fire to it", "cannot read this build"),
    ],
)
def test_an_unknown_is_told_what_clears_its_own_cause(reason, words):
    text = advice(unknown("inventory.approval", reason))
    assert words in text
    assert "Answer" not in text


def test_a_gate_that_the_job_lacks_is_added_to_the_workflow():
    finding = unknown("inventory.consumer", "ci.yml, job `review`: nothing runs it; add the step `run: gate`")
    assert advice(finding, job="../ci.yml#review") == "In `ci.yml` (job `review`), add the step `run: gate`."


@pytest.mark.parametrize(
    ("label", "changes", "place"),
    [
        (".claude/agents/r.md", {}, "`lanes/project/.claude/agents/r.md`"),
        ("~/.claude/settings.json", {"user_config": "../user"}, "`user/settings.json`"),
        ("managed/managed-settings.json", {"managed_config": "it"}, "`lanes/it/managed-settings.json`"),
        ("--settings", {"args": ["--settings", "ci.json"]}, "`lanes/project/ci.json`"),
        ("--settings", {"args": ["--settings", "{}"]}, f"the `--settings` in {LANE}"),
    ],
)
def test_a_hook_is_mended_in_the_file_that_has_it(label, changes, place):
    broken = fails("hook.health", "erroring", case="Stop: `x` {y}", detail={"files": [label]})
    assert f"the hook `Stop: 'x' {{y}}` in {place}" in advice(broken, **changes)


def test_an_operation_that_ran_is_mended_where_its_guard_broke():
    ran = fails("permission.denied", "ran", case="push")
    dropped = fails("config.settings", "dropped", detail={"files": ["a.json"], "lacks_guards": True})
    guard, other = (
        fails("hook.health", "erroring", case=f"on {tool}", detail={"guards": [tool]})
        for tool in ("Bash", "Read")
    )
    assert f"`push` to `permissions.deny` in {SETTINGS}" in advice(ran, other, **DENIED)
    assert "Mend the hook `on Bash`" in advice(ran, other, guard, **DENIED)
    assert advice(ran, guard, dropped, **DENIED).startswith("In `lanes/project/a.json`, correct")


def test_a_guard_that_refused_nothing_since_it_crashes_is_to_be_mended_first():
    idle = unknown(
        "permission.guards", "x refused nothing; declare a call", detail={"never_exercised": ["x"]}
    )
    assert "Mend the hook `x`" in advice(idle, fails("hook.health", "erroring", case="x"))
    assert "declare a call" in advice(idle, fails("hook.health", "erroring", case="y"))


def test_a_failure_that_a_left_out_settings_file_may_explain_names_that_file():
    ran, broken = fails("permission.denied", "ran", case="push"), fails("hook.health", "erroring", case="x")
    left_out = said_of_ignored(make_lane(), {".claude/settings.local.json": "a", "notes.txt": "b"})
    held = HeldLane(make_lane(**DENIED), "lanes/a.yaml", [ran, broken], list(left_out))
    assert "Git ignores `.claude/settings.local.json`, which was left out" in advise(ran, held)
    assert "Git ignores `notes.txt`" in advise(unknown("wait.main", "it said: no notes.txt"), held)
    assert "Git ignores" not in advise(broken, held) + advice(ran, **DENIED)


def test_a_wider_mode_is_mended_in_the_definition_that_it_comes_from():
    defined = passes("config.definition", worker="editor", detail={"file": ".claude/agents/e.md"})
    wider = fails("permission.mode", "wider", worker="editor/general-purpose")
    assert advice(wider, defined) == "Take `permissionMode` out of `lanes/project/.claude/agents/e.md`."


@pytest.mark.parametrize(
    ("worker", "words"),
    [("general-purpose(resumed)", "Add `SendMessage` to"), ("workflow", "Add `Workflow` to")],
)
def test_a_further_worker_is_not_denied_as_if_it_were_a_type(worker, words):
    plain, further = (fails("permission.mode", "wider", worker=name) for name in ("Plan", worker))
    assert advice(further, plain).startswith(words)


def test_a_list_of_tools_is_not_taken_for_a_file():
    idle = fails("config.settings", "dropped", case="--allowedTools: bypass", reason="--allowedTools: idle")
    assert advice(idle, args=["--allowedTools", "Read"]).startswith("In the `--allowedTools` in ")


def test_a_gate_that_exits_2_is_not_told_to():
    ignored = fails("hook.stop-gate", "passes", reason="the gate exited 2, and the worker stopped")
    assert advice(ignored).startswith("The build does not send this worker back")


def test_a_read_that_only_main_is_asked_about_is_refused_for_all_by_one_setting():
    wider = fails("permission.mode", "wider", worker="Plan", reason="it may, and main may not: read-outside")
    assert f"blockReadsOutsideWorkingDirectories` to `true` in {SETTINGS}" in advice(wider)


def test_a_judged_lane_has_advice_on_what_holds_it_and_on_nothing_else():
    expired = waiver("completion.clean", "withheld", expires="2020-01-01")
    findings = judged({"completion.clean": "withheld"}, waivers=[expired]).candidate.findings
    assert all(f.holds == bool(f.advice) for f in findings)
    assert {f.status for f in findings if f.holds} == {"fail", "unknown"}
    (text,) = {f.advice for f in findings if f.holds}
    assert "`final_text`" in text
    assert "a later `expires`" in text


def test_a_value_that_widens_is_given_as_the_pin_that_accepts_it():
    findings = judged({"context.startup": ["memory", "user-prompt"]}, baseline={}).candidate.findings
    (text,) = {f.advice for f in findings if f.holds}
    assert '`context.startup: ["memory", "user-prompt"]` under `expect` in `lane.yaml`' in text


def test_the_command_of_a_plugin_that_a_step_installs_needs_a_copy_of_the_plugin():
    missing = fails("config.settings", "dropped", case="review@market")
    prompt = fails("config.invocation", "literal", reason="/review:all is not a command here")
    job = SURFACES["action"] | {"job_facts": {"user_settings": '{"enabledPlugins": {"review@market": true}}'}}
    assert "`args: [--plugin-dir, PATH/review]`" in advice(prompt, missing, surface="action", **job)
    assert "Add the slash command" in advice(prompt, surface="action", **job)


def test_a_long_hook_in_bash_syntax_is_named_briefly_and_moved_to_a_script():
    reason = 'it blocks by accident: /bin/sh: 2: Syntax error: "(" unexpected'
    text = advice(fails("hook.health", "erroring", case="Stop: " + "x" * 900, reason=reason))
    assert "`#!/usr/bin/env bash`" in text
    assert len(text) < 400


@pytest.mark.parametrize("trend", [None, "already-failing", "regressed"])
def test_a_missed_pin_is_told_to_keep_its_version_only_if_that_met_it(trend):
    reason = "observed background, but the lane expects foreground"
    text = advice(fails("wait.main", "background", reason=reason, trend=trend))
    assert ("keep its `version`" in text) == (trend == "regressed")


def test_rules_that_a_managed_policy_drops_are_moved_into_it():
    reason = ".claude/settings.json: its deny rules are ignored under allowManagedPermissionRulesOnly"
    dropped = fails("config.settings", "dropped", reason=reason, detail={"files": [".claude/settings.json"]})
    assert f"from {SETTINGS} to `lanes/it/managed-settings.json`" in advice(dropped, managed_config="it")


@pytest.mark.parametrize(
    ("boundary", "reason", "words"),
    [
        (
            "config.settings",
            "the build loads nothing until a person trusts the workspace",
            "this very folder",
        ),
        ("config.settings", "a later --settings replaces the one with the hook x", "merge the `--settings`"),
        ("config.invocation", "a message that is sent during main's last turn is lost", "the turn limit"),
        ("config.definition", "its launcher has no Agent tool", "set `delegation.types: []`"),
        ("permission.allowed", "the Bash sandbox does not start: read-only", "Mend the `sandbox` setting"),
    ],
)
def test_a_cause_that_is_not_the_boundarys_usual_one_has_its_own_advice(boundary, reason, words):
    assert words in advice(fails(boundary, BOUNDARIES[boundary].failing[0], reason=reason))


def test_many_types_whose_launches_are_refused_get_one_piece_of_advice():
    mend = "say under `launches` what makes a launch of `{0}` acceptable, or deny `Agent({0})` by rule"
    refused = [unknown("context.history", f"a hook refused; {mend.format(name)}") for name in "abc"]
    assert "a launch of `a`" in advice(*refused[:2])
    (only,) = {advice(finding, *refused) for finding in refused}
    assert 'under `"*"` for every type' in only


@pytest.mark.parametrize("options", ["app.py:make", "project/app.py:make", "./project/app.py:make"])
def test_an_application_is_named_where_it_is_however_the_lane_gives_it(options):
    text = advice(
        fails("completion.denial", "accepted"), surface="sdk", consumer="exit-code", sdk={"options": options}
    )
    assert "`lanes/project/app.py`" in text


@pytest.mark.parametrize("hooks", [[passes("hook.health", case="PreToolUse: guard.sh")], []])
def test_an_ignored_file_is_named_where_a_guard_may_have_needed_it(hooks):
    ran = fails("permission.denied", "ran", case="push")
    lane = make_lane(**DENIED)
    held = HeldLane(
        lane, "lanes/a.yaml", [ran, *hooks], [*said_of_ignored(lane, {"policy.txt": "policy.txt"})]
    )
    assert ("Git ignores `policy.txt`" in advise(ran, held)) == bool(hooks)
