"""One real upgrade, which every test here renders."""

import pytest

from forkprobe.verdict.findings import Remedy, Report
from support import run, write_lane

HOSTILE = (
    "<img src=x onerror=\"document.title='ran'\"></pre>]]>&amp; `*_[a](b)_*|```\x1b[31m\x07\u202e\n# end"
)
WAIVER = {"reason": "Reviewed.", "owner": "release@example.com"}


@pytest.fixture(scope="session")
def upgrade(tmp_path_factory):
    """Forks begin to start in a lane that forbids them."""
    lane = write_lane(
        tmp_path_factory.mktemp("report"),
        "it's nightly",
        version="2.1.301",
        delegation={"forks": "forbid", "types": ["general-purpose"], "max_depth": 2},
        waivers=[
            {"boundary": "context.fork", "observed": "inherits-history", "expires": "2999-01-01"}
            | {"worker": "general-purpose/fork", **WAIVER},
            {"boundary": "depth.limit", "observed": 3, "expires": "2020-01-01", **WAIVER},
        ],
        documentation={
            "release_note": "https://example.com/notes",
            "source": "javascript:alert(1)",
            "read": "2026-01-02",
            "defaults": {"context.fork": "unavailable"},
        },
    )
    return run(lane, "--candidate", "2.1.302", "--no-remedies", only="context,wait,permission.denied")


@pytest.fixture(scope="session")
def report(upgrade):
    return Report.model_validate(upgrade.report)


@pytest.fixture(scope="session")
def vary(report):
    """The report with some keys of its lane replaced, once for each mapping given."""

    def varied(*changes):
        return report.model_copy(update={"lanes": [report.lanes[0].model_copy(update=c) for c in changes]})

    return varied


@pytest.fixture(scope="session")
def hostile(report, vary):
    """Markup and control codes in every place that holds someone else's text."""
    free_text = {"name", "worker", "case", "reason", "owner", "probe", "problem", "path"}
    free_text |= {"release_note", "file", "version", "documented", "baseline"}

    def spoil(value, key=None):
        if isinstance(value, list):
            return [spoil(item, key) for item in value]
        if isinstance(value, dict):
            return {name: spoil(item, name) for name, item in value.items()}
        is_text = key in (*free_text, "reasons", "additions", "rerun", "evidence") and isinstance(value, str)
        return HOSTILE if is_text else value

    remedy = Remedy(name=HOSTILE, description=HOSTILE, patch={}, diff=f"+{HOSTILE}", decision="accept-forks")
    dumped = vary({"remedies": [remedy]}).model_dump(mode="json")
    dumped["lanes"][0]["candidate"]["findings"][0] |= {
        "observed": HOSTILE,
        "mechanism": HOSTILE,
        "detail": {HOSTILE: HOSTILE},
    }
    return Report.model_validate(spoil(dumped))
