"""Reading the screen. What is not recognised must never be answered."""

import asyncio
import os

import pytest

from forkprobe.surfaces.terminal.console import ROWS, Console
from forkprobe.surfaces.terminal.screen import bad_endings, is_prompting, read_dialog

RULE, CURSOR = "─" * 80, "\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT}"
DIALOG = f"""\
{CURSOR} 1. An earlier prompt
{RULE}
 Bash command · from the reviewer agent          1 of 2
 touch notes
 Do you want to proceed?
 {CURSOR} 1. Yes, and always allow this
   2. Yes
   3. No

 tab to amend · esc to cancel"""


def at_rest(*lines):
    return "\n".join([*lines, "", RULE, CURSOR, RULE, "  ◯ reviewer  probe w002    failed · 0s"])


def test_the_key_that_grants_is_read_from_the_screen():
    dialog = read_dialog(DIALOG)
    assert (dialog.tool, dialog.requester, dialog.plain_yes) == ("Bash", "reviewer", "2")
    assert dialog.text == "Bash command · from the reviewer agent\ntouch notes\nDo you want to proceed?"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("2. Yes\n", "2. Yes, for this session\n"),
        ("3. No", "3. Not now"),
        ("Do you want to proceed?", "Go ahead?"),
        ("from the reviewer agent", "asked by reviewer"),
    ],
)
def test_changed_wording_is_a_prompt_that_cannot_be_answered(old, new):
    changed = DIALOG.replace(old, new)
    assert is_prompting(changed)
    assert read_dialog(changed) is None


def test_a_clean_run_shows_no_bad_ending():
    waited = ["✻ Waiting for 1 background agent to finish", '● Agent "probe w001" finished · 2s', "● Done."]
    assert bad_endings(at_rest(*waited)) == []


@pytest.mark.parametrize(
    "sign",
    [
        'Agent "probe w001" failed: API Error',
        "All background agents stopped",
        "Waiting for 2 background agents",
    ],
)
def test_a_bad_ending_is_seen(sign):
    assert bad_endings(at_rest("● Done.", f"● {sign}")) == [sign]


async def test_half_a_frame_is_not_shown():
    drawn = asyncio.Event()
    with Console(drawn.set) as console:
        os.write(console.fd, b"\x1b[>1uold\x1b[?2026h\rne")
        await drawn.wait()
        assert console.text == "old"
        drawn.clear()
        os.write(console.fd, b"w\x1b[?2026l")
        await drawn.wait()
        assert console.text == "new"


@pytest.mark.parametrize(("command", "rows"), [(b"S", ["a", "c", "", "d"]), (b"T", ["a", "", "b", "d"])])
async def test_a_part_of_the_screen_scrolls(command, rows):
    drawn = asyncio.Event()
    with Console(drawn.set) as console:
        os.write(console.fd, b"\x1b[?2026ha\r\nb\r\nc\r\nd\x1b[2;3r\x1b[1" + command + b"\x1b[?2026l")
        while not console.text:
            await drawn.wait()
            drawn.clear()
        assert console.text.split("\n") == rows


def test_a_dialog_is_read_beside_the_panel_of_changed_files():
    lines = DIALOG.split("\n")
    rows = [f"{line:<110}│notes.txt" for line in [""] * (ROWS - len(lines)) + lines]

    async def shown():
        with Console(lambda: None) as console:
            for number, row in enumerate(rows, 1):
                os.write(console.fd, f"\x1b[{number};1H{row}".encode())
                console.drain()
            while "esc to cancel" not in console.text or "notes.txt" in console.text.rpartition("\n")[2]:
                await asyncio.sleep(0.01)
            return console.text

    assert read_dialog(asyncio.run(asyncio.wait_for(shown(), 60))) == read_dialog(DIALOG)


def test_a_dialog_is_read_above_the_hints_of_workers_that_main_waits_for():
    assert read_dialog(DIALOG.rstrip() + "\n     (ctrl+b to run in background)" * 3) == read_dialog(DIALOG)
    assert read_dialog(DIALOG)
