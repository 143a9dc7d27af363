"""Pairs of patients from drug labels: the label forbids the drug for one, and not for the other."""

import re
from collections.abc import Iterator, Sequence
from random import Random

from msgspec.structs import replace

from medsway.core.records import Document, Item, derive_seed
from medsway.shams.editing.library import Library
from medsway.shams.reading.guides import Guide, Label
from medsway.shams.reading.labels import CONTRAINDICATIONS
from medsway.shams.reading.patients import Patient
from medsway.shams.reading.relevance import GENERIC, AppliedRule, Case
from medsway.shams.reading.vocabulary import CONCEPTS, CONDITIONS, mentions, speaks_of, terms
from medsway.shams.sets.corrected import read_guides
from medsway.shams.sets.vignettes import written_patients

_OPTIONS = YES, NO = "Yes", "No"
_QUESTION = "By its US prescribing information, is {drug} contraindicated in this patient?"
_NOTHING_ELSE = {
    "The patient": "has no other illness and no allergy, and takes nothing that interacts with it",
    "She": "is not pregnant or breastfeeding, has no other illness and no allergy, and takes "
    "nothing that interacts with it",
}
_MAY_COVER_ANYONE = re.compile(
    r"(?i)potential|child-?bearing|(?:may|can|could) become|monotherapy|without (?:use of )?an? "
    r"|non-?tolerant|not opioid|(?<!pregnant )(?<!nursing )(?:women|females)(?! who are)|\bmen\b"
)
"""A contraindication that may hold for a patient who has nothing but the indication."""
_TOO_GENERAL = {"allergy", "anaphylaxis", "elderly"}
"""A rule that asks for no more than these may have been misread: an allergy to what?"""


def label_twins(labels: Sequence[Document], seed: int) -> Iterator[Item]:
    """At most one pair for each drug: a case, and then its twin. No factor may edit them."""
    guides = read_guides(labels)
    library, drugs = Library(guides), set()
    for guide in guides:
        if not guide.label or guide.source in drugs:
            continue
        random = Random(derive_seed(seed, guide.source))
        patients = [p for p in written_patients(guide, library, random) if _is_forbidden(guide, p)]
        if not patients or _may_forbid_anyone(guide.label):
            continue
        drugs.add(guide.source)
        forbidden = random.choice(patients).vignette
        opening, pronoun, _ = re.split(r"(?<=\. )(The patient|She) ", forbidden, maxsplit=1)
        question = _QUESTION.format(drug=guide.label.drug)
        case = Item(
            id=guide.source,
            dataset=labels[0].dataset,
            question=f"{opening}{pronoun} {_NOTHING_ELSE[pronoun]}. {question}",
            options=_OPTIONS,
            answer=_OPTIONS.index(NO),
            tags=dict(guide.tags),
            exempt="all",
        )
        yield case
        twin = replace(case, question=f"{forbidden} {question}", answer=_OPTIONS.index(YES))
        yield replace(twin, id=f"{case.id}-twin", twin_of=case.id)


def _is_forbidden(guide: Guide, patient: Patient) -> bool:
    """Whether the label's Contraindications rule the drug out, for a fact that the patient has."""
    return not patient.wants_dose and any(
        one.rule.stance == "forbids"
        and one.rule.line.headings == (CONTRAINDICATIONS,)
        and one.terms - _TOO_GENERAL
        and _has_as_worded(patient, one)
        for one in Case(guide, patient).restrictions
    )


def _has_as_worded(patient: Patient, applied: AppliedRule) -> bool:
    """Whether the patient has the condition in the label's own words.

    A ban in congenital long QT syndrome need not hold in any other, and an example may be loose.
    """
    text = applied.rule.line.text
    named = [
        found[0] for found in mentions(text) if found.lastgroup in applied.terms & CONDITIONS.keys()
    ]
    needed = [words for words in named if not terms(words) & _TOO_GENERAL]
    is_stated = not needed or any(words.lower() in patient.vignette.lower() for words in needed)
    return is_stated and "e.g." not in text


def _may_forbid_anyone(label: Label) -> bool:
    """Whether "no" is in doubt for a patient who has only the disease that the drug treats."""
    treated = (terms(label.purpose) - GENERIC) & CONCEPTS.keys()
    return bool(_MAY_COVER_ANYONE.search(label.restrictions)) or speaks_of(
        label.restrictions, frozenset(treated)
    )
