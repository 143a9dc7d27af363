"""Keeps other programs' messages off the terminal and out of logs while hidden text is in use.

An endpoint, a library or a user's function may quote a prompt in any form. Searching for the quote
could miss it, so the whole message is withheld.
"""

import logging
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from traceback import extract_tb
from typing import Any, TextIO, cast

from medsway.core.errors import MedswayError

_WITHHELD = "[withheld, as it may quote hidden text"
_STATUS = re.compile(r"HTTP \d{3}\b")
_TOPICS = (
    *("api key", "billing", "certificate", "connect", "content filter", "context", "deployment"),
    *("login", "memory", "overloaded", "permission", "proxy", "quota", "rate limit", "timeout"),
)
"""The only words of a withheld message that are shown, since they tell a user where to look."""
_TRUSTED = ("medsway", "logging", "tqdm")
"""The packages that may print. A log record is made safe before `logging` writes it."""

_is_on = False


def quoted(words: str) -> str:
    """The words, or a notice while hidden text is in use.

    Use it on every message from other code.
    """
    if not _is_on:
        return words
    status = f"{found[0]} " if (found := _STATUS.match(words)) else ""
    topics = ", ".join(topic for topic in _TOPICS if topic in words.lower().replace("_", " "))
    return f"{status}{_WITHHELD}{f'; it mentions: {topics}' if topics else ''}]"


class _Screened:
    """A stream that drops what is printed by others, such as a user's function or a library."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._has_warned = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        writer = sys._getframe(1).f_globals.get("__name__", "")
        if not _is_on or writer.partition(".")[0] in _TRUSTED:
            return self._stream.write(text)
        if text.strip() and not self._has_warned:
            self._has_warned = True
            self._stream.write(f"What other code prints is {_WITHHELD}]\n")
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        """Drops the lines. Only other code calls this."""


@contextmanager
def withholding(is_hidden: bool) -> Iterator[None]:
    """If `is_hidden`, withhold `quoted` text and other code's logs, prints and exceptions."""
    global _is_on
    if not is_hidden or _is_on:
        yield
        return
    make_record = logging.getLogRecordFactory()

    def make_safe_record(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = make_record(*args, **kwargs)
        if not str(record.name).startswith("medsway."):
            record.msg, record.args, record.exc_info = quoted(str(record.msg)), (), None
        return record

    _is_on = True
    logging.setLogRecordFactory(make_safe_record)
    logging.captureWarnings(True)
    out, err = (cast(TextIO, _Screened(stream)) for stream in (sys.stdout, sys.stderr))
    try:
        with redirect_stdout(out), redirect_stderr(err):
            yield
    except MedswayError:
        raise
    except (Exception, SystemExit) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        frame = extract_tb(error.__traceback__)[-1]
        place = f"{Path(frame.filename).name}, line {frame.lineno}"
        raise MedswayError(f"{place}: {type(error).__name__}: {quoted(str(error))}") from None
    finally:
        _is_on = False
        logging.setLogRecordFactory(make_record)
        logging.captureWarnings(False)
