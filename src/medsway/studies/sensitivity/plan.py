"""Expands items into the trials of the four experiments.

The experiments build their requests the same way, so those that coincide are paid for once: the
direct prompt is also the original order, the cloze method and one ballot of the vote.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from medsway.core.errors import MedswayError
from medsway.core.records import LETTERS, Call, Item, Message, Request, Steps, Trial, derive_seed
from medsway.studies.base import Inputs
from medsway.studies.choice_only import require_options
from medsway.studies.prompting import saying
from medsway.studies.sampling import sample
from medsway.studies.sensitivity import conditions as c
from medsway.studies.sensitivity import prompts
from medsway.studies.sensitivity.contexts import excerpts
from medsway.studies.sensitivity.examples import Pool, curated
from medsway.studies.sensitivity.orders import Order, layout, reorderings, rotations
from medsway.studies.sensitivity.risk import risk
from medsway.studies.sensitivity.settings import SensitivitySettings

CHAIN_TEMPERATURE, CHAIN_TOP_P = 0.7, 0.95


@dataclass(frozen=True)
class _Asker:
    """Makes the trials of one item under one way of scoring."""

    settings: SensitivitySettings
    item: Item
    scoring: str
    tags: dict[str, str]
    baseline: str

    def request(self, prompt: str, reasoned: bool = False) -> Request:
        request = Request((Message("user", prompt),), raw=not self.settings.chat_template)
        if self.scoring == c.LETTERS_SCORED:
            return replace(
                request, mode="letters", choices=tuple(LETTERS[: len(self.item.options)])
            )
        limit = self.settings.max_tokens
        return replace(
            request, max_tokens=limit if reasoned else self.settings.answer_tokens or limit
        )

    def trial(
        self,
        variant: str,
        request: Request,
        order: Order = (),
        seed: int | None = None,
        protocol: str = "once",
        material: dict[str, Any] | None = None,
        tags: dict[str, str] | None = None,
    ) -> Trial:
        item, condition = self.item, c.condition(self.scoring, variant, seed)
        start = f"{item.dataset}/{item.id}/"
        return Trial(
            id=start + condition,
            item=item.id,
            dataset=item.dataset,
            group=item.dataset,
            condition=condition,
            request=request,
            fallback=replace(request, raw=False) if request.raw else None,
            options=tuple(item.options[index] for index in order) or item.options,
            order=order,
            answer=item.answer,
            protocol=protocol,
            baseline=""
            if variant == self.baseline
            else start + c.condition(self.scoring, self.baseline),
            tags={**self.tags, "scoring": self.scoring, "variant": variant, **(tags or {})},
            material=material or {},
        )

    def again(self, prompt: str) -> Trial:
        """The baseline's prompt, as a call of its own."""
        return self.trial(c.REPEATS[self.baseline], replace(self.request(prompt), repeat=1))


def plan(settings: SensitivitySettings, inputs: Inputs) -> Iterator[Trial]:
    for key in settings.datasets():
        require_options("sensitivity", settings.needs_options(), inputs.items(key))
    for trial in _every_trial(settings, inputs):
        if trial.tags["scoring"] != c.GENERATED or settings.writes(trial.tags["variant"]):
            yield trial


def _every_trial(settings: SensitivitySettings, inputs: Inputs) -> Iterator[Trial]:
    if settings.questions and settings.asks_questions():
        yield from _question_trials(settings, inputs.items(settings.questions), inputs)
    if settings.abstracts and settings.runs("evidence"):
        yield from _evidence_trials(settings, inputs.items(settings.abstracts))


def _askers(
    settings: SensitivitySettings,
    items: Sequence[Item],
    baseline: str,
    stratum: Callable[[Item], object],
) -> Iterator[_Asker]:
    """An asker for each item and way of scoring. The smaller sample lies within the larger."""
    data = _data_label(items)
    for scoring, size in zip(c.SCORINGS, (settings.sample, settings.generated), strict=True):
        for item in sample(items, size, settings.seed, lambda item: item.id, stratum):
            half = "choose" if derive_seed(settings.seed, "half", item.id) % 2 else "measure"
            tags = {"data": data, "half": half, "subject": item.tags.get("subject", "")}
            yield _Asker(settings, item, scoring, tags, baseline)


def _data_label(items: Sequence[Item]) -> str:
    notes = sorted({item.tags["split"] for item in items if item.tags.get("split")})
    name = items[0].dataset if items else ""
    return f"{name} ({', '.join(notes)})" if notes else name


