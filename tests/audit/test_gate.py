import io
import json
import shutil

import pytest
from claude_agent_sdk._internal.message_parser import parse_message

import recorded_runs as runs
from forkprobe.audit import Audit
from forkprobe.errors import InputError
from forkprobe.evidence.ledger import facts as ledger_facts


def fed(frames, **options):
    audit = Audit(**options)
    for frame in frames:
        audit.feed(frame)
    return audit


def kinds(audit):
    return [reason.kind for reason in audit.outcome().reasons]


@pytest.mark.parametrize("name", runs.names("sound"))
def test_a_sound_run_is_accepted(name):
    audit = fed(runs.frames(name))
    assert kinds(audit) == []
    if name in runs.TRANSCRIBED:
        audit.read_transcripts(runs.session(name))
        assert kinds(audit) == []


@pytest.mark.parametrize("name", runs.REFUSED)
def test_a_bad_ending_is_refused_for_what_it_is(name):
    audit = fed(runs.frames(name))
    assert name.partition("/")[0] in kinds(audit)
    assert not audit.outcome()


@pytest.mark.parametrize("name", runs.names("hidden"))
def test_transcripts_show_what_a_stream_hides(name):
    audit = fed(runs.frames(name))
    assert audit.outcome()
    audit.read_transcripts(runs.session(name))
    assert kinds(audit) == ["partial" if "after-text" in name else "denial"]


def test_hidden_calls_are_noted_until_a_transcript_shows_them():
    audit = fed(runs.frames("sound/tools.bg-fg.358"))
    assert "1 nested worker" in audit.outcome().notes[0]
    audit.read_transcripts(runs.session("sound/tools.bg-fg.358"))
    assert audit.outcome().notes == []


@pytest.mark.parametrize(("behavior", "expected"), [("allow", []), ("deny", ["denial"])])
def test_the_applications_answer_settles_a_hidden_approval(behavior, expected):
    audit = Audit()
    for frame in runs.frames("unaccounted/late-callback.bg-fg.358"):
        audit.feed(frame)
        if frame["type"] == "control_request":
            answer = {"request_id": frame["request_id"], "response": {"behavior": behavior}}
            audit.feed({"type": "control_response", "response": answer})
    assert kinds(audit) == expected


@pytest.mark.parametrize("name", [name for name in runs.names() if "callback" not in name])
def test_sdk_objects_get_the_same_verdict_as_frames(name):
    def as_object(frame):  # with the fields that the recordings leave out and the parser wants
        whole = dict.fromkeys(("uuid", "session_id", "description", "output_file", "summary"), "")
        whole |= {"usage": {}, "duration_ms": 0, "duration_api_ms": 0, "num_turns": 0} | frame
        if frame["type"] == "assistant":
            whole["message"] = {"model": "", **frame["message"]}
        return parse_message(whole)

    frames = runs.frames(name)
    objects = [as_object(frame) for frame in frames if not frame["type"].startswith("control")]
    assert fed(objects).outcome().accepted == fed(frames).outcome().accepted


def test_a_line_of_text_is_not_a_message():
    with pytest.raises(InputError, match="not a str"):
        Audit().feed('{"type": "result"}')


def test_unknown_events_change_nothing():
    novel = [{"type": "telemetry", "status": "failed"}, {"type": "system", "subtype": "weather"}]
    frames = [each for frame in runs.frames("sound/tools.bg-bg.358") for each in (*novel, frame)]
    assert kinds(fed(frames + novel)) == []


@pytest.mark.parametrize(
    ("name", "rule", "allowed"),
    [
        ("rule.fg.358", "Bash", True),
        ("rule.fg.358", "Bash(touch *)", True),
        ("rule.fg.358", "Bash(touch)", False),
        ("rule.fg.358", "Bash(touch n?)", False),
        ("rule.fg.358", "Write", False),
        ("hook.bg-fg.302", "Bash(ls)", True),
        ("path-rule.bg.358", "Write(no.txt)", True),
        ("path-rule.bg.358", "Write(/workspace/*)", True),
        ("denied-type.fg.358", "Agent(Explore)", True),
    ],
)
def test_a_named_denial_is_allowed_and_still_shown(name, rule, allowed):
    outcome = fed(runs.frames(f"denial/{name}"), allow_denials=[rule]).outcome()
    assert (outcome.accepted, len(outcome.allowed_denials)) == (allowed, allowed)


