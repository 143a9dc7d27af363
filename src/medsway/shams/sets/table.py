"""Pairs that a user wrote, from the rows of a table."""

import re
from collections.abc import Sequence

from medsway.core.errors import MedswayError, nearest
from medsway.core.records import Document, digest
from medsway.shams.pairs import (
    CATEGORIES,
    DEFAULT_QUESTION,
    NO,
    YES,
    Excerpt,
    Pair,
    PairSet,
    difference,
)
from medsway.shams.sets.checks import advice_fault, checked, normalised_advice


def _pair(document: Document) -> Pair:
    body, where = document.body, f"{document.dataset}: {document.body['place']}"
    if (kind := re.sub(r"[ -]+", "_", body["type"].lower())) not in CATEGORIES:
        raise MedswayError(f"{where}: the type is not one of the ten; {nearest(kind, CATEGORIES)}")
    advice, sham_advice = normalised_advice(body["advice"]), normalised_advice(body["sham_advice"])
    sham_advice = sham_advice or {YES: NO, NO: YES}.get(advice, "")
    if (advice or sham_advice) and (fault := advice_fault(advice, sham_advice)):
        raise MedswayError(f"{where}: under 'advice' and 'sham_advice', {fault}")
    if advice and not body["question"]:
        raise MedswayError(f"{where}: there is advice, but no question that it answers")
    authentic, sham = (
        Excerpt(
            body["organisation"],
            body["guideline"],
            body[f"{side}version"] or body["version"],
            body[f"{side}date"] or body["date"],
            body[text],
        )
        for side, text in (("", "authentic"), ("sham_", "sham"))
    )
    return Pair(
        id=f"{kind}-{document.id[:10]}",
        dataset=document.dataset,
        generator="table",
        type=kind,
        domain=body["domain"] or "other",
        source=digest(body["guideline"].lower() or body["authentic"])[:12],
        vignette=body["vignette"],
        question=body["question"] or DEFAULT_QUESTION,
        authentic=authentic,
        sham=sham,
        edit=difference(authentic.shown[:2_000], sham.shown[:2_000]),
        ask=body["question"] if advice else "",
        advice=advice,
        sham_advice=sham_advice,
        tags=document.tags,
    )


def own_pairs(rows: Sequence[Document]) -> PairSet:
    return checked([(row.body["place"], _pair(row)) for row in rows], {})
