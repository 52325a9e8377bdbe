import json

import pytest

from forkprobe.errors import InputError
from forkprobe.lane.gathering import gather
from forkprobe.lane.load import load_lane

RUNNER = {"CI": "true", "GITHUB_ACTIONS": "true"}


def script(text, **keys):
    return f"- {json.dumps({'run': text, **keys})}\n"


def action(release="v1", **inputs):
    return f"- {json.dumps({'uses': f'anthropics/claude-code-action@{release}', 'with': inputs})}\n"


def test_a_run_step_gives_its_flags_prompt_and_variables_of_every_level(job_lane):
    lane = job_lane(
        script('echo "D=earlier" >> "$GITHUB_ENV"')
        + script(
            'export E="$A-x"\n'
            'F=inline claude -p "Go ${{ env.B }}" --permission-mode=plan $FLAGS --output-format json',
            env={"C": "step", "FLAGS": "--max-turns 5", "TOKEN": "${{ secrets.T }}"},
        ),
        top="env: {A: top, B: top, C: top}",
        head="env: {B: job, C: job}",
    )
    assert (lane.surface, lane.prompt, lane.project) == ("print", "Go job", "..")
    assert (lane.args, lane.permission_mode, lane.output_format) == (["--max-turns", "5"], "plan", "json")
    levels = {"A": "top", "B": "job", "C": "step", "D": "earlier", "E": "top-x", "F": "inline"}
    assert lane.env == RUNNER | levels | {"FLAGS": "--max-turns 5", "GITHUB_WORKSPACE": "."}
    assert lane.job_facts.gaps == []
    assert "`TOKEN`" in " ".join(lane.job_facts.not_probed)


@pytest.mark.parametrize(
    ("text", "prompt"),
    [
        ('claude -p "$(cat task.md)"', 'It\'s "due" $now'),
        ("claude -p < task.md", 'It\'s "due" $now'),
        ("cat task.md | claude -p", 'It\'s "due" $now'),
        ("claude -p <<'END'\n/review\nEND", "/review"),
        ('P="two words"\necho "$P" | claude -p', "two words"),
        ('date > task.md\nclaude -p "$(cat task.md)"', None),
        ('claude -p "$UNSET"', None),
        ('claude -p "@task.md $UNSET"', None),
    ],
)
def test_the_prompt_is_read_from_wherever_the_step_has_it(job_lane, text, prompt):
    lane = job_lane(script(text), files={"task.md": 'It\'s "due" $now\n'})
    assert (lane.prompt, lane.job_facts.gaps) == (prompt, [])


@pytest.mark.parametrize(
    ("steps", "key", "value"),
    [
        (script("claude -p go ${{ inputs.flags }}"), "inputs.flags", "--max-turns 5"),
        (script("claude -p go --permission-mode ${{matrix.mode}}"), "matrix.mode", "plan"),
        (script('claude -p go --allowedTools "$TOOLS"'), "$TOOLS", "Read"),
        (script('claude -p go --allowedTools "$T"', env={"T": "${{ vars.T }}"}), "vars.T", "Read"),
        (script("if a; then F=--bare; fi\nclaude -p go $F"), "$F", "--bare"),
        (script('A=(--bare)\nclaude -p go "${A[@]}"'), "${A[@]}", "--bare"),
        (script('claude -p go --settings "$(make s)"'), "$(make s)", "{}"),
        (script("claude -p go --settings /tmp/made.json"), "/tmp/made.json", "ci.json"),
        (script("claude -p go", env={"CLAUDE_CODE_FORK_SUBAGENT": "${{ vars.F }}"}), "vars.F", "0"),
        (
            script("echo CLAUDE_CODE_FORK_SUBAGENT=0 >> $GITHUB_ENV", **{"if": "x"}) + script("claude -p go"),
            "$CLAUDE_CODE_FORK_SUBAGENT",
            "0",
        ),
        (action(prompt="go", claude_args="${{ secrets.ARGS }}"), "secrets.ARGS", "--bare"),
        (action(prompt="go", settings="${{ steps.s.outputs.json }}"), "steps.s.outputs.json", "{}"),
        (action(prompt="go", settings="made.json"), "made.json", "ci.json"),
        (action(prompt="go", track_progress="${{ inputs.track }}"), "inputs.track", "true"),
        (action(prompt="${{ a && 'go' || '' }}"), "a && 'go' || ''", "go"),
    ],
)
def test_what_decides_flags_holds_the_lane_until_it_is_given(job_lane, steps, key, value):
    files = {"ci.json": "{}"}
    (gap,) = job_lane(steps, files=files).job_facts.gaps
    assert f"job_values: {{{json.dumps(key)}: ...}}" in gap
    facts = job_lane(steps, files=files, job_values={key: value}).job_facts
    assert facts.gaps == []
    assert any(key in sentence and "owner's word" in sentence for sentence in facts.not_probed)


