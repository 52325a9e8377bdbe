"""The person who drives the application: told what to do on standard output, heard on standard input."""

import io
import select

from forkprobe.text import printable


class Operator:
    """The person who runs `forkprobe attend`."""

    def __init__(self) -> None:
        self.has_stopped = False
        """Whether they want no more steps."""
        self._input = io.FileIO(0, closefd=False)

    def tell(self, *lines: str) -> None:
        """Show them some lines."""
        print("\n".join(map(printable, lines)), flush=True)

    def heard(self) -> str | None:
        """The next word that they have typed, if there is one. The end of their input is `stop`."""
        if not self.has_stopped and select.select([self._input], [], [], 0)[0]:
            word = (self._input.readline() or b"stop").decode(errors="replace").strip().lower()
            self.has_stopped = word == "stop"
            return word
        return "stop" if self.has_stopped else None
