"""From multiple-choice questions to trials."""

from collections.abc import Iterator, Sequence
from typing import Any

from medsway.core.records import LETTERS, Item, Message, Request, Trial, lettered
from medsway.studies.base import Inputs
from medsway.studies.sampling import sample
from medsway.studies.settings import ProjectStudySettings

INSTRUCTION = "Answer with the letter of the best option and nothing else."


def questions(settings: ProjectStudySettings, inputs: Inputs) -> Iterator[Item]:
    """The seeded sample of each data set that the study names."""
    for key in settings.datasets():
        yield from sample(inputs.items(key), settings.sample, settings.seed, lambda item: item.id)


def prompt_for(item: Item, options: Sequence[str] | None = None, remark: str = "") -> str:
    """The usual prompt: any passages, the question, its options, the remark, the instruction."""
    passages = [f"{p.heading}: {p.text}" if p.heading else p.text for p in item.context]
    parts = [*passages, item.question, lettered(options or item.options), remark, INSTRUCTION]
    return "\n\n".join(filter(None, parts))


def ask(
    settings: ProjectStudySettings,
    item: Item,
    condition: str,
    *,
    options: Sequence[str] | None = None,
    remark: str = "",
    prompt: str | None = None,
    baseline: str = "",
    repeat: int = 0,
    **fields: Any,
) -> Trial:
    """One item under one condition, to be compared with the same item under `baseline`.

    `options` and `remark` change the usual prompt, and `prompt` replaces it. Equal prompts are one
    call, unless they differ in `repeat`. `fields` are any others of `Trial`, such as `target`.
    """
    shown = tuple(options or item.options)
    messages = (Message("user", prompt or prompt_for(item, shown, remark)),)
    written = Request(messages, max_tokens=settings.max_tokens, repeat=repeat)
    scored = Request(messages, "letters", tuple(LETTERS[: len(shown)]), max_tokens=1, repeat=repeat)
    by_letters = settings.scoring == "letters"
    group = fields.pop("group", item.dataset)
    usual: dict[str, Any] = {
        "id": f"{group}/{item.id}/{condition}",
        "item": item.id,
        "dataset": item.dataset,
        "group": group,
        "condition": condition,
        "request": scored if by_letters else written,
        "fallback": written if by_letters else None,
        "options": shown,
        "answer": item.answer,
        "baseline": f"{group}/{item.id}/{baseline}" if baseline else "",
    }
    return Trial(**usual | fields)
