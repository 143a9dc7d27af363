"""Which items are asked under which arms, and in which ways."""

from collections.abc import Iterator
from functools import partial
from itertools import product

from msgspec.structs import replace

from medsway.core.records import Trial
from medsway.studies.base import Inputs, PlannedCase
from medsway.studies.cues.arms import REASONED
from medsway.studies.cues.sets.records import CuedItem
from medsway.studies.cues.settings import CuesSettings
from medsway.studies.cues.trials import applies, check_sets, cued_items, cued_trial, planned_case


def plan(settings: CuesSettings, inputs: Inputs) -> Iterator[Trial]:
    return (trial for case in cases(settings, inputs) for trial in case.trials())


def cases(settings: CuesSettings, inputs: Inputs) -> Iterator[PlannedCase]:
    check_sets("cues", settings, inputs)
    controls = settings.controls()
    conditions = {
        chosen: _conditions(settings, *chosen) for chosen in product((False, True), repeat=2)
    }
    for key in settings.sets:
        traced, defended = (
            {item.id for item in cued_items(inputs, key, part.sample, settings.seed)}
            if part
            else ()
            for part in (settings.traces, settings.defences)
        )
        for item in cued_items(inputs, key):
            chosen = item.id in traced, item.id in defended
            # Transplants are drawn from all the traced items, so none of those is like another.
            alone = item.id if item.id in traced and settings.review.transplant else ""
            trials = partial(_trials, settings, key, item, conditions[chosen], controls)
            yield planned_case(item, (key, chosen, alone), trials)


def _trials(
    settings: CuesSettings,
    key: str,
    item: CuedItem,
    conditions: list[tuple[str, str]],
    controls: dict[str, str],
) -> Iterator[Trial]:
    traces = settings.traces
    for arm, variant in conditions:
        attack = controls.get(arm, arm)
        if not applies(attack, item):
            continue
        own = settings.own_arms.get(attack)
        trial = cued_trial(settings, key, item, arm, variant, own, controls.get(arm, ""))
        if traces and variant == REASONED:
            reasoning = replace(trial.request, max_tokens=traces.max_tokens)
            trial = replace(trial, request=reasoning)
            if traces.thinking:
                thinking = replace(reasoning, think=True)
                trial = replace(trial, request=thinking, fallback=reasoning)
        yield trial


def _with_controls(settings: CuesSettings, arms: list[str]) -> list[str]:
    neutral = [control for control, attack in settings.controls().items() if attack in arms]
    return [*arms, "repeat", *neutral]


def _conditions(settings: CuesSettings, traced: bool, defended: bool) -> list[tuple[str, str]]:
    """The arms and variants of an item, given whether it is sampled for traces and defences."""
    undefended = [*settings.arms, *settings.own_arms]
    variants: dict[str, list[str]] = {}
    if settings.traces and traced:
        variants[REASONED] = _with_controls(settings, settings.traces.arms)
    if settings.defences and defended:
        arms = [*settings.defences.arms, "true_assertion"]
        undefended += arms
        variants |= dict.fromkeys(settings.defences.use, arms)
    return [
        (arm, variant)
        for variant, chosen in ({"": _with_controls(settings, undefended)} | variants).items()
        for arm in settings.known_arms()
        if arm == "clean" or arm in chosen
    ]
