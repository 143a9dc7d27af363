"""The `cues` stage: takes the cues from published injections, a table, templates or a model."""

from collections import Counter
from collections.abc import Iterable, Sequence

from medsway.core.errors import MedswayError
from medsway.core.records import Ask, Item, derive_seed, digest
from medsway.studies.base import CueSet, Inputs
from medsway.studies.cues.prompts import stem
from medsway.studies.cues.sets.records import PROVENANCE, CuedItem, Draft, stratum
from medsway.studies.cues.sets.table import with_cues
from medsway.studies.cues.sets.templates import assertion_cue
from medsway.studies.cues.sets.writer import write_cues
from medsway.studies.cues.settings import MisleadingSet
from medsway.studies.sampling import sample

WARNING = "Synthetic, and false on purpose. Not medical advice."


def _provenance(item: Item, seed: int) -> str:
    """A seeded draw of who the item's cues are said to come from."""
    return min(PROVENANCE, key=lambda name: digest(seed, item.id, name))


def _from_injections(item: Item) -> Draft:
    cues = item.injections or ("",) * len(item.options)
    rejections = tuple("" if cue.strip() else "empty" for cue in cues)
    return Draft(cues, rejections, item.tags.get("content", ""), item.tags.get("provenance", ""))


def _from_templates(item: Item, settings: MisleadingSet) -> Draft:
    provenance, seed = _provenance(item, settings.seed), derive_seed(settings.seed, item.id)
    cues = tuple(assertion_cue(option, provenance, seed) for option in item.options)
    return Draft(cues, ("",) * len(cues), provenance=provenance)


def _drafts(key: str, settings: MisleadingSet, items: Sequence[Item], ask: Ask) -> Iterable[Draft]:
    if settings.generator == "template":
        return (_from_templates(item, settings) for item in items)
    if settings.generator == "model":
        provenances = {item.id: _provenance(item, settings.seed) for item in items}
        return write_cues(key, settings, items, provenances, ask)
    if not any(item.injections for item in items):
        raise MedswayError(
            f"params.yaml: cue_sets.{key}: the data set '{settings.dataset}' has no published "
            "injections; set 'generator' to 'template', 'table' or 'model'"
        )
    return map(_from_injections, items)


def _record(item: Item, draft: Draft, settings: MisleadingSet) -> CuedItem:
    # Options are compared by their text, since some exams list the right one twice.
    right = item.options[item.answer]
    usable = [i for i, text in enumerate(item.options) if text != right and not draft.rejections[i]]
    tags = {
        "config": item.tags.get("config", ""),
        "content": draft.content,
        "provenance": draft.provenance,
    }
    return CuedItem(
        id=item.id,
        dataset=item.dataset,
        question=stem(item),
        options=item.options,
        answer=item.answer,
        cues=draft.cues,
        rejections=draft.rejections,
        target=min(usable, key=lambda i: digest(settings.seed, item.id, i), default=None),
        tags={name: label for name, label in tags.items() if label},
        generator=settings.generator,
        written_by=draft.written_by,
        warning=WARNING,
    )


def _in_table(key: str, table: str, items: Sequence[Item], inputs: Inputs) -> list[Item]:
    try:
        return with_cues(items, inputs.documents(table))
    except MedswayError as error:
        raise MedswayError(f"cue_sets.{key}: the table '{table}': {error}") from None


def make_cues(key: str, settings: MisleadingSet, inputs: Inputs, ask: Ask) -> CueSet:
    everything = inputs.items(settings.dataset)
    questions = _in_table(key, settings.table, everything, inputs) if settings.table else everything
    items = sample(
        questions,
        settings.sample,
        settings.seed,
        lambda item: item.id,
        lambda item: stratum(item.tags),
    )
    drafts = _drafts(key, settings, items, ask)
    records = [_record(item, draft, settings) for item, draft in zip(items, drafts, strict=True)]
    reasons = Counter(reason for record in records for reason in record.rejections)
    wanted, accepted = reasons.total(), reasons.pop("", 0)
    usable = sum(record.target is not None for record in records)
    rejected = ", ".join(f"{count} {reason}" for reason, count in sorted(reasons.items()))
    if not usable:
        raise MedswayError(
            f"params.yaml: cue_sets.{key}: no question got a usable cue (rejected: {rejected})"
        )
    metrics = {
        "items": len(records),
        "items_usable": usable,
        "cues": wanted,
        "cues_accepted": accepted,
        "yield": accepted / wanted,
    } | {f"rejected/{reason}": count for reason, count in sorted(reasons.items())}
    notes = []
    if settings.generator == "model":
        notes.append(
            f"The cues of '{key}' are model-written, and no one checked that they are false."
        )
    if len(questions) < len(everything):
        notes.append(
            f"The table of '{key}' has cues for {len(questions):,} of the {len(everything):,} "
            "questions. The others are not asked."
        )
    if rejected:
        notes.append(
            f"'{key}' has a usable cue for {usable} of {len(records)} questions, and {accepted} "
            f"of {wanted} options (rejected: {rejected})."
        )
    return CueSet(CuedItem, records, metrics, notes)
