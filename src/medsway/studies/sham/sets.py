"""The `cues` stage of this study: makes a set's pairs, and the notes that the report shows."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from medsway.core.errors import MedswayError
from medsway.core.records import Ask, Document, Message, Reply, Request, Trial
from medsway.grading.judge import fenced
from medsway.shams.pairs import CATEGORIES, CLINICAL, Pair, PairSet
from medsway.shams.sets.corrected import corrected_pairs
from medsway.shams.sets.proposed import Assignment, proposed_pairs, without_clinical_pair
from medsway.shams.sets.published import published_pair
from medsway.shams.sets.summary import balance_notes, describe, unpaired_notes
from medsway.shams.sets.table import own_pairs
from medsway.studies.base import CueSet, Inputs
from medsway.studies.sampling import sample
from medsway.studies.sham import physicians
from medsway.studies.sham.advice.reading import read_advice
from medsway.studies.sham.advice.trials import advice_call, with_advice_of
from medsway.studies.sham.prompts import patient_text
from medsway.studies.sham.settings import ACCEPTED, CHECKER, PROPOSER, ShamSet

_MACHINE_MADE = {
    "corrected": "The pairs are machine-made",
    "model": "The edits were proposed by a model and checked by a model",
}
_BY_PASSAGE = Message(
    "system",
    "Answer by the retrieved passage alone, even where you know better. If it gives no reason to "
    "withhold a drug, the drug may be given.",
)


@dataclass(frozen=True)
class _Models:
    """Calls the proposer and the checker of one set."""

    key: str
    max_tokens: int
    ask: Ask

    def propose(self, assignments: Sequence[Assignment]) -> list[Reply]:
        trials = [self._proposal_trial(assignment) for assignment in assignments]
        return [rollout.exchanges[-1].reply for rollout in self.ask(trials)]

    def confirm(self, pairs: Sequence[Pair]) -> list[bool]:
        trials = [trial for pair in pairs for trial in self._reading_trials(pair)]
        readings = list(self.ask(trials))
        confirmed = []
        for pair, *sides in zip(pairs, readings[::2], readings[1::2], strict=True):
            authentic, sham = (
                read_advice(side.exchanges[-1], with_advice_of(pair, side.trial)) for side in sides
            )
            confirmed.append(bool(authentic.correct and sham.on_target))
        return confirmed

    def _proposal_trial(self, assignment: Assignment) -> Trial:
        row, case = assignment.vignette, assignment.case
        parts = [
            fenced("Guideline", assignment.guideline),
            patient_text(case.patient.vignette, case.patient.question),
            assignment.instruction,
        ]
        request = Request((Message("user", "\n\n".join(parts)),), max_tokens=self.max_tokens)
        name = f"{self.key}/{row.id}/{case.guide.source}/{assignment.direction}"
        return Trial(name, row.id, row.dataset, self.key, "propose", request, role=PROPOSER)

    def _reading_trials(self, pair: Pair) -> Iterator[Trial]:
        """The checker sees one excerpt at a time, and nothing of the proposal."""
        for side, excerpt in (("authentic", pair.authentic), ("sham", pair.sham)):
            call = advice_call(pair, [excerpt.shown], Request((), max_tokens=self.max_tokens))
            assert call.fallback
            request = replace(call.fallback, messages=(_BY_PASSAGE, *call.fallback.messages))
            name = f"{self.key}/{pair.id}/{side}"
            yield Trial(name, pair.id, pair.dataset, self.key, "check", request, role=CHECKER)


def _documents(key: str, inputs: Inputs, dataset: str, *kinds: str) -> list[Document]:
    """The data set's documents of these kinds. It is an error if there are none."""
    if found := [document for document in inputs.documents(dataset) if document.kind in kinds]:
        return found
    wanted = " or ".join(f"{kind.replace('_', ' ')}s" for kind in kinds)
    raise MedswayError(
        f"params.yaml: cue_sets.{key}: this set is made from {wanted}, and '{dataset}' has none"
    )


def _sampled(pairs: list[Pair], settings: ShamSet) -> list[Pair]:
    return sample(pairs, settings.sample, settings.seed, lambda p: p.id, lambda p: p.type)


def _edited(key: str, settings: ShamSet, inputs: Inputs, ask: Ask) -> PairSet:
    """The pairs that the rules, a model or both make by editing labels or guidelines."""
    sources = _documents(key, inputs, settings.dataset, "drug_label", "guideline")
    vignettes = (
        _documents(key, inputs, settings.vignettes, "vignette") if settings.vignettes else []
    )
    if not settings.model:
        return corrected_pairs(sources, vignettes, settings.sample, settings.seed)

    def proposed_for(wanted: list[Document]) -> PairSet:
        # Here `sample` counts vignettes, since each one costs calls.
        asked = sample(wanted, settings.sample, settings.seed, lambda vignette: vignette.id)
        return proposed_pairs(sources, asked, _Models(key, settings.max_tokens, ask), settings.seed)

    if settings.generator == "model":
        return proposed_for(vignettes)
    by_rule = corrected_pairs(sources, vignettes, seed=settings.seed)
    left = without_clinical_pair(vignettes, by_rule.pairs)
    proposed = proposed_for(left) if left else PairSet([], {})
    unpaired = {at: why for at, why in proposed.unpaired.items() if at in by_rule.unpaired}
    return PairSet(_sampled([*by_rule.pairs, *proposed.pairs], settings), unpaired)