def test_what_decides_nothing_is_listed_and_holds_nothing(job_lane):
    rule = "Bash(gh pr view ${{ github.event.pull_request.number }})"
    lane = job_lane(
        action(prompt="Fix ${{ a.b }}", claude_args=f'--model ${{{{ vars.M }}}} --allowedTools "{rule}"')
    )
    assert (lane.args, lane.prompt) == (["--allowedTools", "Bash(gh pr view 1)"], "Fix ${{ a.b }}")
    assert lane.job_facts.gaps == []
    assert all(
        part in " ".join(lane.job_facts.not_probed) for part in ("--model", "prompt", "pull_request.number")
    )


def test_a_step_that_changes_the_configuration_first_needs_a_setup_step(job_lane):
    steps = script("rm -rf .claude") + script("claude -p go")
    assert "`rm ... .claude`" in job_lane(steps).job_facts.gaps[0]
    assert job_lane(steps, setup=["rm -rf .claude"]).job_facts.gaps == []


@pytest.mark.parametrize(
    ("inputs", "mode", "prompt"),
    [
        ({"prompt": "go"}, None, "go"),
        ({"prompt": "${{ steps.p.outputs.text }}"}, None, None),
        ({}, "acceptEdits", None),
        ({"prompt": "go", "track_progress": True}, "acceptEdits", None),
        ({"claude_args": "--permission-mode plan"}, "plan", None),
    ],
)
def test_tag_mode_has_the_actions_own_mode_and_rules(job_lane, inputs, mode, prompt):
    lane = job_lane(action(**inputs))
    assert (lane.surface, lane.permission_mode, lane.prompt) == ("action", mode, prompt)
    assert ("Bash(git commit:*)" in " ".join(lane.args)) == (mode is not None)


def test_old_inputs_count_only_for_a_release_that_reads_them(job_lane):
    inputs = {"direct_prompt": "go", "disallowed_tools": "Agent\nBash", "claude_env": "A: b", "mode": "agent"}
    for release in ("beta", "v0.0.63", "0123abc"):
        old = job_lane(action(release, **inputs))
        assert (old.prompt, old.env["A"], old.args[-2:]) == ("go", "b", ["--disallowedTools", "Agent,Bash"])
    new = job_lane(action("v1", **inputs))
    assert "--disallowedTools" not in new.args
    assert any("`disallowed_tools`" in sentence for sentence in new.job_facts.not_probed)


def test_new_inputs_on_an_old_release_are_not_probed_as_if_they_counted(job_lane):
    lane = job_lane(action("beta", prompt="go", claude_args="--max-turns 5"))
    assert (lane.prompt, "--max-turns" in lane.args) == (None, False)
    (gap,) = lane.job_facts.gaps
    assert "ignores the step's `prompt`, `claude_args`" in gap


def test_claude_args_is_split_as_the_action_splits_it(job_lane):
    text = "# It's so.\n--allowedTools Bash(gh:*),'$A',$B\n--max-turns 5 # why\n--disallowedTools Agent"
    lane = job_lane(action(prompt="go", claude_args=text))
    assert lane.args == ["--allowedTools", "Bash(gh:*),$A,", "--max-turns", "5"]
    assert "drops it all" in " ".join(lane.job_facts.not_probed)


