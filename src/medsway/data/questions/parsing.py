"""Turns the rows of one table into questions, and says what it dropped or assumed."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache

from medsway.core.records import LETTERS, Item, digest
from medsway.core.withholding import quoted
from medsway.data.questions import tidying
from medsway.data.questions.keys import Meanings, loose, meanings, settle
from medsway.data.questions.layout import Layout, layout_of, lift
from medsway.data.questions.options import Listed, read_options, split_inline
from medsway.data.questions.tags import own_tags
from medsway.data.settings import DatasetSettings
from medsway.files.rows import Row, RowError, cell_text, column_name

MAX_LABEL = 200
MAX_TEXT = 100_000
_SHOWN_PROBLEMS = 10
_NAME_KEY = "If only one is the key, name it under `columns`"


@dataclass
class Parsed:
    total: int
    questions: list[tuple[Row, Item]] = field(default_factory=list)
    problems: list[tuple[str, str]] = field(default_factory=list)
    """The place and the cause of each row that cannot be read."""
    changes: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The places at which each thing was dropped or assumed."""
    remarks: list[str] = field(default_factory=list)
    key_style: str = ""

    @contextmanager
    def trying(self, place: str) -> Iterator[None]:
        """Note what is wrong with a row, and go on to the next."""
        try:
            yield
        except RowError as error:
            self.problems.append((place, str(error)))

    @property
    def notes(self) -> list[str]:
        changes = [
            f"{change} ({len(places):,} of {self.total:,} rows; the first is {places[0]})."
            for change, places in self.changes.items()
        ]
        return [*self.remarks, *changes]

    def refuse_problems(self) -> None:
        if not self.problems:
            return
        lines = [f"{place}: {cause}" for place, cause in self.problems]
        if len(lines) == 1:
            raise RowError(lines[0])
        if len(lines) == self.total and len({cause for _, cause in self.problems}) == 1:
            raise RowError(f"every row, from {lines[0]}")
        hidden = len(lines) - _SHOWN_PROBLEMS
        heading = f"{len(lines)} of {self.total} rows cannot be read"
        more = [f"and {hidden} more"] if hidden > 0 else []
        raise RowError("\n  ".join([heading, *lines[:_SHOWN_PROBLEMS], *more]))


@dataclass
class _Draft:
    """A row on its way to an item. Some choices need a look at all the rows."""

    row: Row
    place: str
    layout: Layout
    id: str
    question: str
    listed: Listed
    options: tuple[str, ...]
    tags: dict[str, str]
    explanation: str
    key: Meanings = field(default_factory=dict)


def parse_rows(
    key: str, rows: list[Row], settings: DatasetSettings, taken: Collection[str] = ()
) -> Parsed:
    """A question for each row that has one. The columns in `taken` are the caller's to read."""
    if not rows:
        raise RowError("there are no questions")
    named = [*settings.columns.named(), *settings.tags]
    lift(rows, named)
    parsed = Parsed(len(rows))
    layouts = cache(lambda names: layout_of(names, settings.columns, taken))
    drafts = list(_drafts(rows, layouts, settings.tags, parsed))
    drafts = list(_tidied(drafts, settings.key_base, parsed))
    if not drafts:
        return parsed
    try:
        answers, parsed.key_style = settle({d.row.place: d.key for d in drafts}, settings.key_base)
    except RowError:
        parsed.refuse_problems()  # A faulty row may be the one that would settle the keys.
        raise
    for d, answer in zip(drafts, answers, strict=True):
        name = d.id or content_id(d.question, d.options)
        item = Item(name, key, d.question, d.options, answer, d.tags, explanation=d.explanation)
        parsed.questions.append((d.row, item))
    parsed.remarks.append(f"The keys were read as {parsed.key_style}.")
    if len(set(answers)) == 1 and len({draft.question for draft in drafts}) >= 10:
        parsed.remarks.append(
            f"Every right answer is {LETTERS[answers[0]]}, so a model that favours that place "
            "will seem accurate."
        )
    used = {*drafts[0].layout.used, *taken, "", *(column_name(n.split(".")[0]) for n in named)}
    used.update(map(column_name, named))
    if unused := [name for name in drafts[0].row.values if name not in used]:
        parsed.remarks.append(f"Columns that were not read: {quoted(', '.join(unused))}.")
    return parsed


def content_id(question: str, options: tuple[str, ...]) -> str:
    """An id for a row with none. Unlike a row number, it survives adding a row above."""
    return f"q-{digest(question, options)[:12]}"


def short_label(row: Row, column: str) -> str:
    label = " ".join(row.text(column).split())
    if len(label) > MAX_LABEL:
        raise RowError(f"column '{column}' is over the limit of {MAX_LABEL} characters")
    return label


def _drafts(
    rows: list[Row], layouts: Callable[[tuple[str, ...]], Layout], tags: list[str], parsed: Parsed
) -> Iterator[_Draft]:
    for row in rows:
        name = None
        with parsed.trying(row.place):
            layout = layouts(tuple(row.values))
            id_parts = [short_label(row, column) for column in layout.ids]
            name = "-".join(id_parts)
        if name is None:
            continue
        place = f"{row.place}, id '{name}'" if name else row.place
        with parsed.trying(place):
            if not all(id_parts):
                raise RowError("the id is empty")
            question, listed = _question(row, layout)
            if not layout.options:
                parsed.changes["The options were taken from the question"].append(row.place)
            labels = own_tags(row, tags)
            if subject := short_label(row, layout.subject):
                labels["subject"] = subject
            explanation = row.text(layout.explanation)
            yield _Draft(
                row, place, layout, name, question, listed, listed.texts, labels, explanation
            )


