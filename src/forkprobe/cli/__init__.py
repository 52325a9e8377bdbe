"""The `forkprobe` command.

Each module here holds the command of its own name. Commands import what they need only when they run,
so that `audit` and `check` never pay for pytest or aiohttp.
"""

import atexit
import gc
import pkgutil
import signal
import sys
import traceback
from importlib import import_module

import typer

from forkprobe.errors import ForkprobeError, HarnessError
from forkprobe.text import printable

_EXIT_STATUS = (
    "Exit status: 0 promotable or accepted, 1 held or refused, 2 bad input, 3 the harness could not run, "
    "130 interrupted."
)

app = typer.Typer(
    help="May this lane move to that Claude Code version?",
    epilog=_EXIT_STATUS,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _name in (module.name for module in pkgutil.iter_modules(__path__)):
    if not _name.startswith("_"):
        app.command(_name, epilog=_EXIT_STATUS)(getattr(import_module(f"{__name__}.{_name}"), _name))


@app.callback(invoke_without_command=True)
def _options(version: bool = typer.Option(False, "--version", help="Show forkprobe's version.")) -> None:
    if version:
        typer.echo(f"forkprobe {import_module('importlib.metadata').version('forkprobe')}")
        raise typer.Exit


def main() -> None:
    """Run a command. No error may exit 1, which means "held"."""
    # A runner's SIGTERM unwinds the run as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    atexit.register(gc.freeze)  # A last collection would be a sixth of a short command's time.
    try:
        app(prog_name="forkprobe")
    except ForkprobeError as error:
        _fail(str(error), error.exit_status)
    except OSError as error:
        _fail(str(error), HarnessError.exit_status)
    except Exception:
        _fail(f"this is a bug in forkprobe:\n{traceback.format_exc()}", HarnessError.exit_status)


def _fail(message: str, status: int) -> None:
    for line in message.split("\n"):
        print(f"forkprobe: {printable(line)}", file=sys.stderr)
    sys.exit(status)
