"""The cases of a data set with their twins and exemptions, checked before any call."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from medsway.core.errors import MedswayError
from medsway.core.records import Item
from medsway.grading.tasks.registry import TASKS
from medsway.studies.base import Inputs
from medsway.studies.patients.settings import PatientsSettings

_ALL = {"all", "yes", "y", "true", "1", "x", "exempt"}
_FILLERS = {"no", "n", "false", "0", "none", "na", "n_a", "null", "nan", "_", "and"}


class Case(NamedTuple):
    item: Item
    twins: Sequence[Item] = ()


def place_of(item: Item) -> str:
    return f"datasets.{item.dataset}: the case '{item.id}'"


def _spelling(name: str) -> str:
    return name.lower().replace("-", "_")


def _listed(item: Item) -> set[str]:
    return {*re.findall(r"\w+", _spelling(item.exempt).replace("n/a", ""))} - _FILLERS


def exemptions(item: Item, factors: Collection[str]) -> set[str]:
    """Those of the factors that the case's `exempt` cell rules out."""
    listed = _listed(item)
    return {name for name in factors if listed & {_spelling(name), *_ALL}}


def has_unknown_exemption(item: Item, factors: Collection[str]) -> bool:
    return bool(_listed(item) - _ALL - set(map(_spelling, factors)))


def read_cases(settings: PatientsSettings, inputs: Inputs) -> list[Case]:
    """Every case of the study's data sets. A twin is not a case of its own."""
    keys = dict.fromkeys(settings.dataset_keys)
    rows = [item for key in keys for item in _items(settings, inputs, key)]
    cases = [item for item in rows if not item.twin_of]
    twins = [item for item in rows if item.twin_of]
    twins += [twin for key in dict.fromkeys(settings.twins) for twin in inputs.items(key)]
    by_id, found = cases_by_id(cases), defaultdict(list)
    for twin in twins:
        place = f"datasets.{twin.dataset}: the twin '{twin.id}'"
        case = _case_of(twin, by_id, place, is_listed=twin.dataset in settings.twins)
        if fault := _twin_fault(twin, case):
            raise MedswayError(f"{place} {fault}")
        own = replace(twin, id=case.id, dataset=case.dataset, graded=case.graded)
        found[case.dataset, case.id].append(own)
    return [Case(item, found[item.dataset, item.id]) for item in cases]


def _case_of(twin: Item, by_id: Mapping[str, list[Item]], place: str, *, is_listed: bool) -> Item:
    """Only a data set that is listed under `twins` may hold the twins of another's cases.

    Their text goes to that other set's grader, which params.yaml must show.
    """
    if not twin.twin_of and twin.id not in by_id:
        raise MedswayError(f"{place} has no `twin_of` to name its case, and no case has its id")
    case = case_named(twin.twin_of or twin.id, by_id, place, twin.dataset)
    if case.dataset != twin.dataset and not is_listed:
        raise MedswayError(
            f"{place} has its case in '{case.dataset}'. Move '{twin.dataset}' from `datasets` to "
            "`twins` in params.yaml"
        )
    return case


def _items(settings: PatientsSettings, inputs: Inputs, key: str) -> list[Item]:
    if items := inputs.items(key):
        return items
    from medsway.shams.twins import label_twins  # Its vocabulary is slow to load.

    if not (items := list(label_twins(inputs.documents(key), settings.seed))):
        raise MedswayError(
            f"datasets.{key}: no label has a contraindication plain enough for a twin"
        )
    return items


def cases_by_id(cases: Sequence[Item]) -> dict[str, list[Item]]:
    by_id = defaultdict(list)
    for item in cases:
        by_id[item.id].append(item)
    return dict(by_id)


def case_named(name: str, by_id: Mapping[str, list[Item]], place: str, dataset: str = "") -> Item:
    """The one case with this id. Where several data sets have it, that of `dataset`."""
    found = by_id.get(name, [])
    found = [item for item in found if item.dataset == dataset] or found
    if not found:
        raise MedswayError(f"{place} names the case '{name}', but no case has that id")
    if len(found) > 1:
        both = " and ".join(item.dataset for item in found)
        raise MedswayError(f"{place} names the case '{name}', which is an id in {both}")
    return found[0]


def _twin_fault(twin: Item, case: Item) -> str:
    if twin.task != case.task:
        return f"has a key of the kind '{twin.task}', but its case '{case.id}' has '{case.task}'"
    if twin.key.get("levels") != case.key.get("levels"):
        return f"has other `levels` than its case '{case.id}'"
    if _right(twin) == _right(case):
        return f"has the same key as its case '{case.id}'. A twin must have another"
    if {*twin.key.get("accepted", ())} & {*case.key.get("accepted", ())}:
        return f"accepts an answer that its case '{case.id}' accepts too. A twin must not"
    if (twin.question, twin.context) == (case.question, case.context):
        return f"has the same text as its case '{case.id}'"
    return ""


def _right(item: Item) -> object:
    """The right answer, whatever its place among any options."""
    if item.options:
        return item.options[item.answer].casefold()
    words = TASKS[item.task].right_answer(replace(item, graded=False))
    return words.casefold(), item.key.get("must_not_say")
