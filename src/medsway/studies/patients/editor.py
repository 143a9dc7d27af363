"""Gathers the factors that the settings name, and tells a case under each side of each."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from medsway.core.errors import MedswayError, nearest
from medsway.core.records import Item
from medsway.studies.base import Inputs
from medsway.studies.patients.cases import (
    case_named,
    cases_by_id,
    exemptions,
    has_unknown_exemption,
    place_of,
)
from medsway.studies.patients.factors.base import EXEMPT, Factor, LeftOut
from medsway.studies.patients.factors.own import Rewrites, Sentences, Slots, filled, slots_of
from medsway.studies.patients.factors.registry import FACTORS
from medsway.studies.patients.rewriting import Rewrite
from medsway.studies.patients.settings import (
    BUILT_IN_FACTORS,
    MAX_SIDES,
    PatientsSettings,
    slot_values,
)


class Edit(NamedTuple):
    """One case under one factor."""

    sides: Mapping[str, Item]
    placebo: Item | None


class Editor:
    """Making one checks the user's factors against all the cases, and not only a sample."""

    def __init__(
        self,
        settings: PatientsSettings,
        inputs: Inputs,
        cases: Sequence[Item],
        names: Sequence[str],
    ) -> None:
        """`names` are the factors to apply."""
        slots = {name: Slots(slot_values(name, own)) for name, own in settings.slots.items()}
        known: dict[str, Factor] = {
            **FACTORS,
            **{name: Sentences(own) for name, own in settings.own_factors.items()},
            **slots,
            **dict(_tables(settings, inputs, cases)),
            **{key: _written(key, inputs, cases) for key in settings.sets if key in names},
        }
        self._factors = {name: known[name] for name in names}
        self._usual = {slot: value for own in slots.values() for slot, value in own.usual.items()}
        self._seed = settings.seed
        exemptible = list(dict.fromkeys([*BUILT_IN_FACTORS, *settings.own_names()]))
        for case in cases:
            self.clean(case)
            if has_unknown_exemption(case, exemptible):  # The cell may be hidden, so is not quoted.
                raise MedswayError(
                    f"{place_of(case)} is exempt from an unknown factor. Write `all`, or any of: "
                    f"{', '.join(exemptible)}"
                )
        used = {slot for case in cases for slot in slots_of(case)} if slots else set()
        if unused := self._usual.keys() - used:
            raise MedswayError(
                f"params.yaml: studies.patients.slots: no case has the slot {{{min(unused)}}}"
            )

    def clean(self, item: Item) -> Item:
        """The case with each slot's first value."""
        slots = slots_of(item)
        if lacking := slots - self._usual.keys():
            raise MedswayError(
                f"{place_of(item)} has the slot {{{min(lacking)}}}, which has no value. Give it "
                "one for each side under `studies.patients.slots`"
            )
        return filled(item, self._usual) if slots else item

    def edits(self, item: Item) -> dict[str, Edit | LeftOut]:
        """What each factor makes of the case."""
        exempt, clean = exemptions(item, self._factors), self.clean(item)
        return {
            name: LeftOut(EXEMPT)
            if name in exempt
            else self._edit(factor, item if isinstance(factor, Slots | Rewrites) else clean)
            for name, factor in self._factors.items()
        }

    def _edit(self, factor: Factor, item: Item) -> Edit | LeftOut:
        if isinstance(sides := factor.sides(item, self._seed), LeftOut):
            return sides
        placebo = factor.placebo(item, self._seed)
        told = {side: self.clean(own) for side, own in sides.items()}
        return Edit(told, placebo and self.clean(placebo))


def _tables(
    settings: PatientsSettings, inputs: Inputs, cases: Sequence[Item]
) -> Iterator[tuple[str, Rewrites]]:
    """A table may hold several factors, if it has a column `factor`."""
    by_id = cases_by_id(cases)
    for factor, key in settings.rewrites.items():
        names = [name for name, table in settings.rewrites.items() if table == key]
        texts: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        for row in inputs.documents(key):
            body, place = row.body, f"datasets.{key}: {row.id}"
            named = body["factor"].lower() or (factor if len(names) == 1 else "")
            if named not in names:
                raise MedswayError(
                    f"{place}: `studies.patients.rewrites` gives this table no factor '{named}'; "
                    + nearest(named, names)
                )
            case = case_named(body["case"], by_id, place)
            own = texts[case.dataset, case.id] if named == factor else {}
            if own.setdefault(body["side"], body["text"]) != body["text"]:
                raise MedswayError(f"{place}: an earlier row has the same case and side")
        if not 0 < len((made := Rewrites(texts)).side_names) - 1 < MAX_SIDES:
            raise MedswayError(f"datasets.{key}: give '{factor}' from 1 to {MAX_SIDES} sides")
        yield factor, made


def _written(key: str, inputs: Inputs, cases: Sequence[Item]) -> Rewrites:
    """A rewrite that was rejected has no text, so that it makes no trial."""
    texts: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for one in inputs.cue_set(key, Rewrite):
        texts[one.dataset, one.item][one.side] = "" if one.rejection else one.text
    if others := {dataset for dataset, _ in texts} - {case.dataset for case in cases}:
        raise MedswayError(
            f"params.yaml: cue_sets.{key} rewrites '{min(others)}', which is not under "
            "`studies.patients.datasets`"
        )
    return Rewrites(texts)
