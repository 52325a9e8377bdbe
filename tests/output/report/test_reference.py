import re

import yaml

from forkprobe.lane.load import load_lanes
from forkprobe.output.report.reference import reference_page
from support import ROOT, write_lane


def test_the_page_is_fresh():
    assert (ROOT / "docs/reference/boundaries.md").read_text() == reference_page(), (
        "run: python -m forkprobe.output.report.reference > docs/reference/boundaries.md"
    )


def test_its_examples_load(tmp_path):
    keys = yaml.safe_load("".join(re.findall(r"(?s)```yaml\n(.*?)```", reference_page())))
    (source,) = load_lanes([write_lane(tmp_path, **keys)])
    assert source.lane.expect
    assert source.lane.waivers
