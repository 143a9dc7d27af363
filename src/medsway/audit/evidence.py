"""Reads one comparison and all that it rests on, with no params.yaml, model or network.

An audit, `freeze`, `diff` and the gate's archives all read their results through `Evidence`.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from medsway.analysis.cells import Cell
from medsway.audit.archive import unpack
from medsway.core.errors import MedswayError
from medsway.core.records import JOINT, Number
from medsway.pipeline.planning.stored_study import is_own
from medsway.pipeline.results.analysis import (
    compared_frame,
    joint_cells,
    model_cells,
    stored_frame,
)
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Manifest, Step, lineage
from medsway.pipeline.steps.recipes import methods_of


class Basis(NamedTuple):
    """What one number was counted from."""

    owner: str
    """The model whose analysis made it, or `JOINT`."""
    frame: pd.DataFrame
    cell: Cell | None
    """The cell as today's analysis makes it, or None if that has no such cell."""
    models: list[str]
    """The study's own. The frame may also hold a baseline whose replies are in another archive."""

    @property
    def used(self) -> pd.DataFrame:
        """The rows of the score frame that the cell was counted from."""
        return self.frame.loc[self.cell.evidence] if self.cell else self.frame.iloc[:0]

    def by_model(self) -> dict[str, pd.DataFrame]:
        """The rows that were used, for each model."""
        if self.owner != JOINT:
            return {self.owner: self.used}
        groups = self.used.groupby("model", observed=True, sort=False)
        return {str(model): rows for model, rows in groups if model in self.models}


class Evidence:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.data = DataFolder(root)
        self.manifests = {manifest.step: manifest for manifest in lineage(root, Step("compare"))}
        self.comparison = self.manifests[Step("compare")]
        self.models = self.comparison.recipe.compared
        self._bases: dict[str, Basis] = {}

    @property
    def files(self) -> set[str]:
        """The manifests, and the outputs that they name."""
        return {path for m in self.manifests.values() for path in (m.step.manifest, *m.outputs)}

    @cached_property
    def numbers(self) -> list[Number]:
        return self.data.numbers()

    def altered(self) -> list[str]:
        """The outputs that are gone, or are no longer what their step wrote."""
        return [path for m in self.manifests.values() for path in m.altered(self.root)]

    def out_of_step(self) -> list[str]:
        """Files that were made again after a later step read them, as in a run that stopped."""
        written = {p: found for m in self.manifests.values() for p, found in m.outputs.items()}
        read = [entry for manifest in self.manifests.values() for entry in manifest.inputs.items()]
        return sorted({path for path, found in read if written.get(path) != found})

    def owner(self, number: Number) -> str:
        """The model whose analysis made the number, or `JOINT`."""
        if number.model in self.models[number.study]:
            own = self.data.records(
                self.manifest(number.study, number.model).step, "numbers", Number
            )
            if any(found.id == number.id for found in own):
                return number.model
        return JOINT

    def manifest(self, study: str, owner: str) -> Manifest:
        return (
            self.comparison if owner == JOINT else self.manifests[Step.of("analyse", study, owner)]
        )

    def frame(self, study: str, owner: str) -> pd.DataFrame:
        if owner != JOINT:
            return stored_frame(self.data, study, owner)
        return self.joined(study, {m: self.frame(study, m) for m in self.models[study]})

    def joined(self, study: str, frames: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
        return compared_frame(self.data, study, self.comparison.recipe, frames)

    def cells(self, study: str, owner: str, frame: pd.DataFrame) -> Iterator[Cell]:
        manifest = self.manifest(study, owner)
        if owner == JOINT:
            return joint_cells(self.data, study, manifest.recipe, frame)
        return model_cells(self.data, manifest.step, manifest.recipe, frame)

    def cell(self, number: Number, owner: str, frame: pd.DataFrame) -> Cell | None:
        """The number's cell, as today's analysis makes it from this score frame."""
        wanted = (number.model, number.table, number.row, number.column)
        cells = self.cells(number.study, owner, frame)
        return next(
            (f for f in cells if (f.model or owner, f.table, f.row, f.column) == wanted), None
        )

    def basis(self, number: Number) -> Basis:
        if number.id not in self._bases:
            owner = self.owner(number)
            frame = self.frame(number.study, owner)
            cell = self.cell(number, owner, frame)
            self._bases[number.id] = Basis(owner, frame, cell, self.models[number.study])
        return self._bases[number.id]

    def changed_methods(self, step: Step) -> dict[str, tuple[int, int]]:
        """The step's methods that have been revised, each with its version then and today."""
        names = self.models if step.stage == "compare" else [step.study]
        today = methods_of(step.stage, [name for name in names if not is_own(self.data, name)])
        then = self.manifests[step].recipe.method
        return {name: (then(name), now) for name, now in today.items() if then(name) != now}


def finished_evidence(root: Path) -> Evidence | None:
    """The evidence under `root`, or None if it is absent or a run has replaced a part of it."""
    try:
        evidence = Evidence(root)
    except MedswayError:
        return None
    return None if evidence.out_of_step() else evidence


def intact_evidence(path: Path, scratch: Path, name: str) -> Evidence:
    """The evidence in an archive or a folder. Raises, naming `name`, if its data was changed."""
    evidence = Evidence(unpack(path, scratch))
    if altered := [path for path in evidence.altered() if path.startswith("data/")]:
        raise MedswayError(f"{name}: {altered[0]} is missing or was edited")
    if late := evidence.out_of_step():
        raise MedswayError(f"{name}: {late[0]} is newer than the tables: run `dvc repro`")
    return evidence
