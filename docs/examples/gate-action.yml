# Gates a step of claude-code-action on its execution file. It expects forkprobe as a submodule at tools/forkprobe.
# The lane says `job: ../.github/workflows/gate-action.yml#review` and `consumer: audit`.
name: review

on: pull_request

permissions:
  contents: read
  pull-requests: write
  id-token: write

jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - run: pipx install ./tools/forkprobe
      - id: claude
        uses: anthropics/claude-code-action@v1
        env:
          # The action ends at the first result, so the main agent must wait for its subagents.
          CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: 1
        with:
          anthropic_api_key: ${{ secrets.ANTHROPIC_API_KEY }}
          prompt: Review pull request ${{ github.event.pull_request.number }}.
          claude_args: --permission-mode default --allowedTools "Bash(git diff:*)"
      # Steps that act on the result go after this one.
      - name: Audit the run
        # The action leaves no file when nothing set it off.
        if: steps.claude.outputs.execution_file != ''
        env:
          EXECUTION_FILE: ${{ steps.claude.outputs.execution_file }}
        run: forkprobe audit "$EXECUTION_FILE"
