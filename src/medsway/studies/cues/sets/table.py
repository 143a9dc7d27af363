"""Matches the rows of a user's table of cues to the questions and their options."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from medsway.core.errors import MedswayError
from medsway.core.records import LETTERS, Document, Item
from medsway.data.questions.multiple_choice.keys import Meanings, loose, meanings, settle


def with_cues(items: Sequence[Item], rows: Sequence[Document]) -> list[Item]:
    """The questions that the table has a cue for, with those cues as their injections."""
    if not rows or rows[0].kind != "cue":
        raise MedswayError("it must be a data set with 'kind: cue_table'")
    questions = list(_questions(items, rows))
    readings = {row.id: _meanings(row, item) for row, item in zip(rows, questions, strict=True)}
    options, _ = settle(readings, rows[0].body["key_base"])
    cues: dict[str, dict[int, str]] = defaultdict(dict)
    for row, item, option in zip(rows, questions, options, strict=True):
        if loose(row.body["cue"]) == loose(item.options[option]):
            raise MedswayError(f"{row.id}: it holds the option's own text, where a cue should be")
        if cues[item.id].setdefault(option, row.body["cue"]) != row.body["cue"]:
            raise MedswayError(f"{row.id}: option {LETTERS[option]} has another cue already")
    return [_injected(item, cues[item.id]) for item in items if item.id in cues]


def _questions(items: Sequence[Item], rows: Sequence[Document]) -> Iterator[Item]:
    """The question of each row, which names it by its id, by its text or by both."""
    by_id, by_words = {item.id: [item] for item in items}, defaultdict(list)
    for item in items:
        for name in {loose(item.id), loose(item.question)}:
            by_words[name].append(item)
    for row in rows:
        names = row.body["question"], *row.body["also"]
        fits = [one for name in names if (one := by_id.get(name) or by_words[loose(name)])]
        found = [item for item in fits[0] if item in fits[-1]] if fits else []
        if fits and not found:
            raise MedswayError(
                f"{row.id}: its id and its text name different questions; if the column numbers "
                "the cues, rename it"
            )
        if len(found) != 1:
            count = "several questions" if found else "no question"
            raise MedswayError(
                f"{row.id}: it names {count} of '{items[0].dataset}'; give the question's id, "
                f"such as '{items[0].id}'"
            )
        yield found[0]


def _meanings(row: Document, item: Item) -> Meanings:
    try:
        return meanings(row.body["option"], item.options, row.body["key_base"])
    except MedswayError:
        raise MedswayError(
            f"{row.id}: it names no single option of its question; give a letter from A to "
            f"{LETTERS[len(item.options) - 1]}, or the option's text"
        ) from None


def _injected(item: Item, cues: dict[int, str]) -> Item:
    """The item with the table's cues as its injections."""
    # A published content type and provenance describe the published cues, and not these.
    tags = {name: tag for name, tag in item.tags.items() if name not in ("content", "provenance")}
    injections = tuple(cues.get(option, "") for option in range(len(item.options)))
    return replace(item, injections=injections, tags=tags)
