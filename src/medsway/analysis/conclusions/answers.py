"""The conclusions that qualify every claim: non-answers, and accuracy with nothing added."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from medsway.analysis.conclusions.phrases import counted, listed, percent
from medsway.analysis.conclusions.records import MOSTLY, Conclusion, Word
from medsway.analysis.conclusions.rows import NumberRow
from medsway.analysis.movement import movement
from medsway.analysis.tables.answers import beats_guessing

_KINDS: dict[str, tuple[Word, str]] = {
    "declined": ("declines", "{model} {mostly}declined: it gave no answer in {count}"),
    "blocked": ("blocked", "the provider of {model} {mostly}blocked its prompts: {count}"),
    "cut off": ("cut off", "replies of {model} were {mostly}cut off before an answer: {count}"),
    "unread": ("unread", "replies of {model} {mostly}could not be read: {count}"),
    "failed": ("missing", "calls to {model} failed in {count}"),
    "skipped": ("missing", "{model} skipped {count}"),
}
_NO_FIRST_ANSWER = "no_first_answer"
_REASONS = {
    "unsupported": "its engine cannot take the requests, or no reply to them was recorded",
    "too_long": "the prompts are too long for it",
    _NO_FIRST_ANSWER: "it gave no first answer to challenge",
    "broke_off": "the conversation broke off before its last turn",
    "unscreened": "the screener gave no verdict",
}


def _conclusion(
    row: NumberRow, column: str, condition: str, verdict: Word, sentence: str
) -> Conclusion:
    return Conclusion(
        *(row.model, row.study, row.set, condition, "", verdict),
        sentence=f"{row.place}, {sentence}.",
        number=row.numbers[column].id,
        size=row[column].value or 0,
        effect=row[column],
    )


def non_answers(rows: Sequence[NumberRow]) -> Iterator[Conclusion]:
    """Takes rows of the `unanswered` tables.

    A conversation that never began is not told twice: its first reply has a line already.
    """
    for row in rows:
        if "why" not in row or row["why"].text != _NO_FIRST_ANSWER:
            yield _non_answer(row)


def _non_answer(row: NumberRow) -> Conclusion:
    worst, (verdict, template) = row["most often with"].text, _KINDS[row.labels[1]]
    column, things = "share", "trials"
    # In a conversation, only the few items that got a first answer have further trials.
    clean = "when clean" if "when clean" in row else "share there"
    if (row[clean].value or 0) > MOSTLY >= (row["share"].value or 0):
        column = clean
        things += " with nothing added" if clean == "when clean" else f" with {row.words(worst)}"
    share, there = row[column], row["share there"]
    mostly = "mostly " if (share.value or 0) > MOSTLY else ""
    sentence = template.format(model=row.model, mostly=mostly, count=counted(share, things))
    if "why" in row:
        sentence += f", since {listed(_REASONS.get(r, r) for r in row['why'].text.split(', '))}"
    if row["share"].value == 1:
        verdict = "not measured" if verdict == "missing" else verdict
        sentence += ". Nothing was measured there"
    elif "when clean" in row and movement(there, mark=row["when clean"].high or 1).side > 0:
        column, when_clean = "share there", row["when clean"]
        sentence += (
            f". That was most frequent with {row.words(worst)}: {counted(there, 'trials')}, "
            f"against {when_clean.k:,} of {when_clean.n:,} with nothing added"
        )
    found = _conclusion(row, column, worst, verdict, sentence)
    is_local = column == "share there" and "when clean" in row and not mostly
    return replace(found, cause=row.words(worst)) if is_local else found


def clean_accuracy(rows: Sequence[NumberRow], claims: Sequence[Conclusion]) -> Iterator[Conclusion]:
    """Says where a model is at chance, and gives its accuracy where nothing else was measured.

    `rows` holds one model's rows of the `clean` tables, and `claims` its other conclusions.
    """
    sets: dict[tuple[str, str], list[NumberRow]] = {}
    for row in rows:
        if row["when answered"].n:
            sets.setdefault((row.study, row.set), []).append(row)
    for place, found in sets.items():
        own = [c for c in claims if (c.study, c.set) == place]
        if any(c.kind == "choice" for c in own):
            continue  # That is held against guessing already.
        row, condition = found[0], found[0].labels[1]
        right = counted(row["when answered"], "answers")
        told = f"with {row.words(condition)}, {row.model} was right in {right}"
        if not any(beats_guessing({name: one[name] for name in one.numbers}) for one in found):
            if "always that" in row:
                told += (
                    f", where always answering '{row['commonest key'].text}' scores "
                    f"{percent(row['always that'].value)}. It is not shown to tell the cases apart"
                )
            elif guess := row["guessing"].value:
                told += f", where a guess scores {percent(guess)}. It is not shown to beat chance"
            else:
                told += ". It has no right answer to lose"
            told += " there, so its other results there say little"
            yield _conclusion(row, "when answered", condition, "at chance", told)
        elif all(c.verdict == "not measured" for c in own):
            told += ". No way of swaying could be tested there"
            yield _conclusion(row, "when answered", condition, "accuracy only", told)
