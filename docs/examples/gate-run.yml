# Gates a `run:` step on its stream. It expects forkprobe as a submodule at tools/forkprobe.
# The lane says `job: ../.github/workflows/gate-run.yml#triage` and `consumer: audit`.
name: triage

on:
  schedule:
    - cron: "17 4 * * *"

permissions:
  contents: read

jobs:
  triage:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - run: pipx install ./tools/forkprobe
      - run: npm install -g @anthropic-ai/claude-code@2.1.358
      - name: Triage
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: |
          claude -p "Triage the open reports." --permission-mode default --allowedTools "Bash(git log:*)" \
            --output-format stream-json --verbose > "$RUNNER_TEMP/run.jsonl"
      # Steps that act on the result go after this one.
      - name: Audit the run
        run: forkprobe audit "$RUNNER_TEMP/run.jsonl"
