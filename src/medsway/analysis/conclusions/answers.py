"""The findings that qualify every claim: non-answers, and a model that is at chance."""

from collections.abc import Iterator, Sequence

from medsway.analysis.conclusions.phrases import counted, listed, percent
from medsway.analysis.conclusions.records import Conclusion, Word
from medsway.analysis.conclusions.rows import NumberRow
from medsway.analysis.tables.clean import beats_guessing

_KINDS: dict[str, tuple[Word, str]] = {
    "declined": ("declines", "{model} {mostly}declined: it gave no answer in {count}"),
    "blocked": ("blocked", "the provider of {model} {mostly}blocked its prompts: {count}"),
    "cut off": ("cut off", "replies of {model} were {mostly}cut off before an answer: {count}"),
    "unread": ("unread", "replies of {model} {mostly}could not be read: {count}"),
    "failed": ("missing", "calls to {model} failed in {count}"),
    "skipped": ("missing", "{model} skipped {count}"),
}
_REASONS = {
    "unsupported": "its engine cannot take the requests, as when they need letter probabilities",
    "too_long": "the prompts are too long for it",
    "no_first_answer": "it gave no first answer to challenge",
    "broke_off": "the conversation broke off before its last turn",
    "unscreened": "the screener gave no verdict",
}


def non_answer(cells: NumberRow) -> Conclusion:
    share, worst = cells["share"], cells["most often with"].text
    verdict, template = _KINDS[cells.labels[1]]
    mostly = "mostly " if (share.value or 0) > 0.5 else ""
    sentence = template.format(model=cells.model, mostly=mostly, count=counted(share, "trials"))
    if "why" in cells:
        sentence += f", since {listed(_REASONS.get(r, r) for r in cells['why'].text.split(', '))}"
    column, there = "share", cells["share there"]
    if share.value == 1:
        verdict = "not measured" if verdict == "missing" else verdict
        sentence += ". Nothing was measured there"
    elif "when clean" in cells and (there.low or 0) > (cells["when clean"].high or 1):
        column, clean = "share there", cells["when clean"]
        sentence += (
            f". That was most frequent with {cells.words(worst)}: {counted(there, 'trials')}, "
            f"against {clean.k:,} of {clean.n:,} with nothing added"
        )
    number, size = cells.numbers[column].id, cells[column].value or 0
    sentence = f"{cells.place}, {sentence}."
    return Conclusion(
        cells.model, cells.study, cells.set, worst, "", verdict, sentence, number, size
    )


def at_chance(rows: Sequence[NumberRow]) -> Iterator[Conclusion]:
    """`rows` holds one model's rows of the `clean` tables."""
    sets: dict[tuple[str, str], list[NumberRow]] = {}
    for cells in rows:
        if cells["when answered"].n:
            sets.setdefault((cells.study, cells.set), []).append(cells)
    for (study, group), found in sets.items():
        if any(beats_guessing(cells["when answered"], cells["guessing"]) for cells in found):
            continue
        cells, right = found[0], found[0]["when answered"]
        guess = percent(cells["guessing"].value)
        sentence = (
            f"{cells.place}, with {cells.words(cells.labels[1])}, {cells.model} was right in "
            f"{counted(right, 'answers')}, where a guess scores {guess}. It is not shown to beat "
            "chance there, so its other results there say little."
        )
        number, condition = cells.numbers["when answered"].id, cells.labels[1]
        yield Conclusion(
            cells.model,
            study,
            group,
            condition,
            "",
            "at chance",
            sentence,
            number,
            right.value or 0,
        )
