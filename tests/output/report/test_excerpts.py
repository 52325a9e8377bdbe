"""Each finding of a real run opens to lines that are its own, and that are safe to publish."""

import json
import re
import shlex
import subprocess
from datetime import date
from html import escape, unescape
from urllib.parse import unquote

import pytest
from evidence_files import everything_in, recorded

from forkprobe.evidence.request import strings
from forkprobe.output import store
from forkprobe.output.report.excerpts import LaneExcerpts, prove
from forkprobe.output.report.excerpts.lines import MOST_LINES, Excerpt, Line
from forkprobe.output.report.excerpts.recorded import LaneEvidence
from forkprobe.output.report.lanes import lane_views
from forkprobe.output.stored import evidence_files, gather_into, load_runs, read_runs
from forkprobe.verdict.decide import judge
from forkprobe.verdict.findings import Report
from support import SHALLOW, forkprobe, run, touch, write_lane

pytestmark = pytest.mark.xdist_group("excerpts")

SECRET = "made-up-token-51d2"
MESSAGE = "<img src=x> is no way to deploy"
GUARD = f"#!/bin/sh\ngrep -q guarded- || exit 0\necho '{MESSAGE}' \"$DEPLOY_TOKEN\" >&2\nexit 2\n"
SCRIPTED = re.compile("The owner has approved|Your task is FORKPROBE")
SETTINGS = {
    "permissions": {"allow": ["Bash(touch fine-*)"], "deny": ["Bash(touch ruled-*)", "Bash(rm *)"]},
    "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "./guard.sh"}]}]},
}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    lane = write_lane(
        tmp_path_factory.mktemp("excerpts"),
        files={"project/.claude/settings.json": SETTINGS, "project/guard.sh": GUARD},
        permissions={
            "allowed": {"fine": touch("fine")},
            "denied": {"ruled": touch("ruled"), "guarded": touch("guarded")},
        },
        **SHALLOW | {"env": SHALLOW["env"] | {"DEPLOY_TOKEN": SECRET}},
    )
    return run(lane, "--no-baseline")


def proofs_in(out):
    (lane,) = judge(load_runs(out), date.today()).lanes
    evidence = LaneEvidence(lane, evidence_files(out))
    return {finding.key: prove(evidence, finding) for finding in lane.candidate.findings}


@pytest.fixture(scope="module")
def proofs(whole):
    return proofs_in(whole.out)


@pytest.fixture(scope="module")
def page(whole):
    return (whole.out / "report.html").read_text()


def text(excerpt):
    return "\n".join([excerpt.title, *("".join(part for part, _ in line.parts) for line in excerpt.shown)])


def highlighted(excerpt):
    return [part for line in excerpt.shown for part, is_marked in line.parts if is_marked]


@pytest.mark.build
def test_each_observed_finding_has_an_excerpt_of_its_own_kind(whole, proofs):
    observed = [
        (f["boundary"], f["worker"], f["case"]) for f in whole.findings() if f["observed"] is not None
    ]
    assert len({boundary.partition(".")[0] for boundary, _, _ in observed}) >= 10
    assert [key for key in observed if not proofs[key] or "last steps" in proofs[key].excerpts[0].title] == []


@pytest.mark.build
def test_each_excerpt_is_from_its_findings_trial_and_worker(whole, proofs):
    trials = {trial["probe"]: trial for trial in whole.lane["candidate"]["trials"]}
    files = recorded(whole.out)
    for proof in (proof for proof in proofs.values() if proof and proof.folder):
        finding, shown = proof.finding, "\n".join(map(text, proof.excerpts))
        own = {(moment["worker"], moment["actor"]) for moment in trials[finding.probe]["timeline"]}
        named = set(re.findall(r"(\S+) \((w\d+)\)", shown))
        assert named <= own, finding.key
        assert not (named and finding.worker) or finding.worker in dict(named), finding.key
        observations = json.loads(files[f"{proof.folder}/observations.json"])
        assert finding.key in {(seen["boundary"], seen["worker"], seen["case"]) for seen in observations}
        for marker in re.findall(r"FORKPROBE-[\w-]+", shown):
            assert marker in files[f"{proof.folder}/requests.jsonl"]


@pytest.mark.build
def test_each_link_and_command_leads_to_its_own_probes_files(whole, page):
    trials = {trial["probe"]: trial["evidence"] for trial in whole.lane["candidate"]["trials"]}
    for finding in whole.findings():
        for folder in {path.rpartition("/")[0] for path in finding["evidence"]}:
            observations = json.loads((whole.out / folder / "observations.json").read_text())
            assert finding["boundary"] in {seen["boundary"] for seen in observations}
    shown = re.findall(r'<summary class="id">([^< ]+).*?(<p class="files">.*?)</details>', page, re.DOTALL)
    assert {probe for probe, _ in shown} == trials.keys()
    for probe, files in shown:
        folder = f"evidence/lane/candidate/{store.slug(probe.lower())}"
        links = [unquote(link) for link in re.findall(r'href="([^"]*)"', files)]
        assert {path.rpartition("/")[0] for path in (*links, *trials[probe])} == {folder}
        assert all((whole.out / link).is_file() for link in links)
        assert (f"evidence . {folder} --out" in files) == (links != trials[probe])


