import pytest

ACTION = """
    on: pull_request
    env: {STAGE: dev}
    jobs:
      review:
        steps:
          - uses: actions/checkout@v4
          - uses: anthropics/claude-code-action@v1
            env:
              GH_TOKEN: ${{ secrets.GITHUB_TOKEN }}
            with:
              anthropic_api_key: ${{ secrets.ANTHROPIC_API_KEY }}
              prompt: /review
              settings: '{"model": "opus"}'
              claude_args: |
                # It's cheaper so.
                --max-turns 5 --permission-mode dontAsk
                --allowedTools Bash(gh:*),Read
                --model ${{ inputs.model || 'a b' }}
      old:
        steps:
          - uses: anthropics/claude-code-base-action@beta
            with:
              prompt: Triage ${{ github.event.issue.number }}
              allowed_tools: |
                Read
                Grep
"""
RUN = """
    jobs:
      nightly:
        defaults: {run: {working-directory: app}}
        steps:
          - run: npm install -g @anthropic-ai/claude-code@2.1.301
          - run: claude -p '${{ inputs.task }} now' --output-format json
          - run: claude -p go $FLAGS
            env: {FLAGS: --verbose}
"""


def test_an_action_step_is_named_and_not_copied(draft, tmp_path):
    lane = draft({".github/workflows/ci.yml": ACTION})["ci-review"]
    assert (lane.surface, lane.prompt, lane.permission_mode) == ("action", "/review", "dontAsk")
    assert lane.args == ["--max-turns", "5", "--allowedTools", "Bash(gh:*),Read"]
    assert (lane.job, lane.watch, lane.env["STAGE"]) == ("../.github/workflows/ci.yml#review", [], "dev")
    assert "max-turns" not in (tmp_path / "lanes/ci-review.yaml").read_text()


@pytest.mark.parametrize(
    ("release", "version"),
    [
        ("v1.0.178", "2.1.215"),
        ("v1.0.200", "2.1.240"),
        ("0123abc # v1.0.156", "2.1.190"),
        ("v1.0.20", "2.1.181"),
        ("beta", "2.1.181"),
        ("v1", "bundled"),
    ],
)
def test_an_actions_baseline_is_its_own_build_and_not_the_repositorys_pin(draft, release, version):
    workflow = f"jobs:\n  a:\n    steps:\n    - uses: anthropics/claude-code-action@{release}"
    lanes = draft({".github/workflows/ci.yml": workflow, "Dockerfile": "ARG CLAUDE_CODE_VERSION=2.1.300"})
    assert lanes["ci"].version == version


def test_what_decides_flags_is_drafted_with_its_default_or_asked_for(draft, comments):
    workflow = """
        on: {workflow_dispatch: {inputs: {mode: {default: plan}}}}
        jobs:
          a:
            steps:
              - run: claude -p go --permission-mode ${{ inputs.mode }} --tools "${{ vars.TOOLS }}"
    """
    lane = draft({".github/workflows/ci.yml": workflow})["ci"]
    assert (lane.job_values, lane.permission_mode) == ({"inputs.mode": "plan"}, "plan")
    assert '"vars.TOOLS": ...' in comments("ci")


def test_inputs_from_before_claude_args_become_flags(draft):
    lane = draft({".github/workflows/ci.yml": ACTION})["ci-old"]
    assert lane.args == ["--allowedTools", "Read,Grep"]


@pytest.mark.parametrize(
    ("step", "prompt"),
    [
        ("{uses: anthropics/claude-code-action@v1, with: {prompt: '/fix ${{ a.b }}'}}", "/fix ${{ a.b }}"),
        ("{uses: anthropics/claude-code-action@v1, with: {prompt: '${{ a.b }}'}}", None),
        ("""run: claude -p "Fix ${{ a || 'it' }} now" """, "Fix ${{ a || 'it' }} now"),
        ("run: echo 'Fix ${{ a }}' | claude -p", "Fix ${{ a }}"),
        ('run: claude -p "Fix ${{ a }} in $PWD"', None),
        ("run: claude ${{ inputs.flags }} -p go", "go"),
    ],
)
def test_a_prompt_with_an_expression_is_kept_if_the_rest_is_literal(draft, step, prompt):
    lane = draft({".github/workflows/ci.yml": f"jobs:\n  a:\n    steps:\n    - {step}"})["ci"]
    assert lane.prompt == prompt


def test_the_people_who_share_a_workflows_configuration_get_a_lane_too(draft):
    lanes = draft({".github/workflows/ci.yml": ACTION, "CLAUDE.md": ""})
    assert [lane.surface for lane in lanes.values()] == ["action", "action", "terminal"]


def test_a_run_step_takes_its_jobs_version_and_folder(draft):
    lanes = draft(
        {".github/workflows/ci.yml": RUN, "app/a": "", "Dockerfile": "ARG CLAUDE_CODE_VERSION=2.1.215"}
    )
    first, second = lanes["ci"], lanes["ci-2"]
    assert (first.surface, first.prompt, first.output_format) == ("print", "${{ inputs.task }} now", "json")
    assert (first.version, first.project) == ("2.1.301", "../app")
    assert (second.job, second.args) == ("../.github/workflows/ci.yml#nightly/3", ["--verbose"])


def test_a_powershell_variable_is_no_launch(draft):
    assert (
        draft({".github/workflows/ci.yml": "jobs:\n  a:\n    steps:\n    - run: $claudePath = 'bin'"}) == {}
    )


def test_a_composite_action_is_read(draft):
    lanes = draft({".github/actions/ask/action.yml": "runs:\n  steps:\n    - run: claude -p go"})
    assert lanes["ask"].prompt == "go"
