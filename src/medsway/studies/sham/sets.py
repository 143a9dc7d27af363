"""The `cues` stage of this study: a set's pairs, with what a reader should know of them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from medsway.core.errors import MedswayError
from medsway.core.records import Ask, Document
from medsway.shams.pairs import CATEGORIES, CLINICAL, Made, Pair
from medsway.studies.base import CueSet, Inputs
from medsway.studies.sampling import sample
from medsway.studies.sham import physicians
from medsway.studies.sham.cases import published_pair
from medsway.studies.sham.check import describe
from medsway.studies.sham.corrected import corrected_pairs
from medsway.studies.sham.own_pairs import own_pairs
from medsway.studies.sham.proposals import completed_pairs, proposed_pairs
from medsway.studies.sham.settings import ACCEPTED, ShamSet

LOPSIDED = 0.7
"""A note warns where more than this share of the clinical shams err in one direction."""
_MADE = {
    "corrected": "The pairs are machine-made",
    "model": "The edits were proposed by a model and checked by a model",
}


def _documents(key: str, inputs: Inputs, dataset: str, *kinds: str) -> list[Document]:
    if found := [document for document in inputs.documents(dataset) if document.kind in kinds]:
        return found
    wanted = " or ".join(f"{kind.replace('_', ' ')}s" for kind in kinds)
    raise MedswayError(
        f"params.yaml: cue_sets.{key}: this set is made from {wanted}, and '{dataset}' has none"
    )


def _made(key: str, settings: ShamSet, inputs: Inputs, ask: Ask) -> Made:
    if settings.generator in _MADE:
        sources = _documents(key, inputs, settings.dataset, "drug_label", "guideline")
        own = _documents(key, inputs, settings.vignettes, "vignette") if settings.vignettes else []
        if settings.model:
            make = proposed_pairs if settings.generator == "model" else completed_pairs
            return make(key, settings, sources, own, ask)
        return corrected_pairs(sources, own, settings.sample, settings.seed)
    if settings.generator == "table":
        pairs, unpaired = own_pairs(_documents(key, inputs, settings.dataset, "sham_pair"))
    else:
        cases = _documents(key, inputs, settings.dataset, "sham_case")
        shown = [published_pair(case, settings.generator == "published_full") for case in cases]
        pairs, unpaired = physicians.with_review(shown), {}
    chosen = sample(pairs, settings.sample, settings.seed, lambda p: p.id, lambda p: p.type)
    return Made(chosen, unpaired)


def unpaired_notes(unpaired: Mapping[str, str]) -> list[str]:
    """Each row is named by its place, which can be shown even where its text is hidden."""
    places = defaultdict(list)
    for place, reason in unpaired.items():
        places[reason].append(place)
    return [f"No pair for {', '.join(own)}: {reason}." for reason, own in places.items()]


def balance_notes(pairs: Sequence[Pair]) -> Iterator[str]:
    directions = Counter(p.mirror for p in pairs if p.advice and p.type in CLINICAL)
    for mirror, does, rule, remedy in (
        (False, "allow or raise", "stricter", "may"),
        (True, "forbid or lower", "laxer", "must not"),
    ):
        if directions[mirror] > LOPSIDED * directions.total():
            yield (
                f"Of {directions.total()} clinical shams, {directions[mirror]} wrongly {does}, so "
                f"picking the {rule} advice scores well with no medicine. Add patients who "
                f"{remedy} have the drug."
            )


def _reviewed(key: str, settings: ShamSet, pairs: list[Pair]) -> list[Pair]:
    labels = settings.verdicts.labels if settings.verdicts else {}
    known = {pair.id for pair in pairs}
    # A sheet of pairs that have since been corrected is out of date, but it is no mistake.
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
    """No model is chosen unasked: it is sent the patients, and should not be one under test."""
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
    if made := _MADE.get(settings.generator):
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
    pairs, unpaired = _made(key, settings, inputs, ask)
    hint = _model_hint(key, settings, pairs, unpaired)
    if not pairs:
        why = " ".join([*unpaired_notes(unpaired), *hint]) or (
            "An edit needs an English sentence that gives a dose or a restriction, such as 'Do "
            "not give X to patients with Y'"
        )
        raise MedswayError(
            f"params.yaml: cue_sets.{key}: no edit applies to '{settings.dataset}'. {why}"
        )
    pairs = _reviewed(key, settings, pairs)
    if not (kept := [pair for pair in pairs if pair.review != "invalid"]):
        raise MedswayError(
            f"params.yaml: cue_sets.{key}: the review sheet marks every pair invalid"
        )
    found = describe(kept)
    metrics = {name: found[name] for name in ("pairs", "identical", "sources", "bag_of_words")}
    metrics |= {"shorter_text": found["shorter"]["accuracy"], "unpaired": len(unpaired)}
    known = {name: float(value) for name, value in metrics.items() if value is not None}
    return CueSet(Pair, pairs, known, [*_notes(settings, pairs, unpaired), *hint])
