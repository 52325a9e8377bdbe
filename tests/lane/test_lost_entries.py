"""A key that stands twice loses a value, which matters unless that is a remark."""

from forkprobe.lane.config.lost_entries import repeated_keys


def test_a_lost_list_is_no_remark_whatever_its_key():
    text = '{"disabledMcpjsonServers": ["a"], "disabledMcpjsonServers": ["b"], "//": "One.", "//": "Two."}'
    assert [key for key, _ in repeated_keys(text)] == ["disabledMcpjsonServers"]


def test_a_remark_may_be_a_list_of_lines():
    assert not list(repeated_keys('{"//": ["One,", "two."], "//": ["Three."]}'))
