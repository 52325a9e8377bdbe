"""Reads the interactive program's screen. All that forkprobe knows of its wording is here."""

import re
from dataclasses import dataclass

QUESTION = "AskUserQuestion"

_RULE = re.compile(r"^─{20,}.*$", re.MULTILINE)
_PROMPT_BOX = re.compile(r"^─{20,}.*\n❯.*\n(?:.*\n)*?─{20,}", re.MULTILINE)  # noqa: RUF001
_OPTION = re.compile(r"^ *(❯| ) (\d+)\. (.*)$", re.MULTILINE)  # noqa: RUF001
_KEY_HINT = re.compile(
    r"esc to (cancel|exit|reject|go back)|enter to (confirm|select|continue)", re.IGNORECASE
)
_BELOW_A_DIALOG = re.compile(r"\n+ *\(ctrl\+b to run in background\)")
"""Older builds draw this once for each worker that main waits for."""
_HEADING = re.compile(r"([^·]+?)(?: · from (?:the )?(.+?)(?: agent)?)?(?: {2,}\d+ of \d+)?")
_QUESTION_HEADING = re.compile(r"(Ask\b|[☐←]).*?(?: · from (?:the )?(.+?)(?: agent)?)?(?: {2,}\d+ of \d+)?")
_TOOLS = {
    "Bash command": "Bash",
    "Edit file": "Edit",
    "Create file": "Write",
    "Overwrite file": "Write",
    "Read file": "Read",
    "Read outside the working directories": "Read",
    "Edit notebook": "NotebookEdit",
    "Fetch": "WebFetch",
}
_PLAIN_YES = ("Yes", "Yes, but ask again next time")
_PLAIN_NO = ("No", "No, and ask again next time")
"""The labels of the options that decide one call, and leave no rule or setting behind."""
_NOTICES = {
    "Settings Warning": "Continue",
    "Settings Error": "Continue without these settings",
    r"Allow external CLAUDE\.md file imports\?": "Yes, allow external imports",
    "New MCP server found in .*": "Use this MCP server",
    r"\d+ new MCP servers found in .*": "Enable selected",
}
"""A pattern for the heading of each dialog that may come before the session, and the option that goes on."""
_CHOICE = re.compile(r"^ *([❯↑↓ ]) +(?:\d+\. )?(\S.*)$", re.MULTILINE)  # noqa: RUF001
_BAD_ENDING = re.compile(
    r'^\S (Agent "[^"]*" (?!finished( ·.*)?$|completed( ·.*)?$).*'
    r'|(All b|B)ackground agents? (".*" was )?stopped.*|API Error.*)'
    r"|^\W+(Interrupted ·.*|Not run ·.*)",
    re.MULTILINE,
)
_STILL_RUNNING = re.compile(r"^\S (Waiting for \d+ background .*)\s*(^ {20,}.*\s*)*\Z", re.MULTILINE)
_DURATION = re.compile(r" · (\d+[hms] ?)+$")


@dataclass(frozen=True)
class Dialog:
    """A request for permission, or a worker's question."""

    tool: str
    requester: str | None
    """The agent type that it names. Main's name none."""
    text: str
    """What it says above its options."""
    options: tuple[tuple[str, str], ...]
    """The key and the label of each."""
    focus: int
    takes_reason: bool
    """Whether a refusal can be given a reason."""

    @property
    def subject(self) -> tuple[str, str]:
        """Its heading and its question. What stands between them, such as a diff, may be drawn later."""
        return self.text.partition("\n")[0], self.text.rpartition("\n")[2]

    @property
    def focused(self) -> str:
        """The label of the option that has the focus."""
        return self.options[self.focus][1]

    @property
    def plain_yes(self) -> str:
        """The key that grants this one call and nothing more, or gives a question its first answer."""
        return next(key for key, label in self.options if label in _PLAIN_YES or self.tool == QUESTION)

    @property
    def plain_no(self) -> int | None:
        """The place of the option that refuses this one call, if there is one."""
        return next((place for place, (_, label) in enumerate(self.options) if label in _PLAIN_NO), None)


@dataclass(frozen=True)
class Notice:
    """A dialog that comes before the session, and that a person confirms in order to go on."""

    heading: str
    option: str
    """The label of the option that goes on."""
    place: int
    """Its place among the options that are shown."""
    focus: int
    focused: str
    """The label that has the focus. In a long list that scrolls, only this shows a move."""


