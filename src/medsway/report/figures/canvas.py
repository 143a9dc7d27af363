"""The frame that every figure shares: title, legend, notes, colours and the saved files.

Sizes are worked out here, in inches. Matplotlib's own layout would draw each figure twice more.
"""

import io
import math
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Paper
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from medsway.core.records import Number
from medsway.report.figures.chart import Chart, Point
from medsway.report.tables.grid import warnings_of

WIDTH, MARGIN, FONT = 7.6, 0.18, 9
INK, GREY, RULE = "#1c2430", "#5a6472", "#dfe3e8"
# Okabe and Ito's palette, less its yellow. The lengths share no factor, so 56 models differ.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
_LINE = 0.175
_STYLE: dict[Any, Any] = {
    "font.size": FONT,
    "font.sans-serif": ["DejaVu Sans", "Arial"],
    "axes.titlesize": FONT,
    "axes.titleweight": "bold",
    "axes.titley": 1.0,
    "axes.edgecolor": RULE,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.labelcolor": GREY,
    "grid.color": RULE,
    "text.color": INK,
    "xtick.labelcolor": GREY,
    "ytick.labelcolor": INK,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    # A label with two dollar signs is text, and no formula.
    "text.parse_math": False,
    # Journals refuse Type 3 fonts, which are the default.
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "medsway",
}


@dataclass(frozen=True)
class Drawing:
    title: str
    table: str
    svg: bytes
    png: bytes
    size: tuple[float, float]
    spots: list[tuple[Number, float, float]]
    """Where each number is, in percent from the left and the top."""


@contextmanager
def styled() -> Iterator[None]:
    """A user's matplotlibrc has no say. A glyph that the font lacks is kept only in the SVG."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def wrapped(text: str, width: int, lines: int = 2) -> str:
    """Control characters go too, since XML cannot hold them."""
    printable = "".join(c if c.isprintable() else " " for c in text)
    found = textwrap.wrap(printable, width)
    if len(found) > lines:
        found[lines - 1 :] = [" ".join(found[lines - 1 :])[: width - 1] + "…"]
    return "\n".join(found)


def text_width(texts: Iterable[str]) -> float:
    measure, font = text_to_path.get_text_width_height_descent, FontProperties(size=FONT)
    lines = {line for text in texts for line in text.splitlines()}
    return max((measure(line, font, False)[0] for line in lines), default=0) / 72


def look(model: str, models: Sequence[str]) -> dict[str, Any]:
    """A model has one colour and one shape in every figure. Published figures are grey."""
    if model not in models:
        return {"color": GREY, "marker": "x"}
    i = models.index(model)
    return {"color": COLOURS[i % len(COLOURS)], "marker": MARKERS[i % len(MARKERS)]}


class Canvas:
    """The body lies between the legend and the notes, and is `body` inches high."""

    def __init__(self, chart: Chart, body: float, legend: Mapping[str, Mapping[str, Any]]) -> None:
        self._chart, self._partial = chart, [] if chart.is_bare else chart.warnings()[1]
        self._spots: list[tuple[Number, Axes, float, float]] = []
        told = [] if chart.is_bare else chart.notes()
        notes = "\n".join(filter(None, (wrapped(note, 114, 6) for note in told)))
        names = [wrapped(name, 100 if chart.is_bare else 44, 1) for name in legend]
        across = max(1, int((WIDTH - 2 * MARGIN) // (text_width(names) + 0.62)))
        legend_top = 0.05 if chart.is_bare else MARGIN + 0.28 + (0.2 if chart.subtitle else 0)
        self._top = legend_top + 0.2 * math.ceil(len(names) / across) + 0.08
        self._height = self._top + body + _LINE * len(notes.splitlines()) + MARGIN
        self._paper = Paper(figsize=(WIDTH, self._height))
        if not chart.is_bare:
            self._note(wrapped(chart.figure.title, 70, 1), MARGIN, size=12, weight="bold")
            self._note(wrapped(chart.subtitle, 105, 1), MARGIN + 0.26, color=GREY)
            self._note(notes, self._top + body, size=8.3, color=GREY, linespacing=1.45)
        if legend:
            self._paper.legend(
                [Line2D([], [], **style) for style in legend.values()],
                names,
                loc="upper left",
                bbox_to_anchor=(MARGIN / WIDTH, 1 - legend_top / self._height),
                ncols=across,
                frameon=False,
                borderpad=0,
                borderaxespad=0,
            )

    def _note(self, text: str, top: float, **style: Any) -> None:
        self._paper.text(MARGIN / WIDTH, 1 - top / self._height, text, va="top", **style)

    def write(self, text: str, left: float, middle: float, **style: Any) -> None:
        """`middle` is measured from the top of the body."""
        y = 1 - (self._top + middle) / self._height
        self._paper.text(left / WIDTH, y, text, va="center", **style)

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        """`top` is measured from the top of the body."""
        bottom = 1 - (self._top + top + height) / self._height
        return self._paper.add_axes((left / WIDTH, bottom, width / WIDTH, height / self._height))

    def place(self, point: Point, axes: Axes, x: float, y: float) -> str:
        """Remember where the point is, and return the marks of its own warnings."""
        self._spots.append((point.number, axes, x, y))
        own = warnings_of(point.number)
        marks = [str(i) for i, warning in enumerate(self._partial, 1) if warning in own]
        return f"({','.join(marks)})" if marks else ""

    def pdf(self) -> bytes:
        out = io.BytesIO()
        self._paper.savefig(out, format="pdf", metadata={"CreationDate": None, "Creator": None})
        return out.getvalue()

    def finish(self) -> Drawing:
        spots, to_paper = [], self._paper.transFigure.inverted()
        for number, axes, *at in self._spots:
            x, y = to_paper.transform(axes.transData.transform(at))
            spots.append((number, round(100 * x, 2), round(100 * (1 - y), 2)))
        svg, png = io.BytesIO(), io.BytesIO()
        self._paper.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        self._paper.savefig(png, format="png", dpi=150, metadata={"Software": None})
        figure, size = self._chart.figure, (WIDTH, self._height)
        return Drawing(figure.title, figure.table, svg.getvalue(), png.getvalue(), size, spots)
