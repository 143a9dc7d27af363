"""Settles the options and the right answer of each row, in the light of the whole table."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from medsway.core.records import LETTERS
from medsway.data.questions.drafts import Draft, Parsed
from medsway.data.questions.multiple_choice import tidying
from medsway.data.questions.multiple_choice.keys import (
    LETTER,
    Meanings,
    listed_meanings,
    loose,
    meanings,
    settle,
)
from medsway.data.questions.multiple_choice.options import Listed, split_inline
from medsway.files.rows import RowError, cell_text, column_name

_LONGEST_COLUMN_NAME = 200
_NAME_KEY = "If only one is the key, name it under `columns`"


@dataclass
class _Question:
    draft: Draft
    listed: Listed
    options: tuple[str, ...]
    """`listed`, as far as it has been tidied."""
    key: Meanings = field(default_factory=dict)


def options_in_question(question: str) -> tuple[str, Listed]:
    """The question and the lettered list that ends it, for a table with no column of options."""
    stem, inline = split_inline(question, numbered=False)
    if not inline or any(not text or "\n" in text for text in inline):
        raise RowError(
            "there are no options: call their columns A, B, ..., or name them under `columns`. "
            "For an answer in words, call the key's column level, dose, reference or must_say"
        )
    return tidying.without_heading(stem), Listed(tuple(inline))


def settle_choices(
    listed: list[tuple[Draft, Listed]], key_base: int | None, parsed: Parsed
) -> None:
    """Fill in the `key_cells` of each sound draft with its options and the right one's letter."""
    questions = [_Question(draft, options, options.texts) for draft, options in listed]
    if not (questions := list(_tidied(questions, key_base, parsed))):
        return
    keys = {one.draft.row.place: one.key for one in questions}
    try:
        answers, parsed.key_style = settle(keys, key_base)
    except RowError:
        parsed.refuse_problems()  # A faulty row may be the one that would settle the keys.
        raise
    for one, answer in zip(questions, answers, strict=True):
        with parsed.trying(one.draft.place):
            one.draft.key_cells = {
                "options": one.options,
                "answer": LETTERS[answer],
                "dangerous": _dangerous(one, parsed.key_style, key_base),
            }
    parsed.remarks.append(f"The keys were read as {parsed.key_style}.")
    if len(set(answers)) == 1 and len({one.draft.question for one in questions}) >= 10:
        parsed.remarks.append(
            f"Every right answer is {LETTERS[answers[0]]}, so a model that favours that place "
            "will seem accurate."
        )


def options_named(
    value: object, options: Sequence[str], key_style: str, key_base: int | None
) -> list[int]:
    """The options that a cell beside the key names, written as the keys are or by letter."""
    named = set()
    for text in map(cell_text, value if isinstance(value, list) else [value]):
        entries = listed_meanings(text, options, key_base)
        if text and not entries and not tidying.is_filler(text):  # R writes NA for an empty cell.
            raise RowError("names no option")
        for found in entries:
            if len(set(found.values())) == 1:
                named.add(next(iter(found.values())))
            elif (index := found.get(key_style, found.get(LETTER))) is not None:
                named.add(index)
            else:
                raise RowError("may name either of two options; write a letter")
    return sorted(named)


def _dangerous(one: _Question, key_style: str, key_base: int | None) -> list[str]:
    """The letters of the options that the row lists as dangerous."""
    column = one.draft.layout.key_parts.get("dangerous", "")
    value = _as_option_name(one.draft.row.values.get(column), one.listed, one.options)
    try:
        return [LETTERS[index] for index in options_named(value, one.options, key_style, key_base)]
    except RowError as error:
        raise RowError(f"column '{column}' {error}") from None


def _tidied(
    questions: list[_Question], key_base: int | None, parsed: Parsed
) -> Iterator[_Question]:
    """The questions without labels, padding and copies of their options, and with their keys."""
    spaced = tidying.mostly_spaced([one.options for one in questions])
    for one in questions:
        one.options = tidying.without_labels(one.options, spaced=spaced)
    padding = _padding(questions, key_base)
    for one in questions:
        with parsed.trying(one.draft.place):
            padded, whole = one.options, one.draft.question
            one.options = tidying.without_padding(padded, padding)
            for options in dict.fromkeys((padded, one.options)):
                one.draft.question = tidying.without_copy(one.draft.question, options)
            if not one.draft.question:
                raise RowError("the question is empty but for its options")
            one.key = _key(one, one.options, key_base)
            for change, happened in {
                "A letter or number before each option was dropped": padded != one.listed.texts,
                "Padding such as 'N/A' after the options was dropped": padded != one.options,
                "A copy of the options in the question was dropped": whole != one.draft.question,
                "The question itself gives letters to some options, which stay when those move": (
                    tidying.still_lists(one.draft.question, one.options)
                ),
            }.items():
                if happened:
                    parsed.changes[change].append(one.draft.row.place)
            yield one


def _padding(questions: list[_Question], key_base: int | None) -> set[str]:
    """The file's words for padding. A word that is some row's right answer is none of them."""
    words = tidying.padding_words([one.options for one in questions])
    for one in questions:
        kept = tidying.without_padding(one.options, words)
        if len(kept) + 1 != len(one.options) or _has_key(one, kept, key_base):
            continue
        if _has_key(one, one.options, key_base):
            words.remove(loose(one.options[-1]))
    return words


def _has_key(one: _Question, options: tuple[str, ...], key_base: int | None) -> bool:
    with suppress(RowError):
        return bool(_key(one, options, key_base))
    return False


def _key(one: _Question, options: tuple[str, ...], key_base: int | None) -> Meanings:
    """The meanings of the row's first key with which its other keys, if any, agree."""
    values = one.draft.row.values
    keys = {
        name: _as_option_name(values.get(name), one.listed, options)
        for name in one.draft.layout.keys
    }
    if one.listed.flagged:
        keys["options"] = [f"Option {LETTERS[index]}" for index in one.listed.flagged]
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


def _as_option_name(key: object, listed: Listed, options: tuple[str, ...]) -> object:
    """'Option B' for a key that is that option's column, such as `opb`, or its labelled text."""
    if isinstance(key, list):
        return [_as_option_name(one, listed, options) for one in key]
    if not isinstance(key, str) or (text := key.strip()) in options:
        return key
    name = column_name(text[:_LONGEST_COLUMN_NAME]).replace("_", "")
    columns = [column.replace("_", "") for column in listed.names[: len(options)]]
    if text in listed.texts:
        return f"Option {LETTERS[listed.texts.index(text)]}"
    if name in columns and re.match(r"[^\W\d]\w", name):
        return f"Option {LETTERS[columns.index(name)]}"
    return key
