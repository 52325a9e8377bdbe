"""Excerpts for `config.*`, `surface.*` and `hook.*`: what the build loaded, and what the lane's hooks did."""

import re
from collections.abc import Iterator

from forkprobe.evidence.content import mapping, mappings
from forkprobe.evidence.recording import Frame
from forkprobe.lane.config.reading import parse_object
from forkprobe.lane.config.settings import hooks_of, rules_of
from forkprobe.output.report.excerpts.calls import call_line
from forkprobe.output.report.excerpts.lines import Excerpt, Line, listed, marked
from forkprobe.output.report.excerpts.recorded import Recorded
from forkprobe.text import count
from forkprobe.verdict.findings import Finding

_FLAG = re.compile(r"--?[A-Za-z][\w-]*(?==|$)")


def settings(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """The settings that the build said it had loaded or, for a plugin's finding, the plugins."""
    recording = recorded.launch.recording
    if finding.case:
        names = listed(str(plugin.get("name")) for plugin in mappings(recording.init.get("plugins")))
        yield Excerpt("The build's account of its session", [Line("plugins", names)])
    elif recording.settings:
        lines = []
        for source in recording.settings["sources"]:
            content = mapping(source.get("settings"))
            rules = [count(len(rules_of(content, kind)), f"{kind} rule") for kind in ("deny", "ask", "allow")]
            lines.append(Line(source["source"], listed([*rules, count(len(hooks_of(content)), "hook")])))
        yield Excerpt("The settings that the build says it loaded", lines or [Line("sources", "none")])
    elif not recording.requests and "trusts the workspace" in finding.reason:
        lines = [marked("the screen", "asks a person to trust the workspace"), Line("then", "no request")]
        yield Excerpt("The start of the session", lines)


def mode(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """The mode in which the build said it had started."""
    mode = recorded.launch.recording.init["permissionMode"]
    yield Excerpt("The build's account of its session", [marked("permissionMode", mode)])


def servers(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """The last state that the build gave for an MCP server."""
    recording = recorded.launch.recording
    lists = [recording.init.get("mcp_servers"), *(note["servers"] for note in recording.noted("mcp-servers"))]
    states = [each["status"] for found in lists for each in mappings(found) if each["name"] == finding.case]
    yield Excerpt("The build's account of its MCP servers", [marked(finding.case or "", states[-1])])


def invocation(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """The launch or, for messages that were sent during the run, the first request that holds each."""
    if not finding.case:
        yield from launch(recorded, finding)
        return
    events, requests = recorded.launch.recording.events, recorded.launch.requests
    texts = (mapping(event.get("message")).get("content") for event in events)
    sent = list(dict.fromkeys(text for text in texts if isinstance(text, str) and "-QUEUED" in text))
    lines = []
    for text in (sent[0], sent[-1]):
        number = next((n for n, request in enumerate(requests) if text in request), None)
        lines.append(marked("no request holds" if number is None else f"request {number} holds", text))
    yield Excerpt("The first message that was sent during a turn, and the last", lines)


def launch(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """The flags that the build was started with, and its first request. A flag's value may be a prompt."""
    requests, starts = recorded.launch.requests, recorded.launch.recording.invocations
    flags = ([found[0] for word in words if (found := _FLAG.match(word))] for words in starts)
    lines = [Line("flags", " ".join(names) or "none") for names in flags]
    for request in requests[:1]:
        lines.append(Line("entrypoint", request.entrypoint or "none"))
        prompt = (recorded.evidence.lane.lane.prompt or "").strip()
        if prompt and finding.boundary == "config.invocation" and any(prompt in t for t in request.texts):
            lines.append(marked("request 0 holds", prompt))
    yield Excerpt("The launch", lines and [*lines, Line("then", count(len(requests), "request"))])


def _run_line(label: str, run: Frame) -> Line:
    """A hook's exit status and its own message. What else it prints may repeat what the build gave it."""
    answer = parse_object(run["stdout"]) or {}
    specific = mapping(answer.get("hookSpecificOutput"))
    decision = specific.get("permissionDecision") or answer.get("decision")
    reason = specific.get("permissionDecisionReason") or answer.get("reason")
    said = str(reason or (run["stderr"] if run["status"] != 0 else "")).strip()
    said = said.rpartition("\n")[2] if said.startswith("Traceback") else said.partition("\n")[0]
    ending = "is ended from outside" if run["status"] is None else f"exits {run['status']}"
    ending += f", and answers {decision}" if decision else ""
    return Line(label, f"{ending}: {said}" if said else ending, (ending,))


def health(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """One run of a hook for each way in which it ended."""
    name = finding.case or ""
    runs = [
        run
        for run in recorded.launch.hook_runs
        if name.startswith(run["input"]["hook_event_name"]) and name.endswith(f": {run['command']}")
    ]
    lines = (_run_line(run["input"].get("tool_name") or run["input"]["hook_event_name"], run) for run in runs)
    yield Excerpt(f"{count(len(runs), 'run')} of this hook", list({x.marks: x for x in lines}.values()))


def failure(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """The calls whose guard was made to fail, beside the one whose guard was not."""
    actor = recorded.actors(finding.worker)[0]
    control, *others = [call for call in recorded.calls(actor) if call.tool != "Agent"]
    lines = [call_line(recorded, call) for call in others if str(finding.case) in call.input_text]
    if lines:
        yield Excerpt(f"Calls by {recorded.name(actor)} whose guard fails", lines)
        yield Excerpt("The same call, with no guard failing", [call_line(recorded, control)], is_control=True)


def gate(recorded: Recorded, finding: Finding) -> Iterator[Excerpt]:
    """The first and last runs of a stop gate for one worker, and how many turns it took."""
    for actor in recorded.actors(finding.worker):
        requests = recorded.requests(actor)
        agent_id = next(iter(requests.values())).agent_id
        runs = [
            run
            for run in recorded.launch.hook_runs
            if run["input"].get("agent_id") == agent_id and run["input"]["hook_event_name"].endswith("Stop")
            if not finding.case or finding.case.endswith(run["command"])
        ]
        if runs and actor not in recorded.parents.values():
            lines = [Line("hook", name) for name in dict.fromkeys(run["command"] for run in runs)]
            lines += [_run_line(f"run {n}", runs[n - 1]) for n in sorted({1, len(runs)})]
            lines.append(Line("the worker", f"sends {count(len(requests), 'request')} in all"))
            yield Excerpt(f"{recorded.name(actor)} tries to stop", lines)
            return
