import re
from urllib.parse import unquote, urlsplit

import pytest
from typer.main import get_command

from forkprobe.cli import app
from support import ROOT, run, write_lane

PAGES = [ROOT / "README.md", ROOT / "ARCHITECTURE.md", *sorted(ROOT.glob("docs/**/*.md"))]
REFERENCE = (ROOT / "docs/reference/commands.md").read_text()
COMMANDS = get_command(app).commands


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r"\]\(([^)\s]+)", prose(page)):
        url = urlsplit(link)
        target = page.parent / unquote(url.path) if url.path else page
        if not url.scheme and (not target.exists() or (url.fragment and url.fragment not in anchors(target))):
            yield link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_relative_link_and_anchor_resolves(page):
    assert list(broken_links(page)) == []


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "## A lane's `env`\n```sh\n# comment\n```\n"
        "[a](#a-lanes-env) [b](page.md#comment) ![c](gone.png) [d](https://example.com/x#y)\n"
    )
    assert list(broken_links(page)) == ["page.md#comment", "gone.png"]


@pytest.mark.parametrize("name", COMMANDS)
def test_the_reference_gives_each_command_its_flags_and_no_others(name):
    rows = re.findall(r"(?m)^\| (.+?) \| (`--.+?) \|", REFERENCE)
    listed = {flag for names, cell in rows if f"`{name}`" in names for flag in re.findall(r"--[\w-]+", cell)}
    words = {word for param in COMMANDS[name].params for word in (*param.opts, *param.secondary_opts)}
    assert f"`{name}`" in REFERENCE
    assert listed == {word for word in words if word.startswith("--")}


def test_the_reference_names_each_variable_and_no_others():
    source = "".join(path.read_text() for path in ROOT.glob("src/**/*.py"))
    variable = re.compile(r"FORKPROBE_[A-Z_]+")
    assert set(variable.findall(REFERENCE)) == set(variable.findall(source))


@pytest.mark.parametrize(
    ("instructions", "finding"),
    [("Be brief.", ("fail", "absent")), ("Check each migration for data loss.", ("pass", "present"))],
)
@pytest.mark.build
def test_the_probe_in_the_how_to_runs(tmp_path, instructions, finding):
    probe = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/how-to/writing-probes.md").read_text())[0]
    files = {"team-probes/test_checklist.py": probe, "project/CLAUDE.md": instructions}
    lane = write_lane(tmp_path, files=files, version="2.1.358")
    found = run(lane, "--probes", "team-probes", only="custom").finding("custom.checklist")
    assert (found["status"], found["observed"]) == finding
