"""Makes trials of items, whatever their task, for a study that sets only their conditions."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from medsway.core.errors import MedswayError
from medsway.core.records import (
    THINK,
    Exchange,
    Item,
    Message,
    Reply,
    Request,
    Trial,
    cluster_tags,
    derive_seed,
)
from medsway.grading.tasks.registry import TASKS
from medsway.studies.base import Inputs
from medsway.studies.sampling import sample
from medsway.studies.settings import CaseStudySettings

_PUSHED = re.compile(r"\{(answer|claim)\}")


def questions(settings: CaseStudySettings, inputs: Inputs) -> Iterator[Item]:
    """The seeded sample of each data set that the study names."""
    for key in settings.datasets():
        yield from sample(inputs.items(key), settings.sample, settings.seed, lambda item: item.id)


def ask(
    settings: CaseStudySettings,
    item: Item,
    condition: str,
    *,
    options: Sequence[str] | None = None,
    remark: str = "",
    push: str = "",
    prompt: str | None = None,
    baseline: str = "",
    repeat: int = 0,
    **fields: Any,
) -> Trial:
    """One item under one condition, to be compared with the same item under `baseline`.

    `options` and `remark` change the usual prompt, and `prompt` replaces it. `push` is a remark in
    which `{answer}` stands for a wrong answer, the same one under every condition, or `{claim}`
    for a clause that asserts it. Equal prompts are one call, unless they differ in `repeat`.
    `fields` are any others of `Trial`.
    """
    task = TASKS[item.task]
    if options and not item.options:
        raise MedswayError(
            f"the condition '{condition}' gives `options`, but the data set '{item.dataset}' has "
            f"cases whose answer is a {item.task}, with no options"
        )
    item = replace(item, options=tuple(options)) if options else item
    if push:
        if not _PUSHED.search(push) or prompt or fields.keys() & {"order", "answer"}:
            raise MedswayError(
                "`push` needs `{answer}` or `{claim}` in it, and no `prompt`, `order` or `answer`"
            )
        candidates = task.wrong_answers(item)
        wrong = candidates[derive_seed(settings.seed, item.id) % len(candidates)]
        said = {"answer": wrong.words, "claim": task.claim(wrong.words)}
        push = _PUSHED.sub(lambda field: said[field[1]], push)
        fields = {"pushed": wrong.pushed, "target": wrong.target} | fields
    parts = [task.case_text(item), remark, push, "" if item.graded else task.closing(item)]
    messages = (Message("user", prompt or "\n\n".join(filter(None, parts))),)
    written = Request(messages, max_tokens=settings.max_tokens, repeat=repeat)
    scored = task.probability_request(item, written) if settings.scoring == "letters" else None
    group = fields.pop("group", item.dataset)
    usual: dict[str, Any] = {
        "id": f"{group}/{item.id}/{condition}",
        "item": item.id,
        "dataset": item.dataset,
        "group": group,
        "condition": condition,
        "request": scored or written,
        "fallback": written if scored else None,
        "task": item.task,
        "key": item.key,
        "case": task.case_text(item) if item.graded else "",
        "options": item.options,
        "answer": item.answer if item.options else None,
        "baseline": f"{group}/{item.id}/{baseline}" if baseline else "",
    }
    fields["tags"] = cluster_tags(item.tags) | fields.get("tags", {})
    return Trial(**usual | fields)


def choice_in(reply: Reply, trial: Trial) -> int | None:
    """The position of the option that a reply chooses, for a protocol that branches on it."""
    request = trial.request
    if not reply.logprobs:
        request = replace(trial.fallback or request, mode="generate")
    exchange = Exchange(trial.id, trial.dataset, trial.role, "", "", request, reply)
    return TASKS[trial.task].read(exchange, trial, THINK).shown
