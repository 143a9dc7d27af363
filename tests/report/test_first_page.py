"""The first page's size in Chromium, on a screen and on paper."""

import re

import pytest
from msgspec.structs import replace

from medsway.analysis.conclusions.summary import summarise
from medsway.core.provenance import Provenance
from medsway.core.records import Identity, ModelVersion
from medsway.report.html.case_data import Review, case_data
from medsway.report.html.page import Chapter, render_page
from medsway.report.tables.grid import grids
from tests.report.plantation import OUTLINES, STUDIES

pytestmark = pytest.mark.slow

HABITS = ("picks-a", "refuser", "noisy")
GATE = {"outcome": "fail", "sentences": ["The gate was failed.", "A rule is broken. " * 16]}
CALLS = {
    "sources": (ModelVersion("subject", "epoch", "a-hosted-model-2026-04-14"),),
    "first_call": "2026-05-01",
    "last_call": "2026-05-03",
}


def opened(browser, plantation, count, **viewport):
    """The planted models take turns under new names."""
    models = {f"hosted-model-{i}": HABITS[i % len(HABITS)] for i in range(count)}
    numbers = [
        replace(n, model=model, id=f"{model}/{n.id}", **CALLS)
        for model, habit in models.items()
        for n in plantation.numbers(STUDIES, [habit])
    ]
    chapters = [
        Chapter(name, study, list(grids(name, study.tables, numbers)), {}, [])
        for name, study in OUTLINES.items()
    ]
    identities = {model: Identity("openai", "", model, "dated") for model in models}
    code = {n.id: ("", "") for n in numbers}
    summary, cases = summarise(numbers, OUTLINES), case_data([], {}, {}, {}, Review([], "", False))
    html = render_page(summary, GATE, chapters, identities, Provenance(), code, cases)
    page = browser.new_page(viewport=viewport or None)
    page.set_content(html.partition('<section id="models">')[0])
    return page


def test_six_models_fit_two_screens_and_a_phones_width(browser, plantation):
    page = opened(browser, plantation, 6, width=1366, height=768)
    box = page.locator("#verdict").bounding_box()
    assert box["y"] + box["height"] <= 2 * 768
    for width in (1366, 390):
        page.set_viewport_size({"width": width, "height": 768})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.eval_on_selector(".board", "b => b.scrollWidth <= b.clientWidth")


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_21_models_print_on_one_sheet(browser, plantation, paper):
    pdf = opened(browser, plantation, 21).pdf(format=paper)
    assert len(re.findall(rb"/Type /Page\b", pdf)) == 1
