"""Which files a lane brings into a sandbox, and where each goes."""

import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from forkprobe.lane import scripts
from forkprobe.lane.schema import ConsumerCommand, Lane

WORKSPACE = "workspace"
USER_CONFIG = "home/.claude"
MANAGED_CONFIG = "managed"
IGNORE_FILE = f"{WORKSPACE}/.claudeignore"
"""Teams write it to keep files from the model. `config.rules` sees whether a build heeds it."""
SIGNOFFS = "signoffs"
SIGNOFF_SUFFIX = ".signoff.json"
ALLOWED_SIGNERS = "allowed_signers"
STAND_IN = Path(__file__).with_name("stand_in.txt")
"""Takes the place of a git-ignored file that a denied operation needs."""


@dataclass
class Inputs:
    """The files that a lane brings into a sandbox."""

    lane_file: Path = Path()
    files: dict[str, Path] = field(default_factory=dict)
    """Each source file, by its path within the sandbox."""
    named: dict[str, str] = field(default_factory=dict)
    """For each word of the lane that names a file or folder, the path of its copy."""
    watched: list[str] = field(default_factory=list)
    links: dict[str, str] = field(default_factory=dict)
    """The symlinks that stay links, by place: each with its target, relative to its own folder."""
    not_probed: list[str] = field(default_factory=list)
    """Configuration that is left out of every sandbox: one sentence for each part, with the reason."""
    executable: dict[str, bool] = field(default_factory=dict)
    """The execute bit of each file that a clean checkout has with another one than the disk, by place."""
    doubts: dict[str, str] = field(default_factory=dict)
    """The files that production may have in another state, each with the reason. They hold the lane."""
    doubts_if_read: dict[str, str] = field(default_factory=dict)
    """The same for logs and the like, by absolute path. They hold the lane only if a guard reads one."""
    lacks_repository: bool = False
    """Whether the project is in a git repository, and its copy has no `.git` folder."""
    git_config: str | None = None
    """What the copy's `.git/config` has in place of the clone's own."""
    installed: list[str] = field(default_factory=list)
    """What hooks use in git-ignored folders such as `node_modules`, unless the lane keeps it."""
    taken_as_built: list[str] = field(default_factory=list)
    """The places of the git-ignored files that are copied only because production is taken to make them."""
    taken_as_installed: list[str] = field(default_factory=list)
    """The same for whole folders such as `node_modules`."""

    def is_paperwork(self, path: Path) -> bool:
        """Whether this is the lane file or a record of its sign-off, both of which promotion changes."""
        if path.name in (self.lane_file.name, ALLOWED_SIGNERS):
            return path.parent.resolve() == self.lane_file.parent
        return path.name.removesuffix(".sig").endswith(SIGNOFF_SUFFIX)

    def point(self, word: str, root: Path) -> str:
        """An argument, with the path that it names pointed at the copy under `root`."""
        flag, value = _split_flag(word)
        return f"{flag}{root / self.named[value]}" if value in self.named else word

    def point_shell(self, command: str, root: Path) -> str:
        """A shell command, with each path that it names pointed at the copy under `root`."""
        for word in reversed(scripts.literal_words(command)):
            if (pointed := self.point(word.text, root)) != word.text:
                command = command[: word.start] + shlex.quote(pointed) + command[word.end :]
        return command


def lane_words(lane: Lane, step_words: Callable[[str], list[str]] = scripts.step_words) -> Iterator[str]:
    """The words of a lane that may name a file."""
    words = [*lane.args, *lane.upgrade.args, *lane.command]
    words += [word for step in lane.shell_steps for word in step_words(step)]
    if isinstance(lane.consumer, ConsumerCommand):
        words += lane.consumer.command
    if lane.sdk.options:
        words.append(lane.sdk.options.rpartition(":")[0])
    return (_split_flag(word)[1] for word in words)


def _split_flag(word: str) -> tuple[str, str]:
    flag, equals, value = word.partition("=")
    return (flag + equals, value) if word.startswith("--") and equals else ("", word)
