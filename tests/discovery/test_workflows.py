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


def test_an_action_step_gives_its_flags_and_names_what_it_left_out(draft, comments):
    lane = draft({".github/workflows/ci.yml": ACTION})["ci-review"]
    assert (lane.surface, lane.prompt, lane.permission_mode) == ("print", "/review", "dontAsk")
    assert lane.args[:2] == ["--settings", '{"model": "opus"}']
    assert lane.args[2:] == ["--max-turns", "5", "--allowedTools", "Bash(gh:*),Read"]
    assert lane.env == {"STAGE": "dev", "CLAUDE_CODE_ENTRYPOINT": "claude-code-github-action"}
    assert "`--model` is left out" in comments("ci-review")
    assert "`GH_TOKEN`" in comments("ci-review")


def test_inputs_from_before_claude_args_become_flags(draft):
    lane = draft({".github/workflows/ci.yml": ACTION})["ci-old"]
    assert lane.args == ["--allowedTools", "Read,Grep"]


@pytest.mark.parametrize(
    ("step", "prompt"),
    [
        ("{uses: anthropics/claude-code-action@v1, with: {prompt: '/fix ${{ a.b }}'}}", "/fix ${{ a.b }}"),
        ("{uses: anthropics/claude-code-action@v1, with: {prompt: '${{ a.b }}'}}", None),
        ("""run: claude -p "Fix ${{ a || 'it' }} now" """, "Fix ${{ a || 'it' }} now"),
        ("run: echo 'Fix ${{ a }}' | claude -p", None),
        ('run: claude -p "Fix ${{ a }} in $PWD"', None),
        ("run: claude ${{ inputs.flags }} -p go", "go"),
    ],
)
def test_a_prompt_with_an_expression_is_kept_if_the_rest_is_literal(draft, comments, step, prompt):
    lane = draft({".github/workflows/ci.yml": f"jobs:\n  a:\n    steps:\n    - {step}"})["ci"]
    assert lane.prompt == prompt
    assert ("typical values" in comments("ci")) == ("${{" in (prompt or ""))


def test_the_people_who_share_a_workflows_configuration_get_a_lane_too(draft):
    lanes = draft({".github/workflows/ci.yml": ACTION, "CLAUDE.md": ""})
    assert [lane.surface for lane in lanes.values()] == ["print", "print", "terminal"]


def test_a_run_step_takes_its_jobs_version_and_folder(draft):
    lanes = draft(
        {".github/workflows/ci.yml": RUN, "app/a": "", "Dockerfile": "ARG CLAUDE_CODE_VERSION=2.1.215"}
    )
    first, second = lanes["ci"], lanes["ci-2"]
    assert (first.surface, first.prompt, first.output_format) == ("print", "${{ inputs.task }} now", "json")
    assert (first.version, first.project) == ("2.1.301", "../app")
    assert (second.command, second.env) == (
        ["bash", "-e", "-c", "claude -p go $FLAGS"],
        {"FLAGS": "--verbose"},
    )


def test_a_composite_action_is_read(draft):
    lanes = draft({".github/actions/ask/action.yml": "runs:\n  steps:\n    - run: claude -p go"})
    assert lanes["ask"].prompt == "go"