def read_notice(screen: str) -> Notice | None:
    """The notice that is open, if it is drawn whole and forkprobe knows it."""
    above_hint = _RULE.split(screen)[-1].rstrip().rpartition("\n")[0]
    heading, *parts = [part for part in above_hint.split("\n\n") if part.strip()] or [""]
    heading = heading.strip().partition("\n")[0]
    option = next((label for pattern, label in _NOTICES.items() if re.fullmatch(pattern, heading)), None)
    if option is None or not parts or not is_prompting(screen):
        return None
    choices = _CHOICE.findall(parts[-1])
    labels = [label for _, label in choices]
    focused = [place for place, (mark, _) in enumerate(choices) if mark == "❯"]  # noqa: RUF001
    if option not in labels or len(focused) != 1:
        return None
    return Notice(heading, option, labels.index(option), focused[0], labels[focused[0]])


def read_dialog(screen: str) -> Dialog | None:
    """The dialog that is open, if it is drawn whole and is of a kind that forkprobe can answer."""
    if not is_prompting(screen):
        return None
    options = list(_OPTION.finditer(screen))
    starts = [index for index, option in enumerate(options) if option[2] == "1"]
    options = options[starts[-1] :] if starts else []
    focused = [index for index, option in enumerate(options) if option[1] != " "]
    if len(focused) != 1:
        return None
    above = _RULE.split(screen[: options[0].start()])[-1]
    heading, *body = [line.strip() for line in above.split("\n") if line.strip(" ╌")] or [""]
    labels = [option[3] for option in options]
    if (named := _QUESTION_HEADING.fullmatch(heading)) and any("Type something" in text for text in labels):
        tool = QUESTION
    elif (named := _HEADING.fullmatch(heading)) and _asks_permission(body, labels):
        tool = next((name for title, name in _TOOLS.items() if heading.startswith(title)), named[1])
    else:
        return None
    # Neither its place in the queue nor a passing tip is part of the request.
    lines = [heading.partition("  ")[0], *(line for line in body if not line.startswith("Tip: "))]
    return Dialog(
        tool=tool,
        requester=named[2],
        text="\n".join(lines),
        options=tuple((option[2], option[3]) for option in options),
        focus=focused[0],
        takes_reason="tab to amend" in screen[options[-1].end() :].lower(),
    )


def _asks_permission(body: list[str], labels: list[str]) -> bool:
    is_asked = any(line.startswith(("Do you want to ", "Allow this ")) for line in body)
    has_no = labels[-1].partition(",")[0] == "No" or any(label.startswith(_PLAIN_NO[1]) for label in labels)
    return is_asked and has_no and any(label in _PLAIN_YES for label in labels)


def is_prompting(screen: str) -> bool:
    """Whether a dialog of any kind is waiting for a key."""
    lines = _BELOW_A_DIALOG.sub("", screen).split("\n")
    return bool(_KEY_HINT.search("\n".join(lines[-3:])))


def is_main_busy(screen: str) -> bool:
    """Whether the screen shows main in the middle of a turn."""
    return "esc to interrupt" in _RULE.split(screen)[-1].lower()


def bad_endings(screen: str) -> list[str]:
    """What the conversation says of workers that ended badly or still run.

    The list of tasks under the prompt does not count: its rows pass, whether or not anyone has looked.
    """
    boxes = list(_PROMPT_BOX.finditer(screen))
    conversation = screen[: boxes[-1].start()] if boxes else screen
    signs = [found[0] for found in _BAD_ENDING.finditer(conversation)]
    signs += [found[1] for found in _STILL_RUNNING.finditer(conversation)]
    return list(dict.fromkeys(_DURATION.sub("", re.sub(r"^\W+", "", sign)) for sign in signs))


def tidy(screen: str) -> str:
    """The screen without the empty space of a large terminal."""
    narrowed = re.sub(r"([─╌])\1{79,}", lambda found: found[1] * 80, re.sub(r" {40,}", " " * 8, screen))
    return re.sub(r"\n{3,}", "\n\n", narrowed) + "\n"


def gist(screen: str) -> str:
    """The opening words of the last thing on the screen, for a message."""
    lines = (" ".join(line.split()) for line in _RULE.split(screen)[-1].split("\n"))
    return " / ".join(line for line in lines if re.search(r"\w", line))[:240]
