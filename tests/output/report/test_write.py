import json
import re
import shlex
import subprocess
from html import unescape
from xml.etree import ElementTree

import pytest
from evidence_files import text_of
from made_up_reports import between, words
from markdown_it import MarkdownIt

from forkprobe.output.report import write
from forkprobe.output.report.escaping import command
from forkprobe.output.report.summary import summary_lines
from forkprobe.output.report.write import write_reports
from forkprobe.text import printable
from forkprobe.verdict.findings import Remedy, Report

pytestmark = pytest.mark.xdist_group("report")

RENDERED = ("report.html", "report.md", "junit.xml")
DENY_FORK = Remedy(
    name="deny-fork",
    patch={"upgrade": {"args": ["--disallowedTools", "Agent(fork)"]}},
    diff="--- a\n+++ b\n@@ -1 +1,2 @@\n owner: x\n+upgrade: {args: [--disallowedTools, Agent(fork)]}\n",
    decision="retain-non-fork",
    mends=["context.fork"],
)


def rendered(report, folder):
    write_reports(report, folder)
    return [(folder / name).read_text() for name in RENDERED]


def rows(page, label):
    table = between(page, f'<table aria-label="{label}">', "</table>").replace("<wbr>", "")
    return [words(row) for row in table.split("<tr>")[2:]]


def first_screen(page):
    return words(between(page, '<section id="overview">', "</aside>"))


@pytest.fixture
def page(upgrade):
    return (upgrade.out / "report.html").read_text()


@pytest.mark.build
def test_first_screen_says_which_why_what_changed_and_what_to_do(page):
    text = first_screen(page)
    assert text.startswith("The lane is held")
    assert "Held it's nightly print · 2.1.301 → 2.1.302" in text
    assert "Stay on 2.1.301 for now. The upgrade breaks this lane." in text
    assert between(text, "new in 2.1.302 ", "Before: No fork starts.").startswith(
        "A fork starts, and receives"
    )
    assert "A subagent waits for the worker that it starts." in text.partition("none holds the lane")[2]
    assert "Agent(fork)" in text.partition("Next step Mend it")[2]


@pytest.mark.build
def test_a_tested_remedy_takes_the_place_of_advice(vary, tmp_path):
    page, markdown, _ = rendered(vary({"remedies": [DENY_FORK]}), tmp_path)
    step = first_screen(page).partition("Next step")[2]
    assert "it earns a promotion. Edit the file, then probe it again. +upgrade: {args:" in step
    assert f"```diff\n{DENY_FORK.diff}```" in markdown
    assert "forks: accept" not in step + markdown


@pytest.mark.build
def test_a_remedy_that_still_holds_is_not_offered_as_a_cure(vary, tmp_path):
    helps = DENY_FORK.model_copy(update={"decision": "hold"})
    page, _, _ = rendered(vary({"remedies": [helps]}), tmp_path)
    assert "it mends this, but the lane is still held" in first_screen(page)
    page, _, _ = rendered(vary({"remedies": [helps.model_copy(update={"breaks": ["wait.main"]})]}), tmp_path)
    assert "Next step Mend it" in first_screen(page)


@pytest.mark.build
def test_held_lanes_come_first(vary, tmp_path):
    page, markdown, _ = rendered(
        vary({"name": "free", "decision": "accept-forks"}, {"name": "stuck"}), tmp_path
    )
    for text in (first_screen(page), markdown):
        assert "1 of 2 lanes is held" in text
        assert text.index("stuck") < text.index("free")


@pytest.mark.build
def test_lane_tables_show_what_the_build_did(page):
    assert "permission.denied harmless blocked (rule) blocked (rule) blocked (rule)" in rows(
        page, "Permissions by depth"
    )
    markers = rows(page, "Markers by worker")
    assert any(
        re.match("fork, .* fail inherits-history changed history handoff tool-read", r) for r in markers
    )
    assert any(re.search("general-purpose, .* isolated absent handoff tool-read", row) for row in markers)
    assert any(
        re.match(r"└ .*\bfork\b.* completed background launcher", row)
        for row in rows(page.partition("Delegation tree")[2], "Ledger")
    )
    captions = [words(caption) for caption in re.findall(r"(?s)<figcaption>(.*?)</figcaption>", page)]
    assert any(c.startswith("Baseline 2.1.301 nested: background") for c in captions)
    assert any(c.startswith("Candidate 2.1.302 nested: foreground") for c in captions)


@pytest.mark.build
def test_every_waiver_is_listed(page, upgrade):
    used, expired = rows(page, "Waivers")
    assert "waives 1 finding 2999-01-01" in used
    assert "expired 2020-01-01" in expired
    assert "| depth.limit | 3 | expired |" in (upgrade.out / "report.md").read_text()


@pytest.mark.build
def test_documentation_is_cited_and_only_web_addresses_are_links(page):
    assert rows(page, "Unresolved documentation")[0].startswith("context.fork unavailable inherits-history")
    assert "Source javascript:alert(1) Read on 2026-01-02" in words(page)
    assert re.findall(r'href="(\w+:[^"]*)"', page) == ["https://example.com/notes"]


@pytest.mark.build
def test_every_link_leads_somewhere(page, upgrade):
    ids = re.findall(r' id="([^"]*)"', page)
    links = set(re.findall(r'href="(?!https:)([^"]*)"', page))
    assert len(ids) == len(set(ids))
    assert any(link.endswith("/observations.json") for link in links)
    assert [x for x in links if not (x[1:] in ids if x[0] == "#" else (upgrade.out / x).exists())] == []


@pytest.mark.build
def test_a_finding_gives_its_command(page, upgrade):
    shown = between(page.partition('id="lane-it%27s%20nightly/context.fork"')[2], "<kbd>", "</kbd>")
    assert shlex.split(unescape(shown)) == [*upgrade.lane["rerun"], "--only", "context.fork"]


