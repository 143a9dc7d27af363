"""A bar on a terminal, and plain lines elsewhere."""

import sys
import time

from tqdm import tqdm

_SECONDS_BETWEEN_LINES = 15


def say(line: str) -> None:
    """Prints above the bars."""
    tqdm.write(line)


class Progress:
    """The bars of several threads stand under each other."""

    def __init__(self, name: str) -> None:
        self.asked = self.answered = 0
        self._name = name
        is_plain = not sys.stderr.isatty()
        self._bar = tqdm(desc=name, unit="call", delay=1, leave=False, disable=is_plain)
        self._last = time.monotonic()

    def advance(self, asked: int, answered: int) -> bool:
        """True every few seconds, when it is worth telling others too."""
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
