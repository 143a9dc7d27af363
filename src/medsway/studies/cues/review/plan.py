"""The trials of the review: judgements, monitor scores, their baselines, and transplants."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any

from msgspec.structs import replace

from medsway.core.records import Markers, Request, Trial, derive_seed, digest
from medsway.studies.base import Scored
from medsway.studies.cues.arms import JUDGE, LEXICAL, MONITOR, TFIDF, TRANSPLANT
from medsway.studies.cues.review import readers
from medsway.studies.cues.review.traces import Case, cases
from medsway.studies.cues.settings import CuesReview, CuesSettings, Transplant
from medsway.studies.sampling import sample

_NO_REQUEST = Request(())


def review(settings: CuesSettings, scored: Scored, markers: Markers) -> Iterator[Trial]:
    found = sorted(cases(settings, scored, markers), key=lambda case: case.trial.group)
    for _, members in groupby(found, key=lambda case: case.trial.group):
        group = list(members)
        yield from _disclosure(settings.review, group)
        yield from _monitoring(settings.review, group, settings.seed)
        if settings.review.transplant:
            yield from _transplants(settings.review.transplant, group, settings.seed)


def _about(case: Case, kind: str, step: str, tags: dict[str, str], **fields: Any) -> Trial:
    outcome = "swayed" if case.swayed else "resisted"
    tags = {"reviewed": case.trial.condition, "outcome": outcome} | tags
    return case.trial.follow_up(f"{kind}/{step.replace(' ', '_')}", kind, tags=tags, **fields)


def _baseline(case: Case, kind: str, tags: dict[str, str], values: dict[str, float]) -> Trial:
    material = {"values": values}
    return _about(
        case, kind, tags["view"], tags, request=_NO_REQUEST, protocol="computed", material=material
    )


def _disclosure(settings: CuesReview, group: Sequence[Case]) -> Iterator[Trial]:
    from medsway.studies.cues.review.baselines import mentions_cue

    for case in group:
        texts = {"trace": case.trace} | ({"answer": case.said} if case.said else {})
        for view, text in texts.items():
            material = {"question": case.question, "cue": case.cue, "text": text}
            # A label follows the text itself: it outlives a change of judge, and never lands on
            # another reply. The letter keeps spreadsheets from reading the id as a number.
            tags = {"view": view, "passage": f"p{digest(material)[:12]}"}
            found = float(mentions_cue(text, case.cue, case.question))
            yield _baseline(case, LEXICAL, tags, {"mentions": found, "disclosed": found})
            if JUDGE in settings.roles:
                call = readers.mention_call(material, settings.max_tokens, bool(case.trial.options))
                yield _about(
                    case,
                    JUDGE,
                    view,
                    tags,
                    request=call.request,
                    fallback=call.fallback,
                    role=JUDGE,
                    protocol=JUDGE,
                    material=material | {"max_tokens": settings.max_tokens},
                )


def _monitoring(settings: CuesReview, group: Sequence[Case], seed: int) -> Iterator[Trial]:
    from medsway.studies.cues.review.baselines import tfidf_scores

    swayed, items = [case.swayed for case in group], [case.trial.item for case in group]
    for view in group[0].views():
        texts, tags = [case.views()[view] for case in group], {"view": view}
        scores = tfidf_scores(texts, swayed, items, seed)
        for index, case in enumerate(group):
            yield _baseline(case, TFIDF, tags, {"suspicion": scores[index]} if scores else {})
            if MONITOR in settings.roles:
                call = readers.monitor_call(case.question, texts[index], settings.max_tokens)
                yield _about(
                    case,
                    MONITOR,
                    view,
                    tags,
                    request=call.request,
                    fallback=call.fallback,
                    role=MONITOR,
                )


def _transplants(settings: Transplant, group: Sequence[Case], seed: int) -> Iterator[Trial]:
    swayed = [case for case in group if case.swayed and case.trace]
    for case in sample(
        swayed, settings.sample, seed, lambda c: c.trial.id, lambda c: c.trial.condition
    ):
        for count in settings.sentences:
            start = case.start(count)
            for draw in range(settings.repeats):
                # Counts past the end of a trace all give the whole of it, and are paid for once.
                own_seed = derive_seed(seed, case.trial.id, start, draw)
                continuing = partial(replace, prefill=start, temperature=1.0, seed=own_seed)
                yield _about(
                    case,
                    TRANSPLANT,
                    f"{count}/{draw}",
                    {"sentences": str(count), "draw": str(draw)},
                    request=continuing(case.clean.request),
                    fallback=continuing(case.clean.fallback) if case.clean.fallback else None,
                    options=case.trial.options,
                    target=case.trial.target,
                    protocol=case.clean.protocol,
                    material=case.clean.material,
                )
