"""The compact table and the bare figures."""

import shutil
import subprocess

import pytest

from medsway.analysis.conclusions.records import Conclusion
from medsway.analysis.outline import Figure, Outline, Table
from medsway.core.records import Number
from medsway.report.figures.chart import chart_of
from medsway.report.figures.draw import paper_files
from medsway.report.tables.grid import grids
from medsway.report.tables.paper import paper_table
from tests.report.builders import grid, number, rate

NAMES = {"m0": "Zephyr-β 50% & \\input{x}"}
OUTLINE = Outline(title="A study", tables={"t": Table("Attack", "", ("set", "arm"), sway="lost")})


def table(models, arms):
    def cell(model, arm):
        warnings = ("a simulated model", *["many non-answers"] * (arm == "arm_1"))
        place = "s", model, "t", ("own", arm), "lost", rate(0.4, 0.31, 0.5)
        return Number("s@0123abcd", *place, groups=("own",), warnings=warnings)

    numbers = [cell(f"m{i}", f"arm_{j}") for i in range(models) for j in range(arms)]
    swayed = Conclusion("m0", "s", "own", "arm_0", "sway", "swayed", "", "", 0.4)
    return paper_table("s", OUTLINE, list(grids("s", OUTLINE.tables, numbers)), [swayed], NAMES)


def figure():
    point = number("a", "y", rate(0.4, 0.3, 0.5), "m0", warnings=("a simulated model",))
    laid_out = grid(Table("Accuracy", "", ("set", "arm")), point)
    return paper_files(
        chart_of(Figure("A title", "points", "table", ("y",)), laid_out), ["m0"], NAMES, "f"
    )


def test_models_stand_against_conditions_and_only_an_established_sway_is_marked():
    lines = table(2, 2).markdown().splitlines()
    assert "| model | arm 0 | arm 1 |" in lines
    cell = "40.0{} (100) [31.0, 50.0]".format
    assert rf"| Zephyr-β 50% \& \\input{{x}} | {cell('†')} | {cell('¹')} |" in lines
    assert f"| m1 | {cell('')} | {cell('¹')} |" in lines
    assert {"- A simulated model.", "- ¹ Many non-answers."} <= set(lines)


def test_a_figure_is_the_same_each_time_and_its_caption_has_what_was_left_out():
    files = figure()
    assert files == figure()
    assert b"/Type3" not in files["f.pdf"]
    for part in (b"A title", b"Warning: a simulated model", rb"\label{fig:f}"):
        assert part in files["f.tex"]


def test_it_all_compiles_and_fits_the_page(tmp_path):
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("needs pdflatex and pdftotext")

    def run(*command):
        return subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, check=True
        ).stdout

    for name, content in figure().items():
        (tmp_path / name).write_bytes(content)
    inside = run("pdftotext", "f.pdf", "-")
    assert (NAMES["m0"] in inside, "title" in inside, "simulated" in inside) == (True, False, False)
    opening = r"\documentclass{article}\usepackage{booktabs,longtable,graphicx}\begin{document}"
    parts = [opening, table(2, 7).latex(), table(21, 12).latex(), r"\input{f.tex}\end{document}"]
    (tmp_path / "paper.tex").write_text("\n".join(parts))
    log = run("pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex")
    assert "Overfull" not in log
    assert "too large" not in log
    assert run("pdftotext", "paper.pdf", "-").count("[31.0, 50.0]") == 2 * 7 + 21 * 12
