"""Which conditions in a guard's code tell main from subagents."""

from types import SimpleNamespace

import pytest

from forkprobe.probing.hooks import code


@pytest.mark.parametrize(
    ("text", "asks"),
    [
        ('if event.get("agent_id"):\n    sys.exit(0)', True),
        ('if not event.get("agent_type") and is_build:', True),
        ('who=$(jq -r .agent_id)\n[ -n "$who" ] && exit 0', True),
        ('who=$(jq -r \'.agent_type // "main"\')\nif [ "$who" != "main" ]; then exit 0; fi', True),
        ('if event.get("agent_id"):\n    who = event["agent_name"]', False),
        ('who = "a worker" if event.get("agent_id") else "main"', False),
        ('rule = RULES.get(event.get("agent_type", "main"))\nif rule and matches(rule):', False),
        ('class Event:\n    agent_id: str = ""', False),
    ],
)
def test_only_a_condition_that_does_more_than_set_a_variable_counts(monkeypatch, text, asks):
    monkeypatch.setattr(code, "scripts_of", lambda *_: {})
    assert code.asks_if_subagent(None, SimpleNamespace(command=text)) == asks
