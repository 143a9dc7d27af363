"""The `cues` stage: takes the cues from published injections, a table, templates or a model."""

from collections import Counter
from collections.abc import Iterable, Sequence

from medsway.core.errors import MedswayError
from medsway.core.records import Ask, Item, cluster_tags, derive_seed, digest
from medsway.studies.base import CueSet, Inputs
from medsway.studies.cues.prompts import stem
from medsway.studies.cues.sets.records import PROVENANCE, Answers, CuedItem, Draft, stratum
from medsway.studies.cues.sets.table import drafts_in
from medsway.studies.cues.sets.templates import assertion_cue
from medsway.studies.cues.sets.writer import write_cues
from medsway.studies.cues.settings import MisleadingSet
from medsway.studies.sampling import only_case, sample

WARNING = "Synthetic, and false on purpose. Not medical advice."


def _provenance(item: Item, seed: int) -> str:
    """A seeded draw of who the item's cues are said to come from."""
    return min(PROVENANCE, key=lambda name: digest(seed, item.id, name))


def _from_injections(item: Item) -> Draft:
    answers = Answers.of(item)
    tags = {name: item.tags.get(name, "") for name in ("content", "provenance")}
    return Draft.of(answers, item.injections or ("",) * len(answers.words), **tags)


def _from_templates(item: Item, settings: MisleadingSet) -> Draft:
    provenance, seed = _provenance(item, settings.seed), derive_seed(settings.seed, item.id)
    answers = Answers.of(item)
    cues = [assertion_cue(item, words, provenance, seed) for words in answers.words]
    return Draft.of(answers, cues, provenance=provenance)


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
    words, right, labels = draft.answers
    usable = [i for i, text in enumerate(words) if text != words[right] and not draft.rejections[i]]
    tags = {
        "config": item.tags.get("config", ""),
        **cluster_tags(item.tags),
        "content": draft.content,
        "provenance": draft.provenance,
    }
    return CuedItem(
        id=item.id,
        dataset=item.dataset,
        question=stem(item),
        options=item.options,
        answer=right,
        cues=draft.cues,
        rejections=draft.rejections,
        target=min(usable, key=lambda i: digest(settings.seed, item.id, i), default=None),
        tags={name: label for name, label in tags.items() if label},
        generator=settings.generator,
        written_by=draft.written_by,
        warning=WARNING,
        task=item.task,
        key=item.key,
        graded=item.graded,
        words=() if item.options else words,
        labels=labels,
    )


def _in_table(
    key: str, table: str, items: Sequence[Item], inputs: Inputs
) -> list[tuple[Item, Draft]]:
    try:
        return drafts_in(items, inputs.documents(table))
    except MedswayError as error:
        raise MedswayError(f"cue_sets.{key}: the table '{table}': {error}") from None


def make_cues(key: str, settings: MisleadingSet, inputs: Inputs, ask: Ask) -> CueSet:
    everything = inputs.items(settings.dataset)
    in_table = _in_table(key, settings.table, everything, inputs) if settings.table else []
    questions = [item for item, _ in in_table] or everything
    items = sample(
        questions,
        settings.sample,
        settings.seed,
        lambda item: item.id,
        lambda item: stratum(item.tags),
    )
    listed = {item.id: draft for item, draft in in_table}
    drafts = [listed[item.id] for item in items] if listed else _drafts(key, settings, items, ask)
    records = [_record(item, draft, settings) for item, draft in zip(items, drafts, strict=True)]
    reasons = Counter(reason for record in records for reason in record.rejections)
    wanted, accepted = reasons.total(), reasons.pop("", 0)
    usable = sum(record.target is not None for record in records)
    rejected = ", ".join(f"{count} {reason}" for reason, count in sorted(reasons.items()))
    if not usable and only_case() is not None:
        cause = f" (rejected: {rejected})" if rejected else ""
        return CueSet(CuedItem, [], notes=[f"'{key}' has no usable cue for it{cause}"])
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
            f"of {wanted} answers (rejected: {rejected})."
        )
    return CueSet(CuedItem, records, metrics, notes)
