"""`final_text`, for a script that reads the model's last message."""

import json

import pytest

from support import SHALLOW, run, write_lane

pytestmark = pytest.mark.build

SCHEMA = '{"type": "object", "properties": {"verdict": {"type": "string"}}, "required": ["verdict"]}'


def job(folder, script, **changes):
    keys = {"surface": "command", "command": ["sh", "job.sh"], "consumer": "exit-code"} | changes
    return write_lane(folder, files={"project/job.sh": script}, **SHALLOW | keys)


def test_a_script_that_misses_its_word_is_pointed_at_the_key(tmp_path):
    found = run(job(tmp_path, "claude -p Work | grep -q ALL-DONE"), only="completion.clean")
    clean = found.finding("completion.clean")
    assert clean["observed"] == "withheld"
    assert "`final_text`" in clean["reason"]


def test_with_the_text_the_script_is_judged(tmp_path):
    lane = job(tmp_path, '[ "$(claude -p Work | tail -n 1)" = ALL-DONE ]', final_text="ALL-DONE")
    found = run(lane, only="completion.clean,completion.failure")
    assert found.finding("completion.clean")["status"] == "pass"
    failure = found.finding("completion.failure", case=None)
    assert (failure["observed"], failure["status"]) == ("accepted", "fail")
    assert "has main end each turn with the lane's `final_text`" in (found.out / "report.json").read_text()


def test_a_json_object_is_also_the_structured_output(tmp_path):
    ask = f"claude -p Work --output-format json --json-schema '{SCHEMA}'"
    script = f"""{ask} | grep -q '"structured_output":{{"verdict":"ship it"}}'"""
    found = run(job(tmp_path, script, final_text='{"verdict": "ship it"}'), only="completion.clean")
    assert found.finding("completion.clean")["status"] == "pass"


def test_a_schema_with_no_example_is_told_to_give_one(tmp_path):
    schema = {
        "type": "object",
        "required": ["a"],
        "properties": {"a": {"type": "string", "pattern": r"(a|b)\1c"}},
    }
    lane = write_lane(tmp_path, args=["--json-schema", json.dumps(schema)], **SHALLOW)
    assert "`final_text`" in run(lane, only="completion.clean").finding("completion.clean")["advice"]
