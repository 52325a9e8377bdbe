import pytest


def test_a_typescript_program_is_run_whole_with_its_packages(draft, comments):
    source = 'import { query } from "@anthropic-ai/claude-agent-sdk";\nquery({ prompt: "go" });'
    (lane,) = draft({"bot.ts": source, "node_modules/x/index.js": source, ".venv/a": ""}).values()
    assert (lane.surface, lane.command, lane.exclude) == ("command", ["npx", "tsx", "../bot.ts"], [".venv"])
    assert "FORKPROBE_CLAUDE" in comments("bot")


def test_a_program_that_spawns_claude_is_run_whole(draft):
    lanes = draft({"job.py": 'import subprocess\nsubprocess.run(["claude", "-p", "go"])'})
    assert lanes["job"].command == ["python3", "../job.py"]


@pytest.mark.parametrize(
    ("name", "source", "is_launch"),
    [
        ("job.py", 'subprocess.run(["claude", "--output-format", "json"], input="go")', True),
        ("job.py", 'subprocess.run(["claude"], input="go")', True),
        ("job.py", 'command = ["claude", "--model", names[0], "-p"]', True),
        ("job.py", 'asyncio.create_subprocess_exec("claude", *flags)', True),
        ("job.py", 'os.system(f"cd a && claude -p {task}")', True),
        ("job.py", 'print "old"; call(["claude", "-p"])', True),
        ("job.js", 'spawn("claude", ["--output-format", "json"]).stdin.end("go")', True),
        ("job.js", 'spawn("claude", flags)', True),
        ("job.js", "execSync(`claude -p ${task}`)", True),
        ("job.py", 'subprocess.run(["claude", "--version"])', False),
        ("job.py", '# run(["claude", "-p"])\ntools = ["claude", "codex"]', False),
        ("job.py", 'print("claude -p go")', False),
        ("job.js", 'spawn("claude", ["--version"])', False),
    ],
)
def test_what_counts_as_spawning_claude(draft, name, source, is_launch):
    assert bool(draft({name: source})) is is_launch


SPAWN = 'subprocess.run(["claude", "-p", "go"])'
QUERY = 'import { query } from "@anthropic-ai/claude-agent-sdk";\nexport const ask = () => query({});'


@pytest.mark.parametrize(
    ("files", "programs"),
    [
        (
            {"lib/ask.ts": QUERY, "lib/index.ts": 'export * from "./ask.js"', "a.ts": 'import "./lib"'},
            ["a.ts"],
        ),
        ({"ask.js": QUERY, "a.js": 'require("./ask")', "b.js": 'import("./ask.js")'}, ["a.js", "b.js"]),
        ({"ask.ts": QUERY, "ask.test.ts": 'import "./ask"', "b/a.ts": 'import "./ask"'}, ["ask.ts"]),
        ({"ask.js": f'{QUERY}require("./a")', "a.js": 'require("./ask")'}, ["ask.js"]),
        ({"p/ask.py": SPAWN, "p/b.py": "from . import ask", "a.py": "from p.b import ask"}, ["a.py"]),
        ({"ask.py": f'if __name__ == "__main__": {SPAWN}', "a.py": "import ask"}, ["ask.py"]),
    ],
)
def test_a_library_is_probed_through_the_programs_that_import_it(draft, files, programs):
    lanes = draft(files).values()
    assert [lane.command[-1] for lane in lanes] == [f"../{name}" for name in programs]
    assert all(f"../{next(iter(files))}" in lane.watch for lane in lanes)
