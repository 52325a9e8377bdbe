import json

import pytest

CLAUDE = "claude -p go --output-format stream-json --verbose"
SAVED = {"run": f"{CLAUDE} > run.jsonl"}
GATE = "forkprobe audit run.jsonl"
ACTION = {"id": "c", "uses": "anthropics/claude-code-action@v1", "with": {"prompt": "go"}}
FILE = "${{ steps.c.outputs.execution_file }}"


@pytest.fixture
def ungated(job_lane):
    def ungated(*steps, consumer="audit", **more):
        nodes = [{"run": step} if isinstance(step, str) else step for step in steps]
        text = "".join(f"- {json.dumps(node)}\n" for node in nodes)
        return job_lane(text, consumer=consumer, job="a/2", **more).job_facts.ungated

    return ungated


@pytest.mark.parametrize(
    "steps",
    [
        [f"{CLAUDE} | forkprobe audit"],
        [f"{CLAUDE} | tee log | uvx --from ./tools forkprobe audit --require 'out/*.md'\necho done"],
        [f"{CLAUDE} <<END | forkprobe audit\nmore\nEND"],
        [f"{CLAUDE} > run.jsonl && {GATE}"],
        [f"{CLAUDE} | tee run.jsonl", "cat ./run.jsonl | python3 -m forkprobe audit --json"],
        [f"{CLAUDE} > $RUNNER_TEMP/r || true", "forkprobe audit < ${{ runner.temp }}/r"],
        [SAVED, f"set +e\n{GATE} || {{ echo no; exit 1; }}\necho done"],
        [SAVED, f"set -o pipefail\n{GATE} | tee log"],
        [SAVED, {"run": f"{GATE} | tee log", "shell": "bash", "if": "${{ !cancelled() }}"}],
        [SAVED | {"if": "a || b"}, {"run": GATE, "if": "a || b", "continue-on-error": False}],
        [ACTION, f'forkprobe audit "{FILE}"'],
        [
            ACTION,
            {
                "run": 'forkprobe audit "$F"',
                "env": {"F": FILE},
                "if": "always() && steps.c.outputs.execution_file",
            },
        ],
        [ACTION, 'forkprobe audit "$RUNNER_TEMP/claude-execution-output.json"'],
    ],
)
def test_a_gate_on_the_steps_output_counts(ungated, steps):
    assert ungated(*steps) is None


