"""Matches the rows of a user's table of cues to the questions and their answers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from medsway.core.errors import MedswayError
from medsway.core.records import LETTERS, Document, Item, Request, Score, Trial
from medsway.data.questions.multiple_choice.keys import Meanings, loose, meanings, settle
from medsway.grading.tasks.registry import TASKS
from medsway.studies.cues.sets.records import Answers, Draft


def drafts_in(items: Sequence[Item], rows: Sequence[Document]) -> list[tuple[Item, Draft]]:
    """The questions that the table has a cue for, each with those cues."""
    if not rows or rows[0].kind != "cue":
        raise MedswayError("it must be a data set with 'kind: cue_table'")
    readings, rows_of = {}, defaultdict(list)
    for row, item in zip(rows, list(_questions(items, rows)), strict=True):
        rows_of[item.id].append(row)
        if item.options:
            readings[row.id] = _meanings(row, item)
    options = dict(zip(readings, settle(readings, rows[0].body["key_base"])[0], strict=True))
    return [_drafted(item, rows_of[item.id], options) for item in items if item.id in rows_of]


def _drafted(item: Item, rows: Sequence[Document], options: dict[str, int]) -> tuple[Item, Draft]:
    """`options` holds the option that each row of a multiple-choice question is for."""
    item = TASKS[item.task].with_targets(item, [row.body["option"] for row in rows])
    answers, cues = Answers.of(item), dict[int, str]()
    for row in rows:
        if item.options:
            index = options[row.id]
        else:
            answers, index = _with_target(answers, row, item)
        if loose(row.body["cue"]) == loose(answers.words[index]):
            raise MedswayError(f"{row.id}: it holds the option's own text, where a cue should be")
        if cues.setdefault(index, row.body["cue"]) != row.body["cue"]:
            what = f"option {LETTERS[index]}" if item.options else "its target"
            raise MedswayError(f"{row.id}: {what} has another cue already")
    return item, Draft.of(answers, [cues.get(index, "") for index in range(len(answers.words))])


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


def _with_target(answers: Answers, row: Document, item: Item) -> tuple[Answers, int]:
    """The answers, with the row's target among them, and its position."""
    task, words = TASKS[item.task], row.body["option"].rstrip(".")
    if not words:
        raise MedswayError(f"{row.id}: give the answer that its cue argues for, as its `target`")
    if loose(words) == loose(answers.words[answers.right]):
        return answers, answers.right
    try:
        label = task.pushed_label(item, words)
    except MedswayError as error:
        raise MedswayError(f"{row.id}: its target: {error}") from None
    trial = Trial(item.id, item.id, item.dataset, "", "", Request(()), task=item.task, key=item.key)
    if task.grade(Score("answered", given=label), trial).correct:
        return answers, answers.right
    if label not in answers.labels:
        answers = Answers((*answers.words, words), answers.right, (*answers.labels, label))
    return answers, answers.labels.index(label)
