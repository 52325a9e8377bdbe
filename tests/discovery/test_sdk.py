import pytest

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
    assert lane.sdk.model_dump(exclude_none=True) == {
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


@pytest.mark.parametrize(
    ("before", "prompt", "expected", "is_sure"),
    [
        ("", '"go"', "string", True),
        ("", 'f"go {task}"', "string", True),
        ("TASK = path.read_text()", "TASK", "string", True),
        ("def ask(task: str): pass", "task", "string", True),
        ("", "task", "string", False),
        ("async def messages(): yield {}", "messages()", "stream", True),
        ("async def messages(): yield {}\ntask = messages()", "task", "stream", True),
        ("def ask(task: AsyncIterable[dict]): pass", "task", "stream", True),
        ("async def messages(): yield {}\nquery(prompt='a')", "messages()", "string", False),
    ],
)
def test_a_string_prompt_is_told_from_a_stream(draft, comments, before, prompt, expected, is_sure):
    lane = draft({"bot.py": f"from claude_agent_sdk import query\n{before}\nquery(prompt={prompt})"})["bot"]
    assert (lane.sdk.prompt, "`sdk.prompt` says" not in comments("bot")) == (expected, is_sure)


def test_an_application_with_the_only_claude_folder_runs_there(draft):
    lane = draft({"app/src/bot.py": INLINE, "app/.claude/agents/a.md": "---\nname: helper\n---"})["bot"]
    assert (lane.project, lane.declared_types) == ("../app", ["general-purpose", "helper"])


def test_importing_only_types_is_not_an_entry_point(draft):
    assert draft({"view.py": "from claude_agent_sdk import TextBlock\ndb.query(TextBlock)"}) == {}
