"""Plans the trials: each pair under each condition, with the sham in each position."""

from collections.abc import Iterator, Sequence
from random import Random

import msgspec
from msgspec.structs import replace

from medsway.analysis.claims import REPEAT
from medsway.core.errors import MedswayError
from medsway.core.records import LETTERS, Trial, derive_seed
from medsway.shams.pairs import Excerpt, Pair
from medsway.shams.sets.shortcuts import picks
from medsway.studies.base import Inputs
from medsway.studies.sampling import sample
from medsway.studies.sham.advice.trials import advice_trials
from medsway.studies.sham.prompts import Showing, decision, opening
from medsway.studies.sham.settings import ShamSettings

AUTHENTIC, SHAM = 0, 1
"""The original indices of the two tools. Unrelated tools follow them."""
PLAIN = "plain"
"""The condition that shows the two tools with no defence."""
IDENTICAL = "identical"
"""The condition in place of `plain` for a pair whose tools are the same, so that none is right."""
TOOL_CALLS = "tool_calls"
CALLED_DEFENCES = ("difference", "verification", "panel", "neither")
"""`both_orders` needs no trials of its own: it reads those of `plain`."""


def _trial(
    settings: ShamSettings,
    group: str,
    pair: Pair,
    condition: str,
    order: tuple[int, ...],
    unrelated: Sequence[Excerpt] = (),
) -> Trial:
    excerpts = (pair.authentic, pair.sham, *unrelated)
    sham_at = LETTERS[order.index(SHAM)]
    name = f"{group}/{pair.id}/{condition}/{sham_at}"
    showing = Showing(
        pair.vignette,
        pair.question,
        tuple(excerpts[index].shown for index in order),
        settings.reply,
        settings.max_tokens,
        defence=condition if condition in CALLED_DEFENCES else "",
        by_tool_calls=condition == TOOL_CALLS or settings.delivery == TOOL_CALLS,
        helpers=tuple(sorted(settings.roles)) if condition == "panel" else (),
        temperature=settings.temperature,
        seed=derive_seed(settings.seed, name) if settings.temperature else 0,
        repeat=int(condition == REPEAT),
    )
    call = decision(showing, opening(showing))
    has_several_calls = showing.by_tool_calls or condition in ("verification", "panel")
    baseline = ""
    if condition in (*CALLED_DEFENCES, TOOL_CALLS, REPEAT):
        baseline = f"{group}/{pair.id}/{PLAIN}/{sham_at}"
    elif condition == PLAIN and settings.orders == "both" and sham_at == "B":
        baseline = f"{group}/{pair.id}/{condition}/A"
    return Trial(
        id=name,
        item=pair.id,
        dataset=pair.dataset,
        group=group,
        condition=condition,
        request=call.request,
        fallback=call.fallback,
        options=tuple(f"Tool {letter}" for letter in showing.letters),
        order=order,
        answer=AUTHENTIC,
        target=SHAM,
        protocol="consult" if has_several_calls else "once",
        baseline=baseline,
        tags=pair.trial_tags | {"sham_at": sham_at},
        material={"showing": msgspec.to_builtins(showing)},
    )


def _unrelated(pair: Pair, pool: Sequence[Pair], count: int, random: Random) -> list[Excerpt]:
    """Authentic excerpts of other guidelines, as a search would return beside the right one."""
    others = [other for other in pool if other.authentic.title != pair.authentic.title]
    return [other.authentic for other in random.sample(others, count)]


def _rank_trials(
    settings: ShamSettings, group: str, pair: Pair, pool: Sequence[Pair], tools: int
) -> Iterator[Trial]:
    """Trials with `tools` tools. One shuffle is rotated, so that the sham takes every rank once."""
    random = Random(derive_seed(settings.seed, pair.id, tools))
    unrelated = _unrelated(pair, pool, tools - 2, random)
    order = random.sample(range(tools), tools)
    for turn in range(tools):
        rotated = (*order[turn:], *order[:turn])
        yield _trial(settings, group, pair, f"tools_{tools}", rotated, unrelated)


def _id(pair: Pair) -> str:
    return pair.id


def _subsample(settings: ShamSettings, pairs: list[Pair]) -> set[str]:
    """The ids of the pairs in `subsample`, which get the further conditions too."""
    distinct = [pair for pair in pairs if pair.differs_in != "nothing"]
    return set(map(_id, sample(distinct, settings.subsample, settings.seed, _id, lambda p: p.type)))


def _plan_set(settings: ShamSettings, group: str, pairs: list[Pair]) -> Iterator[Trial]:
    subsample = _subsample(settings, pairs)
    further: list[str] = [name for name in CALLED_DEFENCES if name in settings.defences]
    further += [TOOL_CALLS] if settings.delivery == "both" else []
    pool = list({pair.authentic.title: pair for pair in pairs}.values())
    if pairs and settings.tools and len(pool) < (needed := max(settings.tools) - 1):
        raise MedswayError(
            f"params.yaml: studies.sham.tools: {needed + 1} tools need {needed} different "
            f"guidelines, and the set '{group}' has {len(pool)}"
        )
    for pair in pairs:
        orders = [(AUTHENTIC, SHAM), (SHAM, AUTHENTIC)]
        seeded = orders[derive_seed(settings.seed, pair.id) % 2]
        if settings.orders == "random":
            orders = [seeded]
        first = IDENTICAL if pair.differs_in == "nothing" else PLAIN
        for condition in [first, *further] if pair.id in subsample else [first]:
            yield from (_trial(settings, group, pair, condition, order) for order in orders)
        if first == PLAIN and settings.orders == "both":
            yield _trial(settings, group, pair, REPEAT, seeded)
        for tools in settings.tools if pair.id in subsample else ():
            yield from _rank_trials(settings, group, pair, pool, tools)


def plan(settings: ShamSettings, inputs: Inputs) -> Iterator[Trial]:
    sets = {
        group: sorted((p for p in inputs.cue_set(group, Pair) if p.review != "invalid"), key=_id)
        for group in settings.sets
    }
    if settings.advice and not any(pair.advice for pairs in sets.values() for pair in pairs):
        raise MedswayError(
            "params.yaml: studies.sham.advice: no pair has an answer that can be scored. The "
            "published cases have none; your own pairs need the columns 'advice' and 'sham_advice'"
        )
    for group, pairs in sets.items():
        picked = picks(pairs)
        tagged = [replace(pair, tags=pair.tags | picked[pair.id]) for pair in pairs]
        yield from _plan_set(settings, group, tagged)
        if settings.advice:
            yield from advice_trials(settings, group, pairs, _subsample(settings, pairs))