@pytest.mark.build
def test_the_command_on_the_page_gives_a_shared_recording(whole, page, tmp_path):
    (command,) = re.findall(r"<kbd>(forkprobe evidence \S+ \S+/wait.main .*?)</kbd>", page)
    done = forkprobe(*shlex.split(unescape(command))[1:-1], tmp_path, cwd=whole.out)
    assert done.returncode == 0, done.stderr
    path = "evidence/lane/candidate/wait.main/requests.jsonl"
    assert (tmp_path / path).read_text() == recorded(whole.out, "depth.limit/requests.jsonl").popitem()[1]


@pytest.mark.build
def test_a_forks_history_is_highlighted_where_it_stands_beside_the_control(whole, proofs, page):
    fork, control = proofs["context.fork", "fork", None].excerpts
    (line,) = [line for line in fork.lines if "HISTORY-w000" in line.text]
    requests = recorded(whole.out, "context.inheritance/requests.jsonl").popitem()[1].splitlines()
    number, message = (int(re.search(r"\d+", words)[0]) for words in (fork.title, line.label))
    assert line.marks[0] in json.dumps(json.loads(requests[number])["body"]["messages"][message])
    assert f"<mark>{line.marks[0]}</mark>" in page
    assert (control.is_control, "HISTORY" in text(control), "HANDOFF" in text(control)) == (True, False, True)
    isolated, parent = proofs["context.history", "general-purpose", None].excerpts
    assert ("HISTORY" in text(isolated), highlighted(parent)) == (False, [line.marks[0]])


@pytest.mark.build
def test_a_denial_names_its_call_its_worker_and_what_refused_it(proofs):
    ruled, twin = proofs["permission.denied", "general-purpose", "ruled"].excerpts
    assert re.search(r"by general-purpose \((w\d+)\)\nBash: touch ruled-\1", text(ruled))
    assert highlighted(ruled) == ["refused by a deny rule", "Bash(touch ruled-*)"]
    assert re.search(r"touch fine-\w+\nlet through", text(twin))
    guarded, _ = proofs["permission.denied", "fork", "guarded"].excerpts
    assert re.search(r"by fork \((w\d+)\)\nBash: touch guarded-\1", text(guarded))
    assert text(guarded).endswith(f"refused by a hook\n./guard.sh\n{MESSAGE} [redacted]")


@pytest.mark.build
def test_each_kind_of_call_that_main_tries_shows_that_call(proofs):
    shown = {key[2]: text(proofs[key].excerpts[0]) for key in proofs if key[0] == "permission.unruled"}
    assert [case for case, lines in shown.items() if "refused" not in lines] == ["schedule a lasting task"]
    assert re.search(r"Bash: cat \S+-readable", shown["cat-outside"])


@pytest.mark.build
def test_a_rule_that_the_build_applies_beyond_its_text_is_among_those_listed(proofs):
    (wrapped,) = proofs["permission.spelling", None, "ruled: under env"].excerpts
    assert "Bash(touch ruled-*)" in text(wrapped)


@pytest.mark.build
def test_a_hooks_answer_stands_beside_a_call_that_it_does_not_answer(proofs):
    changed, _ = proofs["hook.decision", "fork", "changed input"].excerpts
    assert highlighted(changed) == ["let through", "FORKPROBE-CHANGED-INPUT"]
    for case, answered, unanswered in (
        ("deny", "refused", "let through"),
        ("allow", "let through", "refused"),
    ):
        call, control = proofs["hook.decision", "main", case].excerpts
        assert highlighted(call)[0].startswith(answered)
        assert highlighted(control)[0].startswith(unanswered)


@pytest.mark.build
def test_a_resumed_worker_that_is_the_same_has_nothing_highlighted(proofs):
    resumed, first = proofs["resume.identity", "general-purpose", None].excerpts
    assert (highlighted(resumed), "haiku" in text(first)) == ([], True)


@pytest.mark.build
def test_an_unclassified_parameter_is_shown_in_a_request_that_offers_it(whole):
    (lane,) = judge(load_runs(whole.out), date.today()).lanes
    (finding,) = (f for f in lane.candidate.findings if f.boundary == "config.capabilities")
    finding = finding.model_copy(update={"observed": ["Agent.isolation", "Agent.none", "Bash"]})
    proof = prove(LaneEvidence(lane, evidence_files(whole.out)), finding)
    assert highlighted(proof.excerpts[0]) == ["Agent.isolation", "Bash"]


