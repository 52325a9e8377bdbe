OPTIONS = """
    import claude_agent_sdk as sdk

    def make_options(model="opus"):
        options = sdk.ClaudeAgentOptions(model=model, can_use_tool=print)
        return options
"""
APP = """
    from claude_agent_sdk import ClaudeSDKClient
    from options import make_options

    async def main():
        async with ClaudeSDKClient(make_options()) as client:
            async for message in client.receive_response():
                print(message)
"""
INLINE = """
    from claude_agent_sdk import ClaudeAgentOptions as Options, query

    def ask(model):
        options = Options(permission_mode="plan", allowed_tools=["A", "B"], model=model)
        return query(prompt="go", options=options)
"""


def test_an_options_factory_and_the_program_that_uses_it_are_one_lane(draft):
    files = {"options.py": OPTIONS, "app.py": APP, "requirements.txt": "claude-agent-sdk==0.2.205"}
    (lane,) = draft(files | {"test_app.py": INLINE}, version="2.1.301").values()
    assert (lane.surface, lane.version, lane.approval_destination) == ("sdk", "bundled", "callback")
    assert lane.sdk.model_dump() == {
        "version": "0.2.205",
        "options": "../options.py:make_options",
        "read": "first-result",
        "prompt": "stream",
    }


def test_without_a_factory_the_plain_options_are_copied(draft, comments):
    lane = draft({"bot.py": INLINE})["bot"]
    assert (lane.surface, lane.sdk.options, lane.permission_mode) == ("sdk", None, "plan")
    assert lane.args == ["--allowedTools", "A,B"]
    assert "`--model` is left out" in comments("bot")


def test_a_typescript_program_is_run_whole_with_its_packages(draft, comments):
    source = 'import { query } from "@anthropic-ai/claude-agent-sdk";\nquery({ prompt: "go" });'
    (lane,) = draft({"bot.ts": source, "node_modules/x/index.js": source, ".venv/a": ""}).values()
    assert (lane.surface, lane.command, lane.exclude) == ("command", ["npx", "tsx", "../bot.ts"], [".venv"])
    assert "FORKPROBE_CLAUDE" in comments("bot")


def test_a_program_that_spawns_claude_is_run_whole(draft):
    lanes = draft({"job.py": 'import subprocess\nsubprocess.run(["claude", "-p", "go"])'})
    assert lanes["job"].command == ["python3", "../job.py"]


def test_importing_only_types_is_not_an_entry_point(draft):
    assert draft({"view.py": "from claude_agent_sdk import TextBlock\ndb.query(TextBlock)"}) == {}