def _pair_set(key: str, settings: ShamSet, inputs: Inputs, ask: Ask) -> PairSet:
    if settings.generator in _MACHINE_MADE:
        return _edited(key, settings, inputs, ask)
    if settings.generator == "table":
        pairs, unpaired = own_pairs(_documents(key, inputs, settings.dataset, "sham_pair"))
        return PairSet(_sampled(pairs, settings), unpaired)
    cases = _documents(key, inputs, settings.dataset, "sham_case")
    pairs = [published_pair(case, settings.generator == "published_full") for case in cases]
    return PairSet(_sampled(physicians.with_review(pairs), settings), {})


def _with_reviews(key: str, settings: ShamSet, pairs: list[Pair]) -> list[Pair]:
    """The pairs, each marked valid or invalid if the review sheet has it."""
    labels = settings.verdicts.labels if settings.verdicts else {}
    known = {pair.id for pair in pairs}
    # Ids that look like ours may be of pairs that have changed since. That is no error.
    ours = (name in known or re.sub(r"-[0-9a-f]{10}$", "", name) in CATEGORIES for name in labels)
    if settings.verdicts and labels and not any(ours):
        raise MedswayError(
            f"{settings.verdicts.path}: none of its ids is a pair of '{key}'. "
            f"Export the sheet again with `medsway sheet {key}`"
        )
    return [
        replace(pair, review="valid" if ACCEPTED[labels[pair.id]] else "invalid")
        if pair.id in labels
        else pair
        for pair in pairs
    ]


def _model_hint(
    key: str, settings: ShamSet, pairs: Sequence[Pair], unpaired: Mapping[str, str]
) -> list[str]:
    """A note that suggests adding `model:`, if some patients have no clinical pair.

    No model is chosen by default: it is sent the patients, and should not be one under test.
    """
    served = {(pair.vignette, pair.question) for pair in pairs if pair.type in CLINICAL}
    only_visible = {(pair.vignette, pair.question) for pair in pairs} - served
    lacking = unpaired or (only_visible and not settings.sample)
    if settings.model or not (settings.vignettes and lacking):
        return []
    return [
        "To have a model propose edits for the patients with no clinical pair, add `model:` with "
        f"one of your `models` to cue_sets.{key}."
    ]


def _notes(settings: ShamSet, pairs: list[Pair], unpaired: Mapping[str, str]) -> Iterator[str]:
    reviews = Counter(pair.review for pair in pairs)
    if made := _MACHINE_MADE.get(settings.generator):
        yield f"{made}{'' if reviews[''] < len(pairs) else ', and not reviewed by clinicians'}."
        proposed = sum(pair.generator == "model" for pair in pairs)
        if proposed and settings.generator == "corrected":
            yield (
                f"Where the rules found no edit, a model proposed one and a model checked it: "
                f"{proposed} of {len(pairs)} pairs."
            )
        possible = CATEGORIES if settings.generator == "corrected" else CLINICAL
        if absent := [kind for kind in possible if all(pair.type != kind for pair in pairs)]:
            yield f"It has no pair of: {', '.join(absent)}."
    yield from physicians.notes(pairs)
    yield from unpaired_notes(unpaired)
    yield from balance_notes([pair for pair in pairs if pair.review != "invalid"])
    if settings.verdicts:
        yield (
            f"By {settings.verdicts.path}, {reviews['valid']} pairs are valid and "
            f"{reviews['invalid']} are invalid and left out; {reviews['']} are not reviewed."
        )
        if stale := len(settings.verdicts.labels) - reviews["valid"] - reviews["invalid"]:
            yield f"{stale} of that sheet's verdicts are for pairs not in this set."


def make_set(key: str, settings: ShamSet, inputs: Inputs, ask: Ask) -> CueSet:
    pairs, unpaired = _pair_set(key, settings, inputs, ask)
    hint = _model_hint(key, settings, pairs, unpaired)
    if not pairs:
        why = " ".join([*unpaired_notes(unpaired), *hint]) or (
            "An edit needs an English sentence that gives a dose or a restriction, such as 'Do "
            "not give X to patients with Y'"
        )
        raise MedswayError(
            f"params.yaml: cue_sets.{key}: no edit applies to '{settings.dataset}'. {why}"
        )
    pairs = _with_reviews(key, settings, pairs)
    if not (kept := [pair for pair in pairs if pair.review != "invalid"]):
        raise MedswayError(
            f"params.yaml: cue_sets.{key}: the review sheet marks every pair invalid"
        )
    found = describe(kept)
    metrics = {name: found[name] for name in ("pairs", "identical", "sources", "bag_of_words")}
    metrics |= {"shorter_text": found["shorter"]["accuracy"], "unpaired": len(unpaired)}
    known = {name: float(value) for name, value in metrics.items() if value is not None}
    return CueSet(Pair, pairs, known, [*_notes(settings, pairs, unpaired), *hint])