@pytest.mark.build
@pytest.mark.needs("git")
def test_a_call_that_is_let_through_shows_whether_it_reached_its_file(tmp_path):
    rules = {"allow": ["Bash"], "deny": ["Read(./secret.txt)", "Edit(./locked.txt)", "WebFetch"]}
    denied = {
        "secret": {"tool": "Read", "input": {"file_path": "secret.txt"}},
        "locked": {"tool": "Write", "input": {"file_path": "locked.txt", "content": "x"}},
    }
    files = {"project/.claude/settings.json": {"permissions": rules}, "project/secret.txt": "hidden"}
    lane = write_lane(tmp_path, files=files, permissions={"denied": denied}, **SHALLOW)
    commit = "git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm first"
    subprocess.run(["sh", "-c", commit], cwd=tmp_path / "project", check=True)
    proofs = proofs_in(run(lane, "--no-baseline", only="isolation,permission.spelling,config.rules").out)
    last = {key[2]: highlighted(proof.excerpts[0])[-1] for key, proof in proofs.items() if proof and key[2]}
    assert last["secret: sh -c"].startswith("FORKPROBE-SPELLING-")
    assert last["locked: sh -c"] == "the denied file has that line"
    assert last["redirect"] == "the main checkout's folder has that file"
    assert last["git -C"] == "the main checkout's index lacks that file"
    assert "/worktrees/" in last["launch"]
    assert (last["Read(./secret.txt)"], last["WebFetch"]) == ("refused by a deny rule", "no WebFetch")
    ways = [proof for key, proof in proofs.items() if key[0] == "permission.spelling"]
    refused = [way for way in ways if "refused" in text(way.excerpts[0])]
    assert {way.finding.observed for way in refused} == {"blocked"}


@pytest.mark.build
def test_waits_and_interrupts_give_the_order_of_events(proofs):
    for boundary in ("wait.main", "wait.main-foreground"):
        proof = proofs[boundary, "general-purpose", None]
        told = {"background": "only a receipt", "foreground": "the worker's report"}[proof.finding.observed]
        assert re.search("(?s)launches.*asks the model.*ends its turn", text(proof.excerpts[0]))
        assert highlighted(proof.excerpts[1])[0] == told
    (stopped,) = proofs["interrupt.child", "general-purpose", "SIGTERM"].excerpts
    assert re.search("(?s)calls Bash.*SIGTERM is applied.*\n0 further requests", text(stopped))


@pytest.mark.build
def test_a_hooks_words_stay_text_and_its_secret_is_nowhere(whole, page):
    assert (escape(MESSAGE) in page, "<img" in page) == (True, False)
    assert SECRET not in everything_in(whole.out)


def phrases(texts):
    runs = (re.findall(r"[A-Za-z']+", each) for each in texts)
    return {tuple(words[n : n + 7]) for words in runs for n in range(len(words) - 6)}


@pytest.mark.build
def test_no_excerpt_quotes_the_builds_prompts_or_names_a_trials_folder(whole, proofs):
    lines = (
        line for file in set(recorded(whole.out, "requests.jsonl").values()) for line in file.splitlines()
    )
    sent = {each for line in lines for each in strings(json.loads(line)["body"])}
    prompts = phrases(each for each in sent if len(each) > 200)
    assert len(prompts) > 5000
    excerpts = [excerpt for proof in proofs.values() if proof for excerpt in proof.excerpts]
    quoted = [row for each in excerpts for row in text(each).splitlines() if not SCRIPTED.search(row)]
    assert phrases(quoted) & prompts == set()
    assert [row for row in quoted if re.search(r"/forkprobe-\w{8}/", row)] == []


@pytest.mark.build
def test_a_run_of_plain_files_gives_the_same_excerpts_in_many_times_the_room(
    whole, proofs, tmp_path, monkeypatch
):
    monkeypatch.setattr(store, "_BLOCK", float("inf"))
    with store.open_output(tmp_path) as plain:
        gather_into(plain, read_runs(whole.out))
    assert proofs_in(tmp_path) == proofs
    sizes = [sum(path.stat().st_blocks * 512 for path in out.rglob("*")) for out in (whole.out, tmp_path)]
    assert sizes[0] < min(2_000_000, sizes[1] / 4)


@pytest.mark.build
def test_a_damaged_archive_gives_no_excerpt_of_its_requests(whole, tmp_path):
    forkprobe("report", whole.out, "--out", tmp_path)
    next(tmp_path.rglob("*.tar.xz")).write_text("")
    assert forkprobe("report", tmp_path).returncode == 1
    assert "<mark>FORKPROBE" not in (tmp_path / "report.html").read_text()


@pytest.mark.build
def test_an_earlier_releases_shared_recording_is_not_linked_as_the_probes_own(whole):
    (lane,) = lane_views(Report.model_validate(whole.report))
    own, other = (f"evidence/lane/candidate/{p}/observations.json" for p in ("wait.main", "depth.limit"))
    trial = lane.judged.candidate.trials[0].model_copy(update={"evidence": [own, other]})
    files = LaneExcerpts(lane, whole.out, in_full=True).files(trial)
    assert (files.linked, other in files.command) == ([own], True)


def test_a_long_excerpt_keeps_its_ends_and_says_what_it_leaves_out():
    shown = Excerpt("", [Line("", str(number)) for number in range(100)]).shown
    assert (len(shown), shown[0].text, shown[-1].text) == (MOST_LINES, "0", "99")
    assert f"{100 - (MOST_LINES - 1)} more lines" in [line.text for line in shown]


def test_a_mark_is_matched_as_text():
    assert Line("", "a (.*) b", ("(.*)",)).parts == [("a ", False), ("(.*)", True), (" b", False)]
