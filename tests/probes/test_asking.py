"""Which request for approval belongs to which call, where a dialog gives no tool-use id."""

from types import SimpleNamespace

import pytest

from forkprobe.evidence.approvals import ApprovalRequest
from forkprobe.lane.schema import Operation
from forkprobe.model.actor import just_finish
from forkprobe.model.script import Script
from forkprobe.model.wire import Call
from forkprobe.probing.asking import shows
from forkprobe.probing.operations import Attempt


@pytest.mark.parametrize(
    ("tool", "shown", "is_the_calls"),
    [
        ("Bash command", "Bash command\n│ ls\nDo you want to proceed?", True),
        ("Bash command", "Bash command\n│ pwd\nDo you want to proceed?", False),
        ("Tool use", "Agent(probe w001) with all tools\nDo you want to proceed?", False),
        ("Agent", {"prompt": "Use all tools."}, False),
    ],
)
async def test_a_launch_that_has_the_calls_text_by_chance_is_not_its_request(tool, shown, is_the_calls):
    script = Script(just_finish)
    worker, given = script.main.child("general-purpose"), {"command": "ls"}
    operation, call = Operation(tool="Bash", input=given), Call("Bash", given)
    tried = Attempt(SimpleNamespace(script=script), worker, operation, call, None, "w001q10")
    await script.close()
    assert shows(ApprovalRequest("dialog-1", tool, shown, None), tried) is is_the_calls