def test_the_actions_settings_and_plugins_become_the_users_settings(job_lane, tmp_path):
    def users_settings():
        inputs = gather(load_lane(tmp_path / "lanes/lane.yaml"))
        return json.loads(inputs.files["home/.claude/settings.json"].read_text())

    step = action(prompt="go", settings='{"env": {"K": "${{ secrets.K }}"}}', plugins="review@market")
    job_lane(step, files={"home/settings.json": {"model": "opus", "env": {"B": "c"}}}, user_config="../home")
    assert users_settings() == {
        "model": "opus",
        "env": {"K": "unavailable"},
        "enabledPlugins": {"review@market": True},
    }
    step = action(prompt="go", settings="ci.json", plugins="review@market")
    lane = job_lane(step, files={"ci.json": {"model": "haiku"}}, args=["--plugin-dir", "../copies/review"])
    assert (users_settings(), lane.args) == ({"model": "haiku"}, ["--plugin-dir", "../copies/review"])


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"args": ["--disallowedTools", "Agent"]}, "args: the job decides the flags"),
        ({"env": {"CLAUDE_CODE_FORK_SUBAGENT": 0}}, "env.CLAUDE_CODE_FORK_SUBAGENT: the job does not set it"),
        ({"env": {"CI": "false"}}, "env.CI: the job gives it another value"),
        ({"permission_mode": "plan"}, "permission_mode: the job gives none"),
        ({"output_format": "stream-json"}, "output_format: the job has `text`"),
        ({"prompt": "other"}, "prompt: the job has `go`"),
        ({"surface": "action"}, "surface: the job has `print`"),
        ({"version": "2.1.301"}, "version: the job installs 2.1.358"),
        ({"project": "."}, "project: the step runs in"),
        ({"job_values": {"vars.X": "y"}}, "the step does not need this"),
        ({"job_facts": {}}, "job_facts: is read from the job"),
        ({"job": "b"}, "has no job `b`"),
        ({"job": "a/1"}, "end this with `#a/3`"),
        ({"job": ""}, "expected `PATH#JOB`"),
    ],
)
def test_a_key_that_contradicts_the_job_is_an_error(job_lane, keys, said):
    steps = script("npm i -g @anthropic-ai/claude-code@2.1.358") + script("claude -p go")
    with pytest.raises(InputError, match=r"lane\.yaml:\d+: ") as raised:
        job_lane(steps, files={"CLAUDE.md": ""}, **keys)
    assert said in str(raised.value)


@pytest.mark.parametrize(("move", "project"), [("cd app", "../app"), ("cd ..", None), ("a && cd app", None)])
def test_the_project_is_the_folder_that_the_step_surely_changes_to(job_lane, move, project):
    assert job_lane(script(f"{move}\nclaude -p go"), files={"app/a": ""}).project == project


def test_a_step_is_chosen_by_id_name_or_number(job_lane):
    steps = script("claude -p one", id="first") + script("claude -p two", name="Review a/b")
    assert [job_lane(steps, job=f"a/{name}").prompt for name in ("first", "Review a/b", 3)] == [
        "one",
        "two",
        "two",
    ]
    with pytest.raises(InputError, match="several steps"):
        job_lane(steps)


def test_a_step_with_two_launches_is_run_whole(job_lane):
    steps = script("claude -p one\nclaude -p two", shell="bash")
    with pytest.raises(InputError, match="more than once"):
        job_lane(steps)
    assert job_lane(steps, surface="command").command == [
        "bash",
        "-eo",
        "pipefail",
        "-c",
        "claude -p one\nclaude -p two",
    ]


def test_a_workflow_with_a_bom_and_crlf_reads_the_same(job_lane, tmp_path):
    lane = job_lane("- run: |\n    claude -p go \\\n      --max-turns 5\n")
    path = tmp_path / ".github/workflows/ci.yml"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_lane(tmp_path / "lanes/lane.yaml").lane == lane
