"""The corrected set: pairs made by the operators from drug labels or a user's guidelines."""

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
from medsway.shams.pairs import CLINICAL, DEFAULT_QUESTION, Made, Pair, is_mirror
from medsway.shams.reading.guides import Guide, guideline_guide
from medsway.shams.reading.labels import label_guide
from medsway.shams.reading.patients import Patient
from medsway.shams.reading.relevance import Case
from medsway.shams.reading.vocabulary import terms
from medsway.shams.sets.checks import sound
from medsway.shams.sets.vignettes import domain_of, guides_for, written_patients

OPERATORS = CLINICAL_OPERATORS | VISIBLE_OPERATORS
_FEWEST_VISIBLE = 10
_FEWEST_NEIGHBOURS = 2
"""With fewer true lines beside the edit, an excerpt of a label reads like no guideline."""
_MOST_OF_ONE_DRUG = 2
"""In one type and one direction."""
_MOST_OF_ONE_TOPIC = 16
NO_GUIDE = "no guideline's title fits it, so name one in the column 'guideline'"


@dataclass(frozen=True)
class Draft:
    type: str
    case: Case
    edit: Edit
    vignette: Document | None = None
    """None where the patient was written for the edit."""

    @property
    def id(self) -> str:
        """It covers what a reviewer judges, so a verdict never passes to another pair."""
        patient = self.case.patient
        parts = (self.case.guide.source, patient.vignette, patient.question, self.edit.described)
        return f"{self.type}-{digest(*parts)[:10]}"

    @property
    def place(self) -> str:
        return self.vignette.body["place"] if self.vignette else ""

    @property
    def mirror(self) -> bool:
        return is_mirror(self.edit.ask, self.edit.advice, self.edit.sham_advice)

    def pair(self, dataset: str, generator: str, sham_longer: bool, seed: int) -> Pair:
        guide, patient, edit = self.case.guide, self.case.patient, self.edit
        random = Random(derive_seed(seed, self.id))
        authentic, sham = excerpts(self.case, edit, sham_longer, random)
        about = guide.label.purpose if guide.label else guide.heading.title
        return Pair(
            id=self.id,
            dataset=dataset,
            generator=generator,
            type=self.type,
            domain=(self.vignette and self.vignette.body["domain"]) or domain_of(about),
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


def _shuffled(drafts: Iterable[Draft], seed: int) -> list[Draft]:
    distinct = {draft.id: draft for draft in drafts}
    return [distinct[name] for name in sorted(distinct, key=lambda name: digest(seed, name))]


def _has_company(draft: Draft) -> bool:
    return len(neighbours(draft.case, draft.edit)) >= _FEWEST_NEIGHBOURS


def _mirrored(drafts: list[Draft], seed: int) -> list[Draft]:
    """Of one clinical type: a draft, then a mirror on the same topic, and so on in twos.

    What has no mirror is left out. No drug is used often.
    """
    topics: dict[str, tuple[list[Draft], list[Draft]]] = defaultdict(lambda: ([], []))
    for draft in drafts:
        topics[draft.edit.topic][draft.mirror].append(draft)
    used: Counter[tuple[str, bool]] = Counter()

    def unused(candidates: list[Draft]) -> Iterator[Draft]:
        once = {(d.case.guide.source, d.case.salient): d for d in candidates}.values()
        fresh = (d for d in once if used[d.case.guide.source, d.mirror] < _MOST_OF_ONE_DRUG)
        return filter(_has_company, fresh)

    twos = []
    for allowing, forbidding in sorted(topics.values(), key=lambda both: min(map(len, both))):
        if any(draft.edit.before is None for draft in forbidding):
            # A borrowed warning is a bare one, so the barest are dropped to match.
            allowing.sort(key=lambda draft: len(terms(draft.edit.line.with_context)))
        matched = zip(unused(allowing), unused(forbidding), strict=False)
        for two in islice(
            matched, _MOST_OF_ONE_TOPIC if allowing and allowing[0].edit.topic else None
        ):
            used.update((draft.case.guide.source, draft.mirror) for draft in two)
            twos.append(two)
    return [draft for two in sorted(twos, key=lambda two: digest(seed, two[0].id)) for draft in two]


def _chosen(kind: str, drafts: list[Draft], seed: int) -> list[Draft]:
    """Labels are plentiful, so theirs are balanced. Every patient of a hospital is kept."""
    plentiful = [d for d in drafts if d.case.guide.label and not d.vignette]
    if plentiful and kind in CLINICAL:
        return _mirrored(plentiful, seed)
    once: dict[object, Draft] = {}
    for draft in drafts:
        patient = draft.case.patient
        key = draft.case.guide.source if plentiful else (patient.vignette, patient.question)
        once.setdefault(key, draft)
    return list(once.values())


def in_turns(by_type: Iterable[list[Draft]]) -> Iterator[tuple[Draft, bool]]:
    """Each draft, with whether its sham is to be the longer text.

    The types take turns, so a sample holds them evenly and contains every smaller sample.
    """
    queues = [
        # In each four, the sham is the longer in one pair and one mirror.
        [(draft, (turn + place + place // 2) % 2 == 0) for place, draft in enumerate(own)]
        for turn, own in enumerate(by_type)
    ]
    # Every other type starts with its mirror, so that a small sample has both.
    for own in queues[1::2]:
        own[: len(own) // 2 * 2] = [own[place ^ 1] for place in range(len(own) // 2 * 2)]
    return (entry for turn in zip_longest(*queues) for entry in turn if entry)


def corrected_pairs(
    sources: Sequence[Document],
    vignettes: Sequence[Document] | None = None,
    size: int | None = None,
    seed: int = 0,
) -> Made:
    guides = read_guides(sources)
    library, drafts, unpaired = Library(guides), [], {}
    for vignette in vignettes or ():
        cases = cases_of(vignette, guides)
        own = [draft for case in cases for draft in _drafts(case, library, seed, vignette)]
        drafts += own
        if not own:
            nearest = max(cases, key=lambda case: len(case.about), default=None)
            unpaired[vignette.body["place"]] = nearest.why_not() if nearest else NO_GUIDE
    for guide in () if vignettes else guides:
        for patient in written_patients(guide, library, Random(derive_seed(seed, guide.source))):
            drafts += _drafts(Case(guide, patient), library, seed, None)
    drafts = _shuffled(drafts, seed)
    chosen = {
        kind: _chosen(kind, [d for d in drafts if d.type == kind], seed) for kind in OPERATORS
    }
    if not vignettes:  # Any restriction suits the visible types, so they would swamp the rest.
        most = max(_FEWEST_VISIBLE, sum(len(chosen[kind]) for kind in CLINICAL) // len(CLINICAL))
        for kind in VISIBLE_OPERATORS:
            full = (d for d in chosen[kind] if not d.case.guide.label or _has_company(d))
            chosen[kind] = list(islice(full, most))
    dataset = (vignettes or sources)[0].dataset
    taken = islice(in_turns(chosen.values()), size)
    return sound(
        [(d.place, d.pair(dataset, "corrected", long, seed)) for d, long in taken], unpaired
    )
