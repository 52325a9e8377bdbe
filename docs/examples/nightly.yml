# Copy to .github/workflows/. It expects forkprobe as a submodule at tools/forkprobe.
# A lane whose project is the whole repository should `exclude` that folder.
name: forkprobe

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
    inputs:
      candidate:
        description: A Claude Code version, or latest
        default: latest
  pull_request:

permissions:
  contents: read

jobs:
  canary:
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
          persist-credentials: false
      - uses: ./tools/forkprobe
        with:
          candidate: ${{ inputs.candidate || 'latest' }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: forkprobe-run
          path: reports/latest

  sign-offs:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
          persist-credentials: false
      # Keys come from the default branch, so that a pull request cannot list its own.
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.repository.default_branch }}
          path: ${{ github.workspace }}/trusted
          sparse-checkout: /lanes/allowed_signers
          sparse-checkout-cone-mode: false
          persist-credentials: false
      - uses: ./tools/forkprobe
        with:
          command: check
          allowed-signers: trusted/lanes/allowed_signers
