"""Shows the progress of calls: as a bar on a terminal, and as a line now and then elsewhere."""

import sys
import time

from tqdm import tqdm

_SECONDS_BETWEEN_LINES = 15


def say(line: str) -> None:
    """Prints above the bars."""
    tqdm.write(line)


class Progress:
    """Each thread has its own bar, on a line of its own."""

    def __init__(self, name: str) -> None:
        self.asked = self.answered = 0
        self._name = name
        has_no_terminal = not sys.stderr.isatty()
        self._bar = tqdm(desc=name, unit="call", delay=1, leave=False, disable=has_no_terminal)
        self._last = time.monotonic()

    def advance(self, asked: int, answered: int) -> bool:
        """Adds to the counts. Returns True every few seconds, when MLflow should be told too."""
        self.asked += asked
        self.answered += answered
        self._bar.total = self.asked
        self._bar.update(answered)
        if time.monotonic() - self._last < _SECONDS_BETWEEN_LINES:
            return False
        self._last = time.monotonic()
        if self._bar.disable:
            sys.stderr.write(f"{self._name}: {self.answered} of {self.asked} calls\n")
        return True

    def close(self) -> None:
        self._bar.close()