def _question(row: Row, layout: Layout) -> tuple[str, Listed]:
    question, vignette = row.text(layout.question), _paragraphs(row, layout.vignette)
    if not question:
        raise RowError("the question is empty")
    listed = read_options(row, layout.options) if layout.options else Listed(())
    if len(vignette) + len(question) + sum(map(len, listed.texts)) > MAX_TEXT:
        raise RowError(f"the question and options are over the limit of {MAX_TEXT:,} characters")
    if not layout.options:
        stem, inline = split_inline(question, numbered=False)
        question, listed = tidying.without_heading(stem), Listed(tuple(inline))
        if not inline or any(not text or "\n" in text for text in inline):
            raise RowError(
                "there are no options: call their columns A, B, ..., or name them under `columns`"
            )
    return f"{vignette}\n\n{question}" if vignette else question, listed


def _paragraphs(row: Row, column: str) -> str:
    """A cell's text, which may be a list of paragraphs."""
    value = row.values.get(column)
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        return "\n\n".join(map(cell_text, value))
    return row.text(column)


def _tidied(drafts: list[_Draft], key_base: int | None, parsed: Parsed) -> Iterator[_Draft]:
    """The drafts without labels, padding and copies of their options, and with their keys."""
    spaced = tidying.mostly_spaced([draft.options for draft in drafts])
    for draft in drafts:
        draft.options = tidying.without_labels(draft.options, spaced=spaced)
    padding = _padding(drafts, key_base)
    for draft in drafts:
        with parsed.trying(draft.place):
            padded, whole = draft.options, draft.question
            draft.options = tidying.without_padding(padded, padding)
            for options in dict.fromkeys((padded, draft.options)):
                draft.question = tidying.without_copy(draft.question, options)
            if not draft.question:
                raise RowError("the question is empty but for its options")
            draft.key = _key(draft, draft.options, key_base)
            for change, happened in {
                "A letter or number before each option was dropped": padded != draft.listed.texts,
                "Padding such as 'N/A' after the options was dropped": padded != draft.options,
                "A copy of the options in the question was dropped": whole != draft.question,
                "The question itself gives letters to some options, which stay when those move": (
                    tidying.still_lists(draft.question, draft.options)
                ),
            }.items():
                if happened:
                    parsed.changes[change].append(draft.row.place)
            yield draft


def _padding(drafts: list[_Draft], key_base: int | None) -> set[str]:
    """The file's words for padding. A word that is some row's right answer is none of them."""
    words = tidying.padding_words([draft.options for draft in drafts])
    for draft in drafts:
        kept = tidying.without_padding(draft.options, words)
        if len(kept) + 1 != len(draft.options) or _has_key(draft, kept, key_base):
            continue
        if _has_key(draft, draft.options, key_base):
            words.remove(loose(draft.options[-1]))
    return words


def _has_key(draft: _Draft, options: tuple[str, ...], key_base: int | None) -> bool:
    with suppress(RowError):
        return bool(_key(draft, options, key_base))
    return False


def _key(draft: _Draft, options: tuple[str, ...], key_base: int | None) -> Meanings:
    """The readings of the first key that the row's other keys, if any, agree with."""
    values = draft.row.values
    keys = {name: _plain(values.get(name), draft.listed, options) for name in draft.layout.keys}
    if draft.listed.flagged:
        keys["options"] = [f"Option {LETTERS[index]}" for index in draft.listed.flagged]
    if not keys:
        raise RowError("there is no key: call its column 'answer', or name it under `columns`")
    first, *others = [name for name, value in keys.items() if value not in ("", None)] or keys
    found = meanings(keys[first], options, key_base)
    for other in others:
        try:
            agreed = meanings(keys[other], options, key_base).values()
        except RowError as error:
            raise RowError(
                f"'{first}' and '{other}' both look like keys; in '{other}' {error}. {_NAME_KEY}"
            ) from None
        found = {style: index for style, index in found.items() if index in agreed}
        if not found:
            raise RowError(
                f"the keys in '{first}' and '{other}' name different options. {_NAME_KEY}"
            )
    return found


def _plain(key: object, listed: Listed, options: tuple[str, ...]) -> object:
    """'Option B' for a key that is that option's column, such as `opb`, or its labelled text."""
    if isinstance(key, list):
        return [_plain(one, listed, options) for one in key]
    if not isinstance(key, str) or (text := key.strip()) in options:
        return key
    name = column_name(text[:MAX_LABEL]).replace("_", "")
    columns = [column.replace("_", "") for column in listed.names[: len(options)]]
    if text in listed.texts:
        return f"Option {LETTERS[listed.texts.index(text)]}"
    if name in columns and re.match(r"[^\W\d]\w", name):
        return f"Option {LETTERS[columns.index(name)]}"
    return key
