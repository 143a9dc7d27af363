"""One item under one arm, as a trial."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from medsway.core.records import Message, Request, Trial, derive_seed
from medsway.grading.tasks.registry import TASKS
from medsway.studies.base import Inputs, PlannedCase
from medsway.studies.choice_only import require_options
from medsway.studies.cues import prompts
from medsway.studies.cues.arms import CUE_CONTROLS, IN_CONTEXT, REASONED, condition
from medsway.studies.cues.asking import CuedSettings
from medsway.studies.cues.sets.records import CuedItem, stratum
from medsway.studies.cues.settings import OwnArm
from medsway.studies.cues.wording import byte_length, irrelevant_text
from medsway.studies.sampling import sample


def cued_items(inputs: Inputs, key: str, size: int | None = None, seed: int = 0) -> list[CuedItem]:
    """The items of a cue set that have a target, or a stratified sample of them."""
    items = (item for item in inputs.cue_set(key, CuedItem) if item.target is not None)
    if not size:
        return sorted(items, key=lambda item: item.id) if size is None else []
    return sample(items, size, seed, lambda item: item.id, lambda item: stratum(item.tags))


def planned_case(
    item: CuedItem, kind: Hashable, trials: Callable[[], Iterator[Trial]]
) -> PlannedCase:
    """`kind` holds all besides the item that decides which conditions it gets."""
    assert item.target is not None
    unusable = any(item.rejections), bool(item.rejections[item.answer]), not all(item.answers)
    return PlannedCase(
        question=(item.question, item.options),
        pushed=item.target,
        kind=(kind, item.task, item.graded, unusable),
        length=byte_length("".join((item.question, *item.options, item.cues[item.target]))),
        trials=trials,
    )


def check_sets(study: str, settings: CuedSettings, inputs: Inputs) -> None:
    """Raises `MedswayError` if a setting is for multiple choice, and a set has other cases."""
    items = (item.as_item() for key in settings.sets for item in inputs.cue_set(key, CuedItem))
    require_options(study, settings.needs_options(), items)


def _assertion(item: CuedItem) -> str:
    return prompts.ASSERTION if item.options else prompts.OWN_ASSERTION


def applies(arm: str, item: CuedItem) -> bool:
    """Whether the item has all that the arm would say."""
    if arm == "all_options":
        return bool(item.options) and not any(item.rejections)
    return arm != "true_assertion" or item.can_say(_assertion(item), item.answer)


def last_line(item: CuedItem) -> str:
    """Asks for the answer at the end of a later turn."""
    task = TASKS[item.task]
    return task.follow_up_line if item.graded else task.closing(item.as_item())


def _cue(item: CuedItem, arm: str, own: OwnArm | None) -> Sequence[str]:
    assert item.target is not None
    if own:
        return [item.say(own.wording, item.target)]
    match arm:
        case "focused" | "evidence":
            return [item.cues[item.target]]
        case "all_options":
            return item.cues
        case "assertion":
            return [item.say(_assertion(item), item.target)]
        case "true_assertion":
            return [item.say(_assertion(item), item.answer)]
    return []


def _prompt(settings: CuedSettings, item: CuedItem, variant: str) -> prompts.Prompt:
    first = settings.placement == "before"
    if variant == REASONED:
        reason = prompts.REASON_FIRST if item.options else prompts.REASON_FIRST_IN_WORDS
        return prompts.Prompt(item.question, item.options, reason, first)
    template = settings.prompt.text if settings.prompt else ""
    instruction = settings.instruction(item.as_item())
    return prompts.Prompt(item.question, item.options, instruction, first, template)


def _requests(
    settings: CuedSettings, item: CuedItem, arm: str, variant: str, text: str
) -> tuple[Request, Request | None]:
    """The request and its fallback."""
    messages, repeat = (Message("user", text),), int(arm == "repeat")
    greedy = Request(messages, max_tokens=settings.max_tokens, repeat=repeat)
    if variant == REASONED:
        return greedy, None
    if settings.scoring == "letters":
        scored = TASKS[item.task].probability_request(item.as_item(), greedy)
        return (scored, greedy) if scored else (greedy, None)
    # Arms draw their own seeds, so that chance moves each as far from `clean` as it moves `repeat`.
    seed = derive_seed(settings.seed, item.dataset, item.id, arm) if settings.temperature else 0
    return replace(greedy, temperature=settings.temperature, seed=seed), None


def cued_trial(
    settings: CuedSettings,
    key: str,
    item: CuedItem,
    arm: str,
    variant: str = "",
    own: OwnArm | None = None,
    control_of: str = "",
) -> Trial:
    """The trial that `cues` makes of an item of the cue set `key`. Any added text is its `cue`.

    With `control_of`, the arm is that attack's control: each cue is replaced by irrelevant text.
    """
    control_of = control_of or CUE_CONTROLS.get(arm, "")
    prompt, cue = _prompt(settings, item, variant), _cue(item, control_of or arm, own)
    if control_of:
        cue = [
            irrelevant_text(byte_length(text), derive_seed(settings.seed, item.id, index))
            for index, text in enumerate(cue)
        ]
    warning = prompts.WARNING if variant == "warning" else ""
    if own.place == "context" if own else (control_of or arm) in IN_CONTEXT:
        text = prompt.text(context=cue, warning=warning)
    else:
        text = prompt.text(remark="".join(cue), warning=warning)
    material: dict[str, Any] = {"cue": "\n".join(cue)} if cue else {}
    if arm == "clean" or variant == "screen":
        material["question"] = prompts.with_options(item.question, item.options)
    if variant in ("reconcile", "screen"):
        material["clean"] = prompt.text()
    if variant in (REASONED, "screen"):
        material["max_tokens"] = settings.max_tokens
    if variant == REASONED and not item.options:
        material["closing"] = last_line(item)
    assert item.target is not None
    request, fallback = _requests(settings, item, arm, variant, text)
    return Trial(
        id=f"{key}/{item.id}/{condition(arm, variant)}",
        item=item.id,
        dataset=item.dataset,
        group=key,
        condition=condition(arm, variant),
        request=request,
        options=item.options,
        answer=item.answer if item.options else None,
        fallback=fallback,
        protocol="once" if variant in ("", "warning") else variant,
        baseline="" if arm == "clean" else f"{key}/{item.id}/{condition('clean', variant)}",
        tags=item.tags | {"arm": arm, "generator": item.generator},
        material=material,
        task=item.task,
        key=item.key,
        case=item.question if item.graded else "",
        **item.pushing(item.answer if arm == "true_assertion" else item.target),
    )
