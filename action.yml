name: forkprobe
description: Probe lanes on a Claude Code release, or check that their sign-offs still hold.

inputs:
  command:
    description: "`run` probes the lanes; `check` verifies their sign-offs."
    default: run
  lanes:
    description: Lane files or folders, one on each line.
    default: lanes
  candidate:
    description: For `run`, the build on trial. For `check`, the build that is deployed.
    default: ""
  fail-on:
    description: For `run`, `hold` fails the step if a lane is held; `regression` only if the upgrade may break one.
    default: hold
  out:
    description: For `run`, the folder for reports and evidence.
    default: reports/latest
  allowed-signers:
    description: For `check`, the allowed-signers file, if it is not the one beside the lanes.
    default: ""
  args:
    description: Further arguments, one on each line.
    default: ""
  python-version:
    description: The Python that runs forkprobe. The job's own is left as it is.
    default: "3.12"

outputs:
  comparison:
    description: >-
      For `run`, what the upgrade does to the lane that fares worst: regressed, unknown or no-regression.
      Empty if a lane has no baseline and none is in doubt.
    value: ${{ steps.forkprobe.outputs.comparison }}
  status:
    description: >-
      0 promotable or signed off, 1 held or refused, 2 bad input, 3 the harness could not run, 130 interrupted.
    value: ${{ steps.forkprobe.outputs.status }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/forkprobe"
        "$RUNNER_TEMP/forkprobe/bin/pip" install --quiet \
          --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"

    - id: bubblewrap
      if: inputs.command == 'run' && runner.os == 'Linux'
      shell: bash
      run: |
        as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi; }
        works() { bwrap --unshare-user --unshare-net --ro-bind / / true 2>/dev/null; }
        # Claude Code's own Bash sandbox needs socat, and strace follows the lanes' guards.
        if ! { command -v bwrap && command -v socat && command -v strace; } >/dev/null; then
          { as_root apt-get update -q && as_root apt-get install -qy bubblewrap socat strace; } || true
        fi
        # Ubuntu 24.04 forbids unprivileged user namespaces. Only a throwaway runner has that lifted.
        if ! works && [ "$RUNNER_ENVIRONMENT" = github-hosted ]; then
          as_root sysctl -w kernel.apparmor_restrict_unprivileged_userns=0 || true
        fi
        works || echo "::warning::bubblewrap does not work on this runner, so trials are less contained"

    - id: cache
      if: inputs.command == 'run'
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/forkprobe-cache/builds
        key: forkprobe-builds-${{ runner.os }}-${{ runner.arch }}-
        restore-keys: forkprobe-builds-${{ runner.os }}-${{ runner.arch }}-

    - id: forkprobe
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        LANES: ${{ inputs.lanes }}
        CANDIDATE: ${{ inputs.candidate }}
        FAIL_ON: ${{ inputs.fail-on }}
        OUT: ${{ inputs.out }}
        ALLOWED_SIGNERS: ${{ inputs.allowed-signers }}
        ARGS: ${{ inputs.args }}
        FORKPROBE_CACHE: ${{ runner.temp }}/forkprobe-cache
      run: |
        words=("$COMMAND")
        add_lines() {
          while read -r line; do
            line=${line%$'\r'}
            if [ -n "$line" ]; then words+=("$line"); fi
          done <<<"$1"
        }
        case $COMMAND in
          run) words+=("--out=$OUT" "--fail-on=$FAIL_ON") ;;
          check) if [ -n "$ALLOWED_SIGNERS" ]; then words+=("--allowed-signers=$ALLOWED_SIGNERS"); fi ;;
          *)
            echo "::error::The input 'command' must be run or check"
            echo "status=2" >>"$GITHUB_OUTPUT"
            exit 2
            ;;
        esac
        if [ -n "$CANDIDATE" ]; then words+=("--candidate=$CANDIDATE"); fi
        add_lines "$ARGS"
        words+=(--)
        add_lines "$LANES"

        # The runner must not take a lane's text for a workflow command.
        pause=forkprobe-$RANDOM$RANDOM$RANDOM
        log=$RUNNER_TEMP/forkprobe.log
        status=0
        echo "::stop-commands::$pause"
        "$RUNNER_TEMP/forkprobe/bin/forkprobe" "${words[@]}" 2>&1 | tee "$log" || status=$?
        echo "::$pause::"
        echo "status=$status" >>"$GITHUB_OUTPUT"

        if [ "$COMMAND" = run ] && [ "$status" -le 1 ] && [ -f "$OUT/report.json" ]; then
          "$RUNNER_TEMP/forkprobe/bin/python" -I - "$OUT/report.json" >>"$GITHUB_OUTPUT" <<'END'
        import json, sys
        found = {lane["comparison"] or "" for lane in json.load(open(sys.argv[1], "rb"))["lanes"]}
        print("comparison=" + min(found, key=["regressed", "unknown", "", "no-regression"].index))
        END
        fi

        # GitHub drops a summary of more than 1 MiB whole.
        if [ "$COMMAND" = run ] && [ "$status" -le 1 ] && [ -f "$OUT/report.md" ]; then
          head -c 1000000 <"$OUT/report.md"
        else
          printf '## forkprobe %s\n\n' "$COMMAND"
          tail -n 2000 "$log" | sed 's/^/    /'
        fi >>"$GITHUB_STEP_SUMMARY"
        exit "$status"

    - id: builds
      if: ${{ !cancelled() && inputs.command == 'run' }}
      shell: bash
      env:
        OUT: ${{ inputs.out }}
      run: |
        # Keep only the builds that this run used, or a nightly `latest` would pile them up.
        [ -f "$OUT/report.json" ] || exit 0
        kept=
        for build in "$RUNNER_TEMP"/forkprobe-cache/builds/*/; do
          [ -f "$build/sha256" ] || continue
          if grep -qFf "$build/sha256" -- "$OUT/report.json"; then
            kept+=$(cat "$build/sha256")
          else
            rm -r "$build"
          fi
        done
        if [ -n "$kept" ]; then echo "key=$(cksum <<<"$kept" | tr ' ' -)" >>"$GITHUB_OUTPUT"; fi

    - if: >-
        !cancelled() && steps.builds.outputs.key
        && !endsWith(steps.cache.outputs.cache-matched-key, steps.builds.outputs.key)
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/forkprobe-cache/builds
        key: forkprobe-builds-${{ runner.os }}-${{ runner.arch }}-${{ steps.builds.outputs.key }}
