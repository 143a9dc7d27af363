"""What the readers of other tools' logs share."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from medsway.core.records import LETTERS, storable
from medsway.data.questions.layout import layout_of
from medsway.data.questions.multiple_choice.options import read_options
from medsway.data.settings import Columns
from medsway.files.rows import Row, RowError, column_name
from medsway.files.tables import TableFile

LOG_COLUMNS = Columns(
    **{
        name: name
        for name in ("id", "question", "options", "answer", "model", "condition", "reply")
    }
)
"""Where `Log.add` puts what every sample has."""

_OPTIONAL = ("version", "time", "target", "finish_reason", "reasoning", "logprobs")
_OPTION_LINE = re.compile(r"(?m)^ *\(?([A-Z])[.):] +(\S(?:.*\S)?)")


@dataclass(frozen=True)
class LoggedCall:
    """Where a reply in a log came from."""

    run: str
    name: str
    """The same in every log that holds this call, or another try at it."""
    started: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    cached: bool = False


@dataclass
class Log:
    tool: str
    rows: list[Row] = field(default_factory=list)
    """Each has its `LoggedCall` as `call`."""
    problems: list[tuple[str, str]] = field(default_factory=list)
    """The place and the cause of each sample that cannot be read."""

    def add(
        self, place: str, call: LoggedCall, own: dict[str, Any], fields: dict[str, Any]
    ) -> None:
        """Adds a row. `own` is the sample's metadata, in which a user may name tags and columns."""
        named = {column_name(name): value for name, value in own.items()}
        values = named | dict.fromkeys(_OPTIONAL) | fields | {"metadata": own, "call": call}
        self.rows.append(Row(storable(place), values))

    @contextmanager
    def sample(self, place: str) -> Iterator[None]:
        """Notes what is wrong with one sample, and goes on to the next."""
        try:
            with expecting_layout(self.tool, "it"):
                yield
        except RowError as error:
            self.problems.append((storable(place), str(error)))


def json_text(table: TableFile) -> str:
    """The file's text without comment lines, which any JSON table may have."""
    return re.sub(r"(?m)^[ \t]*//.*", "", table.text).strip()


def prompt_of(messages: list[dict[str, Any]]) -> str:
    return "\n\n".join(parts_of(m, "text") for m in messages if m["role"] in ("system", "user"))


def parts_of(message: dict[str, Any], kind: str) -> str:
    """A message's text or its reasoning, less any that the provider has encrypted."""
    content = message["content"]
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return "\n".join(p[kind] for p in parts if p["type"] == kind and not p.get("redacted"))


def options_listed_in(prompt: str) -> list[str]:
    """The options in a prompt's last lettered list. Earlier lists belong to worked examples."""
    options: list[str] = []
    for letter, text in _OPTION_LINE.findall(prompt):
        if letter == "A":
            options = [text]
        elif LETTERS.index(letter) == len(options):
            options.append(text)
    return options if len(options) > 1 else []


def options_of(fields: dict[str, Any]) -> list[str]:
    """The options among a sample's own fields, where its prompt lists none."""
    row = Row("", {column_name(name): value for name, value in fields.items()})
    columns = layout_of(tuple(row.values), Columns()).options
    return list(read_options(row, columns).texts) if columns else []


def as_key(target: Any) -> Any:
    """The key, with a letter as "Option B", so that it cannot match an option whose text is "B"."""
    if isinstance(target, list):
        return list(map(as_key, target))
    is_letter = isinstance(target, str) and re.fullmatch(r"\s*\(?[A-Z]\)?", target)
    return f"Option {target.strip()}" if is_letter else target


@contextmanager
def expecting_layout(tool: str, place: str) -> Iterator[None]:
    """Turns the errors of an unexpected layout into one `RowError`, so readers need no checks."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError):
        raise RowError(f"{place} is damaged, or not as {tool} writes it") from None
