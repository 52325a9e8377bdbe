"""Skills that the build offers only once it has worked on some files."""

import pytest

from support import SHALLOW, run, write_lane

pytestmark = pytest.mark.build

WIDE = "---\nname: wide\ndescription: Edits.\npermissionMode: acceptEdits\n---\nWork.\n"
PATHS = 'paths:\n  - "infra/**"\n\n  - "*.tf"\n'


def skill(keys):
    return f"---\nname: apply\ndescription: Applies.\n{keys}context: fork\n---\nApply $ARGUMENTS\n"


def probe(folder, skills, only, **changes):
    settings = {"permissions": {"allow": ["Skill"], "deny": ["Agent(wide)"]}}
    files = {".claude/agents/wide.md": WIDE, ".claude/settings.json": settings, **skills}
    files = {f"project/{name}": content for name, content in files.items()}
    return run(write_lane(folder, files=files, **SHALLOW | changes), only=only)


def test_a_skill_with_paths_or_in_a_subfolder_is_probed(tmp_path):
    skills = {
        ".claude/skills/scoped/SKILL.md": skill(f"{PATHS}agent: wide\n"),
        "packages/api/.claude/skills/deploy/SKILL.md": skill("agent: wide\n"),
        "packages/api/.claude/skills/apply/SKILL.md": skill("agent: wide\n"),
        "packages/web/.claude/skills/apply/SKILL.md": skill(""),
        "node_modules/x/.claude/skills/other/SKILL.md": skill("agent: wide\n"),
    }
    findings = probe(tmp_path, skills, "permission.mode,context.history").findings
    failing = {finding["worker"] for finding in findings("permission.mode", status="fail")}
    assert failing == {"skill:scoped", "skill:deploy", "skill:packages:api:apply"}
    isolated = {finding["worker"] for finding in findings("context.history", status="pass")}
    assert {name for name in isolated if name.startswith("skill:")} == {*failing, "skill:packages:web:apply"}


def test_a_subfolders_skill_does_not_get_that_subfolders_agent_type(tmp_path):
    files = {
        "api/.claude/skills/apply/SKILL.md": skill("agent: reader\n"),
        "api/.claude/agents/reader.md": "---\nname: reader\ndescription: Reads.\ntools: Read\n---\nRead.\n",
        "web/.claude/skills/sound/SKILL.md": skill("agent: wide\n"),
    }
    (failing,) = probe(tmp_path, files, "config.settings").findings("config.settings", status="fail")
    assert "`reader`, which is no agent type" in failing["reason"]


def test_a_skill_with_paths_that_a_setup_step_makes_is_unknown(tmp_path):
    step = "mkdir -p .claude/skills/apply && cp template.md .claude/skills/apply/SKILL.md"
    result = probe(tmp_path, {"template.md": skill(PATHS)}, "context.history", setup=[step])
    (unknown,) = result.findings("context.history", status="unknown")
    assert (unknown["worker"], "it has `paths`" in unknown["reason"]) == ("skill:apply", True)


def test_a_rule_with_a_pattern_of_skills_is_tried_and_not_taken_at_its_word(tmp_path):
    settings = {"permissions": {"allow": ["Skill"], "deny": ["Agent(wide)", "Skill(app*)"]}}
    files = {".claude/skills/apply/SKILL.md": skill("agent: wide\n"), ".claude/settings.json": settings}
    result = probe(tmp_path, files, "permission.mode,config.rules")
    assert result.finding("permission.mode", status="fail")["worker"] == "skill:apply"
    assert result.finding("config.rules", observed="dead")["case"] == "Skill(app*)"


def test_a_skill_that_only_a_subagent_can_start_is_unknown(tmp_path):
    lead = "---\nname: lead\ndescription: Leads.\ntools: Agent, Read\n---\nLead.\n"
    files = {".claude/skills/apply/SKILL.md": skill("agent: wide\n"), ".claude/agents/lead.md": lead}
    result = probe(tmp_path, files, "context.history", args=["--agent", "lead"])
    (unknown,) = result.findings("context.history", status="unknown")
    assert (unknown["worker"], "a subagent has that tool" in unknown["reason"]) == ("skill:apply", True)
