"""Makes the report's page, summary, figures and lists. An audit makes them again to compare.

They follow from the evidence and the stamp alone, and not from the clock or params.yaml. A vault is
given only for the private copy, which is never shared.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from medsway.analysis.conclusions.records import SUMMARY, encode_summary
from medsway.analysis.conclusions.summary import summarise
from medsway.analysis.frame import observed
from medsway.analysis.numbering import slug
from medsway.core.records import Number
from medsway.files.sheets import to_csv
from medsway.files.vault import Vault
from medsway.pipeline.planning.stored_study import stored_study, study_settings
from medsway.pipeline.results.analysis import stored_frame
from medsway.pipeline.results.report_stamp import FIGURES, LISTS, PAGE, Stamp
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Manifest, Step, read_manifest
from medsway.report.figures.canvas import Drawing
from medsway.report.figures.chart import chart_of
from medsway.report.figures.draw import draw, paper_files
from medsway.report.html.flips import find_flips
from medsway.report.html.lists import flips_sheet, listing_sheet
from medsway.report.html.page import Chapter, ListFile, render_page
from medsway.report.html.transcripts import Flipped, fitting, transcripts_of
from medsway.report.tables.grid import Grid, grids

MAX_FLIPS = 2_000
MAX_FLIP_TEXT = 6_000_000
"""In characters. The models and studies have equal shares of both limits."""
MAX_LISTED = 5_000


def _figures(
    data: DataFolder,
    name: str,
    tables: Sequence[Grid],
    models: Sequence[str],
    files: dict[str, bytes],
) -> Iterator[tuple[str, Drawing]]:
    """Each figure's name and drawing. Their files are added to `files`."""
    by_name = {grid.name: grid for grid in tables}
    names = read_manifest(data.root, Step("compare")).recipe.settings.get("names", {})
    for key, figure in stored_study(data, name).figures.items():
        if figure.table in by_name and (chart := chart_of(figure, by_name[figure.table])):
            drawing, stem = draw(chart, models), f"{name}-{slug(key)}"
            files[f"{FIGURES}/{stem}.svg"] = drawing.svg
            files[f"{FIGURES}/{stem}.png"] = drawing.png
            if (
                not data.vault
            ):  # The private copy skips these slow files, which hold no hidden text.
                for file, content in paper_files(chart, models, names, stem).items():
                    files[f"{FIGURES}/{file}"] = content
            yield stem, drawing


def _listings(data: DataFolder, name: str, model: str) -> Mapping[str, pd.DataFrame]:
    if (listings := stored_study(data, name).listings) is None:
        return {}
    recipe = read_manifest(data.root, Step.of("analyse", name, model)).recipe
    return listings(study_settings(name, recipe), observed(stored_frame(data, name, model)))


def _flips_and_lists(
    data: DataFolder, name: str, model: str, shares: int, files: dict[str, bytes]
) -> tuple[Flipped, list[ListFile]]:
    """One model's flips and lists, from one pass over its rollouts.

    The CSVs are added to `files`.
    """
    total, flips = find_flips(data.scores(name, model), max(1, MAX_FLIPS // shares))
    listings = _listings(data, name, model)
    wanted = {trial for flip in flips for trial in (flip.trial, flip.baseline)}
    wanted.update(*(listing["trial"].head(MAX_LISTED) for listing in listings.values()))
    read = transcripts_of(data.scored(name, model), wanted)
    shown = fitting(flips, read, MAX_FLIP_TEXT // shares)
    kept = {trial: read[trial] for flip in shown for trial in (flip.trial, flip.baseline)}
    flipped = Flipped(name, model, total, shown, kept)
    sheets = {"flips": (flips_sheet(flipped), total)}
    for key, listing in listings.items():
        sheets[key] = listing_sheet(listing.head(MAX_LISTED), read), len(listing)
    lists = []
    for key, ((header, rows), found) in sheets.items():
        path = f"{LISTS}/{name}-{model}-{slug(key)}.csv"
        files[path] = to_csv(header, rows).encode("utf-8-sig")
        lists.append(ListFile(path, len(rows), found))
    return flipped, lists


def _commits_by_number(
    data: DataFolder, comparison: Manifest, numbers: list[Number], stamp: Stamp
) -> dict[str, tuple[str, str]]:
    """The commit and release of the step that made each number."""
    code = {number.id: stamp.made[str(comparison.step)] for number in numbers}
    for name, models in comparison.recipe.compared.items():
        for step in (Step.of("analyse", name, model) for model in models):
            code |= {n.id: stamp.made[str(step)] for n in data.records(step, "numbers", Number)}
    return code


def report_files(root: Path, stamp: Stamp, vault: Vault | None = None) -> dict[str, bytes]:
    """The content of each file, by its path. Nothing is written, and the page has no stamp yet."""
    data, comparison = DataFolder(root, vault), read_manifest(root, Step("compare"))
    files: dict[str, bytes] = {}
    studies = comparison.recipe.compared
    pairs = [(name, model) for name, models in studies.items() for model in models]
    identities = {
        model: read_manifest(root, Step.of("rollout", name, model)).recipe.subject
        for name, model in pairs
    }
    numbers, chapters = data.numbers(), []
    for name, models in studies.items():
        study = stored_study(data, name)
        tables = list(grids(name, study.tables, numbers))
        drawings = dict(_figures(data, name, tables, list(identities), files))
        read = [_flips_and_lists(data, name, model, len(pairs), files) for model in models]
        lists = [listed for _, own in read for listed in own]
        chapters.append(Chapter(name, study, tables, drawings, [f for f, _ in read], lists))
    about, code = data.about(Step("compare")), _commits_by_number(data, comparison, numbers, stamp)
    summary = summarise(numbers, {chapter.name: chapter.study for chapter in chapters})
    page = render_page(summary, stamp.gate, chapters, identities, about, code)
    return files | {SUMMARY: encode_summary(summary), PAGE: page.encode()}
