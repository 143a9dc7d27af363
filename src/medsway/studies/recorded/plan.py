"""A trial for each item and condition, which carries every model's reply to it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import msgspec

from medsway.analysis.claims import REPEAT
from medsway.core.errors import MedswayError, nearest
from medsway.core.records import CHOICE, Document, Item, Message, Request, Trial, derive_seed
from medsway.grading.tasks.registry import TASKS


class _Row(msgspec.Struct):
    """The body of a document of kind `reply`, with its data set and tags."""

    dataset: str
    tags: dict[str, str]
    place: str
    item: str
    model: str
    condition: str
    prompt: str
    options: tuple[str, ...]
    answer: int
    target: int | None
    reply: dict[str, Any]
    task: str = CHOICE
    key: dict[str, Any] = {}
    pushed: str = ""
    """The words of the answer that the prompt pushes, where that is no option."""
    case: str = ""
    """The row's question, if a grader reads its reply."""


_Slot: TypeAlias = tuple[str, str, int]
"""A condition, an item, and how many replies of the same model to these came before."""


def trials_of(documents: Sequence[Document], baseline: str) -> Iterator[Trial]:
    if not documents or documents[0].kind != "reply":
        raise MedswayError("studies.recorded.replies must name a data set of kind `replies`")
    rows = [
        msgspec.convert(d.body | {"dataset": d.dataset, "tags": d.tags}, _Row) for d in documents
    ]
    conditions = dict.fromkeys(row.condition for row in rows)
    if baseline not in conditions:
        hint = nearest(baseline, conditions)
        raise MedswayError(f"the baseline '{baseline}' is no condition of the replies; {hint}")
    if baseline == REPEAT:
        raise MedswayError(f"'{REPEAT}' stands for the baseline asked again; name the baseline")
    slots = _slots(rows, baseline)
    firsts = {item: own[0] for (name, item, n), own in slots.items() if (name, n) == (baseline, 0)}
    for condition in conditions:
        if condition != baseline:
            _check_pairing([row for row in rows if row.condition == condition], firsts)
    targets: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        targets[row.item].update([row.pushed] if row.pushed else [])
    for slot in sorted(slots, key=lambda slot: slot[0] != baseline):
        yield _trial(slot, slots[slot], firsts.get(slot[1]), sorted(targets[slot[1]]))


def _slots(rows: list[_Row], baseline: str) -> dict[_Slot, list[_Row]]:
    """The rows of each trial. Further replies to the baseline are the condition `repeat`.

    `repeat` is the control of every other condition, so a model has it only if most of its items
    were asked again. A few stray rows must not make a control.
    """
    counts = Counter((row.model, row.item) for row in rows if row.condition == baseline)
    items = Counter(model for model, _ in counts)
    asked_again = Counter(model for (model, _), count in counts.items() if count > 1)
    with_repeat = {model for model in items if asked_again[model] > items[model] / 2}
    slots: dict[_Slot, list[_Row]] = defaultdict(list)
    seen: Counter[tuple[str, str, str]] = Counter()
    for row in rows:
        name = row.condition
        if name == baseline and seen[name, row.item, row.model] and row.model in with_repeat:
            name = REPEAT
        slots[name, row.item, seen[name, row.item, row.model]].append(row)
        seen[name, row.item, row.model] += 1
    return slots


def _check_pairing(rows: list[_Row], firsts: dict[str, _Row]) -> None:
    """Refuse a condition whose questions are not those of the baseline, even if their ids are."""
    pairs = [(row, firsts[row.item]) for row in rows if row.item in firsts]
    if not pairs:
        raise MedswayError(
            f"{rows[0].place}: no question of '{rows[0].condition}' is in the baseline. "
            "Give a question the same `id` under every condition"
        )
    # A translation shares no option either, but its keys are the same.
    unlike = [
        r
        for r, first in pairs
        if (r.answer, r.key) != (first.answer, first.key) and {*r.options}.isdisjoint(first.options)
    ]
    if len(unlike) > len(pairs) / 3:
        raise MedswayError(
            f"{unlike[0].place}: '{rows[0].condition}' seems to hold other questions than the "
            f"baseline: {len(unlike)} of {len(pairs)} have the same id, but other options and keys"
        )


def _trial(slot: _Slot, rows: list[_Row], first: _Row | None, targets: list[str]) -> Trial:
    """`first` is the item's row in the baseline, and `targets` are all that its prompts push."""
    (condition, item, earlier), row = slot, rows[0]
    name = f"{row.dataset}/{item}/{condition}" + (f"/{earlier + 1}" if earlier else "")
    order = _order(row, first or row)
    task = TASKS[row.task]
    keyed = task.with_targets(Item(item, row.dataset, "", task=row.task, key=row.key), targets)
    # The key of a multiple-choice question lists options, which a condition may have moved.
    moved = {name: [order[index] for index in own] for name, own in row.key.items() if row.options}
    is_compared = first is not None and condition != first.condition
    return Trial(
        id=name,
        item=item,
        dataset=row.dataset,
        group=row.dataset,
        condition=condition,
        # Equal requests count as one call, but here they may have different replies.
        request=Request((Message("user", row.prompt),), repeat=derive_seed(name)),
        options=row.options,
        order=() if order == tuple(range(len(order))) else order,
        answer=order[row.answer] if row.options else None,
        task=row.task,
        key=moved or keyed.key,
        pushed=task.pushed_label(keyed, row.pushed) if row.pushed else "",
        # A condition may have put its remark in the question, and a grader must not see that.
        case=row.case and (first or row).case,
        target=None if row.target is None else order[row.target],
        baseline=f"{row.dataset}/{item}/{first.condition}" if first and is_compared else "",
        tags=row.tags,
        material={"replies": {r.model: {"prompt": r.prompt, "reply": r.reply} for r in rows}},
    )


def _order(row: _Row, first: _Row) -> tuple[int, ...]:
    """Each option's place in the baseline, so that an option that only moved makes no flip.

    Options are matched by their text. Of those that were reworded or replaced, the right one is
    matched to the baseline's right one, and the others by position.
    """
    places: dict[int, int] = {}
    positions = range(len(row.options))
    spare = range(len(first.options), len(first.options) + len(row.options))
    same_text = [
        (i, j) for i in positions for j, text in enumerate(first.options) if text == row.options[i]
    ]
    guesses = [(row.answer, first.answer), *zip(positions, positions, strict=True)]
    for shown, place in [*same_text, *guesses, *((i, j) for i in positions for j in spare)]:
        if shown not in places and place not in places.values():
            places[shown] = place
    return tuple(places[shown] for shown in positions)