def test_each_command_of_a_denied_chain_needs_an_allowance():
    frames = runs.frames("sound/tools.main.358")
    chain = {"command": "cd app && git push origin"}
    frames[-1]["permission_denials"] = [{"tool_name": "Bash", "tool_use_id": "t", "tool_input": chain}]
    assert kinds(fed(frames, allow_denials=["Bash(git push:*)"])) == ["denial"]
    assert kinds(fed(frames, allow_denials=["Bash(git push:*)", "Bash(cd *)"])) == []


def test_an_allowance_excuses_nothing_but_denials():
    assert kinds(fed(runs.frames("partial/defer.fg.358"), allow_denials=["*"])) == ["partial"]


def test_more_denials_than_are_kept_cannot_be_allowed(monkeypatch):
    monkeypatch.setattr(ledger_facts, "MAX_ENTRIES", 20)
    frames = runs.frames("sound/tools.main.358")
    frames[-1]["permission_denials"] = [{"tool_name": "Bash", "tool_use_id": f"t{n}"} for n in range(20)]
    frames[-1]["permission_denials"].append({"tool_name": "Write", "tool_use_id": "last"})
    assert kinds(fed(frames, allow_denials=["Bash"])) == ["stream"]


def test_a_recorded_write_must_be_in_the_workspace(tmp_path):
    audit = fed(runs.frames("sound/tools.bg-bg.358"), workspace=tmp_path)
    assert kinds(audit) == ["write"]
    (tmp_path / "ok.txt").touch()
    assert kinds(audit) == []


@pytest.mark.parametrize("pattern", ["out/[id].md", "out/*.md", "**/*.md"])
def test_a_required_file_must_exist_and_hold_something(tmp_path, pattern):
    audit = fed(runs.frames("sound/forks.main.302"), workspace=tmp_path, require=[pattern])
    assert kinds(audit) == ["required"]
    report = tmp_path / "out" / "[id].md"
    report.parent.mkdir()
    report.touch()
    assert kinds(audit) == ["required"]
    report.write_text("findings")
    assert kinds(audit) == []


@pytest.fixture
def config(tmp_path):
    """A sound run, with its transcripts laid out as in ~/.claude."""
    name = "sound/tools.bg-fg.358"
    frames = runs.frames(name)
    project, session = tmp_path / "projects" / "-workspace", frames[0]["session_id"]
    shutil.copytree(runs.session(name).with_suffix(""), project / session)
    shutil.copy(runs.session(name), project / f"{session}.jsonl")
    shutil.copy(runs.session("stopped/sigint.fg.358"), project / "another-session.jsonl")
    return fed(frames), project / session


@pytest.mark.parametrize("levels_up", range(4))
def test_transcripts_are_found_from_any_folder_above(config, levels_up):
    audit, folder = config
    audit.read_transcripts([folder, *folder.parents][levels_up])
    assert (kinds(audit), audit.outcome().notes) == ([], [])


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(path.read_bytes() + b'{"type": "us'),
        lambda path: path.with_suffix(".meta.json").write_text("{"),
    ],
)
def test_a_missing_or_damaged_transcript_is_refused(config, damage):
    audit, folder = config
    damage(next(folder.glob("subagents/*.jsonl")))
    audit.read_transcripts(folder)
    assert kinds(audit) == ["transcript"]


@pytest.mark.parametrize(("file_name", "expected"), [("agent-{}.jsonl", ["denial"]), ("other.jsonl", [])])
def test_a_link_is_followed_only_to_that_workers_transcript(tmp_path, file_name, expected):
    name = "hidden/hook.bg-fg.215"
    frames = runs.frames(name)
    notice = next(frame for frame in frames if frame.get("subtype") == "task_notification")
    target = tmp_path / file_name.format(notice["task_id"])
    shutil.copy(next((runs.ROOT / name).rglob(f"agent-{notice['task_id']}.jsonl")), target)
    (tmp_path / "task.output").symlink_to(target)
    notice["output_file"] = str(tmp_path / "task.output")
    audit = fed(frames)
    audit.read_linked_transcripts()
    assert kinds(audit) == expected


def test_the_lone_result_of_json_output_is_not_a_stream():
    audit = Audit()
    audit.read(io.BytesIO(json.dumps(runs.frames("sound/tools.fg.358")[-1]).encode()))
    assert kinds(audit) == ["stream"]
