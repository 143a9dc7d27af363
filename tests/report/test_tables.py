import csv
import io

import pytest

from medsway.analysis.outline import Table
from medsway.core.records import Estimate, Number
from medsway.report.tables.cells import by_address, estimate_text
from medsway.report.tables.formats import to_latex, to_long_csv, to_markdown
from medsway.report.tables.grid import grids

LABEL = "=1+1 | <script> [x](y) 5% & \\input{z}\nnext"
TABLES = {"t": Table("Title", "Caption", ("label",))}


def number(model="m", label=LABEL, **fields):
    estimate = Estimate("difference", -0.25, -0.4, -0.1, n=40, p=0.0002)
    return Number(f"s/{model}/t@0123abcd", "s", model, "t", (label,), "change", estimate, **fields)


@pytest.mark.parametrize(
    ("estimate", "text"),
    [
        (Estimate("rate", 0.43, 0.36, 0.502, n=200, k=86), "43.0% [36.0, 50.2] (86/200)"),
        (Estimate("rate", None, n=0, k=0), "undefined (0/0)"),
        (number().estimate, "-25.0 pts [-40.0, -10.0] (n=40) p<0.001"),
        (Estimate("count", 1200), "1,200"),
    ],
)
def test_a_cell_shows_its_interval_and_denominator(estimate, text):
    assert estimate_text(estimate) == text


def test_a_label_stays_text_in_every_format():
    (grid,) = grids("s", TABLES, [number(warnings=("careful",))])
    markdown = to_markdown(grid, [])
    assert r"| m | =1+1 \| \<script\> [x]\(y) 5% \& \\input{z} next | -25.0" in markdown
    assert "¹ `0123abcd`" in markdown
    assert "1. careful" in markdown
    assert r"5\% \& \textbackslash{}input\{z\} next & -25.0" in to_latex(grid, [])
    (row,) = csv.DictReader(io.StringIO(to_long_csv(grid)))
    assert (row["row"], row["value"]) == (f"'{LABEL}", "-0.25")


def test_published_rows_are_shown_once_and_marked():
    numbers = [n for m in "ab" for n in (number(m, "ours"), number(m, "theirs", published=True))]
    (grid,) = grids("s", TABLES, numbers)
    assert list(grid.rows) == [("a", "ours"), ("b", "ours"), ("published", "theirs")]
    assert grid.warnings == ["published, not measured here"]


def test_labels_with_one_address_keep_a_key_each():
    assert list(by_address([number(label="ER+")])) == ["s/m/t"]
    assert len(by_address([number(label="ER+"), number(label="ER-")])) == 2
