"""The report: one HTML file that needs no other, and no network."""

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from medsway.analysis.conclusions.phrases import listed, parts, percent, spaced
from medsway.analysis.conclusions.records import Summary
from medsway.core.provenance import Provenance
from medsway.core.records import Estimate, Identity, Number
from medsway.report import words
from medsway.report.cases import WorstTrial
from medsway.report.figures.canvas import Drawing
from medsway.report.html import payload
from medsway.report.html.cards import cards, tone
from medsway.report.html.case_data import CaseData
from medsway.report.html.first_page import cases_link, first_page
from medsway.report.methods import Methods
from medsway.report.sign_offs import SignOff, sentences
from medsway.report.tables.cells import estimate_text, p_text
from medsway.report.tables.grid import Grid, warnings_of
from medsway.report.tables.outputs import notes_of
from medsway.studies.base import Study


@dataclass(frozen=True)
class ListFile:
    """A spreadsheet beside the report."""

    path: str
    rows: int


@dataclass(frozen=True)
class Chapter:
    """One study's part of the report."""

    name: str
    study: Study[Any]
    grids: list[Grid]
    drawings: dict[str, Drawing]
    lists: list[ListFile]

    def terms(self) -> dict[str, str]:
        """The entries of the glossary that the tables use."""
        labels = {label for grid in self.grids for _, *row in grid.rows for label in row}
        used = labels.union(*(parts(label) for label in labels))
        return {term: meaning for term, meaning in self.study.glossary.items() if term in used}


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _short(version: str) -> str:
    """A hash in it is cut to its first twelve digits."""
    return re.sub(r"(?<=[0-9a-f]{12})[0-9a-f]{8,}", "", version)


def _gauge(estimate: Estimate) -> dict[str, float]:
    """Places along a card's small bar, in percent. A difference has zero in the middle."""
    start = {"rate": 0, "difference": -1}.get(estimate.kind)
    if start is None or estimate.value is None or estimate.low is None or estimate.high is None:
        return {}
    marks = {"none": 0, "low": estimate.low, "value": estimate.value, "high": estimate.high}
    places = {name: 100 * (x - start) / (1 - start) for name, x in marks.items()}
    return {name: round(min(max(place, 0), 100), 1) for name, place in places.items()}


@lru_cache(4096)
def _marks(warnings: tuple[str, ...], known: tuple[str, ...]) -> str:
    mark = Markup('<sup class="mark" title="{}">{}</sup>')
    return "".join(mark.format(warning, known.index(warning) + 1) for warning in warnings)


def _button(number: Number, known: Sequence[str]) -> Markup:
    """A number with the marks of its warnings. A macro is too slow for tens of thousands."""
    name, value = escape(number.id), escape(words.value_text(number.estimate))
    marks = _marks(warnings_of(number), tuple(known))
    return Markup(f'<button class="number" data-id="{name}">{value}</button>{marks}')


def _after_value(estimate: Estimate) -> str:
    return estimate_text(estimate).removeprefix(words.value_text(estimate))


def _assets(*names: str) -> str:
    folder = files("medsway.report.html") / "assets"
    return "".join((folder / name).read_text("utf-8") for name in names)


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("medsway.report.html", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {
        "after_value": _after_value,
        "base64": _base64,
        "estimate": estimate_text,
        "gauge": _gauge,
        "listed": listed,
        "number": _button,
        "p": p_text,
        "percent": percent,
        "range": words.range_text,
        "short": _short,
        "spaced": spaced,
        "thousands": "{:,}".format,
        "tone": tone,
        "value": words.value_text,
        "warnings": warnings_of,
    }
    environment.globals |= {
        "notes_of": notes_of,
        "grades": payload.GRADES,
        "cases_link": cases_link,
    }
    return environment


def render_page(
    summary: Summary,
    gate: Mapping[str, Any] | None,
    chapters: Sequence[Chapter],
    models: Mapping[str, Identity],
    about: Provenance,
    code: Mapping[str, tuple[str, str]],
    cases: CaseData,
    worst: Sequence[WorstTrial],
    sign_offs: Sequence[SignOff] = (),
    evidence: str = "",
    methods: Methods | None = None,
) -> str:
    """`gate` has its outcome and sentences. `code` has each number's commit and release.

    `evidence` is the code that a sign-off must bear if it is still to stand.
    """
    numbers = [n for chapter in chapters for grid in chapter.grids for n in grid.numbers]
    by_id = {number.id: number for number in numbers}
    outlines = {chapter.name: chapter.study for chapter in chapters}
    style = _assets("report.css", "first_page.css", "cases.css")
    script = _assets("report.js", "cases.data.js", "cases.trial.js", "cases.js", "cases.review.js")
    template = _environment().get_template("report.html.jinja")
    return template.render(
        chapters=chapters,
        titles={chapter.name: chapter.study.title or chapter.name for chapter in chapters},
        summary=summary,
        gate=gate,
        first=first_page(summary, numbers, outlines, models, worst),
        cards=list(cards(summary, models, by_id)),
        numbers=by_id,
        models=models,
        about=about,
        cases=cases,
        sign_offs=sign_offs,
        signed=list(sentences(sign_offs, evidence)),
        methods=methods,
        data=payload.provenance(numbers, about, code, cases.link),
        style=style,
        script=script,
        script_hash=hashlib.sha256(script.encode()).digest(),
    )
