import re

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from forkprobe.builds.registry import TAGS
from forkprobe.cli import app
from forkprobe.cli._options import PATIENCE
from forkprobe.engine.plan import DEFAULT_PATIENCE

COMMANDS = get_command(app).commands


def help_of(*command):
    return " ".join(CliRunner().invoke(app, [*command, "--help"]).output.split())


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_help_explains_its_argument_and_shows_no_python_type(name):
    text = help_of(name)
    arguments = [param.metavar for param in COMMANDS[name].params if param.param_type_name == "argument"]
    assert all(f"{argument.strip('[].')} is " in text for argument in arguments)
    assert not re.search(r"<[\w\[\] ]+>", text)


def test_the_overview_gives_whole_sentences_and_every_exit_status():
    text = help_of()
    assert "..." not in text.partition("Commands:")[2]
    assert re.findall(r"\d+", text.partition("Exit status:")[2]) == ["0", "1", "2", "3", "130"]


def test_the_command_line_has_the_engines_patience():
    """It is written twice, so that `--help` need not load the engine."""
    assert PATIENCE == DEFAULT_PATIENCE


@pytest.mark.parametrize("name", ["run", "attend", "bisect", "sweep"])
def test_a_command_that_takes_a_release_names_each_tag(name):
    assert all(f"`{tag}`" in help_of(name) for tag in TAGS)
