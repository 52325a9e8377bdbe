import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from forkprobe.lane.document import read_document
from forkprobe.lane.load import validate
from forkprobe.lane.schema import json_schema

ROOT = Path(__file__).parents[2]
PUBLISHED = ROOT / "docs" / "lane.schema.json"
SAMPLES = {str(path.relative_to(ROOT)): path.read_text() for path in sorted(ROOT.glob("lanes/**/*.yaml"))} | {
    f"{page.name}-{number}": block
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
    for number, block in enumerate(re.findall(r"(?ms)^```ya?ml\n(.*?)^```", page.read_text()), 1)
    if re.search(r"(?m)^version:", block)
}


def schema_errors(text):
    as_an_editor_reads_it = json.loads(json.dumps(yaml.safe_load(text), default=str))
    validator = jsonschema.Draft202012Validator(json.loads(PUBLISHED.read_text()))
    return [error.message for error in validator.iter_errors(as_an_editor_reads_it)]


def test_the_published_schema_is_fresh():
    jsonschema.Draft202012Validator.check_schema(json_schema())
    assert json.loads(PUBLISHED.read_text()) == json_schema(), (
        "run: python -m forkprobe.lane.schema > docs/lane.schema.json"
    )


@pytest.mark.parametrize("text", SAMPLES.values(), ids=SAMPLES)
def test_each_sample_and_documented_lane_loads_and_fits_the_schema(tmp_path, text):
    (tmp_path / "lane.yaml").write_text(text)
    assert validate(read_document(tmp_path / "lane.yaml")).version
    assert schema_errors(text) == []


def test_the_schema_takes_unknown_answers():
    answers = "context: unknown\nconsumer: unknown\ndelegation: {forks: unknown, max_depth: unknown}"
    assert schema_errors(f"version: bundled\n{answers}\napproval: {{destination: unknown}}") == []


@pytest.mark.parametrize("text", ["surfce: print", "surface: web", "delegation: {forks: never}", "env: [A]"])
def test_the_schema_refuses_a_wrong_lane(text):
    assert schema_errors(f"version: bundled\n{text}")


def test_the_reference_page_has_every_key_and_an_example():
    page = (ROOT / "docs/reference/lanes.md").read_text()
    sections = [section.get("properties", {}) for section in json_schema()["$defs"].values()]
    keys = {*json_schema()["properties"], *(key for section in sections for key in section)}
    assert {key for key in keys if not re.search(rf"[`.]{key}[`.]", page)} == set()
    assert "lanes.md-1" in SAMPLES