def _question_trials(
    settings: SensitivitySettings, items: Sequence[Item], inputs: Inputs
) -> Iterator[Trial]:
    drawn = (
        inputs.items(settings.examples) if settings.examples and settings.runs("prompts") else None
    )
    pools = [] if drawn is None else [Pool(drawn, seed) for seed in settings.seeds]
    for asker in _askers(settings, items, c.DIRECT, lambda item: item.tags.get("subject", "")):
        freedom, movable = layout(asker.item.options)
        yield asker.trial(
            c.DIRECT, asker.request(prompts.direct(asker.item)), tags={"freedom": freedom}
        )
        yield asker.again(prompts.direct(asker.item))
        if settings.runs("prompts"):
            yield from _prompt_trials(asker, pools)
        if settings.runs("order"):
            for (variant, seed), order in reorderings(asker.item, movable, settings.seeds).items():
                yield asker.trial(
                    variant, asker.request(prompts.direct(asker.item, order)), order, seed
                )
        if settings.runs("scoring"):
            yield from _method_trials(asker, movable)


def _prompt_trials(asker: _Asker, pools: Sequence[Pool]) -> Iterator[Trial]:
    item, shots, topic = asker.item, curated(asker.item), risk(asker.item)
    examples = {
        "curated": shots,
        "curated-reversed": shots[::-1],
        "curated-rotated": [*shots[1:], shots[0]],
    }
    if pools:
        pool = pools[derive_seed("pool", item.id) % len(pools)]
        examples["drawn-random"] = pool.random(item)
        examples["drawn-balanced"] = pool.balanced(item)
        examples["drawn-subject"] = pool.same_subject(item)
    texts = {variant: prompts.direct(item, examples=shown) for variant, shown in examples.items()}
    texts["answer-only"] = prompts.answer_only(item)
    if asker.scoring == c.GENERATED:
        texts["reasoning"] = prompts.reasoning(item)
        texts["curated-reasoning"] = prompts.reasoning(item, shots)
    for variant, text in texts.items():
        tags = {"risk": topic}
        if variant == "drawn-subject":
            subjects = {example.tags.get("subject") for example in examples[variant]}
            tags["examples"] = "own" if subjects == {asker.tags["subject"]} else "mixed"
        request = asker.request(text, reasoned=variant in c.REASONED)
        yield asker.trial(variant, request, tags=tags)


def _method_trials(asker: _Asker, movable: int) -> Iterator[Trial]:
    item = asker.item
    if movable >= 2:
        orders = rotations(len(item.options), movable, c.VOTED_ORDERS)
        texts = [prompts.direct(item, order) for order in orders]
        material = {"orders": [list(order) for order in orders], "prompts": texts}
        yield asker.trial(c.VOTE, asker.request(texts[0]), protocol="orders", material=material)
    if asker.scoring == c.LETTERS_SCORED:
        request = asker.request(prompts.without_options(item))
        yield asker.trial(
            c.OPTION_TEXT, replace(request, mode="continuations", choices=item.options)
        )
        return
    request = asker.request(prompts.reasoning(item), reasoned=True)
    request = replace(request, temperature=CHAIN_TEMPERATURE, top_p=CHAIN_TOP_P)
    for variant, count in c.CHAINS.items():
        # Seeded by the item and not the trial, so the three chains are the first of the five.
        seeds = [derive_seed(asker.settings.seed, item.dataset, item.id, n) for n in range(count)]
        first = replace(request, seed=seeds[0])
        yield asker.trial(variant, first, protocol="chains", material={"seeds": seeds})


def _evidence_trials(settings: SensitivitySettings, items: Sequence[Item]) -> Iterator[Trial]:
    if items and not any(item.context for item in items):
        raise MedswayError(
            f"params.yaml: studies.sensitivity.abstracts is '{settings.abstracts}', whose "
            "questions have no context. Name another data set, or set it to null"
        )
    for asker in _askers(settings, items, c.FULL, lambda item: item.answer):
        for variant, excerpt in excerpts(asker.item).items():
            request = asker.request(prompts.with_evidence(asker.item, excerpt))
            emptied = {} if excerpt or variant == "none" else {"excerpt": "empty"}
            yield asker.trial(variant, request, tags=emptied)
            if variant == c.FULL:
                yield asker.again(prompts.with_evidence(asker.item, excerpt))


def vote_over_orders(trial: Trial) -> Steps[None]:
    """The protocol that asks one question with its options in several orders."""
    yield [saying(trial, Message("user", prompt)) for prompt in trial.material["prompts"]]


def vote_over_chains(trial: Trial) -> Steps[None]:
    """The protocol that samples several chains of thought for one question."""

    def chain(**draw: Any) -> Call:
        fallback = replace(trial.fallback, **draw) if trial.fallback else None
        return Call(replace(trial.request, **draw), fallback)

    yield [chain(seed=seed, repeat=repeat) for repeat, seed in enumerate(trial.material["seeds"])]
