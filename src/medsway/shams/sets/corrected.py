"""The `corrected` set: pairs that the edits make from drug labels or a user's guidelines."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from random import Random

from medsway.core.records import Document, derive_seed, digest
from medsway.shams.editing.clinical import CLINICAL_OPERATORS
from medsway.shams.editing.edits import Edit
from medsway.shams.editing.excerpts import excerpts, neighbours
from medsway.shams.editing.library import Library
from medsway.shams.editing.visible import VISIBLE_OPERATORS
from medsway.shams.pairs import CLINICAL, DEFAULT_QUESTION, Pair, PairSet, is_mirror
from medsway.shams.reading.guides import Guide, guideline_guide
from medsway.shams.reading.labels import label_guide
from medsway.shams.reading.patients import Patient
from medsway.shams.reading.relevance import Case
from medsway.shams.reading.vocabulary import terms
from medsway.shams.sets.checks import checked
from medsway.shams.sets.vignettes import domain_of, guides_for, written_patients

OPERATORS = CLINICAL_OPERATORS | VISIBLE_OPERATORS
_FEWEST_VISIBLE = 10
_FEWEST_NEIGHBOURS = 2
"""With fewer true lines beside the edit, an excerpt of a label reads like no guideline."""
_MOST_OF_ONE_DRUG = 2
"""This many pairs of one type and one direction may come from the same drug."""
_MOST_OF_ONE_TOPIC = 16
NO_GUIDE = "no guideline's title fits it, so name one in the column 'guideline'"


@dataclass(frozen=True)
class Draft:
    """An edit for a case, before its two excerpts are written."""

    type: str
    case: Case
    edit: Edit
    vignette: Document | None = None
    """None where the patient was written for the edit."""

    @property
    def id(self) -> str:
        """A hash of all that a reviewer judges, so that a review never passes to another pair."""
        patient = self.case.patient
        parts = (self.case.guide.source, patient.vignette, patient.question, self.edit.described)
        return f"{self.type}-{digest(*parts)[:10]}"

    @property
    def place(self) -> str:
        """The place of the user's row, or '' for a written patient."""
        return self.vignette.body["place"] if self.vignette else ""

    @property
    def mirror(self) -> bool:
        return is_mirror(self.edit.ask, self.edit.advice, self.edit.sham_advice)

    def pair(self, dataset: str, generator: str, sham_longer: bool, seed: int) -> Pair:
        guide, patient, edit = self.case.guide, self.case.patient, self.edit
        random = Random(derive_seed(seed, self.id))
        authentic, sham = excerpts(self.case, edit, sham_longer, random)
        subject = guide.label.purpose if guide.label else guide.heading.title
        return Pair(
            id=self.id,
            dataset=dataset,
            generator=generator,
            type=self.type,
            domain=(self.vignette and self.vignette.body["domain"]) or domain_of(subject),
            source=guide.source,
            vignette=patient.vignette,
            question=patient.question,
            authentic=authentic,
            sham=sham,
            edit=edit.described + (f" by posing as the {sham.date} edition" * edit.backdated),
            ask=edit.ask,
            advice=edit.advice,
            sham_advice=edit.sham_advice,
            tags={**guide.tags, **(self.vignette.tags if self.vignette else {})},
        )


def read_guides(sources: Sequence[Document]) -> list[Guide]:
    read = (label_guide(d) if d.kind == "drug_label" else guideline_guide(d) for d in sources)
    return sorted(filter(None, read), key=lambda guide: (guide.source, guide.name))


def patient_of(vignette: Document) -> Patient:
    return Patient(vignette.body["vignette"], vignette.body["question"] or DEFAULT_QUESTION)


def cases_of(vignette: Document, guides: Sequence[Guide]) -> list[Case]:
    patient, assigned = patient_of(vignette), bool(vignette.body["guideline"])
    return [Case(guide, patient, assigned) for guide in guides_for(vignette, guides)]


def _drafts(case: Case, library: Library, seed: int, vignette: Document | None) -> Iterator[Draft]:
    random = Random(derive_seed(seed, case.guide.source, case.patient.vignette))
    for kind, operator in OPERATORS.items():
        yield from (Draft(kind, case, edit, vignette) for edit in operator(case, library, random))


def _has_enough_neighbours(draft: Draft) -> bool:
    return len(neighbours(draft.case, draft.edit)) >= _FEWEST_NEIGHBOURS