def test_a_command_gives_a_shell_its_words_back():
    given = ["it's", "$(false) `x` *", "two\nlines\x1b'", "é\u202e"]
    line = command(["printf", r"%s\0", *given])
    assert line.isprintable()
    assert subprocess.check_output(["bash", "-c", line]).decode().split("\0")[:-1] == given


@pytest.mark.build
def test_no_request_is_embedded(upgrade):
    (path,) = (p for p in upgrade.finding("context.fork", worker="fork")["evidence"] if "requests" in p)
    system = json.loads(text_of(upgrade.out, path).splitlines()[0])["body"]["system"]
    phrase = max(re.findall(r"[A-Za-z ]+", system[-1]["text"]), key=len)
    assert not any(phrase in (upgrade.out / name).read_text() for name in (*RENDERED, "report.json"))


@pytest.mark.build
def test_a_screen_is_shown_but_only_from_the_reports_folder(report, vary, tmp_path):
    def showing(path):
        candidate = report.lanes[0].candidate
        trials = [candidate.trials[0].model_copy(update={"evidence": [path]})]
        return vary({"candidate": candidate.model_copy(update={"trials": trials})})

    for folder in ("out/evidence", "elsewhere"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "screen.txt").write_text("<b>Proceed?\x1b[0m\n  1. Yes\n")
    assert (
        "&lt;b&gt;Proceed?\\x1b[0m\n  1. Yes\n"
        in rendered(showing("evidence/screen.txt"), tmp_path / "out")[0]
    )
    for path in ("../elsewhere/screen.txt", "evidence/gone/screen.txt"):
        assert "Proceed?" not in rendered(showing(path), tmp_path / "out")[0]


@pytest.mark.build
def test_warnings_appear_only_where_they_are_due(report, vary, tmp_path):
    candidate = report.lanes[0].candidate
    findings = [finding.model_copy(update={"fidelity": "emulated"}) for finding in candidate.findings]
    weak = vary({"containment": "none", "candidate": candidate.model_copy(update={"findings": findings})})
    for case, is_due in ((weak, True), (vary({"containment": "bubblewrap"}), False)):
        for text in rendered(case, tmp_path)[:2]:
            assert ("Trials ran uncontained" in text) == ("Emulated: " in text) == is_due
        assert ("Trials ran uncontained" in "".join(summary_lines(case))) == is_due


@pytest.mark.parametrize("name", RENDERED)
@pytest.mark.build
def test_every_format_says_what_a_verdict_does_not_cover(upgrade, report, name):
    text = unescape((upgrade.out / name).read_text())
    assert [limit in text for limit in report.limits] == [True] * 3


@pytest.mark.build
def test_junit_counts_unknowns_as_failures(upgrade):
    (suite,) = ElementTree.parse(upgrade.out / "junit.xml").getroot()
    holding = [f["status"] for f in upgrade.findings() if f["status"] in ("fail", "unknown")]
    assert set(holding) == {"fail", "unknown"}
    assert [failure.get("type") for failure in suite.iter("failure")] == holding
    assert int(suite.get("failures")) == len(holding)
    assert int(suite.get("tests")) == len(suite.findall("testcase")) == len(upgrade.findings())
    assert list(suite.iter("skipped")) == []


@pytest.mark.build
def test_hostile_text_stays_text(hostile, tmp_path):
    name = printable(hostile.lanes[0].name)
    page, markdown, junit = rendered(hostile, tmp_path)
    for text in (page, markdown, junit):
        assert text.replace("\n", "").isprintable()
    assert all(line.isprintable() for line in summary_lines(hostile))
    assert ElementTree.fromstring(junit)[0].get("name") == name
    as_html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)
    assert unescape(between(as_html, "<td>", "</td>")) == name
    assert not re.search("<(img|a|em)\\b", as_html)
    assert as_html.count("<h1>") == 1
    assert "<img" not in page


@pytest.mark.build
def test_who_waited_leaves_out_faults_that_are_reported_on_both_builds(report, tmp_path):
    page, _, _ = rendered(report, tmp_path)
    waited = page.partition("<h4>Who waited")[2].partition("<h4>")[0]
    assert ("nested-result:" in waited, "overload" in waited, "overload" in page) == (True, False, True)


@pytest.mark.build
def test_many_lanes_stay_small(vary, tmp_path):
    page, _, _ = rendered(vary(*({"name": f"lane-{n}"} for n in range(5))), tmp_path)
    assert len(page.encode()) < 1_000_000
    _, markdown, junit = rendered(vary(*({"name": f"lane-{n}"} for n in range(50))), tmp_path)
    assert len(markdown.encode()) < 1_000_000
    assert markdown.count("\n## Lane ") == len(ElementTree.fromstring(junit)) == 50


@pytest.mark.build
def test_a_summary_that_would_not_fit_keeps_the_decisions(report, tmp_path, monkeypatch):
    monkeypatch.setattr(write, "STEP_SUMMARY_BYTES", 1000)
    _, markdown, _ = rendered(report, tmp_path)
    assert "| it's nightly | **hold** |" in markdown
    assert "## Lane " not in markdown


@pytest.mark.build
def test_no_lane_is_not_a_promotion(report, tmp_path):
    page, _, _ = rendered(Report(judged_on=report.judged_on, lanes=[]), tmp_path)
    assert words(between(page, "<main>", "</section>")) == "No lane was probed"


@pytest.mark.build
def test_report_json_is_written_only_after_the_rest(report, tmp_path):
    (tmp_path / "junit.xml").mkdir()
    with pytest.raises(IsADirectoryError):
        write_reports(report, tmp_path)
    assert not (tmp_path / "report.json").exists()
