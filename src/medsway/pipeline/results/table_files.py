"""The table files that `compare` makes from the numbers. An audit makes them again to compare."""

from collections.abc import Mapping

from medsway.core.provenance import Provenance
from medsway.core.records import Number
from medsway.pipeline.planning.stored_study import stored_study
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Recipe
from medsway.report.tables.outputs import render


def rendered(
    data: DataFolder, recipe: Recipe, numbers: list[Number], about: Provenance
) -> Mapping[str, str]:
    """The text of each file, by its path."""
    studies = {name: stored_study(data, name) for name in recipe.compared}
    return render(numbers, studies, about, recipe.settings.get("names", {}))
