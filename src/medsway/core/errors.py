"""The errors that users see."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from traceback import extract_tb


class MedswayError(Exception):
    """A problem that the user can fix. It prints as one message, with no traceback."""

    def _render_traceback_(self) -> list[str]:
        """What IPython and Jupyter show."""
        return [f"MedswayError: {self}"]


class UnreachableError(MedswayError):
    """An endpoint or a publisher gave no usable answer. A stored copy may be used instead."""


def first_line(error: BaseException) -> str:
    """The first line of an error. Other libraries' messages can run to pages."""
    return (str(error).strip() or type(error).__name__).splitlines()[0]


def line_in(file: Path | str, error: BaseException) -> int | None:
    """The line of a user's Python file that caused the error, if one did."""
    if isinstance(error, SyntaxError) and error.filename == str(file):
        return error.lineno
    lines = [f.lineno for f in extract_tb(error.__traceback__) if f.filename == str(file)]
    return lines[-1] if lines else None


def closest(word: str, choices: Iterable[str]) -> str | None:
    """The choice of which `word` may be a misspelling, if there is one."""
    return next(iter(get_close_matches(word.lower(), list(choices), n=1, cutoff=0.5)), None)


def nearest(word: str, choices: Iterable[str]) -> str:
    """A hint to append to a message about an unknown `word`."""
    valid = sorted(choices)
    if not valid:
        return "none is defined"
    close = closest(word, valid)
    return f"did you mean '{close}'?" if close else f"choose from: {', '.join(valid)}"


def check_format(path: Path, found: int, known: int) -> None:
    """Raises if the file's format is newer than this release knows."""
    if found > known:
        raise MedswayError(f"{path}: written in format {found} by a newer medsway; upgrade")


def missing_file(path: Path | str) -> MedswayError:
    return MedswayError(f"{path} is missing: run `dvc repro` or `dvc pull`")


def damaged_file(path: Path, cause: object) -> MedswayError:
    return MedswayError(f"{path} is damaged ({cause}): restore it with `dvc checkout`")