@pytest.mark.parametrize(
    ("steps", "said"),
    [
        ([SAVED], 'add the step `run: forkprobe audit "$RUNNER_TEMP/run.jsonl"`'),
        ([ACTION], f'add the step `run: forkprobe audit "{FILE}"`'),
        ([SAVED, f"# {GATE}\necho {GATE}"], "nothing runs"),
        ([SAVED, "forkprobe audit other.jsonl"], "does not read"),
        ([SAVED, {"run": GATE, "working-directory": "sub"}], "does not read"),
        ([SAVED, "cp good.jsonl run.jsonl", GATE], "does not read"),
        ([SAVED, "echo > run.jsonl", GATE], "does not read"),
        ([f"{GATE}\n{SAVED['run']}"], "does not read"),
        ([f"{CLAUDE} | tail -1 | forkprobe audit"], "does not read"),
        ([f"for a in b c; do {SAVED['run']}; done", GATE], "does not read"),
        ([f"{CLAUDE} 2> run.jsonl", GATE], "does not read"),
        ([ACTION, f"forkprobe audit {FILE.replace('.c.', '.d.')}"], "does not read"),
        ([ACTION, ACTION | {"id": "d"}, f"forkprobe audit {FILE}"], "does not read"),
        ([SAVED, f"{GATE} || true"], "`|| true`"),
        ([SAVED, f"{GATE} > log || echo failed"], "hides its status"),
        ([SAVED, f"{GATE} || exit 0"], "hides its status"),
        ([SAVED, f"{GATE} && echo fine || echo no"], "hides its status"),
        ([f"{CLAUDE} <<END | forkprobe audit || true\nmore\nEND"], "hides its status"),
        ([SAVED, f"{GATE} | tee log"], "pipefail"),
        ([SAVED, {"run": f"set +o pipefail\n{GATE} | tee log", "shell": "bash"}], "pipefail"),
        ([SAVED, f"set +e\n{GATE}\necho done"], "goes on"),
        ([SAVED, {"run": f"{GATE}\necho done", "shell": "bash {0}"}], "goes on"),
        ([SAVED, f"{GATE} && echo fine\necho done"], "goes on"),
        ([SAVED, f"test -f x && {GATE} || exit 0"], "hides its status"),
        ([SAVED, f"true || {GATE}"], "only if"),
        ([SAVED, f"{GATE} &"], "background"),
        ([SAVED, f"! {GATE}"], "inside"),
        ([SAVED, f"if {GATE}; then echo fine; fi"], "inside"),
        ([SAVED, f"if [ -f x ]; then {GATE}; fi"], "inside"),
        ([SAVED, f"check() {{ {GATE}; }}"], "inside"),
        ([SAVED, f'echo "$({GATE})"'], "inside"),
        ([SAVED, f'export SAID="$({GATE})"'], "inside"),
        ([SAVED, f"[ -f x ] || exit 0\n{GATE}"], "earlier `exit`"),
        ([SAVED, f"trap 'exit 0' EXIT\n{GATE}"], "`trap`"),
        ([SAVED, {"run": GATE, "shell": "pwsh"}], "not plain Bash"),
        ([SAVED, {"run": GATE, "continue-on-error": True}], "continue-on-error"),
        ([SAVED, {"run": GATE, "continue-on-error": "${{ matrix.soft }}"}], "continue-on-error"),
        ([SAVED, {"run": GATE, "if": False}], "can skip it"),
        ([SAVED, {"run": GATE, "if": "always() && github.ref == 'main'"}], "can skip it"),
        (
            [
                ACTION | {"continue-on-error": True},
                {"run": f"forkprobe audit {FILE}", "if": "steps.c.outcome == 'success'"},
            ],
            "can skip it",
        ),
        ([SAVED, f"{GATE} --allow-denial Bash"], "[forkprobe, audit, --allow-denial, Bash]"),
        ([SAVED, f"{GATE} --stream-only"], "flags are not those"),
        ([SAVED, f"{GATE} --help"], "flags are not those"),
    ],
)
def test_a_gate_that_is_missing_or_can_be_ignored_does_not(ungated, steps, said):
    cause = ungated(*steps)
    assert cause.startswith("ci.yml, job `a`: ")
    assert said in cause


def test_a_job_that_may_fail_has_no_gate(ungated):
    assert "continue-on-error" in ungated(SAVED, GATE, head="continue-on-error: true")


@pytest.mark.parametrize(
    ("step", "counts"),
    [
        (ACTION, True),
        (CLAUDE, True),
        (f'SAID="$({CLAUDE})"\necho done', True),
        (f"if [ -f x ]; then\n{CLAUDE}\nfi\necho done", True),
        (f"echo go | {CLAUDE}\necho done", True),
        (ACTION | {"continue-on-error": True}, False),
        (f"{CLAUDE} | tee log", False),
        (f"{CLAUDE} <<END || true\nmore\nEND", False),
        (f"if {CLAUDE}; then echo fine; fi", False),
        (f"set +e\nfor a in b c; do {CLAUDE}; done", False),
    ],
)
def test_exit_code_counts_only_if_the_status_fails_the_job(ungated, step, counts):
    assert (ungated(step, consumer="exit-code") is None) == counts


def test_a_command_counts_with_the_words_that_were_probed(ungated):
    own = {"consumer": {"command": ["../ci/gate.sh", "--strict"]}, "files": {"ci/gate.sh": "#!/bin/sh"}}
    assert ungated(SAVED, "./ci/gate.sh --strict < run.jsonl", **own) is None
    assert "nothing runs `ci/gate.sh --strict`" in ungated(SAVED, "./ci/gate.sh < run.jsonl", **own)
    assert "does not read" in ungated(SAVED, "./ci/gate.sh --strict --lax < run.jsonl", **own)
    allowing = {"command": ["forkprobe", "audit", "--allow-denial", "Bash"]}
    assert ungated(SAVED, f"{GATE} --allow-denial=Bash", consumer=allowing) is None
    assert "flags are not those" in ungated(SAVED, GATE, consumer=allowing)


@pytest.mark.parametrize("consumer", ["person", "permission-denials"])
def test_a_consumer_that_no_workflow_shows_does_not_count(ungated, consumer):
    assert "does not show" in ungated(SAVED, consumer=consumer)