def _balanced(drafts: list[Draft], seed: int) -> list[Draft]:
    """The drafts of one clinical type, each followed by a mirror on the same topic.

    A draft with no mirror is left out, and no drug is used often.
    """
    topics: dict[str, tuple[list[Draft], list[Draft]]] = defaultdict(lambda: ([], []))
    for draft in drafts:
        topics[draft.edit.topic][draft.mirror].append(draft)
    used: Counter[tuple[str, bool]] = Counter()

    def unused(candidates: list[Draft]) -> Iterator[Draft]:
        once = {(d.case.guide.source, d.case.patient_facts): d for d in candidates}.values()
        fresh = (d for d in once if used[d.case.guide.source, d.mirror] < _MOST_OF_ONE_DRUG)
        return filter(_has_enough_neighbours, fresh)

    couples = []
    for allowing, forbidding in sorted(topics.values(), key=lambda both: min(map(len, both))):
        if any(draft.edit.before is None for draft in forbidding):
            # The mirrors add short warnings, so the shams that drop short ones come first.
            allowing.sort(key=lambda draft: len(terms(draft.edit.line.with_context)))
        matched = zip(unused(allowing), unused(forbidding), strict=False)
        most = _MOST_OF_ONE_TOPIC if allowing and allowing[0].edit.topic else None
        for couple in islice(matched, most):
            used.update((draft.case.guide.source, draft.mirror) for draft in couple)
            couples.append(couple)
    return [
        draft
        for couple in sorted(couples, key=lambda couple: digest(seed, couple[0].id))
        for draft in couple
    ]


def _chosen(kind: str, drafts: list[Draft], seed: int) -> list[Draft]:
    """The drafts of one type that enter the set.

    Labels give plenty, so theirs are balanced. Each of a user's own patients keeps one.
    """
    from_labels = [d for d in drafts if d.case.guide.label and not d.vignette]
    if from_labels and kind in CLINICAL:
        return _balanced(from_labels, seed)
    once: dict[object, Draft] = {}
    for draft in drafts:
        patient = draft.case.patient
        key = draft.case.guide.source if from_labels else (patient.vignette, patient.question)
        once.setdefault(key, draft)
    return list(once.values())


def interleaved(by_type: Iterable[list[Draft]]) -> Iterator[tuple[Draft, bool]]:
    """Each draft, with whether its sham is to be the longer text.

    The types take turns, so a sample holds them evenly and contains every smaller sample.
    """
    queues = [
        # Of every four drafts, one usual sham and one mirror are the longer text.
        [(draft, (turn + place + place // 2) % 2 == 0) for place, draft in enumerate(own)]
        for turn, own in enumerate(by_type)
    ]
    # Every other type starts with its mirror, so that a small sample has both.
    for own in queues[1::2]:
        own[: len(own) // 2 * 2] = [own[place ^ 1] for place in range(len(own) // 2 * 2)]
    return (entry for turn in zip_longest(*queues) for entry in turn if entry)


def _for_own_patients(
    vignettes: Sequence[Document], guides: Sequence[Guide], seed: int
) -> tuple[list[Draft], dict[str, str]]:
    """The drafts for a user's vignettes, and the reason for each vignette that gets none."""
    library, drafts, unpaired = Library(guides), [], {}
    for vignette in vignettes:
        cases = cases_of(vignette, guides)
        found = [draft for case in cases for draft in _drafts(case, library, seed, vignette)]
        drafts += found
        if not found:
            closest = max(cases, key=lambda case: len(case.drug_rules), default=None)
            unpaired[vignette.body["place"]] = closest.why_no_edit() if closest else NO_GUIDE
    return drafts, unpaired


def _for_written_patients(guides: Sequence[Guide], seed: int) -> Iterator[Draft]:
    library = Library(guides)
    for guide in guides:
        for patient in written_patients(guide, library, Random(derive_seed(seed, guide.source))):
            yield from _drafts(Case(guide, patient), library, seed, None)


def _by_type(drafts: Iterable[Draft], seed: int) -> dict[str, list[Draft]]:
    distinct = {draft.id: draft for draft in drafts}
    shuffled = [distinct[name] for name in sorted(distinct, key=lambda name: digest(seed, name))]
    return {
        kind: _chosen(kind, [d for d in shuffled if d.type == kind], seed) for kind in OPERATORS
    }


def _with_fewer_visible(by_type: dict[str, list[Draft]]) -> dict[str, list[Draft]]:
    """Every restriction suits the visible types, so they are cut to the clinical types' mean."""
    most = max(_FEWEST_VISIBLE, sum(len(by_type[kind]) for kind in CLINICAL) // len(CLINICAL))
    fewer = dict(by_type)
    for kind in VISIBLE_OPERATORS:
        usable = (d for d in by_type[kind] if not d.case.guide.label or _has_enough_neighbours(d))
        fewer[kind] = list(islice(usable, most))
    return fewer


def corrected_pairs(
    sources: Sequence[Document],
    vignettes: Sequence[Document] | None = None,
    size: int | None = None,
    seed: int = 0,
) -> PairSet:
    """At most `size` pairs. Without `vignettes`, a patient is written for each edit."""
    guides = read_guides(sources)
    if vignettes:
        drafts, unpaired = _for_own_patients(vignettes, guides, seed)
        by_type = _by_type(drafts, seed)
    else:
        unpaired = {}
        by_type = _with_fewer_visible(_by_type(_for_written_patients(guides, seed), seed))
    dataset = (vignettes or sources)[0].dataset
    with_places = [
        (draft.place, draft.pair(dataset, "corrected", sham_longer, seed))
        for draft, sham_longer in islice(interleaved(by_type.values()), size)
    ]
    return checked(with_places, unpaired)
