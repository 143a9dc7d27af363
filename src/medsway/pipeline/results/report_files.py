"""Makes the report's page, summary, methods, figures and lists, which an audit makes again.

They follow from the evidence and the stamp alone, and not from the clock or params.yaml. A vault is
given only for the private copy, which is never shared.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from medsway.analysis.conclusions.records import SUMMARY, encode_summary
from medsway.analysis.conclusions.summary import summarise
from medsway.analysis.frame import observed
from medsway.analysis.numbering import slug
from medsway.core.records import Number
from medsway.files.jsonfile import encode_json
from medsway.files.sheets import to_csv
from medsway.files.vault import Vault
from medsway.pipeline.planning.stored_study import stored_study, study_settings
from medsway.pipeline.results.analysis import stored_frame
from medsway.pipeline.results.report_stamp import FIGURES, LISTS, PAGE, SIGN_OFFS, Stamp
from medsway.pipeline.results.stored_cases import StoredCases
from medsway.pipeline.results.what_ran import what_ran
from medsway.pipeline.sign_off.evidence_code import evidence_code
from medsway.pipeline.sign_off.store import with_hidden_reasons
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Manifest, Step, read_manifest
from medsway.report.cases import TrialKey
from medsway.report.figures.canvas import Drawing
from medsway.report.figures.chart import chart_of
from medsway.report.figures.draw import draw, paper_files
from medsway.report.flips import find_flips
from medsway.report.html.case_data import REVIEWED, Review, case_data
from medsway.report.html.examples import EXAMPLES
from medsway.report.html.lists import MAX_FLIP_CHARACTERS, flips_sheet, listing_sheet, serious_sheet
from medsway.report.html.page import Chapter, ListFile, render_page
from medsway.report.methods import write_methods
from medsway.report.tables.grid import Grid, grids
from medsway.report.transcripts import Transcript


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


def _lists(
    data: DataFolder, stored: StoredCases, name: str, model: str, room: int, files: dict[str, bytes]
) -> list[ListFile]:
    """One model's lists, whose CSVs are added to `files`. `room` is for the text of its flips."""

    def read(trials: Collection[str]) -> dict[str, Transcript]:
        found = stored.transcripts([TrialKey(name, model, trial) for trial in trials])
        return {key.trial: one for key, one in found.items()}

    scores = {score.trial: score for score in data.scores(name, model)}
    sheets = {"flips": flips_sheet(find_flips(scores.values()), scores, read, room)}
    if any(score.harm_class is not None or score.harm for score in scores.values()):
        serious = [trial for trial, score in scores.items() if score.harm == "serious"]
        sheets["serious-errors"] = serious_sheet(read(serious).values())
    for key, listing in _listings(data, name, model).items():
        sheets[key] = listing_sheet(listing, read(set(listing["trial"])))
    lists = []
    for key, (header, rows) in sheets.items():
        path = f"{LISTS}/{name}-{model}-{slug(key)}.csv"
        files[path] = to_csv(header, rows).encode("utf-8-sig")
        lists.append(ListFile(path, len(rows)))
    return lists


def _commits_by_number(
    data: DataFolder, comparison: Manifest, numbers: list[Number], stamp: Stamp
) -> dict[str, tuple[str, str]]:
    """The commit and release of the step that made each number."""
    code = {number.id: stamp.made[str(comparison.step)] for number in numbers}
    for name, models in comparison.recipe.compared.items():
        for step in (Step.of("analyse", name, model) for model in models):
            code |= {n.id: stamp.made[str(step)] for n in data.records(step, "numbers", Number)}
    return code


def report_files(
    root: Path, stamp: Stamp, vault: Vault | None = None, numbers: list[Number] | None = None
) -> dict[str, bytes]:
    """The content of each file, by its path. Nothing is written, and the page has no stamp yet.

    `numbers` are the stored ones, if the caller has read them already.
    """
    data, comparison = DataFolder(root, vault), read_manifest(root, Step("compare"))
    files: dict[str, bytes] = {}
    studies = comparison.recipe.compared
    pairs = [(name, model) for name, models in studies.items() for model in models]
    identities = {
        model: read_manifest(root, Step.of("rollout", name, model)).recipe.subject
        for name, model in pairs
    }
    numbers, chapters, stored = numbers or data.numbers(), [], StoredCases(data)
    stored.keep_if_few()
    review = Review(stored.to_review(REVIEWED), evidence_code(data), vault is not None)
    room = MAX_FLIP_CHARACTERS // max(1, len(pairs))
    for name, models in studies.items():
        study = stored_study(data, name)
        tables = list(grids(name, study.tables, numbers))
        drawings = dict(_figures(data, name, tables, list(identities), files))
        lists = [one for model in models for one in _lists(data, stored, name, model, room, files)]
        chapters.append(Chapter(name, study, tables, drawings, lists))
    glossaries = {chapter.name: chapter.study.glossary for chapter in chapters}
    cases = case_data(stored.cases, stored.questions(), stored.transcripts, glossaries, review)
    about, code = data.about(Step("compare")), _commits_by_number(data, comparison, numbers, stamp)
    summary = summarise(numbers, {chapter.name: chapter.study for chapter in chapters})
    if sign_offs := with_hidden_reasons(stamp.sign_offs, vault):
        files[SIGN_OFFS] = encode_json(sign_offs)
    worst = stored.worst(EXAMPLES, summary.decision.candidate if summary.decision else "")
    ran = what_ran(data, (release for _, release in stamp.made.values()))
    methods = write_methods(ran, numbers, summary)
    page = render_page(
        summary,
        stamp.gate,
        chapters,
        identities,
        about,
        code,
        cases,
        worst,
        sign_offs,
        review.evidence,
        methods,
    )
    return files | methods.files() | {SUMMARY: encode_summary(summary), PAGE: page.encode()}
